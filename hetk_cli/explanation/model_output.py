"""The numbers that get explained: a model's answers for rows that are made up to probe it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.targets.scores import probabilities


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """A prediction; or else probabilities or scores: of the positive class, or of each of more."""

    model: Fitted

    def raw(self, cells: pd.DataFrame) -> Rows:
        return self.model.inputs.schema.rows(cells)

    def of_scores(self, scores: np.ndarray) -> np.ndarray:
        """Of shape (rows, outputs)."""
        if not self.model.has_probabilities:
            return scores
        return probabilities(scores)[:, -scores.shape[1] :]

    def __call__(self, raw: Rows) -> np.ndarray:
        return self.of_scores(self.model.scores(raw))

    @property
    def noun(self) -> str:
        if not self.model.kind.has_classes:
            return "prediction"
        return "probability" if self.model.has_probabilities else "score"

    @property
    def names(self) -> list[str]:
        """Of the outputs."""
        if (classes := self.model.classes) is None:
            return [self.noun]
        return [
            f"{self.noun} of {label}" for label in (classes if len(classes) > 2 else classes[1:])
        ]

    def affordable(self, seconds: float) -> float:
        """About how many rows one core scores in this time. A formula, so that results repeat."""
        columns = len(self.model.inputs.schema.layout.names)
        return 1e9 * seconds / (self.model.predictor.cost_per_row() + 100 * columns)
