"""The estimators and kernels that a config or a call brings. Nothing else imports by name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import cloudpickle

from hetk_cli.config.grid import RAW, GridEntry, dotted_path
from hetk_cli.encoding.base import Native
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.base import Kernel, elementary_parts
from hetk_cli.kernels.specs import from_spec
from hetk_cli.models.learners.foreign import ForeignEstimator
from hetk_cli.models.recipe import Recipe, parameters_of_kernels
from hetk_cli.parts import KERNELS
from hetk_cli.search.fingerprints import fingerprint, is_installed

_METHODS_OF_AN_ESTIMATOR = "fit", "predict", "get_params", "set_params"


def is_own(recipe: Recipe) -> bool:
    """Whether fitting it runs the user's code."""
    if isinstance(recipe.learner, ForeignEstimator):
        return True
    parts = elementary_parts(recipe.kernel) if recipe.kernel else []
    return any(KERNELS.name_of(part) is None for part in parts)


def recipe_of(given: Mapping[str, Any], classifies: bool, schema: Schema) -> Recipe:
    """As `Recipe.of`, for a candidate of a grid."""
    if "estimator" in given:
        return _recipe_of_estimator(given, classifies, schema)
    kernel = given.get("kernel")
    if isinstance(kernel, str) and kernel not in KERNELS:
        beside = {name: given[name] for name in parameters_of_kernels() if name in given}
        kernel = _kernel(kernel, beside | given.get("params", {}))
    elif isinstance(kernel, dict):
        kernel = from_spec(kernel, own=_kernel)
    return Recipe.of({**given, "kernel": kernel} if kernel else given, classifies)


def estimator_of(named: Any, params: Mapping[str, Any]) -> Any:
    """From a dotted path, a class or an object. An object is copied, and so never changed."""
    from sklearn.base import clone

    found = _imported(named) if isinstance(named, str) else named
    kind = found if isinstance(found, type) else type(found)
    is_estimator = all(hasattr(kind, name) for name in _METHODS_OF_AN_ESTIMATOR)
    if not is_estimator or (isinstance(named, str) and kind is not found):
        raise InputError(
            f"{dotted_path(named)} is not a scikit-learn estimator's class. Name one that has "
            f"{', '.join(_METHODS_OF_AN_ESTIMATOR)}."
        )
    if kind is found:
        return _built(kind, kind, params)
    return _built(kind, lambda **given: clone(found).set_params(**given), params)


def first_estimator(entry: GridEntry) -> Any:
    """The entry's estimator, with the first value of each parameter."""
    first = {name: values[0] for name, values in entry.get("params", {}).items()}
    return estimator_of(entry["estimator"], first)


def suits(estimator: Any, classifies: bool) -> bool:
    """Whether it can do this task. One that does not say is tried on both."""
    task = getattr(estimator, "_estimator_type", None)
    with suppress(AttributeError):
        task = task or estimator.__sklearn_tags__().estimator_type
    return task in (None, "classifier" if classifies else "regressor")


def _recipe_of_estimator(given: Mapping[str, Any], classifies: bool, schema: Schema) -> Recipe:
    estimator = estimator_of(given["estimator"], given.get("params", {}))
    is_raw = given["encoding"] == RAW
    try:
        pickled = cloudpickle.dumps(estimator)
    except Exception as error:
        raise InputError(
            f"{type(estimator).__name__} cannot be pickled, as a search needs: {error}"
        ) from error
    learner = ForeignEstimator(
        pickled=pickled,
        fingerprint=fingerprint(estimator),
        gives_probabilities=hasattr(estimator, "predict_proba"),
        schema=schema if is_raw else None,
        class_weight=given.get("class_weight") if classifies else None,
    )
    plain = Recipe.of(
        {**given, "model": "ridge", "encoding": "hetero" if is_raw else given["encoding"]}
    )
    encoding = Native() if is_raw else plain.encoding
    return replace(plain, encoding=encoding, learner=learner, kernel=None)


def _kernel(name: str, params: Mapping[str, Any]) -> Kernel:
    kind = _imported(name)
    if not (isinstance(kind, type) and issubclass(kind, Kernel)):
        raise InputError(f"{name} is not a kernel. Name a subclass of hetk.Kernel.")
    return _built(kind, kind, params)


def _built(kind: type, build: Any, params: Mapping[str, Any]) -> Any:
    try:
        return build(**params)
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"{kind.__name__} cannot be made: {error}. Check its params.") from error


def _imported(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} needs the module '{error.name}'. Install it, or put its file beside the "
            "config or in the working folder."
        ) from error
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"Importing {module_name} failed: {error!r}. Correct it.") from error
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise InputError(f"{module_name} has no '{name}'. {suggestion(name, classes)}")
    if not is_installed(module):
        cloudpickle.register_pickle_by_value(module)  # so that a cluster's workers need no copy
    return getattr(module, name)
