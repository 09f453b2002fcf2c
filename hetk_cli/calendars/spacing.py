"""A spacing numbers the moments of a regular series, so that the next is one *step* later."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from hetk_cli.calendars.date_parts import (
    DAYS_OF_A_YEAR,
    SECONDS_OF_A_DAY,
    first_days,
    months_since_1970,
)

_FURTHEST = 1e6  # days from 1970, or steps of a plain number, beyond which a time is no time
_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_SPANS_OF_MONTHS = {1: "month", 3: "quarter", 12: "year"}


class Spacing(ABC):
    """Moments one `length` apart: so many days, or units of a time that is a plain number."""

    length: float
    is_dated: bool

    @abstractmethod
    def steps(self, times: np.ndarray) -> np.ndarray:
        """The step that each time is nearest to, as a whole number."""

    @abstractmethod
    def times(self, steps: np.ndarray) -> np.ndarray:
        """The time of each step."""

    @property
    @abstractmethod
    def seasons(self) -> tuple[int, ...]:
        """The steps in which a pattern is likely to come round again, the shortest first."""

    @property
    @abstractmethod
    def period(self) -> str:
        """One step in words, such as "month" or "15 minutes"."""

    @property
    def steps_of_a_year(self) -> float:
        return DAYS_OF_A_YEAR / self.length


@dataclass(frozen=True, eq=False)
class EvenSpacing(Spacing):
    """Ticks of equal length from `start`. Of each `cycle` of them, only the `open_ticks` are steps.

    The cycle is a week where dates are a day or less apart. So business days, or a shop's opening
    hours, follow one another without a gap. A closed tick counts as the next open one.
    """

    start: float
    length: float
    is_dated: bool
    cycle: int = 1
    open_ticks: tuple[int, ...] = (0,)

    def steps(self, times: np.ndarray) -> np.ndarray:
        furthest = _FURTHEST * max(1, 1 / self.length)
        ticks = np.clip((times - self.start) / self.length, -furthest, furthest)
        cycles, within = np.divmod(np.rint(ticks).astype(np.int64), self.cycle)
        return cycles * len(self.open_ticks) + np.searchsorted(self.open_ticks, within)

    def times(self, steps: np.ndarray) -> np.ndarray:
        cycles, within = np.divmod(steps, len(self.open_ticks))
        times = self.start + self.length * (cycles * self.cycle + np.take(self.open_ticks, within))
        if not self.is_dated:
            return times
        return np.rint(times * SECONDS_OF_A_DAY) / SECONDS_OF_A_DAY

    @property
    def seasons(self) -> tuple[int, ...]:
        if self.cycle > 1:
            of_a_day = np.unique(np.mod(self.open_ticks, self.cycle // 7))
            return tuple(sorted({len(of_a_day), len(self.open_ticks)} - {1}))
        # A plain number that grows by twelfths or quarters counts years.
        year = self.steps_of_a_year if self.is_dated else 1 / self.length
        is_known = self.length > 1 if self.is_dated else round(year) in (4, 7, 12, 24, 52)
        return (round(year),) if is_known and year > 1.5 else ()

    @property
    def steps_of_a_year(self) -> float:
        return super().steps_of_a_year * len(self.open_ticks) / self.cycle

    @property
    def period(self) -> str:
        if not self.is_dated:
            return "step" if self.length == 1 else f"step of {self.length:.6g}"
        seconds = round(self.length * SECONDS_OF_A_DAY)
        unit = next(name for name, own in _UNITS.items() if seconds % own == 0)
        count = seconds // _UNITS[unit]
        words = unit if count == 1 else f"{count} {unit}s"
        return words if len(self.open_ticks) == self.cycle else f"open {words}"


@dataclass(frozen=True, eq=False)
class MonthlySpacing(Spacing):
    """Every so many `months` from the month `first`, which counts from 1970.

    A moment lies on the `day` of its month, from 0; or −1 is the last day. With `is_on_weekdays`,
    one that falls on a weekend moves to the nearest weekday in that month.
    """

    first: int
    months: int
    day: int
    hour: float = 0.0
    is_on_weekdays: bool = False
    is_dated = True

    @property
    def length(self) -> float:  # type: ignore[override]
        return self.months * DAYS_OF_A_YEAR / 12

    def steps(self, times: np.ndarray) -> np.ndarray:
        months = months_since_1970(np.clip(times, -_FURTHEST, _FURTHEST))
        return (months - self.first + (self.months - 1) // 2) // self.months

    def times(self, steps: np.ndarray) -> np.ndarray:
        months = self.first + steps * self.months
        days = first_days(months + 1) - 1
        if self.day >= 0:
            days = np.minimum(first_days(months) + self.day, days)
        if self.is_on_weekdays:
            moved = np.busday_offset(days.astype("M8[D]"), 0, roll="modifiedfollowing")
            days = moved.astype(np.int64)
        return days + self.hour / 24

    @property
    def seasons(self) -> tuple[int, ...]:
        return (12 // self.months,) if self.months < 12 and 12 % self.months == 0 else ()

    @property
    def period(self) -> str:
        return _SPANS_OF_MONTHS.get(self.months, f"{self.months} months")
