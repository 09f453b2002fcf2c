"""The scikit-learn estimators. All take DataFrames as they are."""

from dataclasses import dataclass
from typing import Any

from hetk_cli.estimators.classifier import Classifier
from hetk_cli.estimators.docstrings import with_shared_parameters
from hetk_cli.estimators.kernel_parameters import KernelParameters
from hetk_cli.estimators.regressor import Regressor


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class KernelSVC(KernelParameters, Classifier):
    """The soft-margin C-SVM with a bias that LIBSVM solves; one against one for several classes.

    Parameters
    ----------
    C : float, default=1.0
        The price of errors. A higher one follows the training rows more closely.

    Examples
    --------
    >>> from hetk_cli import KernelSVC
    >>> from hetk_cli.data.generated import demo_frame
    >>> X = demo_frame(rows=500)
    >>> y = X.pop("outcome")
    >>> model = KernelSVC(C=3, calibrate=True).fit(X[:400], y[:400])
    >>> model.predict_proba(X[400:401]).round(1)
    array([[0.6, 0.4]])
    """

    model = "svm"
    C: float = 1.0


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class KernelSVR(KernelParameters, Regressor):
    """Epsilon-SVR: the support vector machine for regression.

    Parameters
    ----------
    C : float, default=1.0
        The price of errors. A higher one follows the training rows more closely.
    epsilon : float, default=0.1
        Errors up to this size cost nothing.
    standardize_target : bool, default=True
        Standardise y, so that `C` and `epsilon` suit any table alike.

    Examples
    --------
    >>> from hetk_cli import KernelSVR
    >>> from hetk_cli.data.generated import homes_frame
    >>> X = homes_frame(rows=500)
    >>> y = X.pop("price")
    >>> model = KernelSVR(C=3, log_target=True).fit(X[:400], y[:400])
    >>> round(model.score(X[400:], y[400:]), 1)
    0.9
    """

    model = "svm"
    C: float = 1.0
    epsilon: float = 0.1
    standardize_target: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class RidgeParameters:
    """Parameters of ridge.

    alpha : float, default=1.0
        The penalty. A higher one gives a smoother model.
    fit_intercept : bool, default=True
        Centre the targets. scikit-learn does not.
    centres : int, default=None
        Use the Nyström approximation on this many random rows.
    """

    alpha: float = 1.0
    fit_intercept: bool = True
    centres: int | None = None


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidge(RidgeParameters, KernelParameters, Regressor):
    """Kernel ridge regression, with coefficients (K + alpha·I)⁻¹y.

    Parameters
    ----------

    Examples
    --------
    >>> from hetk_cli import KernelRidge
    >>> from hetk_cli.data.generated import homes_frame
    >>> X = homes_frame(rows=500)
    >>> y = X.pop("price")
    >>> model = KernelRidge(alpha=0.3, log_target=True).fit(X[:400], y[:400])
    >>> lower, upper = model.predict_interval(X[400:], 0.9).T
    >>> print(lower[0] < model.predict(X[400:401])[0] < upper[0])
    True
    """

    model = "ridge"


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidgeClassifier(RidgeParameters, KernelParameters, Classifier):
    """`KernelRidge` on targets of ±1; one against the rest for several classes.

    Parameters
    ----------

    Examples
    --------
    >>> from hetk_cli import KernelRidgeClassifier
    >>> from hetk_cli.data.generated import demo_frame
    >>> X = demo_frame(rows=500)
    >>> y = X.pop("outcome")
    >>> model = KernelRidgeClassifier(kernel="laplace").fit(X[:400], y[:400])
    >>> model.predict(X[400:403]).tolist()
    ['default', 'default', 'repaid']
    """

    model = "ridge"


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class KernelLogisticRegression(KernelParameters, Classifier):
    """Summed log loss plus aᵀKa / (2C); multinomial for several classes.

    Parameters
    ----------
    C : float, default=1.0
        The price of errors. A higher one follows the training rows more closely.
    centres : int, default=None
        Use the Nyström approximation on this many random rows.

    Examples
    --------
    >>> from hetk_cli import KernelLogisticRegression
    >>> from hetk_cli.data.generated import demo_frame
    >>> X = demo_frame(rows=500)
    >>> y = X.pop("outcome")
    >>> model = KernelLogisticRegression(C=10, positive="default", threshold="cost=4")
    >>> model.fit(X, y).threshold_
    0.2
    """

    model = "logistic"
    C: float = 1.0
    centres: int | None = None


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class KernelKNeighborsClassifier(KernelParameters, Classifier):
    """A vote of the nearest rows, weighted by "rbf" or "laplace".

    Parameters
    ----------
    n_neighbors : int or "all", default=15
        How many rows count.

    Examples
    --------
    >>> from hetk_cli import KernelKNeighborsClassifier
    >>> from hetk_cli.data.generated import demo_frame
    >>> X = demo_frame(rows=500)
    >>> y = X.pop("outcome")
    >>> model = KernelKNeighborsClassifier(n_neighbors=25).fit(X[:400], y[:400])
    >>> model.predict_proba(X[400:401]).round(1)
    array([[0.3, 0.7]])
    """

    model = "knn"
    n_neighbors: int | str = 15


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class KernelKNeighborsRegressor(KernelParameters, Regressor):
    """The mean of the nearest rows, weighted by "rbf" or "laplace".

    Parameters
    ----------
    n_neighbors : int or "all", default=15
        How many rows count.

    Examples
    --------
    >>> from hetk_cli import KernelKNeighborsRegressor
    >>> from hetk_cli.data.generated import homes_frame
    >>> X = homes_frame(rows=500)
    >>> y = X.pop("price")
    >>> model = KernelKNeighborsRegressor(n_neighbors=5).fit(X[:400], y[:400])
    >>> model.predict(X[400:402]).round(-4)
    array([260000., 200000.])
    """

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
