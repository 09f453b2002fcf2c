"""What the rest of hetk may ask of a kind of target."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hetk_cli.errors import InputError

if TYPE_CHECKING:
    from hetk_cli.targets.families import FamilyOfMeans
    from hetk_cli.targets.targets import Targets

# From a mask of rows and a complaint, an error that names the first of those rows and its cell.
Blame = Callable[[np.ndarray, str], InputError]


@dataclass(frozen=True, eq=False)
class ScoreReading:
    """How one model's scores are to be read. A number needs none of it."""

    labels: np.ndarray | None = None  # of the classes
    cut: float | np.ndarray = 0.0  # above which a class is predicted: see `scores.py`
    has_probabilities: bool = False
    is_calibrated: bool = False
    knots: np.ndarray | None = None  # the times that the scores of a time to an event are for
    parts: tuple[ScoreReading, ...] = ()  # one for each of several targets


@dataclass(frozen=True)
class TargetKind(ABC):
    """Two classes, many classes, a number, a count, an amount, a time to an event, or several.

    A kind checks its column, has a link, measures a model, and writes its output columns. Other
    code asks it, and never compares its `name`.
    """

    name: ClassVar[str]  # for a number, the value of --likelihood
    problem: ClassVar[str]  # as a run records it: such as binary, multiclass or regression
    task: ClassVar[str]  # classification or regression
    noun: ClassVar[str]  # what it is, in a sentence
    ranking_metric: ClassVar[str]  # by which `explain` ranks the columns

    is_plain: ClassVar[bool] = True  # whether any learner, and a compact student, can learn it
    is_number: ClassVar[bool] = False  # whether it has intervals, and may have a trend
    has_classes: ClassVar[bool] = False
    has_positive_class: ClassVar[bool] = False
    has_log_link: ClassVar[bool] = False  # whether effects multiply, and the mean is above zero
    is_default: ClassVar[bool] = True  # whether a table can get it without --likelihood

    @property
    def likelihood(self) -> str:
        """The value of --likelihood that a model file records. Classes have the default one."""
        return self.name

    @property
    def class_count(self) -> int:
        """How many classes there are. A number has none."""
        return 0

    @property
    def outputs(self) -> int:
        """How many scores a model gives for each row."""
        return 1

    def columns(self, values: np.ndarray) -> np.ndarray:
        """The values as floats of shape (rows, outputs), which least squares can fit."""
        return values.astype(np.float64)[:, None]

    def strata(self, values: np.ndarray) -> np.ndarray:
        """A number from 0 for each row. A sample should hold rows of every stratum."""
        return np.zeros(len(values), np.intp)

    def deviation(self, values: np.ndarray) -> float:
        """The spread of the values: the error to expect of a model that knows nothing of a row."""
        span = np.ptp(values) or 1.0  # so that no square overflows
        return float(span * (values / span).std())

    def require_possible(self, values: np.ndarray, blame: Blame) -> None:
        """Raise an error if this kind rules out any of the values, which may have NaN."""
        return

    def require_learnable(self, values: np.ndarray, blame: Blame) -> None:
        """Raise an error if a model of this kind cannot be trained on the values."""
        self.require_possible(values, blame)

    @property
    @abstractmethod
    def metrics(self) -> tuple[str, ...]:
        """The names of all the metrics that apply."""

    @property
    @abstractmethod
    def default_metric(self) -> str:
        """The metric by which a search chooses its winner."""

    @property
    @abstractmethod
    def summary_metrics(self) -> tuple[str, ...]:
        """The few that `hetk fit` prints. The first says whether the model beats a guess."""

    @abstractmethod
    def measure(
        self, targets: Targets, scores: np.ndarray, reading: ScoreReading
    ) -> dict[str, np.ndarray]:
        """Each metric's values, for scores of shape (rows, points, outputs).

        The *points* are the models that one fit gave along its path of penalties.
        """

    @abstractmethod
    def constant_scores(self, targets: Targets, reading: ScoreReading) -> np.ndarray:
        """The scores, of shape (outputs,), of the best guess that ignores the features."""

    @abstractmethod
    def predictions(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        """The number or the label that each row's scores stand for."""

    def output_columns(self, scores: np.ndarray, reading: ScoreReading) -> dict[str, np.ndarray]:
        """What `hetk predict` writes for scores of shape (rows, outputs), by column."""
        return {"prediction": self.predictions(scores, reading)}

    def answers(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        """The numbers that `explain` accounts for, of shape (rows, some)."""
        return scores

    def answer_noun(self, reading: ScoreReading) -> str:
        """What each of the `answers` is."""
        return "prediction"

    def fit_family(
        self, predicted: np.ndarray, held_out: Targets, *, growth: np.ndarray, training: Targets
    ) -> FamilyOfMeans | None:
        """This kind's own predictive distribution, fitted to the `held_out` rows.

        `growth` is the factor by which each row's error grew for lying far ahead in time. With
        `None`, the distribution takes whatever shape the held-out errors have.
        """
        return None
