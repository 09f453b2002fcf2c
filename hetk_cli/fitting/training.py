"""The one way from a `Recipe` and labelled rows to a `Fitted`."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hetk_cli.data.roles.target import position_of
from hetk_cli.data.table import Table
from hetk_cli.encoding.base import Encoder, Encoding
from hetk_cli.encoding.rows import Index, Rows, Size
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import InputError
from hetk_cli.estimators.inputs import column_names
from hetk_cli.fitting.examples import Examples
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.fitting.validation.drift import TrainingStatistics
from hetk_cli.models.lasting_trend import dates_that_level_off
from hetk_cli.models.learners.base import Job
from hetk_cli.models.predictors import Exponential, SomeClasses
from hetk_cli.models.recipe import Recipe
from hetk_cli.runtime.limits import Limits
from hetk_cli.runtime.machine import format_bytes, memory_budget
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.scores import scores_of
from hetk_cli.targets.targets import Targets

_TRIED_ROWS = 8


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled rows. It keeps its last encoding, so recipes that share one pay for it once."""

    inputs: Inputs
    raw: Rows
    targets: Targets
    classes: np.ndarray | None = None
    positions: np.ndarray | None = field(default=None, kw_only=True)  # in the user's table
    is_reversed: bool = False
    log_target: bool = False
    _last: dict[Any, tuple[Encoder, Rows]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, table: Table, categorical: Any = None) -> "TrainingSet":
        categorical = column_names(categorical, table.features)
        categorical += [each.name for each in table.columns if each.reason == "--categorical"]
        schema = Schema.of(table.features, categorical, table.declared_text)
        labels = _labels(table) if table.classes else None
        raw = schema.rows(table.features)
        inputs = Inputs(schema, table.columns, TrainingStatistics.of(raw), table.target_name)
        inputs = replace(inputs, exposure=table.exposure)
        arranged = table.is_reversed, table.log_target
        return cls(inputs, raw, Targets.of(table), labels, *arranged, positions=table.positions)

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, index: Index) -> "TrainingSet":
        positions = None if self.positions is None else self.positions[index]
        return replace(self, raw=self.raw[index], targets=self.targets[index], positions=positions)

    def standing_in(self, rows: np.ndarray) -> "TrainingSet":
        """These rows with the weight of all, so that a penalty shrinks their model no more."""
        part = self[rows]
        weights = part.targets.row_weights
        weights = weights * self.targets.row_weights.sum() / weights.sum()
        return replace(part, targets=replace(part.targets, weights=weights))

    def fit(self, recipe: Recipe, memory: int | float | str | None, seconds: float) -> Fitted:
        """One model, within a budget of `memory` and `seconds`."""
        budget, rows = memory_budget(memory), self.encoded(recipe.encoding, recipe.seed)[1]
        if (needed := recipe.learner.least_memory(rows.size, self.targets, 1)) > budget:
            raise too_little_memory(described(rows.size), needed, budget, recipe)
        fitted, _ = self.fit_path(recipe, [recipe.learner.point], Limits(budget - needed, seconds))
        with np.errstate(all="ignore"):
            tried = self.raw[sample_positions(len(self), at_most=_TRIED_ROWS)]
            if not np.isfinite(fitted.scores(tried)).all():
                raise InputError(
                    "The model's predictions overflow. Bring the target, the weights and any "
                    "column of huge or tiny numbers nearer to 1, by a change of units."
                )
        examples = Examples.of(self.raw, self.targets.values, self.positions)
        trends = dates_that_level_off(self.raw, self.learnable, recipe)
        return replace(fitted, inputs=replace(self.inputs, trends=trends), examples=examples)

    def fit_path(
        self, recipe: Recipe, path: Sequence[float], limits: Limits
    ) -> tuple[Fitted, np.ndarray | None]:
        """The model at each point of `path`, and these rows' scores if they came for free."""
        encoder, rows = self.encoded(recipe.encoding, recipe.seed)
        kernel, learner = recipe.settled(rows, self.targets.weights).kernel, recipe.learner
        weights, logit_offset = self.learnable.row_weights, None
        if learner.class_weight is not None:
            by_class = np.array(self.class_weights(learner.class_weight))
            if not learner.is_calibrated:
                weights = weights * by_class[self.targets.values]
            elif not recipe.postprocessing.calibrate:
                logit_offset = scores_of(by_class)
        fit = learner.learn(Job(kernel, rows, self.learnable, weights, path, limits, recipe.seed))
        predictor, scores, held_out = fit.predictor, fit.train_scores, fit.held_out
        if self.learnable.classes < self.targets.classes:
            predictor, scores = SomeClasses(predictor, self._present, self.targets.classes), None
            held_out = None
        if self.log_target:
            predictor = Exponential(predictor)
            scores = None if scores is None else Exponential.undo(scores)
            held_out = None if held_out is None else Exponential.undo(held_out)
        scores, held_out = (
            None if each is None else self.inputs.exposed(each, self.raw)
            for each in (scores, held_out)
        )
        parts = fit.encoder or encoder, fit.kernel or kernel, predictor, tuple(fit.reports)
        fitted = Fitted(recipe, self.inputs, self.classes, *parts, is_reversed=self.is_reversed)
        fitted = replace(fitted, logit_offset=logit_offset, likelihood=self.targets.likelihood)
        return replace(
            fitted, held_out=held_out, splits=fit.splits, similarity=fit.similarity
        ), scores

    def encoded(
        self, encoding: Encoding, seed: int, seconds: float = np.inf
    ) -> tuple[Encoder, Rows]:
        if (encoding, seed) not in self._last:
            self._last.clear()
            self._last[encoding, seed] = encoding.fit_within(
                self.inputs.at_unit_exposure(self.raw), self.learnable, seed, seconds
            )
        return self._last[encoding, seed]

    def class_weights(self, by_label: Any) -> list[float]:
        """One for each class. A label may be given as its text, and those left out weigh 1.

        As in scikit-learn, a label that is no class is taken for a slip unless all are named.
        """
        if by_label == "balanced":
            totals = np.bincount(self.targets.values, self.targets.weights, self.targets.classes)
            return list(totals.sum() / (len(self._present) * np.where(totals, totals, 1)))
        labels = [] if self.classes is None else self.classes.tolist()
        weights = [1.0] * len(labels)
        names_all = all(label in by_label or str(label) in map(str, by_label) for label in labels)
        for label, weight in by_label.items():
            with suppress(InputError) if names_all else nullcontext():
                weights[position_of(label, labels, "class_weight")] = weight
        return weights

    @cached_property
    def _present(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.targets.values))

    @cached_property
    def learnable(self) -> Targets:
        """The targets as encodings and learners see them.

        Classes are numbered among those that these rows have: a fold may lack some.
        """
        if self.log_target:
            return replace(self.targets, values=np.log(self.targets.values))
        if self.inputs.exposure:  # a rate over twice the time is worth two rows
            exposures = self.inputs.exposures(self.raw)
            weights = self.targets.row_weights * exposures / exposures.mean()
            return replace(self.targets, values=self.targets.values / exposures, weights=weights)
        if not self.targets.classes:
            return self.targets
        if len(self._present) == 1:
            raise InputError("The training rows have only one class. A classifier needs two.")
        values = self._present.searchsorted(self.targets.values)
        return replace(self.targets, values=values, classes=len(self._present))


def described(size: Size) -> str:
    text = f", with {size.characters:,.0f} characters of text," if size.characters else ""
    return f"{size.rows:,} rows of {size.columns:,} columns{text}"


def too_little_memory(subject: str, needed: float, budget: float, recipe: Recipe) -> InputError:
    ways = "use the hetero encoding, fewer values of C or alpha, or fewer centres"
    ways = "give it fewer rows, columns or texts" if recipe.learner.own_encoding else ways
    return InputError(
        f"A fit on {subject} needs about {format_bytes(needed)}, and the memory budget is "
        f"{format_bytes(budget)}. Raise --memory; or {ways}."
    )


def _labels(table: Table) -> np.ndarray:
    """Whole numbers where every label is one, as Python users expect of `predict`; else text."""
    try:
        numbers = np.array([int(label) for label in table.classes], np.int64)
    except (ValueError, OverflowError):
        return np.array(table.classes, object)
    is_exact = tuple(map(str, numbers)) == table.classes
    return numbers if is_exact else np.array(table.classes, object)
