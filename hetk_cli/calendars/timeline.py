"""Which series each row belongs to, and at which step. It is found from the features alone."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.calendars.date_parts import months_since_1970
from hetk_cli.calendars.spacing import Spacing

_MINUTES_OF_A_DAY = 1440
# The steps that people mostly forecast, by the days of a step: two weeks of hours, a quarter of
# days, half a year of weeks, two years of months or quarters, and six years.
_USUAL_HORIZONS = {1 / 24: 336, 1: 91, 7: 26, 30: 24, 91: 8, 365: 6}
_HORIZON_WITHOUT_DATES = 12


@dataclass(frozen=True, eq=False)
class Timeline:
    """The column `clock` has each row's time, and the columns `keys` together name its series.

    Times with a zone are in UTC, and `zones` has the local minutes ahead of that in each month.
    It `is_declared` if the user named the series or a `horizon`: the steps to be forecast.
    """

    clock: str
    keys: tuple[str, ...]
    spacing: Spacing
    zones: tuple[int, ...] = ()
    horizon: int | None = None
    is_declared: bool = False

    def steps(self, times: np.ndarray) -> np.ndarray:
        """The step of each of the clock's values."""
        return self.spacing.steps(local(times, self.zones) if self._counts_days else times)

    def times(self, steps: np.ndarray) -> np.ndarray:
        """The clock's value at each step."""
        times = self.spacing.times(steps)
        return 2 * times - local(times, self.zones) if self._counts_days else times

    def local_days(self, steps: np.ndarray) -> np.ndarray:
        """The date and hour that a local clock shows at each step."""
        times = self.spacing.times(steps)
        return times if self._counts_days else local(times, self.zones)

    def horizon_within(self, span: int) -> int:
        """The steps ahead that are to be validated, in a table that spans so many."""
        if self.horizon:
            return max(1, min(self.horizon, span // 3))
        return max(1, min(self.usual_horizon, span // 4))

    @property
    def usual_horizon(self) -> int:
        if not self.spacing.is_dated:
            return 2 * max(self.spacing.seasons, default=_HORIZON_WITHOUT_DATES // 2)
        nearest = min(_USUAL_HORIZONS, key=lambda days: abs(np.log(days / self.spacing.length)))
        return _USUAL_HORIZONS[nearest]

    @property
    def _counts_days(self) -> bool:
        """Days begin at local midnight. Hours go on evenly in UTC, through a change of clocks."""
        return self.spacing.length >= 1


def local(times: np.ndarray, zones: tuple[int, ...]) -> np.ndarray:
    """Times in UTC as a local clock shows them."""
    if not zones:
        return times
    return times + np.take(zones, months_since_1970(times) % 12) / _MINUTES_OF_A_DAY
