"""Threads for the compiled loops.

Each output value is computed by one thread, so results do not depend on how many there are.
A plain pool, unlike OpenMP, leaves no thread spinning against BLAS and lets Ctrl-C in.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

from hetk_cli.kernels.simd import padded
from hetk_cli.machine import available_cores

_LEAST_WORK = 3e5  # nanoseconds that are worth waking a thread for
_MOST_WORK = 1e8  # nanoseconds between two chances for Ctrl-C

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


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
    work = rows * work_per_row
    threads = _threads_for(work)
    pieces = threads * (1 + int(work / threads / _MOST_WORK))
    step = padded(max(1, -(-rows // pieces)))
    starts = iter(range(0, rows, step))

    def drain() -> None:
        token = _limit.set(1)  # whatever `run` spreads in turn stays on its thread
        try:
            for start in starts:
                run(slice(start, min(start + step, rows)))
        finally:
            _limit.reset(token)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:
        deque(starts, maxlen=0)  # after an interrupt, leave the helpers nothing more to start
        for helper in helpers:
            helper.result()


def spread_with_blas(run: Callable[[slice], None], rows: int, work_per_row: float) -> None:
    """`spread` for work that calls BLAS, whose own threads would spin against ours once done."""
    is_spread = _threads_for(rows * work_per_row) > 1
    with _libraries().limit(limits=1) if is_spread else nullcontext():
        spread(run, rows, work_per_row)


def _threads_for(work: float) -> int:
    return max(1, min(thread_count(), int(work / _LEAST_WORK)))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process: threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="hetk")


@cache
def _libraries() -> ThreadpoolController:
    import sklearn  # noqa: F401  (it loads SciPy's BLAS and an OpenMP, to be found below)

    return ThreadpoolController()
