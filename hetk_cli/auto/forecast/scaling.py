"""Each series in a unit of its own, so that all can share a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.encoding.history import History
from hetk_cli.models.naive import mean_changes

_BORROWED_CHANGES = 4  # imagined in each series, of the size that the others have
_SHIFT_WITH_ZEROS = 0.25  # of a series' mean
_SHIFT_WITHOUT_ZEROS = 0.01  # of its least value
_HIGHEST_LOGARITHM = 700
_LEAST_UNIT = 1e-6  # of a series' size: that of one that never changes


@dataclass(frozen=True, eq=False)
class Scaling:
    """z = (y − centre) / unit; or with `shifts`, z = (log(y + shift) − centre) / unit.

    A unit is the series' usual change from one step, or one season, to the next. `sizes` says how
    large an effect of 100% is before that division. All end with a line for a new series.
    """

    centres: np.ndarray
    units: np.ndarray
    sizes: np.ndarray
    shifts: np.ndarray | None = None

    @classmethod
    def of(cls, history: History, values: np.ndarray, *, takes_logs: bool) -> "Scaling":
        """From the `values` of the history's cells. A series that has none gets the others'."""
        series = history.cell_series
        sizes = _filled(pd.Series(np.abs(values)).groupby(series).mean().replace(0, np.nan))
        shifts = None
        if takes_logs:
            least = _filled(pd.Series(values).groupby(series).min())
            shifts = np.where(least > 0, _SHIFT_WITHOUT_ZEROS * least, _SHIFT_WITH_ZEROS * sizes)
            values = np.log(values + shifts[series])
            sizes = np.ones(len(sizes))
        by_series = pd.Series(values).groupby(series)

        changes = [mean_changes(history, values, lag=lag) for lag in (1, *history.seasons)]
        own = pd.Series(np.fmin.reduce(changes) / sizes[:-1])
        usual = _filled(own[own > 0])[-1]
        counts = np.maximum(by_series.count().to_numpy() - 1, 0) * own.notna().to_numpy()
        pooled = (counts * own.fillna(0).to_numpy() + _BORROWED_CHANGES * usual) / (
            counts + _BORROWED_CHANGES
        )
        units = sizes * np.maximum(np.append(pooled, usual), _LEAST_UNIT)
        return cls(centres=_filled(by_series.mean()), units=units, sizes=sizes, shifts=shifts)

    def scaled(self, values: np.ndarray, series: np.ndarray) -> np.ndarray:
        if self.shifts is not None:
            values = np.log(np.maximum(values, 0) + self.shifts[series])
        return (values - self.centres[series]) / self.units[series]

    def unscaled(self, scaled: np.ndarray, series: np.ndarray) -> np.ndarray:
        values = self.centres[series] + self.units[series] * scaled
        if self.shifts is None:
            return values
        return np.exp(np.minimum(values, _HIGHEST_LOGARITHM)) - self.shifts[series]


def _filled(by_series: pd.Series) -> np.ndarray:
    """With the median for any that is missing, and again at the end for a new series."""
    median = by_series.median() if by_series.notna().any() else 1.0
    return np.append(by_series.fillna(median), median)
