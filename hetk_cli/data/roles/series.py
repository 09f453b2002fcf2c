"""Whether a table in time order is made of regular series, and which columns name them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from hetk_cli.calendars.date_parts import SECONDS_OF_A_DAY
from hetk_cli.calendars.finding import spacing_of, usual_gap
from hetk_cli.calendars.holidays import Holidays
from hetk_cli.calendars.timeline import Timeline, local
from hetk_cli.data.checks.common import listed
from hetk_cli.errors import InputError

_MOST_REPEATS = 0.02  # of the rows. A change of clocks, or a row sent twice, makes a few
_FEWEST_STEPS = 12  # of the mean series, in a table that is taken for series without being told
_LEAST_FILLED = 0.5  # the share of the steps that have a row, likewise
_LEAST_FILLED_IF_DECLARED = 0.05
_MOST_KEYS = 3  # that are tried together
_MOST_CANDIDATES = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class TimedRows:
    """The `times` in the column `clock`, as days if they are dates; and each category's codes.

    `cell` gives a row's text in a column, for a message.
    """

    clock: str
    times: np.ndarray
    is_dated: bool
    zones: tuple[int, ...]
    codes: Mapping[str, np.ndarray]
    cell: Callable[[str, int], str]

    def series(self, keys: Sequence[str]) -> np.ndarray:
        """A number from 0 for each row, which rows with the same `keys` share."""
        series = np.zeros(len(self.times), np.int64)
        for name in keys:
            levels, distinct = pd.factorize(self.codes[name])
            series = pd.factorize(series * len(distinct) + levels)[0]
        return series


def find_timeline(
    rows: TimedRows, *, keys: Sequence[str], horizon: int | None, notes: list[str]
) -> Timeline | None:
    """The series that `keys` name; or without any, those that the table plainly has.

    If the user gave `keys` or a `horizon`, a table that is not made of series is an error.
    """
    is_declared = bool(keys or horizon)
    for candidate in [tuple(keys)] if keys else _likely_keys(rows):
        try:
            timeline, remarks = _checked(rows, candidate, horizon, is_declared=is_declared)
        except InputError:
            if keys or (is_declared and not candidate):
                raise
        else:
            notes += remarks
            return timeline
    if is_declared:  # this says what is wrong with it as one series
        return _checked(rows, (), horizon, is_declared=True)[0]
    return None


def holidays_of(place: str, dates: Sequence[np.ndarray]) -> Holidays:
    """Those of a place, around the days in these columns of dates."""
    known = [days for days in dates if np.isfinite(days).any()]
    if not known:
        raise InputError(
            "Holidays need a column of dates, and this table has none. Name one with --date, or "
            "leave out --holidays."
        )
    return Holidays.of(place, np.concatenate(known))


def as_numbers(values: pd.Series) -> np.ndarray:
    """A typed column of numbers as it is, and one of dates as days since 1970."""
    if values.dtype.kind != "M":
        return values.to_numpy(np.float64)
    return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(SECONDS_OF_A_DAY, "s")


def _likely_keys(rows: TimedRows) -> Iterator[tuple[str, ...]]:
    """The sets of columns under which hardly any two rows share a moment, the smallest first."""
    moments, distinct = pd.factorize(rows.times)
    counts = {name: len(pd.unique(codes)) for name, codes in rows.codes.items()}
    names = [name for name, count in counts.items() if 1 < count * _FEWEST_STEPS <= len(moments)]
    names = sorted(names, key=counts.__getitem__, reverse=True)[:_MOST_CANDIDATES]
    fewest = (1 - _MOST_REPEATS) * len(moments)
    for size in range(_MOST_KEYS + 1):
        for keys in combinations(names, size):
            has_room = len(distinct) * np.prod([float(counts[name]) for name in keys]) >= fewest
            if has_room and len(pd.unique(rows.series(keys) * len(distinct) + moments)) >= fewest:
                yield keys
                if not keys:  # no further column can be needed to tell rows apart
                    return


def _checked(
    rows: TimedRows, keys: tuple[str, ...], horizon: int | None, *, is_declared: bool
) -> tuple[Timeline, list[str]]:
    """The timeline with these `keys`, and notes on it; or an error that says why there is none."""
    series = rows.series(keys)
    timeline = _spaced(rows, series, keys, horizon, is_declared)
    steps = timeline.steps(rows.times)
    by_series = pd.Series(steps).groupby(series)
    cells = int((by_series.max() - by_series.min() + 1).sum())
    is_repeat = pd.DataFrame({"series": series, "step": steps}).duplicated().to_numpy()
    if is_repeat.sum() > max(_MOST_REPEATS * len(steps), is_declared):
        raise InputError(
            f"{is_repeat.sum():,} rows have the same series and time as another, such as "
            f"{_named(rows, keys, is_repeat.argmax())}. Add the column that tells them apart to "
            "--series, or sum them into one row."
        )
    filled = len(steps) - is_repeat.sum()
    is_short = not is_declared and filled < _FEWEST_STEPS * by_series.ngroups
    if is_short or filled < cells * (_LEAST_FILLED_IF_DECLARED if is_declared else _LEAST_FILLED):
        raise _irregular(rows.clock)

    subject = f"{by_series.ngroups:,} series of {listed(keys)}" if keys else "one series"
    notes = [f"The rows make {subject}, with one row each {timeline.spacing.period}."]
    if cells > filled:
        notes.append(f"Their {cells - filled:,} gaps count as unknown, not as 0.")
    if is_repeat.any():
        notes.append(
            f"{is_repeat.sum():,} row(s) repeat a time, such as "
            f"{_named(rows, keys, is_repeat.argmax())}: those of one time count by their mean."
        )
    return timeline, notes


def _spaced(
    rows: TimedRows,
    series: np.ndarray,
    keys: tuple[str, ...],
    horizon: int | None,
    is_declared: bool,
) -> Timeline:
    times = local(rows.times, rows.zones)
    gap = usual_gap(times, series, is_dated=rows.is_dated)
    if gap is not None and gap < 1:
        times = rows.times
    spacing = gap and spacing_of(times, gap, is_dated=rows.is_dated)
    if not spacing:
        raise _irregular(rows.clock)
    return Timeline(
        clock=rows.clock,
        keys=keys,
        spacing=spacing,
        zones=rows.zones,
        horizon=horizon,
        is_declared=is_declared,
    )


def _irregular(clock: str) -> InputError:
    return InputError(
        f"The times in '{clock}' keep to no regular spacing, such as days or months, so there are "
        "no periods to forecast. Sum the rows by period; or leave out --series and --horizon."
    )


def _named(rows: TimedRows, keys: Sequence[str], row: int) -> str:
    return ", ".join(rows.cell(name, int(row)) for name in (*keys, rows.clock))
