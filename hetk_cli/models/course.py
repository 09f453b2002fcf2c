"""The course of a target's level over time, apart from the linear effects of other columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.encoding.units import periods
from hetk_cli.sampling import sample_positions

_SAMPLE = 3000
_FEWEST_ROWS = 12
_PERIODS = 8
_FEWEST_PERIODS = 4
_CONFIDENCE = 0.99  # one-sided
_LEAST_RISE = 1.0  # over the periods, in standard deviations of the noise
_LEAST_LATE_SLOPE = 0.3  # of the mean slope. A trend that has slowed further has ended
_MOST_COVARIATES = 40
_ROWS_OF_A_COVARIATE = 10
_COMMON_LEVELS = 12  # of each categorical column
_COLLINEAR = 0.98  # a correlation with time, beyond which a column's effect is that of time
_DAYS_OF_A_YEAR = 365.25


class _Levels(NamedTuple):
    """The mean time, the mean value and the rows of each period; and the deviation around those."""

    times: np.ndarray
    values: np.ndarray
    sizes: np.ndarray
    noise: float


@dataclass(frozen=True, eq=False)
class Course:
    """A sample of rows: standardised `times`, and `values` in multiples of the target's `unit`."""

    times: np.ndarray
    values: np.ndarray
    unit: float

    @classmethod
    def of(cls, raw: Rows, targets: Targets, column: int | None) -> "Course":
        """Along the number at the position `column`; or, without one, along the targets' times."""
        times = np.asarray(targets.times if column is None else raw.numbers[:, column], np.float64)
        known = np.flatnonzero(np.isfinite(times))
        rows = known[sample_positions(len(known), at_most=_SAMPLE)]
        times = times[rows]
        values = targets.values[rows]
        if len(rows) < _FEWEST_ROWS or np.ptp(times) == 0 or np.ptp(values) == 0:
            return cls(times=np.empty(0), values=np.empty(0), unit=0.0)

        covariates = _covariates(raw[rows])
        if column is not None and raw.layout.numbers[column] in raw.layout.dates:
            covariates = np.hstack([covariates, _calendar(times)])
        unit = float(np.ptp(values))
        times = standardised(times)
        return cls(times, _beside_covariates(values / unit, times, covariates), unit)

    def lasting_rise(self) -> float:
        """How far the target rose, in deviations of its noise; or 0, if no trend lasts.

        A trend lasts if it holds over all periods or over the later half, and has not died away.
        """
        if not len(self.times):
            return 0.0
        is_late = self.times > np.median(self.times)
        whole = _steady_rise(self.values, self.times)
        return whole or _steady_rise(self.values[is_late], self.times[is_late])

    def wander(self, *, around_trend: bool) -> float:
        """How far the level strays in the whole span of time, as a random walk's deviation.

        It is in the target's units, and is 0 unless the level moved by more than the noise would
        move it. The means of a walk over periods of length t differ with 2/3 of its variance over
        t (Working, Note on the Correlation of First Differences of Averages, 1960).
        """
        levels = _levels(self.values, self.times, most=2 * _PERIODS)
        if levels is None:
            return 0.0
        lengths = np.diff(levels.times) / np.ptp(self.times)
        steps = np.diff(levels.values)
        if around_trend:
            steps = steps - lengths * steps.sum() / lengths.sum()
        by_noise = levels.noise**2 * (1 / levels.sizes[:-1] + 1 / levels.sizes[1:]).sum()
        moved = np.square(steps).sum()
        # Neighbouring steps share a period's noise, which leaves 2/3 of the degrees of freedom.
        freedom = 2 / 3 * len(steps)
        if moved <= by_noise * scipy.special.chdtri(freedom, 1 - _CONFIDENCE) / freedom:
            return 0.0
        return self.unit * float(np.sqrt(1.5 * (moved - by_noise) / lengths.sum()))


