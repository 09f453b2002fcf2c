"""The kernel as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target

from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.models.base import KernelEstimator


class HeterogeneousKernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """`fit(train).transform(rows)` is the kernel between `rows` and `train`.

    It can lead a pipeline into any estimator with `kernel="precomputed"`. The parameters are those
    of `KernelEstimator`. With cross-fitted target encoding, `fit_transform` gives the symmetric
    matrix of the cross-fitted rows, which is not `fit(X, y).transform(X)`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self._validate_params()
        self.rows_ = self._learn_encoding(X, _targets(y) if self.encoding == "target" else None)
        self._n_features_out = len(self.rows_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        rows = self._encode(X)
        with self._threads():
            return self.kernel_.block(rows, self.rows_)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        self.fit(X, y)
        with self._threads():
            return self.kernel_.block(self.rows_, self.rows_)


def _targets(y: Any) -> Targets:
    if y is None:
        raise InputError("Target encoding needs y. Pass it to fit, or use another encoding.")
    if type_of_target(y) == "continuous":
        return Targets(np.asarray(y, np.float64))
    classes, labels = np.unique(y, return_inverse=True)
    return Targets(labels, len(classes))
