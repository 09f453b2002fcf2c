"""A structural model of series that has been fitted, and its forecasts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.forecast import motion
from hetk_cli.auto.forecast.covariates import Covariates
from hetk_cli.auto.forecast.motion import Motion
from hetk_cli.auto.forecast.scaling import Scaling
from hetk_cli.auto.forecast.terms import Terms
from hetk_cli.encoding.history import NEW, History, Queries
from hetk_cli.encoding.rows import Rows
from hetk_cli.runtime.einsum import einsum

_FURTHEST = 10**6  # steps ahead
_MOST_LOG_VARIANCE = 1.0  # that a mean allows for


class Knowledge(NamedTuple):
    """What the filter knew at some origins, with a line for each.

    `step_variances` are those of a forecast one step ahead, and `volatilities` say how recent
    squared errors compare with that. `pushes` has the variances of the motion's random pushes,
    and then what the coefficients' drift adds in a step.
    """

    states: np.ndarray
    motion_covariances: np.ndarray
    step_variances: np.ndarray
    volatilities: np.ndarray
    pushes: np.ndarray

    def take(self, lines: np.ndarray) -> "Knowledge":
        return Knowledge(*(each[lines] for each in self))


class Forecasts(NamedTuple):
    """In the target's units: with the trend going on, and with it left off."""

    with_trend: np.ndarray
    without_trend: np.ndarray


@dataclass(frozen=True, eq=False)
class Structure:
    """`latest` has a line for each series, and one for a new series.

    `within` has what the calendar and the level foretold for each of the history's cells, from the
    step before. If it `aims_at_mean`, a forecast of logarithms is raised from their median.
    """

    history: History
    scaling: Scaling
    motion: Motion
    terms: Terms
    covariates: Covariates
    latest: Knowledge
    within: np.ndarray
    aims_at_mean: bool

    def forecasts(self, raw: Rows, queries: Queries, known: Knowledge | None = None) -> Forecasts:
        """From what was `known` at each query's origin; by default, from the end of the history."""
        series = queries.series
        is_within = (series != NEW) & (queries.steps <= self.history.lasts[series])
        is_within &= known is None
        known = self.latest.take(series) if known is None else known

        steps, which = np.unique(queries.steps, return_inverse=True)
        by_step = loadings_by_step(self.terms, steps)[:, motion.SIZE :]
        moving, of_calendar, of_covariates = np.split(
            known.states, [motion.SIZE, motion.SIZE + by_step.shape[1]], axis=1
        )
        parts = moving * self.motion.outlook(_horizons(queries)).loadings
        of_time = parts.sum(axis=1) + einsum("ij,ij->i", by_step[which], of_calendar)
        cells = self.history.cells(series[is_within], queries.steps[is_within])
        of_time[is_within] = self.within[cells]
        trend = parts[:, motion.SLOPES].sum(axis=1) * ~is_within

        scaled = of_time + einsum("ij,ij->i", self.covariates.loadings(raw), of_covariates)
        if self.aims_at_mean and self.scaling.shifts is not None:
            units = self.scaling.units[series]
            log_variances = np.square(units * self.deviations(queries, known))
            scaled += np.minimum(log_variances, _MOST_LOG_VARIANCE) / 2 / units
        return Forecasts(
            with_trend=self.scaling.unscaled(scaled, series),
            without_trend=self.scaling.unscaled(scaled - trend, series),
        )

    def deviations(self, queries: Queries, known: Knowledge | None = None) -> np.ndarray:
        """Of each forecast's error, in its series' unit.

        The variance is that of one step, plus what the motion and the drift add after that.
        """
        known = self.latest.take(queries.series) if known is None else known

        def of_motion(horizons: np.ndarray) -> np.ndarray:
            loadings, spreads = self.motion.outlook(horizons)
            of_state = einsum("ij,ijk,ik->i", loadings, known.motion_covariances, loadings)
            of_pushes = (spreads * known.pushes[:, :-1]).sum(axis=1)
            return of_state + of_pushes + horizons * known.pushes[:, -1]

        horizons = _horizons(queries)
        added = np.maximum(of_motion(horizons) - of_motion(np.ones_like(horizons)), 0)
        return np.sqrt((known.step_variances + added) * known.volatilities)


def loadings_by_step(terms: Terms, steps: np.ndarray) -> np.ndarray:
    """Those of the motion, and then the calendar's."""
    of_motion = np.tile(motion.LOADINGS, (len(steps), 1))
    return np.hstack(
        [of_motion, *(block.columns for block in terms.blocks(steps))], dtype=np.float32
    )


def _horizons(queries: Queries) -> np.ndarray:
    return np.clip(queries.horizons, 1, _FURTHEST)
