"""An estimator to and from a model file."""

import os
from typing import Any

from hetk_cli.errors import InputError
from hetk_cli.estimators.auto import AutoKernelClassifier, AutoKernelRegressor
from hetk_cli.estimators.base import Model
from hetk_cli.estimators.classifier import Classifier
from hetk_cli.estimators.kernel_models import ESTIMATORS
from hetk_cli.estimators.survival import AutoKernelSurvival
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.persistence.archive import Saved, read_model, write_model

_ESTIMATORS = ESTIMATORS | {
    ("auto", True): AutoKernelClassifier,
    ("auto", False): AutoKernelRegressor,
}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file, whole or not at all. Every later release opens it.

    Parameters
    ----------
    model : estimator
        One of hetk's classifiers or regressors, fitted.
    path : str or Path
        The file to write.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"A model file holds one of hetk's classifiers or regressors, not a "
            f"{type(model).__name__}. Use pickle for that."
        )
    if isinstance(model, Classifier):
        model.require_known_cut()
    fitted = model.stored()
    parameters = model.get_params(deep=False) | {"random_state": fitted.recipe.seed}
    names = list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None
    write_model(Saved(fitted, parameters, names), path)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a model file. That runs no code from the file, as a pickle would.

    Parameters
    ----------
    path : str or Path
        A file that `hetk fit` or `save_model` wrote.

    Returns
    -------
    model : estimator
        The fitted classifier or regressor.
    """
    return as_estimator(read_model(path))


def as_estimator(saved: Saved) -> Any:
    """The fitted estimator of a model, whether an estimator or a command made it."""
    fitted = saved.fitted
    classifies = all(own.kind.has_classes for own in fitted.by_target)
    estimator_class = _ESTIMATORS.get((fitted.recipe.model, classifies))
    if fitted.event:
        estimator_class = AutoKernelSurvival
    elif fitted.parts and saved.parameters and "intervals" in saved.parameters:
        estimator_class = AutoKernelRegressor  # which was given nothing but labels
    if estimator_class is None:
        raise InputError(f"{fitted.recipe.model} has no Python estimator. Use hetk predict.")
    names = saved.feature_names
    if saved.parameters is None:
        model = _like_the_command(estimator_class, fitted)
        names = names or [column.name for column in fitted.inputs.typed] or None
    else:
        model = estimator_class(**saved.parameters)
    model.keep_rows = fitted.has_cells  # so that saving it again loses nothing
    return model.adopt(fitted, names)


def _like_the_command(estimator_class: Any, fitted: Fitted) -> Any:
    """An estimator, not fitted, whose parameters are those that `hetk fit` was given."""
    model = estimator_class.following(fitted.recipe)
    if fitted.positive is not None:
        model.positive = fitted.positive
    if fitted.log_target:
        model.log_target = True
    if isinstance(model, AutoKernelRegressor):
        model.exposure = fitted.inputs.exposure
        if fitted.past:
            timeline = fitted.past.history.timeline
            model.time = timeline.clock
            model.series = list(timeline.keys) if timeline.is_declared else None
            model.horizon = timeline.horizon
        if model.exposure or not fitted.kind.is_default:
            model.likelihood = fitted.likelihood
    return model
