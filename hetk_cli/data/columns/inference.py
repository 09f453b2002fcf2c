"""Decide each column's type from its cells, and say why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells, matches
from hetk_cli.data.columns.centuries import years_of
from hetk_cli.data.columns.clock import SECONDS, clock_of, has_two_lengths, read_seconds
from hetk_cli.data.columns.codes import decimal_code
from hetk_cli.data.columns.date_columns import (
    declared_form,
    evident_form,
    settle_centuries,
    spelt_form,
)
from hetk_cli.data.columns.dates import DATES, read_dates
from hetk_cli.data.columns.numbers import NUMBERS, implied_mark, read_numbers
from hetk_cli.data.columns.periods import PERIOD
from hetk_cli.data.columns.readings import Readings, consensus
from hetk_cli.data.columns.remarks import (
    ANY_WORDS,
    REMARKS,
    usual_unit,
    without_remarks,
    words_beside,
)
from hetk_cli.data.columns.strays import way_out
from hetk_cli.data.columns.swapped_days import unswapped
from hetk_cli.data.columns.zones import on_one_clock, usual_zones
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import ReadOptions
from hetk_cli.data.table import Column

DECLARED = "declared in the file"
BESIDE_TEXT = " beside text"
LISTS = "lists of choices"
SHORT_YEARS = "two-digit years"
TWO_LENGTHS = "times of two parts and of three"
UNITS = "several units"
SOME_ZONES = "a time zone in only some rows"
_FEW_CODES = 12  # up to this many whole numbers beside a word are codes: 1, 2, 3, 4+
_FEW_STRAYS = 3  # with more kinds of text than this, whole numbers are codes too, as zips are
_MOSTLY = 0.8
_SMALLEST_DATE = 180_001  # in digits: January 1800
_CHOICE = r"([1-9]|[12]\d)"


@dataclass(frozen=True)
class _Verdict:
    reason: str
    readings: Readings | None = None  # None: categorical
    style: str = ""
    remarked: str = ""  # which cells had a remark
    unit: str = ""


def type_columns(
    raw: RawTable,
    names: Iterable[str],
    forced: Mapping[str, str],
    options: ReadOptions,
    strict: str | None = None,
) -> dict[Column, pd.Series]:
    """The named columns, typed. `forced` holds the kinds that the user asked for.

    The `strict` column is no feature: a target of <20 is not known to be 20.
    """
    cells = {name: Cells(raw.cells[name]) for name in names}
    verdicts = {
        name: _judge(
            each,
            forced=forced.get(name),
            declared=raw.declared.get(name),
            strict=name == strict,
            date_order=options.date_order,
        )
        for name, each in cells.items()
    }
    if options.decimal != ",":
        verdicts |= _lists_of_choices(verdicts, forced, options.decimal)
    read = [verdict.readings for verdict in verdicts.values() if verdict.readings]
    proofs = {
        notation.option: {each.proven for each in read if each.notation is notation}
        for notation in (NUMBERS, DATES)
    }

    typed = {}
    for name, verdict in verdicts.items():
        remembered: dict[str, Any] = {
            "missing": options.missing,
            "charset": options.charset,
            "style": verdict.style,
            "unit": verdict.unit,
            "subheads": raw.subheads.get(name, ()),
        }
        if (readings := verdict.readings) is None:
            column = Column(name, "categorical", verdict.reason, **remembered)
            typed[column] = cells[name].category()
            continue
        option = readings.notation.option
        of_table = consensus(proofs[option], implied_mark(readings, raw.decimal))
        convention = getattr(options, option) or readings.proven or of_table
        values = readings.under(convention, way_out(readings, name == strict))
        reason = verdict.reason + verdict.remarked + _details(readings, convention)
        if readings.notation is DATES:
            values, remembered["last_year"] = settle_centuries(readings, values)
            reason += _about_short_years(readings, values)
        if readings.offsets is not None:
            remembered["zones"] = zones = usual_zones(values, readings.offsets)
            values, odd = on_one_clock(values, readings.offsets, zones)
            reason += f"; {SOME_ZONES}" if odd.any() else ""
        remembered[option] = convention
        column = Column(name, readings.notation.kind, reason, **remembered)
        typed[column] = pd.Series(values, index=raw.cells.index, name=name, copy=False)
    return typed


def is_beside_text(column: Column) -> bool:
    """Whether a few words made categories of its numbers or times."""
    return BESIDE_TEXT in column.reason.partition(",")[0]


def _judge(
    cells: Cells, *, forced: str | None, declared: str | None, strict: bool, date_order: str | None
) -> _Verdict:
    kind, reason = (forced, f"--{forced}") if forced else (declared, DECLARED)
    dtype = cells.series.dtype
    if kind in ("categorical", "text"):
        return _Verdict(reason)
    if dtype.kind == "M":
        return _Verdict(reason if kind else "dates", read_dates(cells))
    if kind == "date":
        return _as_dates(cells, reason, declared_form(cells, date_order))
    if kind == "numeric":
        return replace(_as_numbers(cells, strict or not forced), reason=reason)
    if dtype.kind in "iuf":
        numbers = read_numbers(cells)
        return _dates_in_digits(numbers, strict) or _Verdict("numbers", numbers)
    if isinstance(dtype, pd.CategoricalDtype):
        return _Verdict(DECLARED)
    return _judge_text(cells, strict, date_order)


def _as_dates(cells: Cells, reason: str, form: str, known: Readings | None = None) -> _Verdict:
    """For a column that holds dates. `known` spares reading it again, if it has no `form`."""
    mended = unswapped(cells)
    if known is None or form or mended is not cells:
        known = read_dates(mended, form)
    return _Verdict(f"{reason} as {form}" if form else reason, known, style=form)


def _dates_in_digits(numbers: Readings, strict: bool) -> _Verdict | None:
    """The verdict on a feature such as 20240320, and None on any other."""
    small = np.fmin(*numbers.values.values()) < _SMALLEST_DATE
    if strict or small.sum() > 0.9 * numbers.filled.sum():
        return None
    form = evident_form(numbers.cells)
    return _as_dates(numbers.cells, "dates", form) if form else None


def _as_numbers(cells: Cells, strict: bool) -> _Verdict:
    """For a column that is said to hold numbers."""
    numbers = read_numbers(cells)
    if not numbers.readable.any() and (dates := read_dates(cells)).readable.any():
        return _Verdict("", dates)
    if strict or not numbers.strays.any():
        return _Verdict("", numbers)
    if clock := clock_of(cells):
        return _Verdict("", read_seconds(cells, clock), clock)
    return _remarked(numbers, ANY_WORDS)


def _remarked(numbers: Readings, style: str) -> _Verdict:
    bare, rows = without_remarks(numbers.cells, numbers.strays, style)
    if not rows.any():
        return _Verdict("", numbers)
    which = f" with {style} in {rows.sum():,} row(s), such as {numbers.cells.first(rows)}"
    words = words_beside(numbers.cells, rows)
    which += f"; {UNITS}" if words.nunique() > 1 else ""
    return _Verdict("", read_numbers(bare), style, which, usual_unit(words))


def _judge_text(cells: Cells, strict: bool, date_order: str | None) -> _Verdict:
    """A column that is mostly numbers or dates is one, so that its other cells get named."""
    filled = cells.by_row(cells.filled)
    if not filled.any():
        return _Verdict("text" if not cells.empty.all() else "no values")
    if not matches(cells.text, r"(?s).*\d.*").any():
        return _Verdict("text")
    plain = read_numbers(cells)
    if in_digits := _dates_in_digits(plain, strict):
        return in_digits
    verdict = _Verdict("", plain)
    if plain.strays.any() and not strict and _are_measurements(plain):
        verdict = _remarked(plain, REMARKS)
    numbers = verdict.readings or plain
    # Beside other text, remarks count against the column as that text does.
    judged = plain if numbers.strays.any() else numbers
    if judged.readable.sum() >= _MOSTLY * filled.sum():
        values = _values(numbers)
        if code := decimal_code(cells):
            return _Verdict(f"codes with a point, such as {code!r}")
        if (values % 1).any():
            return replace(verdict, reason="numbers")
        if (padded := cells.by_row(matches(cells.text, r"0\d+"))).any():
            return _Verdict(f"codes with a leading zero, such as {cells.first(padded)}")
        if matches(cells.text, r"\d{16,}").any() and abs(values).max() > 2**53:
            return _Verdict("codes too long for a number")
        strays = cells.series[judged.strays].nunique()
        if not strays or (strays <= _FEW_STRAYS and len(np.unique(values)) > _FEW_CODES):
            return replace(verdict, reason="whole numbers")
        if len(np.unique(values)) > _FEW_CODES:
            return _Verdict(f"whole numbers{BESIDE_TEXT}, such as {cells.first(numbers.strays)}")
    elif _are_dates(dates := read_dates(cells), strict):
        return _as_dates(cells, "dates", spelt_form(cells, date_order), known=dates)
    elif not strict and len(cells.text) > 2 and (clock := clock_of(cells)):
        if (times := read_seconds(cells, clock)).strays.any():
            return _Verdict(f"times{BESIDE_TEXT}, such as {cells.first(times.strays)}")
        return _Verdict(f"times as {clock}, in seconds", times, clock)
    if not numbers.readable.any() and not matches(cells.text, r"-?\d.*")[cells.filled].all():
        return _Verdict("text")
    return _Verdict(f"text, such as {cells.first(numbers.strays)}")


def _are_dates(dates: Readings, strict: bool) -> bool:
    """Periods count only if they are many and all else fits: 2011-12 may be a season."""
    cells = dates.cells
    periods = matches(cells.text, f"(?i){PERIOD}")
    if (dates.readable & ~cells.by_row(periods)).sum() >= _MOSTLY * dates.filled.sum():
        return True
    return not strict and periods.sum() > _FEW_CODES and not dates.strays.any()


def _values(numbers: Readings) -> np.ndarray:
    return np.fmin(*numbers.values.values())[numbers.readable]


def _are_measurements(numbers: Readings) -> bool:
    """Unlike the few codes of 1, 2, 3 and 4+."""
    values = _values(numbers)
    return bool((values % 1).any()) or len(np.unique(values)) > _FEW_CODES


def _lists_of_choices(
    verdicts: Mapping[str, _Verdict], forced: Mapping[str, str], decimal: str | None
) -> dict[str, _Verdict]:
    """Where the decimal mark is a point, 1,4 is an answer to "tick all that apply"."""
    numbers = {
        name: verdict.readings
        for name, verdict in verdicts.items()
        if verdict.readings and verdict.readings.notation is NUMBERS
    }
    if decimal is None and all(each.proven != "." for each in numbers.values()):
        return {}
    return {
        name: _Verdict(f"{LISTS}, such as {each.cells.first(each.values[','] % 1 > 0)}")
        for name, each in numbers.items()
        if name not in forced and each.proven == "," and _are_lists(each.cells)
    }


def _are_lists(cells: Cells) -> bool:
    """Small numbers, none twice in a cell, and not only halves such as 2,5."""
    if not matches(cells.text, f"{_CHOICE}(,{_CHOICE})*")[cells.filled].all():
        return False
    lists = [text.split(",") for text in cells.text.to_pylist() if "," in text]
    return all(len(set(each)) == len(each) for each in lists) and any(
        each[1:] != ["5"] for each in lists
    )


def _about_short_years(dates: Readings, values: np.ndarray) -> str:
    if dates.short_years is None or not dates.short_years.any():
        return ""
    years = years_of(values[dates.short_years])
    return f"; {SHORT_YEARS}, read as {years.min()} to {years.max()}"


def _details(readings: Readings, convention: str | None) -> str:
    cells, remarks = readings.cells, ""
    if convention and convention != "." and (readings.proven or readings.ambiguous.any()):
        remarks += f" with {readings.notation.conventions[convention]}"
    if cells.series.dtype.kind not in "biufM":
        if readings.notation is SECONDS and has_two_lengths(cells):
            remarks += f"; {TWO_LENGTHS}"
        placeholders = cells.by_row(~cells.empty) & ~readings.filled
    else:
        placeholders = cells.series.notna().to_numpy() & ~readings.filled
    if placeholders.any():
        remarks += f"; {cells.first(placeholders)} is missing"
    return remarks
