"""The model to keep: one fit on all rows, and what is learnt about it from held-out scores."""

import logging
import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hetk_cli.errors import InputError
from hetk_cli.fitting.compression import Compression
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.intervals import fit_distribution
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.trials import with_trials
from hetk_cli.models.lasting_trend import check_trend
from hetk_cli.models.recipe import Recipe
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.machine import format_bytes, idle_budget, memory_budget
from hetk_cli.targets.metrics import ranked
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.calibration import Calibrated, calibrate
from hetk_cli.uncertainty.predictive import FEWEST_ROWS
from hetk_cli.uncertainty.threshold import by_rule

log = logging.getLogger(__name__)

_FOLDS = 5
# Held-out units, of each class. They put coverage right to about half a point, or to two points.
_ENOUGH, _ENOUGH_IF_COSTLY = 3000, 250
_LONG = 5  # seconds of a fit, past which its refits are announced
_MOMENT = 0.05  # seconds that a fit gets when none are left, so that there is a model


@dataclass(frozen=True, eq=False)
class FinalFit:
    """`seconds` caps each fit, and all are to end by the `deadline`."""

    training: TrainingSet
    recipe: Recipe
    memory: int | str | None
    seconds: float
    deadline: Deadline = field(default_factory=lambda: Deadline(math.inf))

    def fit(self) -> Fitted:
        """The model, compressed, calibrated and cut as its recipe asks."""
        asked, targets = self.recipe.postprocessing, self.training.targets
        if asked.threshold is not None and targets.classes != 2:
            raise InputError(
                f"A threshold needs two classes, and there are {targets.classes}. Calibrate in its "
                "place; or set one class against the rest, with --binarize and --positive."
            )
        check_trend(self.training.raw, self.training.learnable, self.recipe)
        fitted = self._decided(self._undecided(least_units=1))
        if not asked.is_compact:
            return with_trials(fitted, self.training.raw, targets.values)
        return self._compression.finished(self.with_intervals(fitted))

    def about_busy_machine(self) -> str | None:
        """What to say first, if other work has taken memory that would have changed the model."""
        if self.memory is not None:
            return None
        learner, size = self.recipe.learner, self.training.raw.size
        needed = learner.least_memory(size, self.training.targets, 1)
        budget = memory_budget(None)
        as_now = learner.approximation(size, budget - needed)
        if as_now == learner.approximation(size, idle_budget() - needed):
            return None
        return (
            f"Other work leaves this fit only {format_bytes(budget)} of memory, so it will "
            "approximate more than on an idle machine, and give another model."
        )

    def out_of_fold(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's fold, and its scores by a model of the others. Without one, −1 and NaN."""
        asked, units = self.recipe.postprocessing, self.training.targets.units
        calibrate = asked.calibrates(self.recipe.learner.has_probabilities)
        asked = replace(asked, calibrate=calibrate, threshold=None, intervals=False)
        recipe = replace(self.recipe, postprocessing=asked)
        folds = np.full(len(self.training), -1)
        scores = np.full((len(folds), self.training.targets.outputs), np.nan)
        for fold, (train, test) in enumerate(units.splits(_FOLDS, recipe.seed, every=True)):
            refit = FinalFit(self.training.standing_in(train), recipe, self.memory, self.seconds)
            folds[test] = fold
            scores[test] = refit._decided(refit._undecided()).scores(self.training.raw[test])
        return folds, scores

    @property
    def _calibrates(self) -> bool:
        asked, learner = self.recipe.postprocessing, self.recipe.learner
        if learner.is_calibrated:
            return bool(asked.monotone and self.training.targets.classes)
        return asked.calibrates(learner.has_probabilities)

    @cached_property
    def _compression(self) -> Compression:
        return Compression(self.training, self.recipe, self.deadline, memory=self.memory)

    @property
    def has_intervals(self) -> bool:
        return self.recipe.postprocessing.intervals and not self.training.targets.classes

    def _undecided(self, least_units: int = 0) -> Fitted:
        """The learner's model; or its student, with at least so many units held out."""
        asked = self.recipe.postprocessing
        if not asked.is_compact:
            return self._fit(self.training, share=0.5 if self._calibrates else 1)
        if self._calibrates or isinstance(asked.threshold, str) or self.has_intervals:
            least_units = _ENOUGH_IF_COSTLY
        splits = self.training.targets.units.splits_holding(least_units, _FOLDS, self.recipe.seed)
        return self._compression.student(self._fit, splits)

    def _decided(self, fitted: Fitted) -> Fitted:
        """With its calibration and its threshold."""
        calibrates, threshold = self._calibrates, self.recipe.postprocessing.threshold
        if calibrates or isinstance(threshold, str):
            rows, scores, _ = self._held_out(fitted, is_needed=True)
            if len(np.unique((targets := self.training.targets[rows]).values)) < 2:
                raise InputError(
                    "Calibration needs two classes among the rows that can be held out. "
                    "Add rows or groups of the rare class, or leave out calibration and threshold."
                )
            if calibrates:
                calibration, _ = calibrate(scores[None], targets)
                fitted = replace(fitted, predictor=Calibrated(fitted.predictor, calibration))
                scores = calibration(scores)
            fitted = self._with_held_out(fitted, rows, scores)
            if isinstance(threshold, str):
                threshold = by_rule(threshold, scores, targets)
            if threshold is not None:
                _report_cut(replace(fitted, threshold=threshold), scores, targets)
        return replace(fitted, threshold=threshold)

    def with_intervals(self, fitted: Fitted) -> Fitted:
        """Unchanged, if too few rows can be held out in the time that is left."""
        if not self.has_intervals or fitted.is_compact or len(self.training) < FEWEST_ROWS:
            return fitted
        rows, scores, splits = self._held_out(fitted, is_needed=False)
        if len(rows) < FEWEST_ROWS:
            return fitted
        distribution = fit_distribution(
            fitted, self.training, rows, scores, splits, time_limit=self.deadline.seconds
        )
        return replace(self._with_held_out(fitted, rows, scores), distribution=distribution)

    def _with_held_out(self, fitted: Fitted, rows: np.ndarray, scores: np.ndarray) -> Fitted:
        held_out = np.full((len(self.training), scores.shape[1]), np.nan)
        held_out[rows] = scores
        return replace(fitted, held_out=held_out)

    def _fit(self, training: TrainingSet, share: float) -> Fitted:
        """Within this share of the time that is left."""
        training.encoded(self.recipe.encoding, self.recipe.seed, self._seconds_for(share / 2))
        return training.fit(self.recipe, self.memory, min(self.seconds, self._seconds_for(share)))

    def _seconds_for(self, share: float) -> float:
        return max(share * self.deadline.left, _MOMENT)

    def _held_out(
        self, fitted: Fitted, is_needed: bool
    ) -> tuple[np.ndarray, np.ndarray, list[Split]]:
        """Rows, their scores by models that never saw them, and the splits of those models.

        Refits on folds add to any scores that the learner handed over, until there are enough.
        """
        targets, own, splits = self.training.targets, fitted.held_out, list(fitted.splits)
        scores = np.full((len(targets), targets.outputs), np.nan) if own is None else own.copy()
        learns_kernel = own is not None or not self.recipe.encoding.shares_gamma
        enough = _ENOUGH_IF_COSTLY if learns_kernel else _ENOUGH
        took = 0.0 if is_needed else fitted.reports[0].seconds
        purpose = "calibration" if is_needed else "intervals; --no-intervals skips this"
        is_announced = fitted.reports[0].seconds <= _LONG
        is_known = np.isfinite(scores).all(axis=1)
        # A learner that has scored whole periods of time has done all that a refit could.
        has_all = is_known.all() or (is_known.any() and targets.times is not None)
        has_all |= self.recipe.postprocessing.is_compact  # whose students were taught together
        for train, test in [] if has_all else targets.units.splits(_FOLDS, self.recipe.seed):
            is_late = took > self.deadline.left and (is_known.any() or not is_needed)
            if is_late or targets.units.fewest_of_a_class(np.flatnonzero(is_known)) >= enough:
                break
            if not is_announced:
                log.info(f"Fitting again on folds, for {purpose}.")
            clock, is_announced = Deadline(math.inf), True
            refit = self._fit(self.training.standing_in(train), share=0.8)
            scores[test] = refit.scores(self.training.raw[test])
            splits.append(Split(train, test))
            took, is_known = clock.elapsed, np.isfinite(scores).all(axis=1)
        return np.flatnonzero(is_known), scores[is_known], splits


def _report_cut(fitted: Fitted, scores: np.ndarray, targets: Targets) -> None:
    distinct, hits, alarms = ranked(scores[:, 0], targets.values == 1, targets.row_weights)
    found, false = hits[distinct > fitted.cut].sum(), alarms[distinct > fitted.cut].sum()
    if not found + false:
        log.warning(f"No held-out row is above the threshold, so none is '{fitted.positive}'.")
        return
    log.info(
        f"Out of fold, the threshold finds {found / hits.sum():.1%} of '{fitted.positive}' "
        f"(recall), and {found / (found + false):.1%} of what it finds is so (precision)."
    )
