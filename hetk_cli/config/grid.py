"""An entry of a config's grid. Its keys are the parameters that the listed parts declare."""

import re
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints, create_model

from hetk_cli.config.base import Many, ModelName, Strict, T, listed
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Linear
from hetk_cli.kernels.specs import from_spec, is_dotted, to_spec
from hetk_cli.models.recipe import all_parameters, kernel_parameters
from hetk_cli.parameters import NotNegative, Use, parameters_of
from hetk_cli.parts import ENCODINGS, LEARNERS

MOST_CANDIDATES = 100_000
RAW = "raw"  # in place of an encoding, for an estimator that takes the frame as it is
ESTIMATOR = "estimator"  # what result tables have as the model of one
_KEYS_OF_AN_ESTIMATOR = "name", "estimator", "params", "encoding", "smoothing"


def _values(given: Any) -> Any:
    """One value, a list, or `{logspace: [first exponent, last, count]}`; `linspace` likewise."""
    if not isinstance(given, dict):
        return listed(given)
    match list(given.items()):
        case [
            ("logspace" | "linspace" as kind, [int() | float() as a, int() | float() as b, int(n)])
        ]:
            if not 1 <= n <= MOST_CANDIDATES:
                raise InputError(f"{kind} takes from 1 to {MOST_CANDIDATES:,} values, not {n:,}.")
            with np.errstate(over="ignore"):
                return getattr(np, kind)(a, b, n).tolist()
    raise InputError("Write a range as {logspace: [-2, 3, 5]} or {linspace: [0, 35, 8]}.")


def dotted_path(named: Any) -> str:
    """That of a class or an object. Text is taken to be one already."""
    kind = named if isinstance(named, type) else type(named)
    return named if isinstance(named, str) else f"{kind.__module__}.{kind.__name__}"


def as_plain_data(value: Any) -> Any:
    """For a record of a grid. Where Python gave an object, the record has its class or its text."""
    if isinstance(value, dict):
        named = {"estimator": dotted_path(value["estimator"])} if "estimator" in value else {}
        return {str(key): as_plain_data(each) for key, each in (value | named).items()}
    if isinstance(value, list | tuple):
        return [as_plain_data(each) for each in value]
    if isinstance(value, Kernel):
        return to_spec(value, allows_own=True)
    if isinstance(value, np.generic):
        return value.item()
    return (
        value
        if isinstance(value, str | int | float | None)
        else re.sub(" at 0x\\w+", "", repr(value))
    )


# A stored run's config is validated too, so these checks import nothing that a grid names.
def _kernel(spec: Any) -> Any:
    if not isinstance(spec, Kernel):
        from_spec(spec, own=lambda name, parameters: Linear())
    return spec


def _estimator(named: Any) -> Any:
    if isinstance(named, list | dict | int | float) or (
        isinstance(named, str) and not is_dotted(named)
    ):
        raise InputError(
            "Give one class by its path, such as sklearn.ensemble.RandomForestClassifier."
        )
    return named


def _encoding(name: Any) -> Any:
    return name if name == RAW else ENCODINGS.known(name)


def _parameter_values(given: Any) -> Any:
    """As `_values`; but a parameter of the user's own class may also be a mapping."""
    is_range = isinstance(given, dict) and given.keys() & {"logspace", "linspace"}
    return _values(given) if is_range else given if isinstance(given, list) else [given]


Values = Annotated[list[T], BeforeValidator(_values), Field(min_length=1)]


@cache
def grid_keys() -> dict[str, Any]:
    """The type of each key's values."""
    values: Any = Values
    searched = {n: p.kind for n, p in all_parameters().items() if not p.has(Use.UNSEARCHED)}
    return (
        {"model": Many[ModelName], "kernel": Many[Annotated[Any, BeforeValidator(_kernel)]]}
        | {name: values[kind] for name, kind in searched.items()}
        | {"weights": dict[str, Values[NotNegative]], "columns": Many[str]}
        | {
            "name": Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)],
            "encoding": Many[Annotated[str, BeforeValidator(_encoding)]],
            "estimator": Annotated[Any, BeforeValidator(_estimator)],
            "params": dict[
                str, Annotated[list[Any], BeforeValidator(_parameter_values), Field(min_length=1)]
            ],
        }
    )


@cache
def _entry_model() -> Any:
    keys: Any = {key: (kind | None, None) for key, kind in grid_keys().items()}
    return create_model("GridEntry", __base__=Strict, **keys)


def _point_to_params(given: Any) -> None:
    if not isinstance(given, dict):
        return
    is_own = "estimator" in given or any(map(is_dotted, listed(given.get("kernel"))))
    if is_own and (unknown := [key for key in given if key not in grid_keys()]):
        raise InputError(f"Unknown key '{unknown[0]}'. If it is your class's, put it under params.")


def _entry(given: Any) -> dict[str, Any]:
    _point_to_params(given)
    values = _entry_model().model_validate(given)
    entry = {key: getattr(values, key) for key in given if given[key] is not None}
    if "gamma" in entry and "gamma_scale" in entry:
        raise InputError("Give gamma or gamma_scale, not both.")
    if "estimator" in entry:
        if unused := [key for key in entry if key not in _KEYS_OF_AN_ESTIMATOR]:
            raise InputError(f"'{unused[0]}' does not apply to an estimator. Put it under params.")
        return entry
    if RAW in entry.get("encoding", ()):
        raise InputError(f"Only an estimator takes the encoding {RAW}. Choose another.")
    models = [model for model in LEARNERS if serves(entry, model)]
    kernels = entry.get("kernel", ["rbf"])
    used = {key for model in models for kernel in kernels for key in keys_for(model, kernel)}
    if unused := [key for key in entry if key not in used]:
        whom = " or ".join(models)
        if "kernel" in used:
            whom += f" with the kernel {' or '.join(map(str, kernels))}"
        raise InputError(f"'{unused[0]}' does not apply to {whom}. Remove it from this entry.")
    return entry


# It stands for every combination of its values, in the order written: the last key changes fastest.
GridEntry = Annotated[dict[str, Any], BeforeValidator(_entry)]


def names_code(value: Any) -> bool:
    """Whether a grid, or a part of one, names a class by its dotted path."""
    if isinstance(value, dict):
        return any(names_code(value.get(key)) for key in ("estimator", "kernel", "sum", "product"))
    return any(map(names_code, value)) if isinstance(value, list) else is_dotted(value)


def serves(entry: GridEntry, model: str) -> bool:
    """An entry that names no model serves those whose C, alpha, k or trees it gives."""
    if "estimator" in entry:
        return False
    if "model" in entry:
        return model in entry["model"]
    if any(learner.path in entry for learner in LEARNERS.values()):
        return LEARNERS[model].path in entry
    return not LEARNERS[model].own_encoding


def keys_for(model: str, kernel: Any) -> set[str]:
    """The keys that mean something to this model with this kernel, under some encoding."""
    keys = {"model", "name", *parameters_of(LEARNERS[model])}
    if LEARNERS[model].own_encoding:
        return keys
    keys |= {key for encoding in ENCODINGS.values() for key in parameters_of(encoding)}
    return keys | {"kernel", "encoding", *kernel_parameters(kernel)}
