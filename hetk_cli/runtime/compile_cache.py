"""Compiled loops are kept beside the source, or else in the user's cache folder, where possible.

numba renews a loop only when the loop's own file changes. But the compiled code also holds the
helpers that it calls and the constants that it reads, whatever file they come from. So the cache is
stamped with those too.
"""

import hashlib
import inspect
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

log = logging.getLogger(__name__)
_said: set[str] = set()


class _Cache(FunctionCache):
    def __init__(self, loop: Any) -> None:
        super().__init__(loop.py_func)
        ingredients = sorted(_ingredients(loop.py_func.__globals__, seen=set()))
        options = sorted(loop.targetoptions.items())
        digest = hashlib.sha256(repr([ingredients, options]).encode()).hexdigest()
        index = self._cache_file
        index._source_stamp = index._source_stamp, digest

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:  # the loop is compiled, so this run loses nothing
            with suppress(OSError):
                self.flush()  # or the new index could lead to the old code
            _warn(f"The compile cache {self.cache_path} cannot be written ({error.strerror})")


def cached(loop: Any) -> Any:
    """What numba's `cache=True` does, except that a cache which fails is only a warning."""
    try:
        loop._cache = _Cache(loop)
    except (RuntimeError, OSError):
        _warn("No folder for the compile cache can be written")
    return loop


def awaits_compiling(loop: Any) -> bool:
    """Whether the loop has a cache, and nothing in it that is up to date."""
    return isinstance(loop._cache, _Cache) and not loop._cache._cache_file._load_index()


def _ingredients(namespace: dict[str, Any], seen: set[str]) -> Iterator[str]:
    """In words, all that a loop of the module with this `namespace` can have compiled into it.

    That is the content of its file, the constants and named tuples that it has imported, and the
    same for each module whose compiled helpers it has imported.
    """
    module = namespace["__name__"]
    if module in seen:
        return
    seen.add(module)
    if file := namespace.get("__file__"):
        yield hashlib.sha256(Path(file).read_bytes()).hexdigest()
    for name, value in namespace.items():
        if name.startswith("__"):
            continue
        if isinstance(value, Dispatcher | _Intrinsic):
            yield from _ingredients(inspect.unwrap(value).__globals__, seen)
        elif isinstance(value, ModuleType) and _package(value.__name__) == _package(module):
            yield from _ingredients(vars(value), seen)
        elif _is_constant(value):
            yield f"{module}.{name} = {value!r}"
        elif isinstance(value, type) and issubclass(value, tuple):
            yield f"{module}.{name}{getattr(value, '_fields', ())}"


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | str)


def _package(module: str) -> str:
    return module.partition(".")[0]


def _warn(cause: str) -> None:
    if not _said:
        _said.add(cause)
        log.warning(
            f"{cause}, so every run compiles the loops again. "
            "Set NUMBA_CACHE_DIR to a writable folder with 50 MB free."
        )
