"""Threads for the compiled loops.

Each output value is computed by one thread, so their number changes nothing but BLAS's rounding.
A plain pool, unlike OpenMP, leaves no thread spinning against BLAS and lets Ctrl-C in.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache

from threadpoolctl import ThreadpoolController

from hetk_cli.kernels.cpu.simd import LANES, padded
from hetk_cli.machine import available_cores

_LEAST_WORK = 3e5  # nanoseconds that are worth waking a thread for
_MOST_WORK = 1e8  # nanoseconds between two chances for Ctrl-C

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_blas_limit = threading.Lock()  # it is the process's: a second setter would restore the first's 1


def thread_count() -> int:
    return _limit.get() or available_cores()


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Run the kernel loops and BLAS on `count` threads."""
    token = _limit.set(count)
    try:
        with _libraries().limit(limits=count):
            yield
    finally:
        _limit.reset(token)


def spread(run: Callable[[slice], None], rows: int, work_per_row: float) -> None:
    """Call `run` on slices that cover `rows`, on as many threads as the work deserves."""
    threads = _threads_for(rows, work_per_row)
    pieces = threads * (1 + int(rows * work_per_row / threads / _MOST_WORK))
    step = padded(max(1, -(-rows // pieces)))
    starts = iter(range(0, rows, step))

    def drain() -> None:
        _limit.set(1)  # in a copy of the context: what `run` spreads in turn stays on its thread
        for start in starts:
            run(slice(start, min(start + step, rows)))

    helpers = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in range(threads - 1)]
    try:
        copy_context().run(drain)
    finally:
        deque(starts, maxlen=0)  # after an interrupt, leave the helpers nothing more to start
        for helper in helpers:
            helper.result()


def spread_with_blas(run: Callable[[slice], None], rows: int, work_per_row: float) -> None:
    """`spread` for work that calls BLAS, whose own threads would spin against ours once done."""
    with ExitStack() as undo:
        if _threads_for(rows, work_per_row) > 1 and _blas_limit.acquire(blocking=False):
            undo.callback(_blas_limit.release)
            undo.enter_context(_libraries().select(user_api="blas").limit(limits=1))
        spread(run, rows, work_per_row)


def _threads_for(rows: int, work_per_row: float) -> int:
    deserved = int(rows * work_per_row / _LEAST_WORK)
    return max(1, min(thread_count(), deserved, padded(rows) // LANES))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process: threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="hetk")


@cache
def _libraries() -> ThreadpoolController:
    import sklearn  # noqa: F401  (it loads SciPy's BLAS and an OpenMP, to be found below)

    return ThreadpoolController()
