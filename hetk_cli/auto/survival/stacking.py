"""Fitting `Hazards`: a log-risk for all of follow-up, and how effects differ between periods."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.members import Member
from hetk_cli.auto.stack.effort import Effort, splits_for
from hetk_cli.auto.survival.intervals import Intervals
from hetk_cli.auto.survival.predictor import Hazards, log_risks
from hetk_cli.encoding.base import Encoder
from hetk_cli.models.learners.base import FitRequest, FitResult
from hetk_cli.models.predictors import Encoded, Predictor
from hetk_cli.runtime.limits import Deadline
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.numbers import EventRate
from hetk_cli.targets.survival import KNOTS
from hetk_cli.targets.units import Split, splits_among

_EVENTS_OF_A_PERIOD = 60  # that a period needs for effects of its own
_MOST_PERIODS = 3
_MOST_SUBJECTS = 100_000  # from which a baseline is worked out
# The normal prior on three factors: of the log-risk, of its change from the first event to the
# last, and of the periods' differences.
_FACTORS = np.array([1.0, 0.0, 0.3])
_DEVIATIONS = np.array([0.15, 0.5, 0.4])
# Shares of the time that is left.
_TIME_FOR_THE_PILOT = 0.1
_TIME_FOR_THE_RISK = 0.7


class Learners(NamedTuple):
    """auto's members: a quick one for a first baseline, the log-risk's, and each period's."""

    pilot: Sequence[Member]
    risk: Effort
    periods: Sequence[Member]


class _Risk(NamedTuple):
    """A fit of some `rows`, and their held-out log-risks."""

    result: FitResult
    rows: np.ndarray
    held_out: np.ndarray

    @property
    def predictor(self) -> Predictor:
        assert isinstance(self.result.encoder, Encoder)
        return Encoded(self.result.encoder, self.result.predictor)


