"""Kernels as plain data, for configs, result tables and model files.

A spec is `{kernel: NAME, …parameters}`, `{sum: [SPEC, …]}` or `{product: [SPEC, …]}`, and any of
them may carry a `factor`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.base import Combination, Kernel, Multiple, Product, Sum
from hetk_cli.parameters import changed_parameters, parameters_of
from hetk_cli.parts import KERNELS

COMBINATIONS: dict[str, type[Combination]] = {"sum": Sum, "product": Product}
_ALWAYS_WRITTEN = ("degree", "gamma", "coef0")  # the others only where they are not the default


def is_dotted(name: object) -> bool:
    """Whether it is the path of a class, such as `my_module.MyKernel`."""
    return isinstance(name, str) and "." in name and all(map(str.isidentifier, name.split(".")))


def from_spec(spec: Any, own: Callable[[str, dict[str, Any]], Kernel] | None = None) -> Kernel:
    """A dotted name is unknown, unless `own` is there to make a kernel of it and its parameters."""
    if isinstance(spec, str):
        spec = {"kernel": spec}
    if not isinstance(spec, Mapping):
        raise InputError(f"Expected a kernel, such as {{kernel: rbf, gamma: 0.1}}, not {spec!r}.")
    rest = dict(spec)
    try:
        if "factor" in rest:
            factor = float(rest.pop("factor"))
            return Multiple(from_spec(rest, own), factor)
        for name, combination in COMBINATIONS.items():
            if name in rest:
                if len(rest) > 1 or not isinstance(rest[name], list) or not rest[name]:
                    raise InputError(f"'{name}' takes a list of kernels, and only 'factor' beside.")
                return combination(tuple(from_spec(part, own) for part in rest[name]))
        if "kernel" not in rest:
            raise InputError(f"{spec} names no kernel. Add 'kernel', 'sum' or 'product'.")
        if own and is_dotted(rest["kernel"]):
            return own(rest.pop("kernel"), rest)
        name = KERNELS.known(rest.pop("kernel"))
        known = parameters_of(KERNELS[name])
        if key := next((key for key in rest if key not in known), None):
            raise InputError(f"The {name} kernel has no '{key}'. {suggestion(key, known)}")
        return KERNELS[name](**rest)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"In the kernel {spec}, give each parameter one number.") from error


def to_spec(kernel: Kernel, *, allows_own: bool = False) -> dict[str, Any]:
    """A user's own kernel is an error, unless it `allows_own`: it then goes by its dotted name."""
    if isinstance(kernel, Multiple):
        inner = to_spec(kernel.kernel, allows_own=allows_own)
        return inner | {"factor": float(kernel.factor * inner.get("factor", 1))}
    for key, combination in COMBINATIONS.items():
        if isinstance(kernel, combination):
            return {key: [to_spec(part, allows_own=allows_own) for part in kernel.parts]}
    name = KERNELS.name_of(kernel)
    if name is None and allows_own:
        plain = {k: v for k, v in vars(kernel).items() if isinstance(v, str | int | float)}
        return {"kernel": f"{type(kernel).__module__}.{type(kernel).__name__}"} | plain
    if name is None:
        raise InputError(f"{type(kernel).__name__} cannot be saved until it is listed in KERNELS.")
    spec = {key: getattr(kernel, key) for key in _ALWAYS_WRITTEN if hasattr(kernel, key)}
    spec = {"kernel": name} | spec | changed_parameters(kernel)
    return spec | ({"weights": dict(spec["weights"])} if "weights" in spec else {})
