"""Whether a target keeps rising or falling with time, and whether a model would carry that on."""

import logging
import shlex
from dataclasses import replace

import numpy as np
import scipy

from hetk_cli.encoding.clock import clock_position, stand_ins
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.encoding.units import periods
from hetk_cli.errors import InputError
from hetk_cli.kernels.elementary import Linear
from hetk_cli.models.recipe import Recipe
from hetk_cli.sampling import sample_positions

log = logging.getLogger(__name__)

_SAMPLE, _FEWEST_ROWS = 3000, 12
_PERIODS, _FEWEST_PERIODS = 8, 4
_CONFIDENCE = 0.99  # one-sided
_LEAST_RISE = 1.0  # over the periods, in standard deviations of the noise
_LEAST_LATE_SLOPE = 0.3  # of the mean slope. A trend that has slowed further has ended
_MOST_COVARIATES, _ROWS_OF_A_COVARIATE = 40, 10
_COMMON_LEVELS = 12  # of each categorical column
_COLLINEAR = 0.98  # a correlation with time, beyond which a column's effect is that of time
_DAYS_OF_A_YEAR = 365.25


def trend_column(raw: Rows, targets: Targets) -> int | None:
    """The position of the number along which a regression may have a trend.

    In time order that is the time column. Otherwise it is the date with the steepest lasting trend.
    """
    if targets.classes:
        return None
    if targets.times is not None:
        return clock_position(raw, targets)
    rises = _trending_dates(raw, targets)
    return max(rises, key=rises.__getitem__, default=None)


def along_trend(raw: Rows, targets: Targets) -> tuple[Rows, str | None]:
    """The rows as a learner that carries a trend sees them, and the name of the trend's column.

    In time order, the stand-ins for that column are made constant, so nothing is learnt of them.
    """
    clock = trend_column(raw, targets)
    if clock is None:
        return raw, targets.clock
    if targets.times is not None and (hidden := stand_ins(raw, clock)):
        numbers = raw.numbers.copy()
        numbers[:, hidden] = 0
        raw = replace(raw, numbers=numbers)
    return raw, raw.layout.numbers[clock]


def dates_that_level_off(raw: Rows, targets: Targets, recipe: Recipe) -> tuple[str, ...]:
    """The dates with a lasting trend that a model of this recipe, without times, leaves behind."""
    if targets.classes or targets.times is not None or recipe.learner.carries_trend:
        return ()
    return tuple(raw.layout.numbers[k] for k in _trending_dates(raw, targets))


def check_trend(raw: Rows, targets: Targets, recipe: Recipe) -> None:
    """Says how a trend will go on. In time order, refuses a recipe under which it would not."""
    if targets.classes:
        return
    if recipe.learner.carries_trend and (clock := trend_column(raw, targets)) is not None:
        _announce(raw, clock, is_in_time_order=targets.times is not None)
        return
    if targets.times is None:
        return
    clock = clock_position(raw, targets)
    if clock is not None and _is_linear(recipe) and not stand_ins(raw, clock):
        return
    times = targets.times.astype(np.float64) if clock is None else raw.numbers[:, clock]
    if not (rise := lasting_rise(raw, targets, times, clock)):
        return

    name = targets.clock or "time"
    finding = f"The target keeps {'rising' if rise > 0 else 'falling'} with '{name}'"
    model = "" if recipe.learner.carries_trend else ", and use --model auto"
    if clock is not None:
        raise InputError(
            f"{finding}, and {recipe.model} would not carry that trend on to later rows. "
            "Use --model auto, which does."
        )
    if name in raw.layout.codes:
        raise InputError(
            f"{finding}, but that column is read as categories, along which no trend can go on. "
            f"Pass --date {shlex.quote(name)} if it holds dates or periods, or else "
            f"--numeric {shlex.quote(name)}{model}."
        )
    raise InputError(
        f"{finding}, but that column is left out, so the trend cannot go on. "
        f"Take it out of --drop{model}."
    )


