"""BLAS's thread count. It belongs to the process, so limits from several threads are pooled."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _Limits:
    """The least of the limits in force applies. After the last, each library has its own again."""

    def __init__(self) -> None:
        self._counts: list[int] = []
        self._own: dict[str, int] = {}
        self.renew_lock()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def limit(self, count: int) -> Iterator[None]:
        with self._lock:
            self._counts.append(count)
            self._apply()
        try:
            yield
        finally:
            with self._lock:
                self._counts.remove(count)
                self._apply()

    def _apply(self) -> None:
        for library in _libraries("scipy.linalg" in sys.modules):
            own = self._own.setdefault(library.filepath, library.num_threads)
            if (wanted := min(self._counts, default=own)) != library.num_threads:
                library.set_num_threads(wanted)
                # threadpoolctl 3.8 would from now on ignore all other threads, though one of them
                # may be the last to leave.
                getattr(library, "clear_controlling_thread", lambda: None)()
        if not self._counts:
            self._own.clear()


_limits = _Limits()
limit_blas = _limits.limit
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limits.renew_lock)  # its holder may not have come along


def load_blas() -> None:
    """Load SciPy's own BLAS. A limit on threads misses any library that is loaded after it."""
    import scipy.linalg  # noqa: F401


@cache
def _libraries(with_scipy: bool) -> list[Any]:
    """Looking is slow, so it is repeated only once SciPy has loaded a BLAS of its own."""
    return ThreadpoolController().select(user_api="blas").lib_controllers
