"""The estimators that tune themselves."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hetk_cli.data.roles.likelihood import by_position, require_exposures, settled_likelihood
from hetk_cli.data.roles.stray_times import stray_note, stray_times
from hetk_cli.data.spec import LikelihoodName
from hetk_cli.encoding.schema import day_text
from hetk_cli.errors import DataWarning, InputError, suggestion
from hetk_cli.estimators.base import Model
from hetk_cli.estimators.classifier import Classifier
from hetk_cli.estimators.docstrings import with_shared_parameters
from hetk_cli.estimators.regressor import Regressor
from hetk_cli.estimators.row_roles import without_row_ids
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.parameters import Positive, parameters_of


@dataclass(kw_only=True, eq=False, repr=False)
class AutoModel(Model):
    """
    time_limit : float, default=None
        Seconds for a fit. To keep to them it takes fewer steps, and may approximate.
    metric_steps : int, default=None
        The steps in which each metric is learnt. By default, 40 to 204, as suits the table.
        If it is given, trees and networks are held to ten times as many.
    effort : str, default="standard"
        "best" fits more members on more folds, in about six times as long.
    kernels_only : bool, default=False
        Leave out the members that are no kernels, such as the trees.
    time : str, default=None
        A column of numbers or dates that orders the rows. Later ones are held out, and a
        regression's trend goes on where they support it.
    """

    model = "auto"
    time_limit: Positive | None = None
    metric_steps: int | None = None
    effort: str = "standard"
    kernels_only: bool = False
    time: str | None = None

    def adopt(self, fitted: Fitted, feature_names: Sequence[str] | None) -> Self:
        self.approximate_ = fitted.is_approximate
        return super().adopt(fitted, feature_names)

    def _to_learn_from(
        self, frame: pd.DataFrame, target: np.ndarray, declared: set[str]
    ) -> pd.DataFrame:
        with_a_role = {self.time, getattr(self, "exposure", None), *(self.monotone or ())}
        return without_row_ids(frame, target, keep=declared | set(filter(None, with_a_role)))

    def _time_limit(self) -> float | None:
        return parameters_of(AutoModel)["time_limit"].checked(self.time_limit)

    def _arranged(self, training: TrainingSet) -> TrainingSet:
        if self.time is not None:
            if np.isnan(times := _column(training, self.time, "time")).any():
                blame = by_position(self.time, times, training.positions)
                raise blame(np.isnan(times), "is no time. Fill it in, or remove the row.")
            ranks = np.unique(times, return_inverse=True)[1]
            targets = replace(training.targets, times=ranks, clock=self.time)
            training = _without_strays(replace(training, targets=targets), self.time, times)
        return super()._arranged(training)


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
    likelihood : str, default=None
        "gaussian"; "student" for outliers, "poisson" for counts, or "tweedie" for amounts that
        are often 0. By default the first; or with an `exposure`, the one that suits y.
    exposure : str, default=None
        A column of X with each row's time at risk. Predictions are in proportion to it.

    Examples
    --------
    >>> import numpy as np
    >>> from hetk_cli import AutoKernelRegressor
    >>> X = np.random.default_rng(0).random((100, 5))
    >>> model = AutoKernelRegressor().fit(X, X[:, 0] * X[:, 1])
    >>> model.predict([[0.6, 0.5, 0.1, 0.9, 0.3]]).round(1)
    array([0.3])
    """

    likelihood: LikelihoodName | None = None
    exposure: str | None = None

    def _arranged(self, training: TrainingSet) -> TrainingSet:
        if self.exposure is not None:
            exposures = _column(training, self.exposure, "exposure")
            require_exposures(exposures, by_position(self.exposure, exposures, training.positions))
            if not exposures.any():
                raise InputError(
                    f"Every exposure in '{self.exposure}' is 0. Choose another column."
                )
            inputs = replace(training.inputs, exposure=self.exposure)
            positions = (
                np.arange(len(training)) if training.positions is None else training.positions
            )
            training = replace(training, inputs=inputs, positions=positions)[
                np.flatnonzero(exposures)
            ]
        y = training.targets.values
        asked = parameters_of(AutoKernelRegressor)["likelihood"].checked(self.likelihood)
        blame = by_position("y", y, training.positions)
        likelihood = settled_likelihood(asked, y, bool(self.exposure), self.log_target, blame)
        return super()._arranged(
            replace(training, targets=replace(training.targets, likelihood=likelihood))
        )


def _without_strays(training: TrainingSet, name: str, times: np.ndarray) -> TrainingSet:
    """Leaves out the few rows whose time lies far from all others, and says so."""
    is_stray = stray_times(times)
    if not is_stray.any():
        return training
    positions = np.arange(len(training)) if training.positions is None else training.positions
    spelt = day_text if name in training.raw.layout.dates else "{:g}".format
    cells = [spelt(each) for each in times[is_stray]]
    warnings.warn(stray_note(name, positions[is_stray].tolist(), cells), DataWarning, stacklevel=4)
    return replace(training, positions=positions)[np.flatnonzero(~is_stray)]


def _column(training: TrainingSet, name: str, role: str) -> np.ndarray:
    if name not in (names := training.raw.layout.numbers):
        raise InputError(
            f"{role} needs a numeric column, and '{name}' is none. {suggestion(name, names)}"
        )
    return training.raw.numbers[:, names.index(name)]
