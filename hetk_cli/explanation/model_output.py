"""The numbers that get explained: a model's answers for rows that are made up to probe it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.fitting.fitted import Fitted


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """A prediction; or else probabilities or scores: of the positive class, or of each of more."""

    model: Fitted

    def raw(self, cells: pd.DataFrame) -> Rows:
        return self.model.inputs.schema.rows(cells)

    def of_scores(self, scores: np.ndarray) -> np.ndarray:
        """Of shape (rows, outputs)."""
        return self.model.kind.answers(scores, self.model.reading)

    def __call__(self, raw: Rows) -> np.ndarray:
        return self.of_scores(self.model.scores(raw))

    @property
    def noun(self) -> str:
        return self.model.kind.answer_noun(self.model.reading)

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