def _steady_rise(values: np.ndarray, times: np.ndarray) -> float:
    """The rise from the first period to the last over the noise, if it is more than chance.

    The test is Student's, on the slopes from each period to the next. Those are nearly independent
    in a random walk, which a test of one fitted line would mostly take for a trend (Granger and
    Newbold, Spurious Regressions in Econometrics, 1974).
    """
    levels = _levels(values, times, most=_PERIODS)
    if levels is None:
        return 0.0
    slopes = np.diff(levels.values) / np.diff(levels.times)
    standard_error = slopes.std(ddof=1) / np.sqrt(len(slopes))
    if abs(slopes.mean()) <= scipy.special.stdtrit(len(slopes) - 1, _CONFIDENCE) * standard_error:
        return 0.0
    if slopes[-2:].mean() / slopes.mean() < _LEAST_LATE_SLOPE:
        return 0.0
    rise = float((levels.values[-1] - levels.values[0]) / (levels.noise + 1e-9))
    return rise if abs(rise) > _LEAST_RISE else 0.0


def _levels(values: np.ndarray, times: np.ndarray, *, most: int) -> _Levels | None:
    """Of up to `most` periods; or `None`, if the rows make too few."""
    count = min(most, len(np.unique(times)), len(times) // 2)
    if count < _FEWEST_PERIODS:
        return None
    period = _periods(times, count)
    sizes = np.bincount(period)
    middles = np.bincount(period, times) / sizes
    means = np.bincount(period, values) / sizes
    residuals = values - np.interp(times, middles, means)
    noise = np.sqrt(np.square(residuals).sum() / (len(values) - count))
    return _Levels(times=middles, values=means, sizes=sizes, noise=float(noise))


def _beside_covariates(values: np.ndarray, times: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """The values less the linear effects of the strongest covariates. Time keeps its own."""
    covariates = standardised(covariates)
    covariates = covariates[:, np.abs(times @ covariates) < _COLLINEAR * len(times)]
    count = min(_PERIODS, len(np.unique(times)))
    of_time = np.column_stack([times, np.eye(count)[_periods(times, count)]])
    unexplained = values - of_time @ np.linalg.lstsq(of_time, values, rcond=None)[0]
    most = min(_MOST_COVARIATES, len(values) // _ROWS_OF_A_COVARIATE)
    strongest = covariates[:, np.argsort(-np.abs(unexplained @ covariates))[:most]]

    # A small ridge on the covariates leaves to time whatever both could explain.
    design = np.hstack([strongest, of_time])
    ridge = np.diag(np.where(np.arange(design.shape[1]) < strongest.shape[1], 0.1, 1e-6))
    effects = np.linalg.solve(design.T @ design + ridge, design.T @ values)
    return values - strongest @ effects[: strongest.shape[1]]


def _periods(times: np.ndarray, count: int) -> np.ndarray:
    return periods(times, np.arange(1, count) / count, list(range(count)))


def _covariates(raw: Rows) -> np.ndarray:
    """The numbers, and an indicator for each common level."""
    columns = [raw.numbers]
    for codes in raw.codes.T:
        common = np.argsort(-np.bincount(codes))[:_COMMON_LEVELS]
        columns.append(codes[:, None] == common)
    return np.hstack(columns)


def _calendar(days: np.ndarray) -> np.ndarray:
    """Indicators of the weekday; and yearly waves, if the seasons have come round again."""
    columns = [np.floor(days)[:, None] % 7 == np.arange(7)]
    if np.ptp(days) > 1.5 * _DAYS_OF_A_YEAR:
        angles = np.outer(days, 2 * np.pi * np.arange(1, 4) / _DAYS_OF_A_YEAR)
        columns += [np.sin(angles), np.cos(angles)]
    return np.hstack(columns, dtype=np.float64)


def standardised(values: np.ndarray) -> np.ndarray:
    """Each column with a mean of 0 and a deviation of 1. Missing cells get the mean."""
    is_known = ~np.isnan(values)
    filled = np.where(is_known, values, 0)
    largest = np.abs(filled).max(axis=0)
    scaled = filled / np.where(largest > 0, largest, 1)  # so that no square overflows
    means = scaled.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    centred = (scaled - means) * is_known
    deviations = centred.std(axis=0)
    return centred / np.where(deviations > 1e-14, deviations, np.inf)
