"""The kernel as a scikit-learn transformer."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target

from hetk_cli.errors import InputError
from hetk_cli.estimators.docstrings import with_shared_parameters
from hetk_cli.estimators.kernel_parameters import KernelParameters
from hetk_cli.estimators.table import TableEstimator
from hetk_cli.parameters import parameters_of


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class HeterogeneousKernel(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelParameters, TableEstimator
):
    """`fit(train).transform(rows)` is the kernel between `rows` and `train`.

    It can lead a pipeline into any estimator with `kernel="precomputed"`. With cross-fitted target
    encoding, `fit_transform` gives the symmetric matrix of the cross-fitted rows, which is not
    `fit(X, y).transform(X)`.

    Parameters
    ----------
    target_type : str, default="auto"
        In target encoding, "auto" takes whole numbers for classes, and "continuous" does not.

    Examples
    --------
    >>> import pandas as pd
    >>> from hetk_cli import HeterogeneousKernel
    >>> rows = pd.DataFrame({"size": [1.0, 2.0], "colour": ["red", "red"]})
    >>> HeterogeneousKernel(kernel="linear", scaling="none").fit_transform(rows)
    array([[2., 3.],
           [3., 5.]])
    """

    target_type: Literal["auto", "continuous"] = "auto"

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """Encode the training rows, and settle the kernel.

        Parameters
        ----------
        X : DataFrame or array
            The training rows.
        y : array of shape (rows,), default=None
            The targets. Only the "target" and "learnt" encodings read them.
        groups : array of shape (rows,), default=None
            Rows that share a value stay together in the folds of those encodings.

        Returns
        -------
        self : HeterogeneousKernel
            This transformer, fitted.
        """
        recipe = self._recipe("svm", classifies=False)  # any learner would do: it plays no part
        if recipe.encoding.reads_targets and y is None:
            raise InputError(
                f"{self.encoding.capitalize()} encoding needs y. Pass it to fit, or use another."
            )
        training = self._training(X, y if recipe.encoding.reads_targets else None, groups)
        self.encoder_, self.rows_ = training.encoded(recipe.encoding, recipe.seed)
        self.kernel_ = recipe.settled(self.rows_).kernel
        self._n_features_out = len(self.rows_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The kernel between new rows and the training rows.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the training columns.

        Returns
        -------
        K : array of shape (rows, training rows)
            The kernel's values.
        """
        raw = self._raw_rows(X)
        with self._threads():
            return self.kernel_.block(self.encoder_.transform(raw), self.rows_)

    def fit_transform(self, X: Any, y: Any = None, *, groups: Any = None) -> np.ndarray:
        """`fit`, and then the kernel among the training rows."""
        self.fit(X, y, groups=groups)
        with self._threads():
            return self.kernel_.block(self.rows_, self.rows_)

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        wanted = parameters_of(HeterogeneousKernel)["target_type"].checked(self.target_type)
        if "continuous" in (wanted, type_of_target(y)):
            return y.astype(np.float64), None
        classes, positions = np.unique(y, return_inverse=True)
        return positions, classes
