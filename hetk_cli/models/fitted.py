"""A trained model. Estimators, a search's tasks and `hetk predict` all predict through it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.data.batches import typed_frame
from hetk_cli.data.table import Column
from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import Schema
from hetk_cli.kernels.base import Kernel
from hetk_cli.models.predictors import Predictor, predicted_classes
from hetk_cli.models.recipe import Recipe
from hetk_cli.solvers.solution import Report
from hetk_cli.storable import storable


@storable
@dataclass(frozen=True, eq=False)
class Inputs:
    """The columns that a model reads. `typed` says how a file's were typed, if it came from one."""

    schema: Schema
    typed: tuple[Column, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        """A model made in Python knows only numbers and categories."""
        return self.typed or tuple(
            Column(name, "categorical" if name in self.schema.levels else "numeric")
            for name in self.schema.layout.names
        )

    def rows(self, frame: pd.DataFrame) -> Rows:
        """Raw rows, with columns matched by name and typed as they were in training."""
        return self.schema.rows(typed_frame(frame, self.typed) if self.typed else frame)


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
