"""The scikit-learn estimators. All take DataFrames as they are."""

from dataclasses import dataclass
from typing import Any

from hetk_cli.models.estimators.base import Classifier, KernelParameters, Regressor


@dataclass(kw_only=True, eq=False, repr=False)
class KernelSVC(KernelParameters, Classifier):
    """The soft-margin C-SVM with a bias that LIBSVM solves; one against one for several classes."""

    model = "svm"
    C: float = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class KernelSVR(KernelParameters, Regressor):
    """Epsilon-SVR. y is standardised by default, so `C` and `epsilon` suit any table alike."""

    model = "svm"
    C: float = 1.0
    epsilon: float = 0.1
    standardize_target: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidge(KernelParameters, Regressor):
    """(K + alpha·I)⁻¹y, with y centred unless `fit_intercept` is off, as it is in scikit-learn.

    `centres` asks for the Nyström approximation on that many random rows.
    """

    model = "ridge"
    alpha: float = 1.0
    fit_intercept: bool = True
    centres: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidgeClassifier(KernelParameters, Classifier):
    """`KernelRidge` on targets of ±1; one against the rest for several classes."""

    model = "ridge"
    alpha: float = 1.0
    fit_intercept: bool = True
    centres: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class KernelLogisticRegression(KernelParameters, Classifier):
    """Summed log loss plus aᵀKa / (2C); multinomial for several classes.

    `centres` asks for the Nyström approximation on that many random rows.
    """

    model = "logistic"
    C: float = 1.0
    centres: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class KernelKNeighborsClassifier(KernelParameters, Classifier):
    """A vote of the `n_neighbors` nearest rows, or of `"all"`, weighted by `rbf` or `laplace`."""

    model = "knn"
    n_neighbors: int | str = 15


@dataclass(kw_only=True, eq=False, repr=False)
class KernelKNeighborsRegressor(KernelParameters, Regressor):
    """The mean of the `n_neighbors` nearest rows, or of `"all"`, weighted by `rbf` or `laplace`."""

    model = "knn"
    n_neighbors: int | str = 15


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
