"""Threads for the compiled loops.

Each output value is computed by one thread, so their number changes nothing but BLAS's rounding.
A plain pool, unlike OpenMP, leaves no thread spinning against BLAS and lets Ctrl-C in.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from hetk_cli.kernels.cpu.blas import limit_blas
from hetk_cli.kernels.cpu.lanes import LANES, padded
from hetk_cli.machine import allowed_threads

_LEAST_WORK = 3e5  # nanoseconds that are worth waking a thread for
_MOST_WORK = 1e8  # nanoseconds between two chances for Ctrl-C

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    return _limit.get() or allowed_threads()


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Run the kernel loops and BLAS on `count` threads.

    As with scikit-learn's `n_jobs`, −1 is all that are allowed, −2 is one fewer, and so on. `None`
    changes nothing.
    """
    if not count:
        yield
        return
    count = count if count > 0 else max(1, thread_count() + 1 + count)
    token = _limit.set(count)
    try:
        with limit_blas(count):
            yield
    finally:
        _limit.reset(token)


def on_threads(
    run: Callable[[Piece], Result], pieces: Sequence[Piece], work: float, each: int = 1
) -> list[Result]:
    """`[run(piece) for piece in pieces]`, on as many threads as `work` nanoseconds deserve.

    What a piece spreads in turn has `each` threads.
    """
    results: list[Any] = [None] * len(pieces)
    turns = iter(range(len(pieces)))

    def drain() -> None:
        _limit.set(each)  # in a copy of the context
        for turn in turns:
            results[turn] = run(pieces[turn])

    threads = _threads_for(len(pieces), work)
    helpers = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in range(threads - 1)]
    try:
        copy_context().run(drain)
    finally:
        deque(turns, maxlen=0)  # after an interrupt, leave the helpers nothing more to start
        for helper in helpers:
            if not helper.cancel():  # one that has not woken yet is not waited for
                helper.result()
    return results


def side_by_side(
    run: Callable[[int], Result], count: int, threads: int, cancel: Callable[[], None]
) -> list[Result]:
    """`count` long pieces of work, which share the `threads`. If one fails, `cancel` ends the rest.

    BLAS keeps to one thread, so that their number changes no result.
    """

    def guarded(turn: int) -> Result:
        try:
            return run(turn)
        except BaseException:
            cancel()
            raise

    try:
        with limit_threads(threads), limit_blas(1):
            return on_threads(guarded, range(count), 1e12, max(1, threads // count))
    except BaseException:
        cancel()
        raise


def spread(run: Callable[[slice], Result], rows: int, work_per_row: float) -> list[Result]:
    """Call `run` on slices that cover `rows`, on as many threads as the work deserves."""
    work = rows * work_per_row
    if rows == 1:
        return [run(slice(0, 1))]
    threads = _threads_for(padded(rows) // LANES, work)
    pieces = threads * (1 + int(work / threads / _MOST_WORK))
    return on_threads(run, slices(rows, padded(max(1, -(-rows // pieces)))), work)


def spread_with_blas(
    run: Callable[[slice], Result], rows: int, work_per_row: float
) -> list[Result]:
    """`spread` for work that calls BLAS, whose own threads would spin against ours once done."""
    is_shared = _threads_for(padded(rows) // LANES, rows * work_per_row) > 1
    with limit_blas(1) if is_shared else nullcontext():
        return spread(run, rows, work_per_row)


def slices(count: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def _threads_for(pieces: int, work: float) -> int:
    deserved = min(pieces, int(work / _LEAST_WORK))
    return min(deserved, thread_count()) if deserved > 1 else 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process: threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="hetk")
