"""The course of a target's level over time, apart from the linear effects of other columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.metrics import robust_deviation
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import periods

_SAMPLE = 3000
_FEWEST_ROWS = 12
_PERIODS = 8
_FEWEST_PERIODS = 4
_STARTS = 0, 0.5, 0.75  # the shares of the rows after which a trend may have begun
_CONFIDENCE = 0.99  # one-sided
_STANDARD_ERRORS = 4.5  # of a fitted line's slope
_WILDEST = 5  # robust deviations from its period's median, at which a value is cut off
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

        def beside_covariates(period_count: int) -> Course:
            rest = _beside_covariates(values / unit, times, covariates, period_count)
            return cls(times=times, values=_tamed(rest, times), unit=unit)

        # A piece for each period makes slow effects, such as seasons, less sure. So those pieces
        # are fitted only where one straight line will not do.
        straight = beside_covariates(1)
        return beside_covariates(_PERIODS) if straight.wander(around_trend=True) else straight

    def lasting_rise(self) -> float:
        """How far the target rose, in deviations of its noise; or 0, if no trend lasts.

        A trend lasts if it holds over all rows, or over the latest of them, and has not died away.
        """
        if not len(self.times):
            return 0.0
        for start in np.quantile(self.times, _STARTS):
            is_late = self.times >= start
            if rise := _steady_rise(self.values[is_late], self.times[is_late]):
                return rise
        return self._straight_rise()

    def prevailing_rise(self) -> float:
        """As `lasting_rise`, or else that of a line that outweighs the swings around it.

        It finds a trend under cycles of unknown length, and takes more random walks for trends.
        """
        if rise := self.lasting_rise():
            return rise
        quarters = _levels(self.values, self.times, most=4)
        if quarters is None:
            return 0.0
        slope, standard_error, noise = _line(self.values, self.times)
        last_slope = np.diff(quarters.values)[-1] / np.diff(quarters.times)[-1]
        outweighs = abs(slope) > max(noise, _STANDARD_ERRORS * standard_error)
        if not outweighs or last_slope / slope < 0.5:
            return 0.0
        return float(slope * np.ptp(self.times) / (noise + 1e-9))

    def has_levelled_off(self) -> bool:
        """Whether the target rose or fell at first, and has been still in the later half."""
        if self.lasting_rise() or not self.wander(around_trend=True):
            return False
        is_late = self.times >= np.quantile(self.times, 0.5, method="lower")
        late = Course(times=self.times[is_late], values=self.values[is_late], unit=self.unit)
        if not np.ptp(late.times) or late.wander(around_trend=False):
            return False
        overall_slope, _, _ = _line(self.values, self.times)
        late_slope, late_error, _ = _line(late.values, late.times)
        return abs(late_slope) + 2 * late_error < _LEAST_LATE_SLOPE * abs(overall_slope)

    def _straight_rise(self) -> float:
        """That of a fitted line, which finds a weaker trend, but only where nothing else drifts."""
        if self.wander(around_trend=True):
            return 0.0
        slope, standard_error, noise = _line(self.values, self.times)
        if abs(slope) <= _STANDARD_ERRORS * standard_error:
            return 0.0
        is_late = self.times >= np.quantile(self.times, 0.6, method="lower")
        if np.ptp(self.times[is_late]):
            late_slope, late_error, _ = _line(self.values[is_late], self.times[is_late])
            if np.sign(slope) * late_slope + 2 * late_error < 0.7 * abs(slope):  # it has slowed
                return 0.0
        rise = float(slope * np.ptp(self.times) / (noise + 1e-9))
        return rise if abs(rise) > _LEAST_RISE else 0.0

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

    def bend(self) -> float:
        """How far the latest slope is from the overall one, over the whole span of time.

        It is in the target's units, and is 0 where a straight line will do.
        """
        levels = _levels(self.values, self.times, most=_PERIODS)
        if levels is None or not self.wander(around_trend=True):
            return 0.0
        latest = (levels.values[-1] - levels.values[-3]) / (levels.times[-1] - levels.times[-3])
        overall = _line(self.values, self.times)[0]
        return self.unit * float(abs(latest - overall) * np.ptp(self.times))


def _line(values: np.ndarray, times: np.ndarray) -> tuple[float, float, float]:
    """The least-squares slope, its standard error, and the deviation around the line."""
    centred = times - times.mean()
    slope = centred @ values / (centred @ centred)
    noise = np.std(values - slope * centred, ddof=min(2, len(values) - 1))
    return float(slope), float(noise / np.sqrt(centred @ centred)), float(noise)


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


def _beside_covariates(
    values: np.ndarray, times: np.ndarray, covariates: np.ndarray, period_count: int
) -> np.ndarray:
    """The values less the linear effects of the strongest covariates.

    Those are fitted beside the effect of time, a straight piece in each of so many periods.
    """
    covariates = standardised(covariates)
    covariates = covariates[:, np.abs(times @ covariates) < _COLLINEAR * len(times)]
    joints = np.unique(np.quantile(times, np.linspace(0, 1, period_count + 1)))
    of_time = np.column_stack([np.interp(times, joints, hat) for hat in np.eye(len(joints))])
    unexplained = values - of_time @ np.linalg.lstsq(of_time, values, rcond=None)[0]
    most = min(_MOST_COVARIATES, len(values) // _ROWS_OF_A_COVARIATE)
    strongest = covariates[:, np.argsort(-np.abs(unexplained @ covariates))[:most]]

    # A small ridge on the covariates leaves to time whatever both could explain.
    design = np.hstack([strongest, of_time])
    ridge = np.diag(np.where(np.arange(design.shape[1]) < strongest.shape[1], 0.1, 1e-6))
    effects = np.linalg.solve(design.T @ design + ridge, design.T @ values)
    return values - strongest @ effects[: strongest.shape[1]]


def _tamed(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The values, with wild ones drawn in towards the median of their period."""
    count = min(_PERIODS, len(np.unique(times)))
    period = _periods(times, count)
    tamed = values.copy()
    for rows in (period == each for each in range(count)):
        median = np.median(values[rows])
        reach = _WILDEST * robust_deviation(values[rows] - median)
        tamed[rows] = np.clip(values[rows], median - reach, median + reach)
    return tamed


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
