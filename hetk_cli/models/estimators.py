"""The scikit-learn estimators. All take DataFrames, and the parameters of `KernelModel`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hetk_cli.models.supervised import Classifier, KernelModel, ProbabilisticClassifier, Regressor


@dataclass(kw_only=True, eq=False, repr=False)
class KernelSVC(Classifier):
    """The soft-margin C-SVM with a bias that LIBSVM solves; one against one for several classes."""

    model = "svm"
    C: float = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class KernelSVR(Regressor):
    """Epsilon-SVR. y is standardised by default, so `C` and `epsilon` suit any table alike."""

    model = "svm"
    C: float = 1.0
    epsilon: float = 0.1
    standardize_target: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class _Ridge(KernelModel):
    model = "ridge"
    alpha: float = 1.0
    fit_intercept: bool = True
    centres: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidge(_Ridge, Regressor):
    """(K + alpha·I)⁻¹y, with y centred unless `fit_intercept` is off, as it is in scikit-learn.

    `centres` asks for the Nyström approximation on that many random rows.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidgeClassifier(_Ridge, Classifier):
    """`KernelRidge` on targets of ±1; one against the rest for several classes."""


@dataclass(kw_only=True, eq=False, repr=False)
class KernelLogisticRegression(ProbabilisticClassifier):
    """Summed log loss plus aᵀKa / (2C); multinomial for several classes.

    `centres` asks for the Nyström approximation on that many random rows.
    """

    model = "logistic"
    C: float = 1.0
    centres: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _Neighbours(KernelModel):
    model = "knn"
    n_neighbors: int | str = 15

    def _path_point(self) -> float:
        return np.inf if self.n_neighbors == "all" else int(self.n_neighbors)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelKNeighborsClassifier(_Neighbours, ProbabilisticClassifier):
    """A vote of the `n_neighbors` nearest rows, or of `"all"`, weighted by `rbf` or `laplace`."""


@dataclass(kw_only=True, eq=False, repr=False)
class KernelKNeighborsRegressor(_Neighbours, Regressor):
    """The mean of the `n_neighbors` nearest rows, or of `"all"`, weighted by `rbf` or `laplace`."""


# By model, and whether it classifies.
ESTIMATORS: dict[tuple[str, bool], Any] = {
    (kind.model, issubclass(kind, Classifier)): kind
    for kind in (
        KernelSVC,
        KernelSVR,
        KernelRidge,
        KernelRidgeClassifier,
        KernelLogisticRegression,
        KernelKNeighborsClassifier,
        KernelKNeighborsRegressor,
    )
}