class SurvivalStacking:
    """One fit. All its stacks share their splits, so a subject is held out from all at once."""

    def __init__(self, request: FitRequest, learners: Learners) -> None:
        self._request = request
        self._learners = learners
        self._deadline = Deadline(request.limits.seconds)
        self._intervals = Intervals.of(request.targets)
        self._splits = splits_for(request.targets, learners.risk, seed=request.seed)

    def fit(self) -> FitResult:
        intervals = self._intervals
        every = np.arange(len(intervals))
        # The baseline of subjects who differ falls as the frail ones leave. A pilot undoes that.
        baseline = intervals.baseline(np.zeros((len(intervals.exits), 1)))
        of_pilot = replace(self._learners.risk, members=self._learners.pilot, further=())
        for _ in range(2 if of_pilot.members else 0):
            pilot = self._risk(of_pilot, baseline, every, share=_TIME_FOR_THE_PILOT)
            baseline = self._baseline([pilot], effects=np.ones((1, 1)))

        risks = [self._risk(self._learners.risk, baseline, every, share=_TIME_FOR_THE_RISK)]
        periods = self._periods()
        of_periods = replace(of_pilot, members=self._learners.periods)
        for left, period in zip(range(len(periods), 0, -1), periods, strict=True):
            risks.append(self._risk(of_periods, baseline, period, share=1 / left))

        judged, held_out = self._held_out(risks)
        patterns = _patterns(intervals.progress, periods)
        factors = _likeliest_factors(held_out @ patterns, intervals.of_subjects(judged))
        effects = np.tensordot(factors, patterns, 1)
        hazards = Hazards(
            risks=tuple(risk.predictor for risk in risks),
            effects=effects,
            baseline=self._baseline(risks, effects),
            ends=intervals.knots,
        )
        scores = np.full((len(intervals.exits), KNOTS), np.nan)
        scores[judged] = hazards.cumulative(held_out)
        report = (
            risks[0]
            .result.reports[0]
            ._replace(
                converged=all(risk.result.reports[0].converged for risk in risks),
                seconds=self._deadline.elapsed,
            )
        )
        return FitResult(predictor=hazards, reports=[report], held_out=scores)

    def _risk(
        self, effort: Effort, baseline: np.ndarray, among: np.ndarray, *, share: float
    ) -> _Risk:
        """Fit the events `among` some intervals, within this `share` of the time that is left."""
        intervals = self._intervals
        exposures = intervals.lived()[:, among] @ baseline[among]
        rows = np.flatnonzero(exposures > 0)
        events = (intervals.seen & np.isin(intervals.exits, among))[rows]
        targets = replace(
            self._request.targets[rows],
            values=events / exposures[rows],
            kind=EventRate(),
            weights=intervals.weights[rows] * exposures[rows],
            events=None,
        )
        request = replace(
            self._request,
            rows=self._request.rows[rows],
            targets=targets,
            weights=targets.row_weights,
            limits=replace(self._request.limits, seconds=share * self._deadline.left),
        )
        splits = splits_among(self._splits, rows) or [Split.whole(len(rows))]
        result = effort.stack(request, splits)
        assert result.held_out is not None
        return _Risk(result, rows=rows, held_out=np.log(result.held_out[:, 0]))

    def _periods(self) -> list[np.ndarray]:
        """The intervals of each period that gets effects of its own. There may be none."""
        count = min(self._intervals.seen.sum() // _EVENTS_OF_A_PERIOD, _MOST_PERIODS)
        labels = (self._intervals.progress * count).astype(np.intp).clip(max=count - 1)
        periods = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        has_events = all(self._intervals.events[period].any() for period in periods)
        return periods if len(periods) > 1 and has_events and self._learners.periods else []

    def _held_out(self, risks: Sequence[_Risk]) -> tuple[np.ndarray, np.ndarray]:
        """The subjects that every stack held out or never saw, and their log-risks by each."""
        first = risks[0]
        judged = first.rows[np.isfinite(first.held_out)]
        found = log_risks(tuple(risk.predictor for risk in risks), self._request.rows[judged])
        for column, risk in zip(found.T, risks, strict=True):
            is_own = np.isin(judged, risk.rows)
            column[is_own] = risk.held_out[risk.rows.searchsorted(judged[is_own])]
        is_whole = np.isfinite(found).all(axis=1)
        return judged[is_whole], found[is_whole]

    def _baseline(self, risks: Sequence[_Risk], effects: np.ndarray) -> np.ndarray:
        rows = sample_positions(len(self._request.rows), at_most=_MOST_SUBJECTS)
        found = log_risks(tuple(risk.predictor for risk in risks), self._request.rows[rows])
        return self._intervals.of_subjects(rows).baseline(found @ effects)


def _patterns(progress: np.ndarray, periods: Sequence[np.ndarray]) -> np.ndarray:
    """Each factor's effects, of shape (factors, predictors, intervals).

    A period's say fades towards the middle of the next, and only its difference from the others'
    mean counts.
    """
    patterns = np.zeros((len(_FACTORS), 1 + len(periods), len(progress)))
    patterns[0, 0] = 1
    patterns[1, 0] = progress - 0.5
    if periods:
        middles = [progress[period].mean() for period in periods]
        says = np.array([np.interp(progress, middles, own) for own in np.eye(len(periods))])
        patterns[2, 1:] = says - 1 / len(periods)
    return patterns


def _likeliest_factors(terms: np.ndarray, intervals: Intervals) -> np.ndarray:
    """By Cox's partial likelihood, for `terms` of shape (factors, subjects, intervals)."""
    if not intervals.seen.any():
        return _FACTORS
    weights = intervals.weights / intervals.weights.mean()
    lived = intervals.lived() * weights[:, None]
    events = np.bincount(intervals.exits, weights * intervals.seen, minlength=len(intervals))
    of_events = terms[:, np.arange(len(weights)), intervals.exits] @ (weights * intervals.seen)

    def loss_and_gradient(factors: np.ndarray) -> tuple[float, np.ndarray]:
        risks = lived * np.exp(np.tensordot(factors, terms, 1).clip(-50, 50))
        totals = risks.sum(axis=0) + 1e-300
        expected = np.einsum("fij,ij->fj", terms, risks) / totals
        surprises = (factors - _FACTORS) / _DEVIATIONS
        loss = events @ np.log(totals) - factors @ of_events + surprises @ surprises / 2
        return loss, expected @ events - of_events + surprises / _DEVIATIONS

    bounds = [(0, 3), (-3, 3), (0, 2)]
    return scipy.optimize.minimize(loss_and_gradient, _FACTORS, jac=True, bounds=bounds).x
