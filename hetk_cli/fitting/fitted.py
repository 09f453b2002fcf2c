"""A trained model. Estimators, a search's tasks and `hetk predict` all predict through it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.auto.several.predictor import OneOf, SideBySide
from hetk_cli.data.table import Event
from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.examples import Examples, Marginals
from hetk_cli.fitting.past import Past
from hetk_cli.fitting.trials import Trials
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.fitting.validation.one_row import RowReader
from hetk_cli.kernels.base import Kernel
from hetk_cli.models.predictors import Exponential, Predictor
from hetk_cli.models.recipe import Recipe
from hetk_cli.solvers.solution import Report
from hetk_cli.targets.families import FEWEST_ROWS, Family
from hetk_cli.targets.kinds import ScoreReading, TargetKind
from hetk_cli.targets.metrics import metrics_of
from hetk_cli.targets.numbers import Number
from hetk_cli.targets.registry import METRICS, kind_of
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.several import Several
from hetk_cli.targets.survival import TimeToEvent
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.predictive import Distribution


class Comparison(NamedTuple):
    """Every metric of a full model and of its compact form, on so many held-out `rows`."""

    rows: int
    full: dict[str, float]
    compact: dict[str, float]


@dataclass(frozen=True, eq=False)
class TargetPart:
    """What a model of several targets keeps for one of them. The fields are as in `Fitted`."""

    name: str
    classes: np.ndarray | None = None
    is_reversed: bool = False
    distribution: Distribution | None = None


def kind_with(parts: Sequence[TargetPart]) -> Several:
    return Several.of(
        {each.name: 0 if each.classes is None else len(each.classes) for each in parts}
    )


@dataclass(frozen=True, eq=False)
class Fitted:
    """Raw rows go through the `encoder` and the `predictor` to scores, which its `kind` reads."""

    recipe: Recipe
    inputs: Inputs
    classes: (
        np.ndarray | None
    )  # the labels, or `None` for a regression. Of two, the positive is last
    encoder: Encoder
    kernel: Kernel | None  # with no gamma left open
    predictor: Predictor
    reports: tuple[Report, ...]  # one for each point of the path of penalties that was fitted
    examples: Examples | None = None
    is_reversed: bool = False  # whether two classes changed places, so that the positive is last
    threshold: float | None = None  # the probability above which a row is positive
    distribution: Distribution | None = None
    logit_offset: np.ndarray | None = None  # what class weights add to scores, in `predictions`
    marginals: Marginals | None = None  # in place of the examples' cells
    comparison: Comparison | None = None
    likelihood: str = Number.name
    # The roles of these columns in the training table. The model itself reads neither.
    group_column: str | None = None
    weight_column: str | None = None
    trials: Trials | None = None  # what was tried, for `hetk suggest`
    past: Past | None = None  # of the series, if the rows made any, for `hetk forecast`
    event: Event | None = None  # if the target is a time to one
    parts: tuple[TargetPart, ...] = ()  # if there are several targets
    # What the learner handed over in its `FitResult`. A model file leaves them out.
    held_out: np.ndarray | None = None
    splits: Sequence[Split] = ()
    similarity: Kernel | None = None
    family: Family | None = None

    @cached_property
    def kind(self) -> TargetKind:
        """The kind of target that it predicts."""
        if self.event:
            return TimeToEvent()
        if self.parts:
            return kind_with(self.parts)
        return kind_of(0 if self.classes is None else len(self.classes), self.likelihood)

    @cached_property
    def reading(self) -> ScoreReading:
        """What its kind needs to know in order to read its scores."""
        return ScoreReading(
            labels=self.classes,
            cut=self.cut,
            has_probabilities=self.has_probabilities,
            is_calibrated=self.is_calibrated,
            knots=self.predictor.knots,
            parts=tuple(own.reading for own in self.by_target) if self.parts else (),
        )

    @property
    def spans(self) -> list[slice]:
        """Where the scores of each of `by_target` lie among its own."""
        return kind_with(self.parts).spans if self.parts else [slice(None)]

    @cached_property
    def by_target(self) -> tuple["Fitted", ...]:
        """A model for each of several targets, as if it were the only one; or else just this."""
        if not self.parts:
            return (self,)
        assert isinstance(self.predictor, SideBySide)
        return tuple(
            replace(
                self,
                inputs=replace(self.inputs, target=part.name),
                classes=part.classes,
                is_reversed=part.is_reversed,
                distribution=part.distribution,
                predictor=OneOf(self.predictor, part=at, span=span),
                examples=self.examples and self.examples.of_target(at, part.classes is not None),
                held_out=None,
                parts=(),
                trials=None,
            )
            for at, (part, span) in enumerate(zip(self.parts, self.spans, strict=True))
        )

    @property
    def labels(self) -> np.ndarray:
        """The `classes` of a model that is known to have some."""
        assert self.classes is not None
        return self.classes

    @property
    def positive(self) -> Any:
        """The positive class's label, or `None` unless there are two classes."""
        return self.labels.tolist()[1] if self.kind.has_positive_class else None

    @property
    def cut(self) -> float | np.ndarray:
        """The score above which a row is positive; or one for each class, to measure from."""
        if self.threshold is None:
            return 0.0 if self.logit_offset is None else -self.logit_offset
        return math.log(self.threshold / (1 - self.threshold))

    @property
    def probability_cut(self) -> float:
        """`cut`, for a model of two classes that has probabilities."""
        return self.threshold or float(probabilities(np.atleast_1d(self.cut))[1])

    @property
    def log_target(self) -> bool:
        return isinstance(self.predictor, Exponential)

    @property
    def is_calibrated(self) -> bool:
        return self.predictor.is_calibrated

    @property
    def has_probabilities(self) -> bool:
        is_own = self.kind.has_classes and self.recipe.learner.has_probabilities
        return is_own or self.is_calibrated

    @property
    def is_approximate(self) -> bool:
        return any(report.is_approximate for report in self.reports)

    @property
    def is_compact(self) -> bool:
        return self.marginals is not None and self.examples is None

    @property
    def has_cells(self) -> bool:
        """Whether it holds training rows as they were given."""
        return self.examples is not None and self.examples.has_cells

    @property
    def lacks_its_texts(self) -> bool:
        """Whether it was saved with digests in place of a text column's training strings."""
        schema = self.inputs.schema
        return not self.has_cells and not set(schema.text).isdisjoint(schema.hidden)

    @cached_property
    def row_reader(self) -> RowReader:
        return RowReader(self.inputs)

    def typical_cells(self) -> pd.DataFrame | None:
        """Rows that stand for the training rows, if the model has kept anything of those."""
        if self.examples and self.examples.has_cells:
            return self.examples.cells(self.inputs.schema)
        return self.marginals.cells(self.inputs.schema) if self.marginals else None

    def encoded_examples(self) -> Rows:
        """The rows of `examples` as the kernel and the predictor read them."""
        assert self.examples is not None
        if self.examples.encoded is not None:
            return self.examples.encoded
        schema = self.inputs.schema
        return self.encoded(schema.rows(self.examples.cells(schema)))

    def path_scores(self, raw: Rows) -> np.ndarray:
        """Of shape (rows, points, outputs); `targets/scores.py` says what they mean."""
        return self.inputs.exposed(self.predictor.scores(self.encoded(raw)), raw)

    def encoded(self, raw: Rows) -> Rows:
        return self.encoder.transform(self.inputs.at_unit_exposure(raw))

    def scores(self, raw: Rows) -> np.ndarray:
        """Of shape (rows, outputs)."""
        return self.path_scores(raw)[:, 0]

    def measure(self, targets: Targets, scores: np.ndarray) -> dict[str, float]:
        """Every metric that applies, for scores of shape (rows, outputs)."""
        found = metrics_of(targets, scores[:, None], self.reading)
        return {name: float(found[name][0]) for name in METRICS if name in found}

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """The number, or the label, that each row's scores stand for."""
        return self.kind.predictions(scores, self.reading)

    def output_columns(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """The prediction, and any scores and probabilities, by the names of their columns."""
        return self.kind.output_columns(scores, self.reading)

    def require_distribution(self) -> Distribution:
        """The predictive distribution, or an error that says why there is none."""
        if self.event:
            raise InputError(
                "A time to an event has no interval, as some events lie past all follow-up. "
                "Ask for the chance of the event by some times, with --at."
            )
        if self.kind.has_classes:
            raise InputError(
                "An interval, a quantile or a spread needs a regression, and this model predicts "
                "classes. For how sure it is, fit it with --calibrate and read the probabilities."
            )
        if self.distribution is None:
            raise InputError(
                "This model has no intervals. Fit it again: without --no-intervals, with time to "
                f"spare, and on at least {FEWEST_ROWS} rows in two groups or more. "
                "With --time, it takes 25 rows."
            )
        return self.distribution

    def interval(self, raw: Rows, scores: np.ndarray, level: float) -> np.ndarray:
        """Lower and upper ends, of shape (rows, 2), that hold this share of the true values."""
        return self.quantiles(raw, scores, self.require_distribution().ends_of(level))

    def quantiles(self, raw: Rows, scores: np.ndarray, levels: Any) -> np.ndarray:
        """Of shape (rows, levels)."""
        distribution = self.require_distribution()
        found = distribution.quantiles(raw, self.as_learnt(scores[:, 0]), levels)
        found[self.inputs.exposures(raw) == 0] = 0
        return Exponential.undo(found) if self.log_target else found

    def std(self, raw: Rows, scores: np.ndarray) -> np.ndarray:
        """The standard deviation of each row's true value."""
        found = self.require_distribution().std(raw, self.as_learnt(scores[:, 0]))
        if self.log_target:  # that of a log-normal
            variance = np.minimum(np.square(found), 300)
            return scores[:, 0] * np.sqrt(np.expm1(variance) * np.exp(variance))
        return found * (self.inputs.exposures(raw) > 0)

    def as_learnt(self, scores: np.ndarray) -> np.ndarray:
        """The scores on the scale that the learner saw: logarithms, under `log_target`."""
        return np.log(scores) if self.log_target else scores
