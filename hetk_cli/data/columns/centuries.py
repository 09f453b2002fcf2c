"""The century of years that are written with two digits.

A column's years are read within a window of a hundred years, which is known by its `last_year`.
Training chooses the window, and the model keeps it for new rows.
"""

from datetime import date

import numpy as np

from hetk_cli.data.columns.names import words_of

_PAST_WORDS = {"birth", "birthday", "birthdate", "born", "dob", "bday", "built", "founded"}
_FUTURE_WORDS = {"due", "expiry", "expires", "expiration", "maturity", "matures", "until", "end"}
_PARTING_GAP = 10  # so many years without a date can part a column's end from its start
_SMALLEST_GAP = 3
_NEAR_FUTURE = 15
_LONGEST_TERM = 45  # of a loan or a lease that has begun
_OLDEST = 130


def years_of(values: np.ndarray) -> np.ndarray:
    """The year of each datetime that is not missing."""
    return values[~np.isnat(values)].astype("M8[Y]").astype(np.int64) + 1970


def in_window(values: np.ndarray, last_year: int) -> np.ndarray:
    """The datetimes, moved by whole centuries into the hundred years that end in `last_year`."""
    months = values.astype("M8[M]")
    years = values.astype("M8[Y]").astype(np.int64) + 1970
    centuries = np.where(np.isnat(values), 0, (last_year - years) // 100)
    moved = months + (1200 * centuries).astype("m8[M]")
    return moved.astype(values.dtype) + (values - months)


def last_year_for(values: np.ndarray) -> int:
    """The end of a window around these datetimes, with more room after them than before."""
    years = years_of(values)
    this_year = date.today().year
    years = years[abs(years - this_year) < _OLDEST]  # 9999 is a mark
    if not len(years):
        return this_year + _LONGEST_TERM
    room = max(0, 99 - int(np.ptp(years)))
    return int(years.max()) + room * 2 // 3


def fitting_last_year(short: np.ndarray, name: str, full: np.ndarray) -> int | None:
    """The latest year in a column, or None if its years leave no way to tell.

    `short` holds the datetimes whose century is unknown, and `full` the column's other ones.
    The years lie on a circle of a hundred, and the column is one stretch of it. That stretch is
    placed in the past, unless something shows that it reaches into the future.
    """
    this_year = date.today().year
    words = words_of(name)
    last_past = _end_of_stretch(short, this_year, looks_ahead=bool(words & _FUTURE_WORDS))
    if last_past is None:
        return None
    years = years_of(in_window(short, last_past))
    if len(known := years_of(full)):
        is_future = np.median(known) > np.median(years) + 50
    else:
        is_future = _reaches_ahead(years + 100, words, this_year)
    if is_future:
        return last_past + 100
    return last_past if years.min() > this_year - _OLDEST else None


def _end_of_stretch(short: np.ndarray, this_year: int, looks_ahead: bool) -> int | None:
    """The year, within the last hundred, before the gap that parts the end from the start."""
    years = np.unique(years_of(in_window(short, this_year)))
    gaps = np.diff(years, append=years[0] + 100)  # the last gap holds the present
    if gaps.max() <= _SMALLEST_GAP and gaps[-1] == 1:
        return None
    ends_by_now = gaps[-1] >= min(_PARTING_GAP, gaps.max() / 2) and not looks_ahead
    return int(years[-1] if ends_by_now else years[gaps.argmax()])


def _reaches_ahead(years: np.ndarray, words: set[str], this_year: int) -> bool:
    """Whether `years`, some of which are yet to come, are likelier than those a century before."""
    if words & _PAST_WORDS:
        return False
    years_ahead = years.max() - this_year
    if words & _FUTURE_WORDS:
        return bool(years_ahead <= _LONGEST_TERM)
    has_begun = years.min() <= this_year
    return bool(years_ahead <= (_LONGEST_TERM if has_begun else _NEAR_FUTURE))
