"""The estimators that tune themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from hetk_cli.models.estimators.base import Model
from hetk_cli.models.estimators.classifier import Classifier
from hetk_cli.models.estimators.docstrings import with_shared_parameters
from hetk_cli.models.estimators.regressor import Regressor
from hetk_cli.models.fitted import Fitted
from hetk_cli.parameters import Positive, parameters_of


@dataclass(kw_only=True, eq=False, repr=False)
class AutoModel(Model):
    """
    time_limit : float, default=None
        Seconds for a fit. To keep to them it takes fewer steps, and may approximate.
    metric_steps : int, default=None
        The steps in which each metric is learnt. By default, 40 to 204, as suits the table.
    """

    model = "auto"
    time_limit: Positive | None = None
    metric_steps: int | None = None

    def adopt(self, fitted: Fitted, feature_names: Sequence[str] | None) -> Self:
        self.approximate_ = fitted.is_approximate
        return super().adopt(fitted, feature_names)

    def _time_limit(self) -> float | None:
        return parameters_of(AutoModel)["time_limit"].checked(self.time_limit)


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class AutoKernelClassifier(AutoModel, Classifier):
    """A classifier with nothing to tune: it learns its kernel, and calibrates its probabilities.

    On a large table it approximates, and sets `approximate_`.

    Parameters
    ----------

    Examples
    --------
    >>> from hetk_cli import AutoKernelClassifier
    >>> from hetk_cli.data.generated import demo_frame
    >>> X = demo_frame(rows=200)
    >>> y = X.pop("outcome")
    >>> model = AutoKernelClassifier().fit(X[:150], y[:150])
    >>> model.predict_proba(X[150:]).shape
    (50, 2)
    """


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class AutoKernelRegressor(AutoModel, Regressor):
    """A regressor with nothing to tune: it learns its kernel, and sees to a skewed target.

    On a large table it approximates, and sets `approximate_`.

    Parameters
    ----------

    Examples
    --------
    >>> import numpy as np
    >>> from hetk_cli import AutoKernelRegressor
    >>> X = np.random.default_rng(0).random((100, 5))
    >>> model = AutoKernelRegressor().fit(X, X[:, 0] * X[:, 1])
    >>> model.predict([[0.6, 0.5, 0.1, 0.9, 0.3]]).round(1)
    array([0.3])
    """