def lasting_rise(raw: Rows, targets: Targets, times: np.ndarray, clock: int | None) -> float:
    """How far the target rose with `times`, in deviations of its noise; or 0, if no trend lasts.

    A trend lasts if it holds over all periods or over the later half, and has not died away.
    `clock` is the position of `times` among the raw numbers, if they are there.
    """
    known = np.flatnonzero(np.isfinite(times))
    rows = known[sample_positions(len(known), at_most=_SAMPLE)]
    times = times[rows]
    if len(rows) < _FEWEST_ROWS or np.ptp(times) == 0 or np.ptp(targets.values[rows]) == 0:
        return 0.0
    covariates = _covariates(raw[rows])
    if clock is not None and raw.layout.numbers[clock] in raw.layout.dates:
        covariates = np.hstack([covariates, _calendar(times)])

    times = _standardised(times)
    values = _beside_covariates(_standardised(targets.values[rows]), times, covariates)
    is_late = times > np.median(times)
    return _steady_rise(values, times) or _steady_rise(values[is_late], times[is_late])


def _trending_dates(raw: Rows, targets: Targets) -> dict[int, float]:
    """The size of each lasting trend, by the position of its date."""
    rises = {}
    for name in raw.layout.dates:
        position = raw.layout.numbers.index(name)
        if rise := lasting_rise(raw, targets, raw.numbers[:, position], position):
            rises[position] = abs(rise)
    return rises


def _announce(raw: Rows, clock: int, *, is_in_time_order: bool) -> None:
    names = raw.layout.numbers
    if not is_in_time_order:
        log.info(
            f"The target has a steady trend along '{names[clock]}', which goes on past its end."
        )
    if counters := [f"'{names[k]}'" for k in stand_ins(raw, clock) if is_in_time_order]:
        log.info(
            f"Not used: {', '.join(counters)}, which cannot be told from time. "
            f"Any trend follows '{names[clock]}' alone."
        )


def _is_linear(recipe: Recipe) -> bool:
    """Whether the model is a straight line in each number, also beyond the training range."""
    return isinstance(recipe.kernel, Linear) and recipe.encoding_name != "learnt"


def _steady_rise(values: np.ndarray, times: np.ndarray) -> float:
    """The rise from the first period to the last over the noise, if it is more than chance.

    The test is Student's, on the slopes from each period to the next. Those are independent in a
    random walk, which a test of one fitted line would mostly take for a trend (Granger and
    Newbold, Spurious Regressions in Econometrics, 1974).
    """
    count = min(_PERIODS, len(np.unique(times)), len(times) // 2)
    if count < _FEWEST_PERIODS:
        return 0.0
    period = _periods(times, count)
    sizes = np.bincount(period)
    levels = np.bincount(period, values) / sizes
    middles = np.bincount(period, times) / sizes
    slopes = np.diff(levels) / np.diff(middles)
    standard_error = slopes.std(ddof=1) / np.sqrt(len(slopes))
    if abs(slopes.mean()) <= scipy.special.stdtrit(len(slopes) - 1, _CONFIDENCE) * standard_error:
        return 0.0
    if slopes[-2:].mean() / slopes.mean() < _LEAST_LATE_SLOPE:
        return 0.0
    noise = np.std(values - np.interp(times, middles, levels))
    rise = float((levels[-1] - levels[0]) / (noise + 1e-9))
    return rise if abs(rise) > _LEAST_RISE else 0.0


def _beside_covariates(values: np.ndarray, times: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """The values less the linear effects of the strongest covariates. Time keeps its own."""
    covariates = _standardised(covariates)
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


def _standardised(values: np.ndarray) -> np.ndarray:
    """Each column with a mean of 0 and a deviation of 1. Missing cells get the mean."""
    is_known = ~np.isnan(values)
    filled = np.where(is_known, values, 0)
    largest = np.abs(filled).max(axis=0)
    scaled = filled / np.where(largest > 0, largest, 1)  # so that no square overflows
    means = scaled.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    centred = (scaled - means) * is_known
    deviations = centred.std(axis=0)
    return centred / np.where(deviations > 1e-14, deviations, np.inf)
