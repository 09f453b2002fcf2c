"""What the graph's metadata says of each input, so that a scorer can turn a cell into it."""

from typing import Any

from hetk_cli.data.columns import digits
from hetk_cli.data.columns.cells import BLANKS, PLACEHOLDERS
from hetk_cli.data.columns.clock import CLOCKS
from hetk_cli.data.table import Column
from hetk_cli.fitting.validation.columns import Inputs

# For dates that are counts: the count on 1970-01-01, and how much it grows in a day.
_COUNTS = {
    digits.SERIAL: (25_569, 1),
    "unix s": (0, 86_400),
    "unix ms": (0, 86_400 * 10**3),
    "unix us": (0, 86_400 * 10**6),
    "unix ns": (0, 86_400 * 10**9),
}
# As `strptime` takes them. {} stands for the day and the month, in the column's order.
_FORMATS_IN_DIGITS = {
    digits.YEAR_FIRST: ["%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"],
    digits.YEAR_LAST: ["{}{}%Y"],
    digits.SHORT_YEAR_FIRST: ["%y%m%d", "%y-%m-%d", "%y/%m/%d", "%y.%m.%d"],
    digits.SHORT_YEAR_LAST: ["{}{}%y"],
    digits.MONTHS: ["%Y%m"],
    digits.YEARS: ["%Y"],
}
_USUAL_FORMATS = [
    *("{}/{}/%Y", "{}.{}.%Y", "{}-{}-%Y", "{}/{}/%y", "{}.{}.%y", "{}-{}-%y", "%Y/%m/%d"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%Y-%m", "%b %Y"),
]
_DAY_AND_MONTH = {"dmy": ("%d", "%m"), "mdy": ("%m", "%d")}


def described_inputs(inputs: Inputs) -> dict[str, dict[str, Any]]:
    """By name: each input's `type`, `unit` and `levels`, and how training wrote its cells."""
    return {column.name: _described(column, inputs) for column in inputs.columns}


def _described(column: Column, inputs: Inputs) -> dict[str, Any]:
    if (levels := inputs.schema.levels.get(column.name)) is not None:
        kind = "text" if column.name in inputs.schema.text else "category"
        return {"type": kind, "unit": None, "levels": levels.tolist()}
    marks = {mark.strip().lower() for mark in column.missing}
    shared = {"levels": None, "missing": sorted(BLANKS | PLACEHOLDERS | marks)}
    if column.kind == "date":
        return {"type": "date", "unit": "days since 1970-01-01"} | shared | _about_dates(column)
    if column.style in CLOCKS:
        return {"type": "time", "unit": "seconds"} | shared | {"clock": column.style}
    unit = column.unit.replace("#", " ").strip() or None
    return {"type": "number", "unit": unit} | shared | {"decimal": column.decimal or "."}


def _about_dates(column: Column) -> dict[str, Any]:
    formats = _FORMATS_IN_DIGITS.get(column.style, _USUAL_FORMATS)
    if column.date_order is None:
        formats = [each for each in formats if "{}" not in each]
    else:
        formats = [each.format(*_DAY_AND_MONTH[column.date_order]) for each in formats]
    return {
        "formats": formats,
        "digits": len(column.style) if column.style in _FORMATS_IN_DIGITS else 0,
        "last_year": column.last_year,
        "count": _COUNTS.get(column.style),
        # A model with no record of zones takes a time without one for UTC.
        "utc_offsets": [0] * 12 if column.zones is None else list(column.zones),
    }
