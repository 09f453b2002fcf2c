"""A trained model. Estimators, a search's tasks and `hetk predict` all predict through it."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.models.examples import Examples
from hetk_cli.models.intake.columns import Inputs
from hetk_cli.models.predictors import Predictor, predicted_classes
from hetk_cli.models.recipe import Recipe
from hetk_cli.solvers.solution import Report
from hetk_cli.storable import storable


@storable
@dataclass(frozen=True, eq=False)
class Fitted:
    """`classes` holds the labels, or is `None` for a regression. `kernel` has no open gamma.

    A search fits a whole path of penalties at once, so there is a report for each of its points.
    """

    recipe: Recipe
    inputs: Inputs
    classes: np.ndarray | None
    encoder: Encoder
    kernel: Kernel
    predictor: Predictor
    reports: tuple[Report, ...]
    examples: Examples | None = None

    @property
    def has_probabilities(self) -> bool:
        return self.classes is not None and self.recipe.learner.has_probabilities

    @property
    def is_approximate(self) -> bool:
        return any(report.is_approximate for report in self.reports)

    def path_scores(self, raw: Rows) -> np.ndarray:
        """Of shape (rows, points, outputs); `predictors.py` says what they mean."""
        return self.predictor.scores(self.encoder.transform(raw))

    def scores(self, raw: Rows) -> np.ndarray:
        """Of shape (rows, outputs)."""
        return self.path_scores(raw)[:, 0]

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """The number, or the label, that each row's scores stand for."""
        return scores[:, 0] if self.classes is None else self.classes[predicted_classes(scores)]
