"""Compiled loops are kept beside the source, or else in the user's cache folder, where possible."""

import logging
from typing import Any

from numba.core.caching import FunctionCache

log = logging.getLogger(__name__)
_said: set[str] = set()


class _Cache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:  # the loop is compiled, so this run loses nothing
            _warn(f"The compile cache {self.cache_path} cannot be written ({error.strerror})")


def cached(loop: Any) -> Any:
    """What numba's `cache=True` does, except that a cache which fails is only a warning."""
    try:
        loop._cache = _Cache(loop.py_func)
    except RuntimeError:
        _warn("No folder for the compile cache can be written")
    return loop


def _warn(cause: str) -> None:
    if not _said:
        _said.add(cause)
        log.warning(
            f"{cause}, so every run compiles the loops again. "
            "Set NUMBA_CACHE_DIR to a writable folder with 50 MB free."
        )
