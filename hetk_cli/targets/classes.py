"""Targets that are classes. Their values are positions among the labels, from 0."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hetk_cli.targets.kinds import ScoreReading, TargetKind
from hetk_cli.targets.metrics import CLASS_METRICS, class_metrics
from hetk_cli.targets.scores import predicted_classes, probabilities, scores_of

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets


class Classes(TargetKind):
    """What two classes and many have in common."""

    task = "classification"
    likelihood = "gaussian"
    has_classes = True
    metrics = CLASS_METRICS
    noun = "classes"
    default_metric = ranking_metric = "auc"
    summary_metrics = ("log_loss", "auc", "accuracy")

    def strata(self, values: np.ndarray) -> np.ndarray:
        return values

    def measure(
        self, targets: Targets, scores: np.ndarray, reading: ScoreReading
    ) -> dict[str, np.ndarray]:
        return class_metrics(
            targets, scores, cut=reading.cut, has_probabilities=reading.has_probabilities
        )

    def constant_scores(self, targets: Targets, reading: ScoreReading) -> np.ndarray:
        totals = np.bincount(targets.values, targets.row_weights, minlength=self.class_count)
        return scores_of(totals / totals.sum())

    def predictions(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        assert reading.labels is not None
        return reading.labels[predicted_classes(scores, reading.cut)]

    def answers(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        return probabilities(scores)[:, -self.outputs :] if reading.has_probabilities else scores

    def answer_noun(self, reading: ScoreReading) -> str:
        return "probability" if reading.has_probabilities else "score"


@dataclass(frozen=True)
class TwoClasses(Classes):
    """The second class is the positive one, and the one score is in its favour."""

    name = problem = "binary"
    has_positive_class = True
    class_count = 2

    def output_columns(self, scores: np.ndarray, reading: ScoreReading) -> dict[str, np.ndarray]:
        columns = super().output_columns(scores, reading)
        if reading.is_calibrated or not reading.has_probabilities:
            columns["score"] = scores[:, 0]
        if reading.has_probabilities:
            columns |= _by_label("probability", probabilities(scores), reading)
        return columns


@dataclass(frozen=True)
class ManyClasses(Classes):
    """Three classes or more, each with a score of its own."""

    name = problem = "multiclass"
    count: int

    @property
    def class_count(self) -> int:
        return self.count

    @property
    def outputs(self) -> int:
        return self.count

    def columns(self, values: np.ndarray) -> np.ndarray:
        return np.eye(self.count)[values]

    def output_columns(self, scores: np.ndarray, reading: ScoreReading) -> dict[str, np.ndarray]:
        columns = super().output_columns(scores, reading)
        if reading.has_probabilities:
            return columns | _by_label("probability", probabilities(scores), reading)
        return columns | _by_label("score", scores, reading)


def _by_label(prefix: str, values: np.ndarray, reading: ScoreReading) -> dict[str, np.ndarray]:
    assert reading.labels is not None
    names = [f"{prefix}_{label}" for label in reading.labels]
    return dict(zip(names, values.T, strict=True))
