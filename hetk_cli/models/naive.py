"""The seasonal naive forecast: the latest value at the same point of the season.

It is the yardstick of forecasts. Its mean error from one season to the next, within a series'
history, is the unit of the mean absolute scaled error, MASE (Hyndman and Koehler, 2006).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hetk_cli.encoding.history import NEW, History, Queries
from hetk_cli.encoding.rows import Rows
from hetk_cli.targets.targets import Targets


@dataclass(frozen=True, eq=False)
class SeasonalNaive:
    """Its season is the history's longest. Without one, it repeats the latest value."""

    history: History

    @property
    def season(self) -> int:
        return max(self.history.seasons, default=1)

    def forecasts(self, queries: Queries) -> np.ndarray:
        """A series that has not reached this point before repeats its latest value."""
        history = self.history
        earlier = a_season_back(queries, self.season)
        found = self._latest_alike[history.cells(queries.series, earlier)]
        latest = self._latest[history.cells(queries.series, queries.origins)]
        found = np.where(
            np.isnan(found) | (earlier < history.firsts[queries.series]), latest, found
        )
        of_new_series = np.median(history.values[history.bounds[1:] - 1])
        return np.where(queries.series == NEW, of_new_series, found)

    def scaled(self, targets: Targets, raw: Rows) -> Targets:
        """The targets of these rows, with the unit in which MASE counts each one's error."""
        return replace(targets, naive_errors=self.errors[self.history.queries(raw).series])

    @cached_property
    def errors(self) -> np.ndarray:
        """The unit of each series, and NaN for a new one, or for one that never changed."""
        errors = mean_changes(self.history, self.history.values, lag=self.season)
        errors = np.where(
            errors > 0, errors, mean_changes(self.history, self.history.values, lag=1)
        )
        return np.append(np.where(errors > 0, errors, np.nan), np.nan)

    @cached_property
    def _latest(self) -> np.ndarray:
        return pd.Series(self.history.values).ffill().to_numpy()  # no series starts with a gap

    @cached_property
    def _latest_alike(self) -> np.ndarray:
        history = self.history
        points = history.cell_series * self.season + history.cell_steps % self.season
        return pd.Series(history.values).groupby(points).ffill().to_numpy()


def a_season_back(queries: Queries, season: int) -> np.ndarray:
    """The latest step, up to each origin, that lies a whole number of seasons before its query."""
    return queries.steps + season * (-queries.horizons // season)


def mean_changes(history: History, values: np.ndarray, *, lag: int) -> np.ndarray:
    """The mean size of each series' changes over `lag` steps, or NaN. `values` are by cell."""
    series = history.cell_series[lag:]
    changes = np.abs(values[lag:] - values[:-lag])
    is_known = (series == history.cell_series[:-lag]) & ~np.isnan(changes)
    sums = np.bincount(series[is_known], changes[is_known], minlength=len(history))
    with np.errstate(invalid="ignore"):
        return sums / np.bincount(series[is_known], minlength=len(history))
