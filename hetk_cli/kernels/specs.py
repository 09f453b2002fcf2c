"""Kernels as plain data, for configs, result tables and model files.

A spec is `{kernel: NAME, …parameters}`, `{sum: [SPEC, …]}` or `{product: [SPEC, …]}`, and any of
them may carry a `factor`.
"""

from collections.abc import Mapping
from typing import Any

from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.base import Combination, Kernel, Multiple, Product, Sum
from hetk_cli.parameters import changed_parameters, parameters_of
from hetk_cli.parts import KERNELS

COMBINATIONS: dict[str, type[Combination]] = {"sum": Sum, "product": Product}
_ALWAYS_WRITTEN = ("degree", "gamma", "coef0")  # the others only where they are not the default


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
        name = KERNELS.known(rest.pop("kernel"))
        known = parameters_of(KERNELS[name])
        if key := next((key for key in rest if key not in known), None):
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
    for key, combination in COMBINATIONS.items():
        if isinstance(kernel, combination):
            return {key: [to_spec(part) for part in kernel.parts]}
    if (name := KERNELS.name_of(kernel)) is None:
        raise InputError(f"{type(kernel).__name__} cannot be saved until it is listed in KERNELS.")
    spec = {key: getattr(kernel, key) for key in _ALWAYS_WRITTEN if hasattr(kernel, key)}
    spec = {"kernel": name} | spec | changed_parameters(kernel)
    return spec | ({"weights": dict(spec["weights"])} if "weights" in spec else {})
