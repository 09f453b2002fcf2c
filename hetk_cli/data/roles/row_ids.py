"""Columns that only name their rows. In a sorted file a model would learn the order from them.

They are known by their names and cells alone. The target cannot tell: it follows the line number
of a sorted file as closely as it follows a dose. The order of the rows plays no part either.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from hetk_cli.data.columns.text import are_serials, reads_as_text
from hetk_cli.sampling import sample_positions

_FEWEST_ROWS = 20  # in fewer, measurements are distinct and close together by chance
_FEWEST_ROWS_IF_NAMED = 5
_DISTINCT_SHARE = 0.95  # a few ids may be missing, or entered twice
_MOST_COPIES = 10  # of a row, on average
_WIDEST_COUNTER = 1.5  # its range over its count: rows may have been filtered out
_SAMPLE_LEVELS = 2000
_YEARS = range(1500, 2200)
_SPREADSHEET_DAYS = range(32_874, 49_310)  # 1990 to 2034

_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "pk", "identifier", "rowid", "unnamed"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "code", "ref", "index", "idx"}
_RECORD_WORDS = {
    "row", "rownames", "line", "record", "entry", "serial", "case", "sample", "obs", "observation",
    "subject", "patient", "respondent", "participant", "customer", "client", "user", "member",
    "employee", "student", "account", "order", "invoice", "ticket", "transaction", "policy",
    "claim", "loan", "application", "booking", "item",
}  # fmt: skip
# What is stepped through on purpose, so that each row has its own whole number.
_QUANTITY_WORDS = {
    "t", "time", "timestamp", "date", "year", "yr", "quarter", "month", "week", "day", "hour",
    "minute", "second", "sec", "ms", "period", "age", "step", "epoch", "iteration", "cycle",
    "round", "trial", "generation", "tick", "frame", "lag", "duration", "tenure", "x", "y", "z",
    "dose", "dosage", "concentration", "level", "size", "length", "width", "height", "depth",
    "distance", "position", "weight", "mass", "load", "pressure", "temperature", "temp", "speed",
    "angle", "frequency", "wavelength", "voltage", "power", "volume", "area", "amount", "price",
    "cost", "quantity", "qty", "count", "score", "rank", "percent", "percentile", "atomic", "mg",
    "g", "kg", "ml", "mm", "cm", "m", "km", "nm", "hz",
}  # fmt: skip


def row_ids(features: pd.DataFrame, target: np.ndarray | None, keep: Collection[str]) -> list[str]:
    """The row ids among typed columns, other than those to `keep`. Never all of the columns.

    With a `target`, an id is also found where whole rows were copied, id and all.
    """
    candidates = {
        str(name): distinct
        for name, values in features.items()
        if name not in keep and (distinct := _count_if_id_like(str(name), values))
    }
    if not candidates:
        return []
    rows = len(features)
    if target is not None and min(candidates.values()) < _DISTINCT_SHARE * rows:
        rows = _distinct_rows(features, target, candidates)
    found = [name for name, distinct in candidates.items() if distinct >= _DISTINCT_SHARE * rows]
    if _any_varies(features, besides=found):
        return found
    # A counter with nothing beside it is what the user means to learn from, such as a dose.
    named = [name for name in found if is_named_as_id(name)]
    return named if _any_varies(features, besides=named) else []


def row_id_notice(names: Sequence[str], way_to_keep: str) -> str:
    """One sentence for all the ids that were left out. `way_to_keep` is a flag or a keyword."""
    listed = ", ".join(f"'{name}'" for name in names)
    if len(names) == 1:
        return f"Left out {listed}, which is a row id; {way_to_keep} keeps it."
    return f"Left out {listed}, which are row ids; {way_to_keep} keeps one."


def _name_words(name: str) -> list[str]:
    """In their order: patient_id and PatientID both give patient, then id."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _count_if_id_like(name: str, values: pd.Series) -> int:
    """How many distinct values the column has, or 0 unless they are of a kind that names rows."""
    fewest = _FEWEST_ROWS_IF_NAMED if is_named_as_id(name) else _FEWEST_ROWS
    fewest = max(fewest, len(values) // _MOST_COPIES)
    if values.dtype.kind == "O":  # categories or text
        levels = pd.Index(values.dropna().unique())
        return len(levels) if len(levels) >= fewest and _are_id_texts(name, levels) else 0
    if values.dtype.kind not in "fiu":
        return 0
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    if (np.floor(numbers) < numbers).any() or (numbers < 0).any():
        return 0
    distinct = pd.unique(numbers[np.isfinite(numbers)])
    return len(distinct) if len(distinct) >= fewest and _are_id_numbers(name, distinct) else 0


def is_named_as_id(name: str) -> bool:
    """Such as id, CustomerID, order_no and index, but not price_index or number_of_orders."""
    words = _name_words(name)
    if not words:
        return False
    if words[-1] in _ID_WORDS or (words[0] in _ID_WORDS and words[0] != "key"):
        return True
    if words in (["index"], ["idx"], ["row"], ["rownames"]):
        return True
    if words[-1].endswith("id") and words[-1].removesuffix("id") in _RECORD_WORDS:
        return True
    return len(words) > 1 and words[-1] in _NUMBER_WORDS and words[-2] in _RECORD_WORDS


def _are_id_numbers(name: str, distinct: np.ndarray) -> bool:
    if is_named_as_id(name):
        return True
    first, last = int(distinct.min()), int(distinct.max())
    if last - first >= _WIDEST_COUNTER * len(distinct):
        return False
    words = {form for word in _name_words(name) for form in (word, word.removesuffix("s"))}
    is_from_r = name == "X"  # R's name for a first column that has none
    if words & _QUANTITY_WORDS and not is_from_r:
        return False
    if words & _RECORD_WORDS:
        return True
    if any(first in span and last in span for span in (_YEARS, _SPREADSHEET_DAYS)):
        return False
    return first < 5 or first >= 1000  # where counting begins; a scale may begin anywhere


def _are_id_texts(name: str, levels: pd.Index) -> bool:
    chosen = levels[sample_positions(len(levels), at_most=_SAMPLE_LEVELS)]
    sample = [str(level) for level in chosen]
    if is_named_as_id(name):
        return bool(np.mean([level.count(" ") for level in sample]) < 2)  # or else it is prose
    if not are_serials(sample) or 2 * sum(map(_is_reading, sample)) > len(sample):
        return False
    # The words of 0012-shirt-red recur, and a model that reads spelling can learn from them.
    stems = {re.sub(r"\d+", "", level) for level in sample}
    return not (reads_as_text(sample) and 1 < len(stems) < len(sample) / 4)


def _is_reading(level: str) -> bool:
    """A number, a pair such as 120/80 or a date that was typed as text. It is no id for that."""
    return bool(re.fullmatch(r"-?[1-9]\d{0,14}|-?\d+[./]\d+|\d{1,4}([-./]\d{1,4}){1,2}", level))


def _distinct_rows(features: pd.DataFrame, target: np.ndarray, candidates: dict[str, int]) -> int:
    """The count of rows without their copies; or all, if only an id's own level sets them apart.

    A shop's id beside the shop's region and its class is no row id, though it settles the row.
    """
    hashes = pd.util.hash_pandas_object(features, index=False).to_numpy()
    distinct = len(pd.unique(hashes + pd.util.hash_array(np.asarray(target))))
    others = features.drop(columns=list(candidates))
    if others.columns.empty:
        return len(features)
    distinct_by_others = pd.util.hash_pandas_object(others, index=False).nunique()
    return distinct if 2 * distinct_by_others > distinct else len(features)


def _any_varies(features: pd.DataFrame, besides: Collection[str]) -> bool:
    others = (values for name, values in features.items() if name not in besides)
    return any(values.nunique(dropna=False) > 1 for values in others)
