"""An entry of a config's grid. Its keys are the parameters that the listed parts declare."""

from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, create_model

from hetk_cli.config.base import Many, ModelName, Strict, T, listed
from hetk_cli.errors import InputError
from hetk_cli.kernels.specs import from_spec
from hetk_cli.models.recipe import all_parameters, kernel_parameters
from hetk_cli.parameters import NotNegative, Use, parameters_of
from hetk_cli.parts import ENCODINGS, LEARNERS

MOST_CANDIDATES = 100_000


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


def _kernel(spec: Any) -> Any:
    from_spec(spec)
    return spec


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
    )


@cache
def _entry_model() -> Any:
    keys: Any = {key: (kind | None, None) for key, kind in grid_keys().items()}
    return create_model("GridEntry", __base__=Strict, **keys)


def _entry(given: Any) -> dict[str, Any]:
    values = _entry_model().model_validate(given)
    entry = {key: getattr(values, key) for key in given if given[key] is not None}
    if "gamma" in entry and "gamma_scale" in entry:
        raise InputError("Give gamma or gamma_scale, not both.")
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


def serves(entry: GridEntry, model: str) -> bool:
    """An entry that names no model serves those whose C, alpha, k or trees it gives."""
    if "model" in entry:
        return model in entry["model"]
    if any(learner.path in entry for learner in LEARNERS.values()):
        return LEARNERS[model].path in entry
    return not LEARNERS[model].own_encoding


def keys_for(model: str, kernel: Any) -> set[str]:
    """The keys that mean something to this model with this kernel, under some encoding."""
    keys = {"model", *parameters_of(LEARNERS[model])}
    if LEARNERS[model].own_encoding:
        return keys
    keys |= {key for encoding in ENCODINGS.values() for key in parameters_of(encoding)}
    return keys | {"kernel", *kernel_parameters(kernel)}
