"""The spacing that a table's times keep to, if they keep to any."""

import numpy as np

from hetk_cli.calendars import date_parts
from hetk_cli.calendars.date_parts import DAYS_OF_A_YEAR, SECONDS_OF_A_DAY
from hetk_cli.calendars.spacing import EvenSpacing, MonthlySpacing, Spacing

_ON_TIME = 0.9  # the share of the moments that must lie near a step
_NEAR = 0.25  # of a step
_SHORTEST_MONTH = 27  # days from one month's last weekday to the next one's, at least
_MOST_DAYS_OFF = 4  # from its usual day of the month, as weekends and holidays move a date
_WEEKS_THAT_SHOW_CLOSING = 3
_WITHIN_A_MINUTE = np.array([1, 2, 5, 10, 15, 20, 30])
# The seconds between readings that people choose. A clock that jitters is taken to mean one.
_ROUND_LENGTHS = np.concatenate(
    [_WITHIN_A_MINUTE, 60 * _WITHIN_A_MINUTE, 3600 * np.array([1, 2, 3, 4, 6, 8, 12, 24, 168, 336])]
)


def usual_gap(times: np.ndarray, series: np.ndarray, *, is_dated: bool) -> float | None:
    """The commonest time from one row of a series to its next; or `None`, if none has two times."""
    order = np.lexsort([times, series])
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    if is_dated:
        gaps = np.rint(gaps * SECONDS_OF_A_DAY)
    if not len(gaps := gaps[gaps > 0]):
        return None
    # Gaps within a few percent of each other count as one length.
    kinds = np.rint(20 * np.log(gaps))
    distinct, counts = np.unique(kinds, return_counts=True)
    gap = float(np.median(gaps[kinds == distinct[counts.argmax()]]))
    if is_dated:
        nearest = _ROUND_LENGTHS[np.abs(np.log(_ROUND_LENGTHS / gap)).argmin()]
        is_exact = (gaps == gap).mean() > 0.25
        return (gap if is_exact or abs(nearest / gap - 1) > 0.1 else nearest) / SECONDS_OF_A_DAY
    parts = round(1 / gap)  # twelfths of a year are written with a few digits
    return 1 / parts if parts > 1 and abs(parts * gap - 1) < 0.02 else gap


def spacing_of(times: np.ndarray, gap: float, *, is_dated: bool) -> Spacing | None:
    """The spacing with about this `gap` between steps; or `None`, if many times lie off it."""
    moments = np.unique(times)
    if is_dated and gap >= _SHORTEST_MONTH and (monthly := _monthly(moments, gap)):
        return monthly
    # Each moment is a point on a circle, which one gap goes round. Their mean direction is a tick.
    turns = np.mean(np.exp(2j * np.pi * (moments - moments[-1]) / gap))
    misses = _misses(moments, start=moments[-1] + gap * np.angle(turns) / (2 * np.pi), gap=gap)
    if (np.abs(misses) < _NEAR).mean() < _ON_TIME:
        return None
    start = float(moments[np.argsort(misses)[len(misses) // 2]])
    cycle = round(7 / gap)
    if not is_dated or gap > 1 or cycle % 7 or abs(cycle * gap - 7) > 1e-9:
        return EvenSpacing(start=start, length=gap, is_dated=is_dated)
    ticks = np.rint((moments - start) / gap).astype(np.int64)
    return EvenSpacing(
        start=start, length=gap, is_dated=True, cycle=cycle, open_ticks=_open_ticks(ticks, cycle)
    )


def _misses(moments: np.ndarray, start: float, gap: float) -> np.ndarray:
    """How far each moment is from its nearest tick, in gaps."""
    ticks = (moments - start) / gap
    return ticks - np.rint(ticks)


def _open_ticks(ticks: np.ndarray, cycle: int) -> tuple[int, ...]:
    """Those of the week that have rows, where the others' absence cannot be chance."""
    counts = np.bincount(ticks % cycle, minlength=cycle)
    if np.median(counts[counts > 0]) < _WEEKS_THAT_SHOW_CLOSING:
        return tuple(range(cycle))
    return tuple(np.flatnonzero(counts).tolist())


def _monthly(moments: np.ndarray, gap: float) -> MonthlySpacing | None:
    """A spacing of whole months, if the moments keep to one day of the month, or nearly."""
    months = round(12 * gap / DAYS_OF_A_YEAR)
    since_1970 = date_parts.months_since_1970(moments)
    if ((since_1970 - since_1970[-1]) % months == 0).mean() < _ON_TIME:
        return None
    days = date_parts.day_of_month(moments)
    days_left = date_parts.days_left_in_month(moments)
    day = int(np.bincount(days.astype(np.intp)).argmax())
    off_the_day = np.abs(days - day) * (days_left > 0 if day > _SHORTEST_MONTH else 1)
    is_at_end = days_left.sum() <= off_the_day.sum() and days_left.max() <= _MOST_DAYS_OFF
    off = days_left if is_at_end else off_the_day
    if (off <= _MOST_DAYS_OFF).mean() < _ON_TIME:
        return None
    return MonthlySpacing(
        first=int(since_1970[-1]),
        months=months,
        day=-1 if is_at_end else day,
        hour=float(date_parts.hour(moments[-1:])[0].round(6)),
        is_on_weekdays=bool(off.any() and not date_parts.is_weekend(moments).any()),
    )
