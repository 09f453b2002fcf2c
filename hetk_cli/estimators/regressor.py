"""What every regressor shares: a logarithm of the target, and intervals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.estimators.base import Model
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.parameters import parameters_of


@dataclass(kw_only=True, eq=False, repr=False)
class Regressor(RegressorMixin, Model):
    """Parameters of regressors.

    log_target : bool, default=False
        Fit on the logarithm of y. Predictions and intervals are in y's own units.
    intervals : bool, default=True
        Keep the training rows, so that `predict_interval` or `save_model` can learn intervals.
    """

    log_target: bool = False
    intervals: bool = True

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict the target.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.
        return_std : bool, default=False
            Whether to give the spread too.

        Returns
        -------
        predictions : array of shape (rows,)
            In the units of y. With several targets, this and every result below has a second
            axis for those.
        std : array of shape (rows,)
            Only with `return_std`: the standard deviation of each true value, noise included.
        """
        if not return_std:
            return super().predict(X)
        return super().predict(X), self._spread(X, Fitted.std)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Give a range for each row's true value.

        It is wider where errors were larger in training, and far from the training rows. The first
        call refits the model on up to five folds, unless it tuned itself on some.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.
        level : float, default=0.9
            The share of the true values that the ranges are to hold.

        Returns
        -------
        ends : array of shape (rows, 2)
            The lower and the upper end.
        """
        return self._spread(X, partial(Fitted.interval, level=level))

    def predict_quantiles(self, X: Any, levels: Any) -> np.ndarray:
        """Give the values that the truth lies below with some chances.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.
        levels : list of floats
            The chances, each between 0 and 1.

        Returns
        -------
        quantiles : array of shape (rows, levels)
            A column for each chance.
        """
        return self._spread(X, partial(Fitted.quantiles, levels=levels))

    def _spread(self, X: Any, find: Callable[[Fitted, Rows, np.ndarray], np.ndarray]) -> np.ndarray:
        """Several targets make the second axis, with NaN for those that have no distribution."""
        raw = self._raw_rows(X)
        fitted = self.finished()
        with self._threads():
            scores = fitted.scores(raw)
            able = [at for at, own in enumerate(fitted.by_target) if own.distribution] or [0]
            found = {
                at: find(fitted.by_target[at], raw, scores[:, fitted.spans[at]]) for at in able
            }
        if not fitted.parts:
            return found[0]
        unknown = np.full_like(found[able[0]], np.nan)
        return np.stack([found.get(at, unknown) for at in range(len(fitted.parts))], axis=1)

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, None]:
        return check_array(y, ensure_2d=False, dtype=np.float64, copy=True, input_name="y"), None

    def _arranged(self, training: TrainingSet) -> TrainingSet:
        log_target = parameters_of(Regressor)["log_target"].checked(self.log_target)
        if log_target and (least := training.targets.values.min()) <= 0:
            raise InputError(f"log_target needs every y above 0, but one is {least:g}.")
        return replace(training, log_target=log_target)
