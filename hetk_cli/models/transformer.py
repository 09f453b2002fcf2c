"""The kernel as a scikit-learn transformer."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import type_of_target

from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.models.base import KernelEstimator


@dataclass(kw_only=True, eq=False, repr=False)
class HeterogeneousKernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """`fit(train).transform(rows)` is the kernel between `rows` and `train`.

    It can lead a pipeline into any estimator with `kernel="precomputed"`. With cross-fitted target
    encoding, `fit_transform` gives the symmetric matrix of the cross-fitted rows, which is not
    `fit(X, y).transform(X)`. Adds to the parameters of `KernelEstimator`:

    target_type: for target encoding. `auto` takes whole numbers for classes; `continuous` does not.
    """

    target_type: Literal["auto", "continuous"] = "auto"

    _parameter_constraints: ClassVar[dict[str, Any]] = KernelEstimator._parameter_constraints | {
        "target_type": [StrOptions({"auto", "continuous"})]
    }

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Only target encoding reads `y`, and `groups`, which its folds keep together."""
        self._validate_params()
        if self.encoding == "target" and y is None:
            raise InputError("Target encoding needs y. Pass it to fit, or use another encoding.")
        self.rows_, _ = self._learn_encoding(X, y if self.encoding == "target" else None, groups)
        self._n_features_out = len(self.rows_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        rows = self._encode(X)
        with self._threads():
            return self.kernel_.block(rows, self.rows_)

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        self.fit(X, y, groups)
        with self._threads():
            return self.kernel_.block(self.rows_, self.rows_)

    def _targets(self, y: np.ndarray) -> Targets:
        if self.target_type == "continuous" or type_of_target(y) == "continuous":
            return Targets(y.astype(np.float64))
        classes, labels = np.unique(y, return_inverse=True)
        return Targets(labels, len(classes))
