"""A whole column of dates: which form its cells have, and how they are read once that is known."""

from dataclasses import replace

import numpy as np

from hetk_cli.data.columns import digits
from hetk_cli.data.columns.cells import Cells, matches
from hetk_cli.data.columns.centuries import (
    fitting_last_year,
    in_window,
    last_year_for,
    years_of,
)
from hetk_cli.data.columns.dates import read_dates
from hetk_cli.data.columns.names import names_a_quantity, words_of
from hetk_cli.data.columns.readings import Readings
from hetk_cli.data.columns.swapped_days import unswapped
from hetk_cli.data.table import Column
from hetk_cli.sampling import sample_positions

DATE_WORDS = {"date", "datetime", "timestamp"}
_TIME_WORDS = DATE_WORDS | {"day", "time", "dt", "month", "period"}
_CODE_WORDS = {"id", "code", "no", "nr", "number", "serial", "sku", "zip", "account", "phone"}
_MOSTLY = 0.8
_SAMPLE = 200
_MANY = 12  # more distinct numbers than this are not all dates by chance
_SHORT_TRIPLE = r"\d\d[-/.]\d\d[-/.]\d\d([ T].*)?"


def read_date_column(cells: Cells, column: Column) -> Readings:
    """New cells of a date column, read as those in training were."""
    dates = read_in_form(unswapped(cells), column.style)
    values = {
        order: with_centuries(dates, values, column.last_year)
        for order, values in dates.values.items()
    }
    return replace(dates, values=values)


def read_in_form(cells: Cells, form: str) -> Readings:
    """Dates in `form` or in any usual spelling. With no form, 20240320 is one of those."""
    dates = read_dates(cells, form)
    if not form and dates.strays.any():
        return read_dates(cells, digits.YEAR_FIRST)
    return dates


def with_centuries(dates: Readings, values: np.ndarray, last_year: int) -> np.ndarray:
    """`values`, which are one reading of `dates`, with two-digit years up to `last_year`."""
    if dates.short_years is None or not dates.short_years.any():
        return values
    return np.where(dates.short_years, in_window(values, last_year), values)


def settle_centuries(dates: Readings, values: np.ndarray) -> tuple[np.ndarray, int]:
    """`values` in the century that fits the column, and the `last_year` for new rows."""
    if dates.short_years is not None and (short := dates.short_years).any():
        name = str(dates.cells.series.name)
        last_year = fitting_last_year(values[short], name, full=values[~short])
        if last_year is None:
            raise dates.cells.error(
                short,
                "has a two-digit year, and the column's years span too much of a century to tell "
                "which is meant. Save the file with four-digit years, or --drop the column.",
            )
        values = with_centuries(dates, values, last_year)
        return values, last_year_for(values[short])
    return values, last_year_for(values)


def evident_form(cells: Cells) -> str | None:
    """The form of a column of digits that can only be dates. None for ids and amounts."""
    name = str(cells.series.name)
    words = words_of(name)
    if (words & _CODE_WORDS or names_a_quantity(name)) and not words & _TIME_WORDS:
        return None
    sample = _sample(cells)
    if not matches(sample.text, r"\d{6}.*").any():
        return None
    for form in (digits.YEAR_FIRST, digits.YEAR_LAST, digits.MONTHS):
        if _share_read(read_dates(sample, form)) < _MOSTLY / 2:
            continue
        dates = read_dates(cells, form)
        distinct = cells.series[dates.readable].nunique()
        if form == digits.YEAR_FIRST and not dates.strays.any() and distinct > 1:
            return form
        # Where nearly all cells are dates, the others are mistakes, and get named.
        least_share = 1 if form == digits.MONTHS else _MOSTLY
        if distinct > _MANY and _share_read(dates) >= least_share:
            return form
    return None


def declared_form(cells: Cells, date_order: str | None) -> str:
    """The form of a column that is said to hold dates: the first that reads most of its cells."""
    sample = _sample(cells)
    if not read_dates(sample).strays.any():
        return spelt_form(cells, date_order)
    forms = [
        digits.YEAR_FIRST,
        digits.YEAR_LAST,
        digits.MONTHS,
        digits.YEARS,
        *_forms_by_length(sample, date_order),
    ]
    shares = {form: _share_read(read_dates(sample, form)) for form in forms}
    fitting = (form for form in forms if shares[form] >= _MOSTLY)
    return next(fitting, max(forms, key=shares.__getitem__))


def spelt_form(cells: Cells, date_order: str | None) -> str:
    """The form of dates with separators: none, unless they are like 24-03-20, with the year first.

    Read with the day first, such a column has few days of the month, in every year up to 31.
    """
    if date_order or cells.series.dtype.kind == "M":
        return ""
    triples = cells.text.filter(matches(cells.text, _SHORT_TRIPLE)).to_pylist()
    firsts = {int(text[:2]) for text in triples}
    lasts = {int(text[6:8]) for text in triples}
    lasts_are_days = len(lasts) > 2 * _MANY and lasts <= set(range(1, 32))
    firsts_are_usual_days = firsts <= {1, 15, 28, 29, 30, 31}
    if not lasts_are_days or firsts_are_usual_days or 2 * len(firsts) > len(lasts):
        return ""
    is_read = not read_dates(cells, digits.SHORT_YEAR_FIRST).strays.any()
    return digits.SHORT_YEAR_FIRST if is_read else ""


def _forms_by_length(sample: Cells, date_order: str | None) -> list[str]:
    """The forms that read nearly any number, and so are told apart by its count of digits."""
    filled = sample.text.filter(sample.filled)

    def are_mostly(pattern: str) -> bool:
        return bool(matches(filled, rf"-?{pattern}([.,]\d+)?").mean() > 0.5)

    if are_mostly(r"\d{1,5}") and not matches(filled, r"\d{6}(\.0)?").any():
        return [digits.SERIAL]
    if are_mostly(r"\d{1,6}"):
        return _short_forms(sample, date_order)
    if are_mostly(r"\d{1,8}"):
        return []
    longest = (10, 13, 16, 19)
    return [
        form
        for form, length in zip(digits.UNIX_TIMES, longest, strict=True)
        if are_mostly(rf"\d{{1,{length}}}")
    ]


def _short_forms(sample: Cells, date_order: str | None) -> list[str]:
    """Where 240320 reads both ways, the year is the part that varies less."""
    if date_order:
        return [digits.SHORT_YEAR_LAST, digits.SHORT_YEAR_FIRST]

    def unread_then_years(form: str) -> tuple[int, int]:
        dates = read_dates(sample, form)
        years = years_of(dates.values[dates.proven or "dmy"])
        return int(dates.strays.sum()), len(np.unique(years))

    return sorted([digits.SHORT_YEAR_FIRST, digits.SHORT_YEAR_LAST], key=unread_then_years)


def _sample(cells: Cells) -> Cells:
    present = cells.series.dropna()
    if present.dtype.kind == "O":
        present = cells.series[cells.by_row(cells.filled)]
    return Cells(present.iloc[sample_positions(len(present), at_most=_SAMPLE)])


def _share_read(dates: Readings) -> float:
    return float(dates.readable.sum() / max(1, dates.filled.sum()))
