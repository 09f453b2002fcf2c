"""The model to keep: one fit on all rows, and what is learnt about it from held-out scores."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hetk_cli.calendars.timeline import Timeline
from hetk_cli.errors import InputError
from hetk_cli.fitting.compression import Compression
from hetk_cli.fitting.fitted import Fitted, TargetPart
from hetk_cli.fitting.intervals import fit_distribution, handed_distribution
from hetk_cli.fitting.past import Past
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.trials import with_trials
from hetk_cli.models.lasting_trend import check_trend
from hetk_cli.models.recipe import Recipe
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.machine import format_bytes, idle_budget, memory_budget
from hetk_cli.targets.families import FEWEST_ROWS
from hetk_cli.targets.metrics import ranked
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split, splits_among
from hetk_cli.uncertainty.calibration import Calibrated, calibrate
from hetk_cli.uncertainty.threshold import by_rule

log = logging.getLogger(__name__)

_FOLDS = 5
# Held-out units, of each class. They pin an interval's coverage down to about ±0.5%, or to ±2%.
_ENOUGH_UNITS = 3000
_ENOUGH_UNITS_IF_COSTLY = 250
_LONG_FIT = 5  # seconds, past which refits are announced
_MOMENT = 0.05  # seconds that a fit gets when none are left, so that there is a model


class _HeldOut(NamedTuple):
    """Some rows, their scores by models that never saw them, and the splits of those models."""

    rows: np.ndarray
    scores: np.ndarray
    splits: list[Split]


@dataclass(frozen=True, eq=False)
class FinalFit:
    """Fits a recipe to keep. `seconds` caps each fit, and all are to end by the `deadline`."""

    training: TrainingSet
    recipe: Recipe
    memory: int | str | None
    seconds: float
    deadline: Deadline = field(default_factory=lambda: Deadline(math.inf))

    def fit(self) -> Fitted:
        """The model, with any student, calibration and threshold that its recipe asks for.

        Intervals are left to `with_intervals`; but a compact model keeps no rows to learn them from
        later, so it gets them now.
        """
        asked = self.recipe.postprocessing
        kind = self.training.targets.kind
        if asked.threshold is not None and not kind.has_positive_class:
            raise InputError(
                f"A threshold needs two classes, and there are {kind.class_count}. Calibrate in "
                "its place; or set one class against the rest, with --binarize and --positive."
            )
        check_trend(self.training.raw, self.training.learnable, self.recipe)
        fitted = self._calibrated_and_cut(self._plain_model(least_units=1))
        if asked.is_compact:
            return self._compression.finished(self.with_intervals(fitted))
        if _is_for_forecasts(fitted, self.training.targets.timeline):
            fitted = replace(fitted, past=Past.of(self.training.raw, self.training.targets))
        return with_trials(fitted, self.training.raw, self.training.targets.values)

    def with_intervals(self, fitted: Fitted) -> Fitted:
        """The model with a predictive distribution, unless too few rows can be held out."""
        if not self.has_intervals or fitted.is_compact:
            return fitted
        if fitted.parts:
            return replace(fitted, parts=tuple(self._parts_with_intervals(fitted)))
        if fitted.family and _count_held_out(fitted) < FEWEST_ROWS:
            return replace(fitted, distribution=handed_distribution(fitted, self.training))
        if len(self.training) < FEWEST_ROWS:
            return fitted
        rows, scores, splits = self._held_out(fitted, is_needed=False)
        if len(rows) < FEWEST_ROWS:
            return fitted
        distribution = fit_distribution(
            fitted, self.training, rows, scores, splits, time_limit=self.deadline.seconds
        )
        fitted = self._with_held_out(fitted, rows, scores)
        return replace(fitted, distribution=distribution, splits=splits)

    def out_of_fold(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's fold, and its scores by a model of the others. Without one, −1 and NaN.

        The user asks for these after the fit, so its deadline does not apply.
        """
        asked = self.recipe.postprocessing
        calibrates = asked.calibrates(self.recipe.learner.has_probabilities)
        asked = replace(asked, calibrate=calibrates, threshold=None, intervals=False)
        recipe = replace(self.recipe, postprocessing=asked)

        targets = self.training.targets
        folds = np.full(len(targets), -1)
        scores = np.full((len(targets), targets.outputs), np.nan)
        for fold, (train, test) in enumerate(targets.units.splits(_FOLDS, recipe.seed, every=True)):
            part = self.training.standing_in(train)
            refit = FinalFit(part, recipe, memory=self.memory, seconds=self.seconds)
            model = refit._calibrated_and_cut(refit._plain_model())
            folds[test] = fold
            scores[test] = model.scores(self.training.raw[test])
        return folds, scores

    def about_busy_machine(self) -> str | None:
        """What to say first, if other work has taken memory that would have changed the model."""
        learner = self.recipe.learner
        size = self.training.raw.size
        if self.memory is not None or learner.approximation(size, math.inf) is None:
            return None
        needed = learner.least_memory(size, self.training.targets, points=1)
        budget = memory_budget(None)
        as_now = learner.approximation(size, budget - needed)
        if as_now == learner.approximation(size, idle_budget() - needed):
            return None
        return (
            f"Other work leaves this fit only {format_bytes(budget)} of memory, so it will "
            "approximate more than on an idle machine, and give another model."
        )

    @property
    def has_intervals(self) -> bool:
        has_numbers = any(part.classes is None for part in self.training.parts)
        return self.recipe.postprocessing.intervals and (
            has_numbers or self.training.targets.kind.is_number
        )

    def _parts_with_intervals(self, fitted: Fitted) -> Iterator[TargetPart]:
        """Each number's intervals come from the scores that the learner held out for it."""
        assert fitted.held_out is not None
        each = zip(
            fitted.parts, fitted.by_target, fitted.spans, self.training.by_target(), strict=True
        )
        for part, model, span, (measured, training) in each:
            scores = fitted.held_out[measured, span]
            rows = np.flatnonzero(np.isfinite(scores[:, 0]))
            if part.classes is not None or len(rows) < FEWEST_ROWS:
                yield part
                continue
            distribution = fit_distribution(
                model,
                training,
                rows,
                scores[rows],
                splits_among(fitted.splits, measured),
                time_limit=self.deadline.seconds / len(fitted.parts),
            )
            yield replace(part, distribution=distribution)

    @property
    def _calibrates(self) -> bool:
        asked = self.recipe.postprocessing
        if self.recipe.learner.is_calibrated:  # but its monotone student is not
            return bool(asked.monotone) and self.training.targets.kind.has_classes
        return asked.calibrates(self.recipe.learner.has_probabilities)

    @cached_property
    def _compression(self) -> Compression:
        return Compression(self.training, self.recipe, self.deadline, memory=self.memory)

    def _plain_model(self, least_units: int = 0) -> Fitted:
        """The learner's model; or its student, with at least so many units held out."""
        if not self.recipe.postprocessing.is_compact:
            return self._fit(self.training, share=0.5 if self._calibrates else 1)
        has_rule = isinstance(self.recipe.postprocessing.threshold, str)
        if self._calibrates or has_rule or self.has_intervals:
            least_units = _ENOUGH_UNITS_IF_COSTLY
        splits = self.training.targets.units.splits_holding(least_units, _FOLDS, self.recipe.seed)
        return self._compression.student(self._fit, splits)

    def _calibrated_and_cut(self, fitted: Fitted) -> Fitted:
        """The model with any calibration and threshold that the recipe asks for."""
        threshold = self.recipe.postprocessing.threshold
        if not (self._calibrates or isinstance(threshold, str)):
            return replace(fitted, threshold=threshold)

        rows, scores, _ = self._held_out(fitted, is_needed=True)
        targets = self.training.targets[rows]
        if len(np.unique(targets.values)) < 2:
            raise InputError(
                "Calibration needs two classes among the rows that can be held out. "
                "Add rows or groups of the rare class, or leave out calibration and threshold."
            )
        if self._calibrates:
            calibration, _ = calibrate(scores[None], targets)
            fitted = replace(fitted, predictor=Calibrated(fitted.predictor, calibration))
            scores = calibration(scores)
        if isinstance(threshold, str):
            threshold = by_rule(threshold, scores, targets)
        fitted = replace(self._with_held_out(fitted, rows, scores), threshold=threshold)
        if threshold is not None:
            _report_cut(fitted, scores, targets)
        return fitted

    def _with_held_out(self, fitted: Fitted, rows: np.ndarray, scores: np.ndarray) -> Fitted:
        held_out = np.full((len(self.training), scores.shape[1]), np.nan)
        held_out[rows] = scores
        return replace(fitted, held_out=held_out)

    def _fit(self, training: TrainingSet, share: float) -> Fitted:
        """One fit, within this share of the time that is left. Its encoding may take half."""
        training.encoded(self.recipe.encoding, self.recipe.seed, self._seconds_for(share / 2))
        return training.fit(self.recipe, self.memory, min(self.seconds, self._seconds_for(share)))

    def _seconds_for(self, share: float) -> float:
        return max(share * self.deadline.left, _MOMENT)

    def _held_out(self, fitted: Fitted, is_needed: bool) -> _HeldOut:
        """The scores that the learner handed over, and those of refits, until there are enough.

        Scores that are not needed are given up when time is short.
        """
        targets = self.training.targets
        scores = np.full((len(targets), targets.outputs), np.nan)
        if fitted.held_out is not None:
            scores[:] = fitted.held_out
        splits = list(fitted.splits)
        known = np.flatnonzero(np.isfinite(scores).all(axis=1))

        # Refits are slow where each learns a kernel of its own.
        is_costly = fitted.held_out is not None or not self.recipe.encoding.shares_gamma
        enough = _ENOUGH_UNITS_IF_COSTLY if is_costly else _ENOUGH_UNITS
        last_took = 0.0 if is_needed else fitted.reports[0].seconds
        for fold, split in enumerate(self._further_splits(known)):
            is_late = last_took > self.deadline.left and (len(known) or not is_needed)
            if is_late or targets.units.fewest_of_a_class(known) >= enough:
                break
            if fold == 0 and fitted.reports[0].seconds > _LONG_FIT:
                purpose = "calibration" if is_needed else "intervals; --no-intervals skips this"
                log.info(f"Fitting again on folds, for {purpose}.")
            stopwatch = Deadline(math.inf)
            refit = self._fit(self.training.standing_in(split.train), share=0.8)
            scores[split.test] = refit.scores(self.training.raw[split.test])
            splits.append(split)
            known = np.flatnonzero(np.isfinite(scores).all(axis=1))
            last_took = stopwatch.elapsed
        return _HeldOut(rows=known, scores=scores[known], splits=splits)

    def _further_splits(self, known: np.ndarray) -> list[Split]:
        """The folds on which refits could add to the rows whose held-out scores are `known`."""
        targets = self.training.targets
        # A learner that has scored whole periods of time has done all that a refit could.
        has_periods = len(known) > 0 and targets.times is not None
        # A student's folds were fitted along with it, by `Compression`.
        if len(known) == len(targets) or has_periods or self.recipe.postprocessing.is_compact:
            return []
        return targets.units.splits(_FOLDS, self.recipe.seed)


def _is_for_forecasts(fitted: Fitted, timeline: Timeline | None) -> bool:
    """Whether to keep the series' past. Their names are not stored for nothing."""
    if timeline is None:
        return False
    return timeline.is_declared or not timeline.keys or fitted.predictor.reads_past


def _count_held_out(fitted: Fitted) -> int:
    return 0 if fitted.held_out is None else int(np.isfinite(fitted.held_out).all(axis=1).sum())


def _report_cut(fitted: Fitted, scores: np.ndarray, targets: Targets) -> None:
    distinct, hits, alarms = ranked(scores[:, 0], targets.values == 1, targets.row_weights)
    found = hits[distinct > fitted.cut].sum()
    mistaken = alarms[distinct > fitted.cut].sum()
    if not found + mistaken:
        log.warning(f"No held-out row is above the threshold, so none is '{fitted.positive}'.")
        return
    log.info(
        f"Out of fold, the threshold finds {found / hits.sum():.1%} of '{fitted.positive}' "
        f"(recall), and {found / (found + mistaken):.1%} of what it finds is so (precision)."
    )
