"""Numbers as people write them: 1,234.5, 1.234,5, 1 234, (12), $5, 12%.

Libraries read one given locale. Whether 1,234 is ambiguous shows only under both decimal marks.
"""

from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.columns.cells import Cells, matches
from hetk_cli.data.columns.readings import Notation, Readings

NUMBERS = Notation(
    "numeric", "a finite number", "decimal", {".": "a decimal point", ",": "a decimal comma"}
)
_CURRENCY = "[$€£¥₹]"


def read_numbers(cells: Cells) -> Readings:
    series = cells.series
    if series.dtype.kind in "biuf":
        values = series.to_numpy(np.float64, na_value=np.nan)
        by_mark, filled = dict.fromkeys(".,", values), ~np.isnan(values)
    else:
        by_mark = {mark: cells.by_row(each, np.nan) for mark, each in _parse(cells).items()}
        filled = cells.by_row(cells.filled)
    if series.dtype == object:  # as in a sheet: a stored 1.234 beside text has only one reading
        stored = np.array([isinstance(each, Real) for each in series], bool)
        for values in by_mark.values():
            values[stored] = series[stored].to_numpy(np.float64)
    finite = {mark: np.where(np.isinf(values), np.nan, values) for mark, values in by_mark.items()}
    return Readings(cells, NUMBERS, filled, finite)


def implied_mark(readings: Readings, mark: str | None) -> str | None:
    """A format's usual `mark` settles 1.234 as a fraction, but never 1,234 as a thousand."""
    if mark is None or readings.notation is not NUMBERS:
        return None
    sizes = {each: abs(values[readings.ambiguous]) for each, values in readings.values.items()}
    return mark if (sizes[mark] == np.minimum(*sizes.values())).all() else None


def _parse(cells: Cells) -> dict[str, np.ndarray]:
    """The value of each distinct text under each decimal mark."""
    text = cells.text
    if matches(text, r"-?\d+(\.\d+)?")[cells.filled].all():  # as programs write numbers
        plain = np.full(len(text), np.nan)
        plain[cells.filled] = text.filter(cells.filled).cast(pa.float64())
        pointed = pc.match_substring(text, ".").to_numpy(zero_copy_only=False)
        if pointed.any() and matches(text, r".*\.\d\d\d").any():
            return {".": plain, ",": _cast(text, ",", ".")}
        return {".": plain, ",": np.where(pointed, np.nan, plain)}
    divisor, text = np.where(matches(text, ".*%"), 100, 1), _undecorated(text)
    return {".": _cast(text, ".", ",") / divisor, ",": _cast(text, ",", ".") / divisor}


def _undecorated(text: pa.Array) -> pa.Array:
    """Without percent and currency signs, and with a plain minus in front."""
    rewrites = [("[\u00a0\u202f\u2009]", " "), ("[−–]", "-"), (" ?%$", "")]
    # Amounts in two currencies are not on one scale, so only the commonest sign is read.
    signs = pc.extract_regex(text, f"(?P<sign>{_CURRENCY})").drop_null().field(0).to_pylist()
    if signs:
        sign = max(sorted(set(signs)), key=signs.count)
        rewrites.append((rf"^([-+(]?)[{sign}] ?| ?[{sign}](\)?)$", r"\1\2"))
    for pattern, plain in *rewrites, (r"^\((.+)\)$|^(.+)-$", r"-\1\2"):
        text = pc.replace_substring_regex(text, pattern, plain)
    return text


def _cast(text: pa.Array, mark: str, other: str) -> np.ndarray:
    group = f"[{other} '’]"
    plain = rf"(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?"
    grouped = rf"([1-9]\d?\d?({group}\d\d\d)+|[1-9]\d?({group}\d\d)+{group}\d\d\d)([{mark}]\d*)?"
    valid = matches(text, f"[-+]?({plain}|{grouped})")
    digits = pc.replace_substring_regex(text.filter(valid), rf"{group}|^\+", "")
    values = np.full(len(text), np.nan)
    values[valid] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    return values
