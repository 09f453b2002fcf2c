"""A digest of a user's estimator or kernel, which changes with its settings, code or version."""

import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np

_OUR_PACKAGES = "hetk", "hetk_cli"


def fingerprint(value: Any) -> str:
    return hashlib.sha256("\n".join(_traits(value, seen=set())).encode()).hexdigest()[:24]


def is_installed(module: ModuleType) -> bool:
    """Whether it is a library's, as opposed to a file or a notebook that the user may edit."""
    if module.__name__.partition(".")[0] in (*_OUR_PACKAGES, *sys.stdlib_module_names):
        return True
    folders = Path(getattr(module, "__file__", None) or "").parts
    return bool({"site-packages", "dist-packages"} & {*folders})


def _traits(value: Any, seen: set[int]) -> Iterator[str]:
    """All that says what the value does, as texts that are the same in every process."""
    if isinstance(value, str | bytes | int | float | np.generic | None):
        yield repr(value)
    elif isinstance(value, list | tuple):
        yield str(len(value))
        for item in value:
            yield from _traits(item, seen)
    elif isinstance(value, set | frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, Mapping):
        yield from _traits(sorted(value.items(), key=lambda item: repr(item[0])), seen)
    elif isinstance(value, CodeType):
        yield from _traits([value.co_code, value.co_names, value.co_consts], seen)
    elif isinstance(value, type | FunctionType | ModuleType):
        yield from _traits_of_code(value, seen)
    elif hasattr(value, "get_params"):
        yield from _traits([type(value), value.get_params(deep=False)], seen)
    elif hasattr(value, "__dataclass_fields__"):
        own = {name: getattr(value, name) for name in value.__dataclass_fields__}
        yield from _traits([type(value), own], seen)
    else:
        yield from _traits(type(value), seen)
        try:
            yield str(joblib.hash(value))
        except Exception:  # what cannot be pickled has no state that could be told apart
            return


def _traits_of_code(code: type | FunctionType | ModuleType, seen: set[int]) -> Iterator[str]:
    """A library's version, the text of a user's file, or the bytecode of a notebook's cell."""
    name = code.__name__ if isinstance(code, ModuleType) else code.__module__ or ""
    yield f"{name}.{getattr(code, '__qualname__', '')}"
    if id(code) in seen or name.partition(".")[0] in _OUR_PACKAGES:
        return
    seen.add(id(code))
    module = sys.modules.get(name)
    yield str(getattr(sys.modules.get(name.partition(".")[0]), "__version__", ""))
    file = Path(getattr(module, "__file__", None) or "")
    if name != "__main__" and file.is_file():
        yield hashlib.sha256(file.read_bytes()).hexdigest()
    if module and is_installed(module):
        return
    if isinstance(code, ModuleType):
        used = [each for each in vars(code).values() if _is_code(each)]
    elif isinstance(code, type):
        members = (
            getattr(each, "fget", getattr(each, "__func__", each)) for each in vars(code).values()
        )
        used = [*code.__bases__, *(m for m in members if isinstance(m, FunctionType | int | float))]
    else:
        nearby = inspect.getclosurevars(code)
        used = [code.__code__, code.__defaults__, nearby.nonlocals, nearby.globals]
    yield from _traits(used if name == "__main__" else [module, *filter(_is_code, used)], seen)


def _is_code(value: Any) -> bool:
    return isinstance(value, type | FunctionType | ModuleType)
