"""What `fit` puts off until somebody asks for it."""

import threading
from dataclasses import replace

import numpy as np

from hetk_cli.estimators.importance import column_shares
from hetk_cli.fitting.final_fit import FinalFit
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.runtime.limits import Deadline


class Deferred:
    """The `final_fit` holds the training rows. X had `rows`, with any that weigh nothing.

    Each result is worked out once, however many threads ask for it.
    """

    def __init__(self, final_fit: FinalFit | None = None, rows: int = 0) -> None:
        self._final_fit = final_fit
        self._rows = rows
        self._with_intervals: Fitted | None = None
        self._out_of_fold: np.ndarray | None = None
        self._shares: dict[str, float] | None = None
        self._lock = threading.Lock()

    def with_intervals(self, fitted: Fitted) -> Fitted:
        """A time limit starts again for them, however much later they are needed."""
        with self._lock:
            if self._final_fit is None:
                return fitted
            if self._with_intervals is None:
                deadline = Deadline(self._final_fit.deadline.seconds)
                final_fit = replace(self._final_fit, deadline=deadline)
                self._with_intervals = final_fit.with_intervals(fitted)
            return self._with_intervals

    def column_shares(self, fitted: Fitted) -> dict[str, float]:
        with self._lock:
            if self._shares is None:
                self._shares = column_shares(fitted)
            return self._shares

    def out_of_fold(self) -> np.ndarray:
        """Scores, which are NaN for a row of no weight."""
        if self._final_fit is None:
            raise AttributeError(
                "oof_predictions_ needs the training rows, which a saved model leaves behind. "
                "Read it straight after fit."
            )
        with self._lock:
            if self._out_of_fold is None:
                _, scores = self._final_fit.out_of_fold()
                positions = self._final_fit.training.positions
                spread = np.full((self._rows, scores.shape[1]), np.nan)
                spread[slice(None) if positions is None else positions] = scores
                self._out_of_fold = spread
            return self._out_of_fold.copy()
