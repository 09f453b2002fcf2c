"""The past of each series, with a *cell* for every step from its first row to its last."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.calendars.timeline import Timeline
from hetk_cli.encoding.rows import Rows
from hetk_cli.targets.targets import Targets

NEW = -1  # in place of a series that has no history. Tables by series end with a line for it


class Queries(NamedTuple):
    """Values to forecast: of some `series`, at some `steps`, from what was known at `origins`."""

    series: np.ndarray
    steps: np.ndarray
    origins: np.ndarray

    @property
    def horizons(self) -> np.ndarray:
        return self.steps - self.origins

    def take(self, index: np.ndarray | slice) -> "Queries":
        return Queries(self.series[index], self.steps[index], self.origins[index])


@dataclass(frozen=True, eq=False)
class History:
    """Series s has the `keys[s]`, starts at the step `firsts[s]`, and owns the cells from
    `bounds[s]` up to `bounds[s + 1]`. A cell's entry in `values` is NaN where it had no row.
    """

    timeline: Timeline
    keys: np.ndarray  # (series, key columns), of codes
    firsts: np.ndarray
    bounds: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, raw: Rows, targets: Targets) -> "History":
        """The rows of one series and step count by their weighted mean."""
        timeline = targets.timeline
        assert timeline is not None
        key_codes = _key_codes(raw, timeline)
        series = np.zeros(len(raw), np.int64)
        for codes in key_codes.T:
            series = pd.factorize(series << 32 | codes, sort=True)[0]
        steps = timeline.steps(raw.column(timeline.clock)[0])
        by_series = pd.Series(steps).groupby(series)
        firsts = by_series.min().to_numpy()
        bounds = np.append(0, np.cumsum(by_series.max().to_numpy() - firsts + 1))

        cells = bounds[series] + steps - firsts[series]
        weights = targets.row_weights
        with np.errstate(invalid="ignore"):
            values = np.bincount(cells, weights * targets.values) / np.bincount(cells, weights)
        keys = key_codes[np.unique(series, return_index=True)[1]]
        return cls(timeline=timeline, keys=keys, firsts=firsts, bounds=bounds, values=values)

    def __len__(self) -> int:
        """How many series there are."""
        return len(self.firsts)

    @cached_property
    def lasts(self) -> np.ndarray:
        """The last step of each series."""
        return self.firsts + np.diff(self.bounds) - 1

    @cached_property
    def span(self) -> int:
        """The steps from the first of any series to the last."""
        return int(self.lasts.max() - self.firsts.min() + 1)

    @cached_property
    def cell_series(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    @cached_property
    def cell_steps(self) -> np.ndarray:
        return np.arange(len(self.values)) + (self.firsts - self.bounds[:-1])[self.cell_series]

    @cached_property
    def seasons(self) -> tuple[int, ...]:
        """Those of the spacing that have come round again in some series."""
        longest = np.diff(self.bounds).max()
        return tuple(season for season in self.timeline.spacing.seasons if season < longest - 1)

    def cells(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The cell of each series at each step; or its nearest, if it has none there."""
        inside = np.clip(steps, self.firsts[series], self.lasts[series])
        return self.bounds[:-1][series] + inside - self.firsts[series]

    def queries(self, raw: Rows) -> Queries:
        """A later row is forecast from its series' last step, and any other from the step before.

        A row without a time is taken to come next.
        """
        series = np.zeros(len(raw), np.intp)
        if self.timeline.keys:
            wanted = pd.MultiIndex.from_arrays(_key_codes(raw, self.timeline).T)
            series = self._by_keys.get_indexer(wanted)
        lasts = np.append(self.lasts, self.lasts.max())[series]
        times = raw.column(self.timeline.clock)[0]
        steps = np.where(np.isnan(times), lasts + 1, self.timeline.steps(np.nan_to_num(times)))
        return Queries(series=series, steps=steps, origins=np.minimum(lasts, steps - 1))

    @cached_property
    def _by_keys(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays(self.keys.T)


def _key_codes(raw: Rows, timeline: Timeline) -> np.ndarray:
    columns = [raw.layout.codes.index(name) for name in timeline.keys]
    return raw.codes[:, columns].astype(np.int64)
