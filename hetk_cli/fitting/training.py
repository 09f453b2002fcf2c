"""The one way from a `Recipe` and labelled rows to a `Fitted`."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hetk_cli.data.roles.target import position_of
from hetk_cli.data.table import Event, Table
from hetk_cli.encoding.base import Encoder, Encoding
from hetk_cli.encoding.frame_columns import FrameColumns
from hetk_cli.encoding.rows import Index, Rows, Size
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import InputError
from hetk_cli.fitting.examples import Examples
from hetk_cli.fitting.fitted import Fitted, TargetPart
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.fitting.validation.drift import TrainingStatistics
from hetk_cli.models.lasting_trend import dates_that_level_off
from hetk_cli.models.learners.base import FitRequest, FitResult
from hetk_cli.models.predictors import Exponential, SomeClasses
from hetk_cli.models.recipe import Recipe
from hetk_cli.runtime.limits import Limits
from hetk_cli.runtime.machine import format_bytes, memory_budget
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.kinds import TargetKind
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.scores import scores_of
from hetk_cli.targets.several import Several
from hetk_cli.targets.targets import Targets

_TRIED_ROWS = 8


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled rows. It keeps its last encoding, so recipes that share one pay for it once."""

    inputs: Inputs
    raw: Rows
    targets: Targets
    classes: np.ndarray | None = None  # the labels
    _: KW_ONLY
    positions: np.ndarray | None = None  # in the user's table, if some of its rows are left out
    is_reversed: bool = False
    log_target: bool = False
    event: Event | None = None
    parts: tuple[TargetPart, ...] = ()
    _last: dict[Any, tuple[Encoder, Rows]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, table: Table, categorical: Sequence[str] = ()) -> "TrainingSet":
        """The table's rows. The `categorical` columns are categories although they hold numbers."""
        declared = [column.name for column in table.columns if column.reason == "--categorical"]
        columns = FrameColumns(table.features)
        schema = Schema.of(columns, [*categorical, *declared], table.declared_text)
        raw = schema.rows(columns)
        inputs = Inputs(
            schema=schema,
            typed=table.columns,
            statistics=TrainingStatistics.of(raw),
            target=table.target_name,
            exposure=table.exposure,
        )
        return cls(
            inputs=inputs,
            raw=raw,
            targets=table.targets,
            classes=_labels(table.classes),
            positions=table.positions,
            is_reversed=table.is_reversed,
            log_target=table.log_target,
            event=table.event,
            parts=tuple(
                TargetPart(each.name, _labels(each.classes), is_reversed=each.is_reversed)
                for each in table.outcomes
            ),
        )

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

    def suited_to(self, recipe: Recipe) -> "TrainingSet":
        """These rows as a model of this recipe learns from them, or an error if it cannot."""
        targets = self.targets
        is_compact = recipe.postprocessing.is_compact
        require_able(recipe, targets.kind)
        if targets.holidays and (is_compact or recipe.encoding_name != "learnt"):
            raise InputError(
                "Only auto and the learnt encoding read holidays, and no compact model does. "
                "Leave out --holidays, or use --model auto without --compact and --monotone."
            )
        if not (is_compact and targets.timeline):
            return self
        if targets.timeline.is_declared:
            raise InputError(
                "A forecast needs the past of its series, which a compact or monotone model does "
                "not keep. Leave out --compact and --monotone; or --series and --horizon."
            )
        return replace(self, targets=replace(targets, timeline=None))

    def by_target(self) -> Iterator[tuple[np.ndarray, "TrainingSet"]]:
        """For each of several targets, the positions of the rows that have it, and those rows."""
        kind = self.targets.kind
        assert isinstance(kind, Several)
        for part, (rows, own) in zip(self.parts, kind.parts(self.targets), strict=True):
            yield rows, replace(self[rows], targets=own, classes=part.classes, parts=())

    def keeping(self, is_kept: np.ndarray) -> "TrainingSet":
        """Only these rows, each of which remembers its position in the user's table."""
        return replace(self, positions=self.row_positions)[np.flatnonzero(is_kept)]

    @property
    def row_positions(self) -> np.ndarray:
        """Each row's position in the user's table."""
        return np.arange(len(self)) if self.positions is None else self.positions

    def fit(self, recipe: Recipe, memory: int | float | str | None, seconds: float) -> Fitted:
        """One model, within a budget of `memory` and `seconds`."""
        budget = memory_budget(memory)
        _, rows = self.encoded(recipe.encoding, recipe.seed)
        needed = recipe.learner.least_memory(rows.size, self.targets, points=1)
        if needed > budget:
            raise too_little_memory(described(rows.size), needed, budget, recipe)
        limits = Limits(memory=budget - needed, seconds=seconds)
        fitted, _ = self.fit_path(recipe, [recipe.learner.point], limits)
        self._require_finite_scores(fitted)
        trends = dates_that_level_off(self.raw, self.learnable, recipe)
        return replace(
            fitted,
            inputs=replace(self.inputs, trends=trends),
            examples=Examples.of(self.raw, self.targets.values, self.positions),
        )

    def fit_path(
        self, recipe: Recipe, path: Sequence[float], limits: Limits
    ) -> tuple[Fitted, np.ndarray | None]:
        """The model at each point of `path`, and these rows' scores if they came for free."""
        encoder, rows = self.encoded(recipe.encoding, recipe.seed)
        kernel = recipe.settled(rows, self.targets.weights).kernel
        weights, logit_offset = self._weighing(recipe)
        request = FitRequest(
            kernel=kernel,
            rows=rows,
            targets=self.learnable,
            weights=weights,
            path=path,
            limits=limits,
            seed=recipe.seed,
        )
        result = self._in_terms_of_targets(recipe.learner.learn(request))
        fitted = Fitted(
            recipe=recipe,
            inputs=self.inputs,
            classes=self.classes,
            encoder=result.encoder or encoder,
            kernel=result.kernel or kernel,
            predictor=result.predictor,
            reports=tuple(result.reports),
            is_reversed=self.is_reversed,
            logit_offset=logit_offset,
            likelihood=self.targets.kind.likelihood,
            event=self.event,
            parts=self.parts,
            held_out=result.held_out,
            splits=result.splits,
            similarity=result.similarity,
            family=result.family if self._keeps_family else None,
        )
        return fitted, result.train_scores

    def encoded(
        self, encoding: Encoding, seed: int, seconds: float = np.inf
    ) -> tuple[Encoder, Rows]:
        """The encoder that these rows teach, and the rows as it encodes them for training."""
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
            class_count = self.targets.kind.class_count
            totals = np.bincount(self.targets.values, self.targets.weights, minlength=class_count)
            return list(totals.sum() / (len(self._present) * np.where(totals, totals, 1)))
        labels = [] if self.classes is None else self.classes.tolist()
        weights = [1.0] * len(labels)
        names_all = all(label in by_label or str(label) in map(str, by_label) for label in labels)
        for label, weight in by_label.items():
            with suppress(InputError) if names_all else nullcontext():
                weights[position_of(label, labels, "class_weight")] = weight
        return weights

    @cached_property
    def learnable(self) -> Targets:
        """The targets as encodings and learners see them: logarithms, rates or classes.

        Classes are numbered among those that these rows have, since a fold may lack some.
        """
        if self.log_target:
            return replace(self.targets, values=np.log(self.targets.values))
        if self.inputs.exposure:  # a rate over twice the time is worth two rows
            exposures = self.inputs.exposures(self.raw)
            weights = self.targets.row_weights * exposures / exposures.mean()
            return replace(self.targets, values=self.targets.values / exposures, weights=weights)
        if not self.targets.kind.has_classes:
            return self.targets
        if len(self._present) == 1:
            raise InputError("The training rows have only one class. A classifier needs two.")
        values = self._present.searchsorted(self.targets.values)
        return replace(self.targets, values=values, kind=kind_of(len(self._present)))

    @property
    def _keeps_family(self) -> bool:
        """Whether a learner's own family of errors will do. Counts and rates have theirs."""
        return not (self.inputs.exposure or self.targets.kind.has_log_link)

    @cached_property
    def _present(self) -> np.ndarray:
        """The classes that these rows have."""
        return np.flatnonzero(np.bincount(self.targets.values))

    def _weighing(self, recipe: Recipe) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows' weights; and for a learner that calibrates itself, its offset to the logits."""
        weights = self.learnable.row_weights
        if recipe.learner.class_weight is None:
            return weights, None
        by_class = np.array(self.class_weights(recipe.learner.class_weight))
        if not recipe.learner.is_calibrated:
            return weights * by_class[self.targets.values], None
        return weights, None if recipe.postprocessing.calibrate else scores_of(by_class)

    def _in_terms_of_targets(self, result: FitResult) -> FitResult:
        """Undo what `learnable` did: bring back all classes, the units, or the exposures."""
        predictor = result.predictor
        class_count = self.targets.kind.class_count
        if self.learnable.kind.class_count < class_count:
            predictor = SomeClasses(predictor, present=self._present, classes=class_count)
            return replace(result, predictor=predictor, train_scores=None, held_out=None)

        def restored(scores: np.ndarray | None) -> np.ndarray | None:
            if scores is None:
                return None
            if self.log_target:
                scores = Exponential.undo(scores)
            return self.inputs.exposed(scores, self.raw)

        return replace(
            result,
            predictor=Exponential(predictor) if self.log_target else predictor,
            train_scores=restored(result.train_scores),
            held_out=restored(result.held_out),
        )

    def _require_finite_scores(self, fitted: Fitted) -> None:
        with np.errstate(all="ignore"):
            scores = fitted.scores(self.raw[sample_positions(len(self), at_most=_TRIED_ROWS)])
        if not np.isfinite(scores).all():
            raise InputError(
                "The model's predictions overflow. Bring the target, the weights and any "
                "column of huge or tiny numbers nearer to 1, by a change of units."
            )


