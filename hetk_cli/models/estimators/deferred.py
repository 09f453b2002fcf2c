"""What `fit` puts off until somebody asks for it."""

from typing import Any

import numpy as np

from hetk_cli.models.final_fit import FinalFit
from hetk_cli.models.fitted import Fitted
from hetk_cli.models.importance import column_shares


class Deferred:
    """The `final_fit` holds the training rows. X had `rows`, with any that weigh nothing."""

    def __init__(self, final_fit: FinalFit | None = None, rows: int = 0) -> None:
        self._final_fit, self._rows = final_fit, rows
        is_compact = final_fit and final_fit.recipe.postprocessing.is_compact
        self._owes_intervals = final_fit and final_fit.has_intervals and not is_compact
        self._out_of_fold: np.ndarray | None = None
        self._shares: dict[str, float] | None = None

    def with_intervals(self, fitted: Fitted) -> Fitted:
        if self._final_fit and self._owes_intervals:
            fitted, self._owes_intervals = self._final_fit.with_intervals(fitted), False
        return fitted

    def column_shares(self, fitted: Fitted) -> dict[str, float]:
        self._shares = self._shares or column_shares(fitted)
        return self._shares

    def out_of_fold(self) -> np.ndarray:
        """Scores, which are NaN for a row of no weight."""
        if self._out_of_fold is None:
            if self._final_fit is None:
                raise AttributeError(
                    "oof_predictions_ needs the training rows, which a saved model leaves behind. "
                    "Read it straight after fit."
                )
            scores, at = self._final_fit.out_of_fold()[1], self._final_fit.training.positions
            spread = np.full((self._rows, scores.shape[1]), np.nan)
            spread[slice(None) if at is None else at] = scores
            self._out_of_fold = spread
        return self._out_of_fold.copy()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle takes the training rows only if it will need them."""
        return vars(self) | (
            {} if self._owes_intervals else {"_final_fit": None, "_out_of_fold": None}
        )
