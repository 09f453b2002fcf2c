"""Dates written as plain numbers: 20240320, a spreadsheet's serial number, Unix time.

Each form has a name, which a date column keeps as its `style`. Cells in a form are rewritten in a
usual spelling, so that one reader of dates serves them all.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.columns.cells import matches

YEAR_FIRST = "yyyymmdd"
YEAR_LAST = "ddmmyyyy"  # or mmddyyyy: the date order tells, as it does with separators
SHORT_YEAR_FIRST = "yymmdd"
SHORT_YEAR_LAST = "ddmmyy"
MONTHS = "yyyymm"
YEARS = "yyyy"
SERIAL = "serial"

_YEAR = r"(1[89]\d\d|2[01]\d\d|2999|9999)"  # the last two stand for "no end"
_TWO = r"(\d\d)"
_DAY_END = r"($|[ T_-])"
_ISO_DAY = r"^(\d{4}-\d\d-\d\d)"
_TIME_IN_DIGITS = (
    (rf"{_ISO_DAY}[ T_-]?{_TWO}$", r"\1 \2:00"),
    (rf"{_ISO_DAY}[ T_-]?{_TWO}{_TWO}{_TWO}(\d\d\d)$", r"\1 \2:\3:\4.\5"),
    (rf"{_ISO_DAY}[ T_-]?{_TWO}{_TWO}{_TWO}(\D|$)", r"\1 \2:\3:\4\5"),
    (rf"{_ISO_DAY}[ T_-]?{_TWO}{_TWO}(\D|$)", r"\1 \2:\3\4"),
    (rf"{_ISO_DAY}[_-](\d\d:)", r"\1 \2"),
)
# A program that takes 01022024 for a number drops its first zero, and may add ".0".
_REWRITES = {
    YEAR_FIRST: ((rf"^{_YEAR}{_TWO}{_TWO}", r"\1-\2-\3"), *_TIME_IN_DIGITS),
    YEAR_LAST: ((rf"^(\d\d?){_TWO}{_YEAR}{_DAY_END}", r"\1/\2/\3\4"),),
    SHORT_YEAR_FIRST: (
        (r"^(\d{3,5})$", r"000\1"),
        (r"^0+(\d{6})$", r"\1"),
        # The century is a stand-in, until the whole column has been seen.
        (rf"^{_TWO}[-/.]?{_TWO}[-/.]?{_TWO}{_DAY_END}", r"20\1-\2-\3\4"),
    ),
    SHORT_YEAR_LAST: ((rf"^(\d\d?){_TWO}{_TWO}{_DAY_END}", r"\1/\2/\3\4"),),
    MONTHS: ((rf"^{_YEAR}{_TWO}$", r"\1-\2-01"),),
    YEARS: ((rf"^{_YEAR}$", r"\1-01-01"),),
}

_FRACTION = r"([.,]\d+)?"
# Counts from an epoch: how they are written, the epoch, and the milliseconds in one unit.
_COUNTS = {
    # Excel counts a 29 February 1900, so its days since March of that year run from this date.
    SERIAL: (rf"(\d{{1,5}}|2958465){_FRACTION}", "1899-12-30", 86_400_000),
    "unix s": (rf"-?\d{{1,10}}{_FRACTION}", "1970-01-01", 1000),
    "unix ms": (rf"-?\d{{1,13}}{_FRACTION}", "1970-01-01", 1),
    "unix us": (r"-?\d{1,16}", "1970-01-01", 1e-3),
    "unix ns": (r"-?\d{1,19}", "1970-01-01", 1e-6),
}
UNIX_TIMES = tuple(form for form in _COUNTS if form != SERIAL)

NO_DATE = r"0+|9{6,}"  # what a database writes where digits must stand and there is no date


def spelt_out(text: pa.Array, form: str) -> pa.Array:
    """`text`, with the cells that are in `form` rewritten as dates with separators."""
    text = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
    if form in _COUNTS:
        return _counted(text, form)
    for pattern, plain in _REWRITES[form]:
        text = pc.replace_substring_regex(text, pattern, plain)
    return text


def _counted(text: pa.Array, form: str) -> pa.Array:
    pattern, epoch, unit = _COUNTS[form]
    is_count = matches(text, pattern)
    counts = pc.replace_substring(text.filter(is_count), ",", ".").cast(pa.float64()).to_numpy()
    milliseconds = np.rint(counts * unit)
    if form == SERIAL:  # a fraction of a day is seldom saved with enough digits for more
        milliseconds = np.round(milliseconds, -3)
    instants = np.datetime64(epoch, "ms") + milliseconds.astype("m8[ms]")
    stamps = pa.array(np.datetime_as_string(instants), text.type)
    return pc.replace_with_mask(text, pa.array(is_count), stamps)