def require_able(recipe: Recipe, kind: TargetKind) -> None:
    """Stop unless the recipe can learn this kind of target."""
    if kind.is_plain:
        return
    asked = recipe.postprocessing
    if not recipe.learner.learns_every_kind:
        raise InputError(f"{recipe.model} cannot learn {kind.noun}. Use auto.")
    if asked.is_compact:
        raise InputError(f"No compact or monotone model learns {kind.noun}. Do without that.")
    if asked.threshold is not None or recipe.learner.class_weight is not None:
        raise InputError(f"A threshold or class weights cannot serve {kind.noun}. Leave them out.")


def described(size: Size) -> str:
    text = f", with {size.characters:,.0f} characters of text," if size.characters else ""
    return f"{size.rows:,} rows of {size.columns:,} columns{text}"


def too_little_memory(subject: str, needed: float, budget: float, recipe: Recipe) -> InputError:
    if recipe.learner.own_encoding:
        ways = "give it fewer rows, columns or texts"
    else:
        ways = "use the hetero encoding, fewer values of C or alpha, or fewer centres"
    return InputError(
        f"A fit on {subject} needs about {format_bytes(needed)}, and the memory budget is "
        f"{format_bytes(budget)}. Raise --memory; or {ways}."
    )


def _labels(classes: tuple[str, ...]) -> np.ndarray | None:
    """Whole numbers where every label is one, as Python users expect of `predict`; else text."""
    if not classes:
        return None
    try:
        numbers = np.array([int(label) for label in classes], np.int64)
    except (ValueError, OverflowError):
        return np.array(classes, object)
    is_exact = tuple(map(str, numbers)) == classes
    return numbers if is_exact else np.array(classes, object)
