"""The model to keep: one fit on all rows, and what is learnt about it from refits on folds."""

import logging
import math
import time
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.encoding.folds import most_validation_folds, sides, validation_folds
from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.models.fitted import Fitted
from hetk_cli.models.metrics import ranked
from hetk_cli.models.postprocessing.calibration import Calibrated
from hetk_cli.models.postprocessing.intervals import FEWEST_ROWS, Intervals
from hetk_cli.models.postprocessing.threshold import by_rule
from hetk_cli.models.predictors import scores_of
from hetk_cli.models.recipe import Recipe
from hetk_cli.models.training import TrainingSet

log = logging.getLogger(__name__)

_FOLDS = 5
_ENOUGH_ROWS = 3000  # held out, of each class: coverage is then right to about half a point
_LONG = 5  # seconds of a fit, past which its refits are announced
_MOMENT = 0.05  # seconds that a fit gets when none are left, so that there is a model


@dataclass(frozen=True, eq=False)
class FinalFit:
    """`seconds` caps each fit. All are to end by `deadline`, a reading of `time.monotonic`."""

    training: TrainingSet
    recipe: Recipe
    memory: int | str | None
    seconds: float
    deadline: float = math.inf

    def fit(self) -> Fitted:
        """The model, calibrated and cut as its recipe asks."""
        postprocessing, learner = self.recipe.postprocessing, self.recipe.learner
        if postprocessing.threshold is not None and (classes := self.training.targets.classes) != 2:
            raise InputError(
                f"A threshold needs two classes, and there are {classes}. Calibrate in its place; "
                "or set one class against the rest, with --binarize and --positive."
            )
        calibrates = (
            postprocessing.calibrates(learner.has_probabilities) and not learner.is_calibrated
        )
        fitted = self._fit(self.training, share=0.5 if calibrates else 1)
        threshold = postprocessing.threshold
        if calibrates or isinstance(threshold, str):
            rows, scores = self._held_out(fitted, is_needed=True)
            if len(np.unique((targets := self.training.targets[rows]).values)) < 2:
                raise InputError(
                    "Calibration needs two classes among the rows that can be held out. "
                    "Add rows or groups of the rare class, or leave out calibration and threshold."
                )
            if calibrates:
                predictor = Calibrated.fit(fitted.predictor, scores, targets)
                fitted, scores = replace(fitted, predictor=predictor), predictor.applied(scores)
            if isinstance(threshold, str):
                threshold = by_rule(threshold, scores, targets)
            if threshold is not None:
                _report_cut(replace(fitted, threshold=threshold), scores, targets)
        return replace(fitted, threshold=threshold)

    def with_intervals(self, fitted: Fitted) -> Fitted:
        """Unchanged, if too few rows can be held out in the time that is left."""
        if len(self.training) < FEWEST_ROWS:
            return fitted
        rows, scores = self._held_out(fitted, is_needed=False)
        if len(rows) < FEWEST_ROWS:
            return fitted
        targets, predicted = self.training.learnable[rows], scores[:, 0]
        predicted = np.log(predicted) if fitted.log_target else predicted
        raw, dates = self.training.raw[rows], fitted.inputs.date_names
        intervals = Intervals.fit(raw, targets, predicted, dates, self.recipe.seed)
        if fitted.log_target:  # a logarithm may be negative
            intervals = replace(intervals, floor=-math.inf)
        return replace(fitted, intervals=intervals)

    def _fit(self, training: TrainingSet, share: float) -> Fitted:
        """Within this share of the time that is left."""
        training.encoded(self.recipe.encoding, self.recipe.seed, self._seconds_for(share / 2))
        fitted = training.fit(self.recipe, self.memory, min(self.seconds, self._seconds_for(share)))
        if fitted.is_calibrated and (class_weight := self.recipe.learner.class_weight):
            return _true_to_shares(fitted, training.class_weights(class_weight))
        return fitted

    def _seconds_for(self, share: float) -> float:
        return max(share * (self.deadline - time.monotonic()), _MOMENT)

    def _held_out(self, fitted: Fitted, is_needed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and their scores by models that never saw them. Large tables take one refit."""
        targets, scores = self.training.targets, fitted.held_out
        if scores is None or targets.times is not None:  # a learner's own pay no heed to time
            scores = np.full((len(targets), targets.outputs), np.nan)
            took = 0.0 if is_needed else fitted.reports[0].seconds
            is_costly = fitted.held_out is not None or not self.recipe.encoding.shares_gamma
            most = 2 if is_costly and not is_needed else _FOLDS  # each learns a metric anew
            purpose = "calibration" if is_needed else "intervals; --no-intervals skips this"
            for train, test in _splits(targets, self.recipe.seed)[:most]:
                start, is_known = time.monotonic(), np.isfinite(scores).all(axis=1)
                is_late = start + took > self.deadline and (is_known.any() or not is_needed)
                if is_late or _are_enough(targets[is_known]):
                    break
                if fitted.reports[0].seconds > _LONG and not is_known.any():
                    log.info(f"Fitting again on folds, for {purpose}.")
                refit = self._fit(_standing_in(self.training, train), share=0.8)
                scores[test] = refit.scores(self.training.raw[test])
                took = time.monotonic() - start
        rows = np.flatnonzero(np.isfinite(scores).all(axis=1))
        return rows, scores[rows]


def _true_to_shares(fitted: Fitted, class_weights: list[float]) -> Fitted:
    """Take class weights out of the probabilities of a learner that calibrates itself.

    They still tilt the predicted class, or they would do nothing; unless `calibrate` is given.
    """
    predictor = Calibrated.shifted(fitted.predictor, -(tilt := scores_of(np.array(class_weights))))
    return replace(
        fitted,
        predictor=predictor,
        held_out=None if fitted.held_out is None else predictor.applied(fitted.held_out),
        tilt=None if fitted.recipe.postprocessing.calibrate else tilt,
    )


def _splits(targets: Targets, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows to train on and to score, for each fold that a model can be trained for."""
    if (count := min(_FOLDS, most_validation_folds(targets))) < 2:
        return []
    folds = validation_folds(targets, count, seed)
    # In time order, the early folds have too few rows behind them to stand in for the model.
    chosen = range(count) if targets.times is None else range(count)[:-4:-1]
    splits = [pair for fold in chosen if len((pair := sides(targets, folds, fold))[0])]
    return [pair for pair in splits if not targets.classes or np.ptp(targets.values[pair[0]])]


def _standing_in(training: TrainingSet, rows: np.ndarray) -> TrainingSet:
    """These rows with the weight of all, so that a penalty shrinks their model's scores no more."""
    part = training[rows]
    weights = part.targets.row_weights
    weights = weights * training.targets.row_weights.sum() / weights.sum()
    return replace(part, targets=replace(part.targets, weights=weights))


def _are_enough(held_out: Targets) -> bool:
    if not held_out.classes:
        return len(held_out) >= _ENOUGH_ROWS
    return np.bincount(held_out.values, minlength=held_out.classes).min() >= _ENOUGH_ROWS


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
