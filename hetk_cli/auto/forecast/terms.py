"""The columns that the calendar gives each step: waves for the seasons, and marks for some days."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.forecast.special_days import SpecialDay
from hetk_cli.calendars import date_parts
from hetk_cli.calendars.date_parts import DAYS_OF_A_YEAR
from hetk_cli.calendars.holidays import Holidays
from hetk_cli.calendars.timeline import Timeline

_BANDS = (1, 2), (3, 6), (7, 12), (13, 26)  # harmonics that share an amplitude
_MOST_NAMED_HOLIDAYS = 16
_SATURDAY = 5


class Block(NamedTuple):
    """Columns of shape (steps, some), whose coefficients share a prior.

    The `variance` is a first guess at theirs. If it `drifts`, they change slowly with time.
    """

    name: str
    columns: np.ndarray
    variance: float = 0.3
    drifts: bool = False


@dataclass(frozen=True, eq=False)
class Terms:
    """A `cycle` is in steps. The year has waves only in a table that `has_years` to show them."""

    timeline: Timeline
    has_years: bool
    cycle: int | None = None  # of a time that is a plain number
    holidays: Holidays | None = None
    special_days: tuple[SpecialDay, ...] = ()

    def blocks(self, steps: np.ndarray) -> Iterator[Block]:
        spacing = self.timeline.spacing
        if not spacing.is_dated:
            if self.cycle:
                yield from _waves("cycle", steps / self.cycle, most=min(self.cycle // 2, 12))
            return
        days = self.timeline.local_days(steps)
        if spacing.length < 1:
            yield from self._within_a_day(days)
        if spacing.length <= 1:
            weekdays = date_parts.weekday(days)[:, None] == np.arange(7)
            yield Block("weekday", weekdays - 1 / 7, drifts=True)
        if self.has_years:
            yield from self._within_a_year(steps, days)
        if self.holidays:
            yield from self._on_holidays(self.holidays, steps, days)
        if self.special_days:
            marks = np.column_stack([each.falls_on(days) for each in self.special_days])
            yield Block("special days", marks, variance=10.0)

    def _within_a_day(self, days: np.ndarray) -> Iterator[Block]:
        most = min(round(0.5 / self.timeline.spacing.length), 24)
        yield from _waves("day", days, most=most)
        yield from _waves("week", days / 7, most=6)
        is_off = date_parts.is_weekend(days)
        if self.holidays:
            is_off |= self.holidays.falls_on(days)
        is_saturday = date_parts.weekday(days) == _SATURDAY
        for name, is_on, harmonics in ("day off", is_off, 12), ("Saturday", is_saturday, 6):
            for block in _waves(name, days, most=min(most, harmonics)):
                yield block._replace(columns=block.columns * is_on[:, None])

    def _within_a_year(self, steps: np.ndarray, days: np.ndarray) -> Iterator[Block]:
        length = self.timeline.spacing.length
        if length < 28:
            most = 2 if length < 1 else 12 if length < 7 else int(DAYS_OF_A_YEAR / length / 2)
            yield from _waves("year", days / DAYS_OF_A_YEAR, most=most)
            return
        periods = round(DAYS_OF_A_YEAR / length)
        yield from _waves("year", steps / periods, most=periods // 2)
        if periods < 4:
            return
        # Months and quarters differ in their days and weekdays, and Easter moves between them.
        starts = date_parts.first_days(date_parts.months_since_1970(days))
        ends = date_parts.first_days(date_parts.months_since_1970(days) + 12 // periods)
        weekdays = np.busday_count(starts.astype("M8[D]"), ends.astype("M8[D]"))
        before_easter = -date_parts.days_after_easter(starts)
        has_easter = (before_easter > 0) & (before_easter <= ends - starts)
        has_leap_day = (ends - starts == 29).astype(float)
        yield Block("weekdays", (weekdays - 5 / 7 * (ends - starts))[:, None], variance=0.02)
        yield Block("Easter", has_easter[:, None], variance=0.1)
        yield Block("leap day", has_leap_day[:, None], variance=0.1)

    def _on_holidays(
        self, holidays: Holidays, steps: np.ndarray, days: np.ndarray
    ) -> Iterator[Block]:
        """All holidays share an effect, and each has one of its own beside that."""
        kinds = np.argsort(-np.bincount(holidays.kinds), kind="stable")[:_MOST_NAMED_HOLIDAYS]
        is_on_weekday = ~date_parts.is_weekend(holidays.days)
        length = self.timeline.spacing.length
        if length > 1:
            own_steps = self.timeline.spacing.steps(holidays.days.astype(float))
            counts = (steps[:, None] == own_steps[is_on_weekday]).sum(axis=1)
            yield Block("holidays", counts[:, None])
            if length < 28:
                named = [np.isin(steps, own_steps[holidays.kinds == kind]) for kind in kinds]
                yield Block("named holidays", np.column_stack(named))
            return
        after = holidays.days_after(days)
        is_weekday = ~date_parts.is_weekend(days)
        on_weekdays = [(after == offset) & is_weekday for offset in (0, -1, 1)]
        shared = np.column_stack([*on_weekdays, (after == 0) & ~is_weekday])
        yield Block("holidays", shared, variance=10.0)
        named = [
            np.isin(np.floor(days), holidays.days[is_on_weekday & (holidays.kinds == kind)])
            for kind in kinds
        ]
        yield Block("named holidays", np.column_stack(named), variance=3.0)


def _waves(name: str, turns: np.ndarray, *, most: int) -> Iterator[Block]:
    """Sines and cosines of a season that each step is so many `turns` into, up to a harmonic."""
    for low, high in _BANDS:
        if low > most:
            return
        angles = 2 * np.pi * np.outer(turns % 1, np.arange(low, min(high, most) + 1))
        columns = np.hstack([np.sin(angles), np.cos(angles)])
        yield Block(f"{name} {low}", columns, variance=0.5 / low**1.5, drifts=True)
