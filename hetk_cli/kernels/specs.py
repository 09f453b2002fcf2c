"""Kernels as plain data, for configs, result tables and model files.

A spec is `{kernel: NAME, …parameters}`, `{sum: [SPEC, …]}` or `{product: [SPEC, …]}`, and any of
them may carry a `factor`.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.combined import Combination, Multiple, Product, Sum
from hetk_cli.kernels.elementary import RBF, Delta, Laplace, Linear, Polynomial
from hetk_cli.kernels.fused import FusedKernel

KERNELS: dict[str, type[FusedKernel]] = {
    "linear": Linear,
    "poly": Polynomial,
    "rbf": RBF,
    "laplace": Laplace,
    "delta": Delta,
}
COMBINATIONS: dict[str, type[Combination]] = {"sum": Sum, "product": Product}
_NAMES = {kind: name for name, kind in (KERNELS | COMBINATIONS).items()}


def parameters_of(name: object) -> list[str]:
    if not isinstance(name, str) or name not in KERNELS:
        raise InputError(f"Unknown kernel '{name}'. {suggestion(name, KERNELS)}")
    return [field.name for field in fields(KERNELS[name])]


def from_spec(spec: Any) -> Kernel:
    if isinstance(spec, str):
        spec = {"kernel": spec}
    if not isinstance(spec, Mapping):
        raise InputError(f"Expected a kernel, such as {{kernel: rbf, gamma: 0.1}}, not {spec!r}.")
    rest = dict(spec)
    try:
        if "factor" in rest:
            factor = float(rest.pop("factor"))
            return Multiple(from_spec(rest), factor)
        for name, combination in COMBINATIONS.items():
            if name in rest:
                if len(rest) > 1 or not isinstance(rest[name], list) or not rest[name]:
                    raise InputError(f"'{name}' takes a list of kernels, and only 'factor' beside.")
                return combination(tuple(from_spec(part) for part in rest[name]))
        if "kernel" not in rest:
            raise InputError(f"{spec} names no kernel. Add 'kernel', 'sum' or 'product'.")
        name = rest.pop("kernel")
        known = parameters_of(name)
        for key in rest.keys() - known:
            raise InputError(f"The {name} kernel has no '{key}'. {suggestion(key, known)}")
        return KERNELS[name](**rest)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"In the kernel {spec}, give each parameter one number.") from error


def to_spec(kernel: Kernel) -> dict[str, Any]:
    if isinstance(kernel, Multiple):
        inner = to_spec(kernel.kernel)
        return inner | {"factor": float(kernel.factor * inner.get("factor", 1))}
    if type(kernel) not in _NAMES:
        raise InputError(f"{type(kernel).__name__} cannot be saved until it is listed in KERNELS.")
    if isinstance(kernel, Combination):
        return {_NAMES[type(kernel)]: [to_spec(part) for part in kernel.parts]}
    assert isinstance(kernel, FusedKernel)
    spec = {"kernel": _NAMES[type(kernel)]} | vars(kernel) | {"weights": dict(kernel.weights)}
    unset: dict[str, Any] = {"columns": None, "weights": {}, "cat_weight": 1}
    return {key: value for key, value in spec.items() if key not in unset or value != unset[key]}
