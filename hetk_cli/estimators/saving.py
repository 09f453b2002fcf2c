"""An estimator to and from a model file."""

import os
from typing import Any

from hetk_cli.errors import InputError
from hetk_cli.estimators.auto import AutoKernelClassifier, AutoKernelRegressor
from hetk_cli.estimators.base import Model
from hetk_cli.estimators.classifier import Classifier
from hetk_cli.estimators.kernel_models import ESTIMATORS
from hetk_cli.persistence.archive import Saved, read_model, write_model

_KINDS = ESTIMATORS | {("auto", True): AutoKernelClassifier, ("auto", False): AutoKernelRegressor}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`, whole or not at all."""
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
    """The fitted estimator that `hetk fit` or `save_model` wrote to `path`."""
    return as_estimator(read_model(path))


def as_estimator(saved: Saved) -> Any:
    fitted, parameters, names = saved.fitted, saved.parameters, saved.feature_names
    if (kind := _KINDS.get((fitted.recipe.model, fitted.classes is not None))) is None:
        raise InputError(f"{fitted.recipe.model} has no Python estimator. Use hetk predict.")
    model = kind.following(fitted.recipe) if parameters is None else kind(**parameters)
    if parameters is None and fitted.positive is not None:
        model.positive = fitted.positive
    if parameters is None and fitted.log_target:
        model.log_target = True
    if parameters is None and kind is AutoKernelRegressor:
        model.exposure = fitted.inputs.exposure
        model.likelihood = (
            fitted.likelihood if model.exposure or fitted.likelihood != "gaussian" else None
        )
    model.keep_rows = fitted.has_cells  # so that saving it again loses nothing
    if parameters is None and not names:  # the command wrote it
        names = [column.name for column in fitted.inputs.typed] or None
    return model.adopt(fitted, names)
