"""Threads for the compiled loops.

Each output value is computed by one thread, so their number changes nothing but BLAS's rounding.
A plain pool, unlike OpenMP, leaves no thread spinning against BLAS, lets Ctrl-C in, and can be
started again after a fork.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.lanes import LANES, padded
from hetk_cli.runtime.machine import allowed_threads

_LEAST_WORK = 3e5  # nanoseconds that are worth waking a thread for
_MOST_WORK = 1e8  # nanoseconds between two chances for Ctrl-C
_NAME = "hetk"  # with which those of the pool's threads start

Piece = TypeVar("Piece")
Result = TypeVar("Result")


class _Idle:
    """A `count` of threads that have nothing to do."""

    def __init__(self, count: int) -> None:
        self.count, self._lock = count, threading.Lock()

    def take(self, wanted: int) -> int:
        with self._lock:
            taken = max(0, min(wanted, self.count))
            self.count -= taken
        return taken

    def add(self, count: int) -> None:
        with self._lock:
            self.count += count


_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_lent: ContextVar[_Idle | None] = ContextVar("lent_threads", default=None)


def thread_count() -> int:
    """Those that could work for the caller now."""
    if idle := _lent.get():
        return 1 + max(idle.count, 0)
    return _limit.get() or allowed_threads()


def is_only_thread() -> bool:
    """Whether no other thread of the interpreter is at work, or could be."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    return not _lent.get() and all(thread.name.startswith(_NAME) for thread in others)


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
    run: Callable[[Piece], Result], pieces: Sequence[Piece], work: float
) -> list[Result]:
    """`[run(piece) for piece in pieces]`, on as many threads as `work` nanoseconds deserve."""
    return _shared_out(run, pieces, int(min(work / _LEAST_WORK, len(pieces))), lends=False)


def side_by_side(
    run: Callable[[int], Result], count: int, at_once: int, cancel: Callable[[], None]
) -> list[Result]:
    """`count` long pieces of work. If one fails, `cancel` ends the rest.

    A thread with no piece helps the others with whatever they spread. BLAS keeps to one thread, so
    that their number changes no result.
    """

    def guarded(turn: int) -> Result:
        try:
            return run(turn)
        except BaseException:
            cancel()
            raise

    try:
        with limit_blas(1):
            return _shared_out(guarded, range(count), at_once, lends=True)
    except BaseException:
        cancel()
        raise


def _shared_out(
    run: Callable[[Piece], Result], pieces: Sequence[Piece], at_once: int, lends: bool
) -> list[Result]:
    results: list[Any] = [None] * len(pieces)
    turns, helpers = iter(range(len(pieces))), list[Future[None]]()
    idle = _lent.get() or _Idle(thread_count() - 1 if lends or at_once > 1 else 0)

    def drain(before_each: Callable[[int], None]) -> None:
        _limit.set(1)  # in a copy of the context
        _lent.set(idle if lends else None)
        for turn in turns:
            before_each(turn)
            results[turn] = run(pieces[turn])

    def recruit(turn: int) -> None:
        for _ in range(idle.take(min(at_once - len(helpers), len(pieces) - turn) - 1)):
            helpers.append(_pool(os.getpid()).submit(copy_context().run, drain, lambda _: None))
            helpers[-1].add_done_callback(lambda _: idle.add(1))

    try:
        copy_context().run(drain, recruit)
    finally:
        deque(turns, maxlen=0)  # after an interrupt, leave the helpers nothing more to start
        # One that has not woken yet is not waited for. While this thread waits, it counts as idle.
        if working := [helper for helper in helpers if not helper.cancel()]:
            idle.add(1)
            wait(working)
            idle.add(-1)
    for helper in working:
        helper.result()
    return results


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
    """Slices of `step` items that cover `count` items. The last may be shorter."""
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def consecutive(sizes: Sequence[int]) -> list[slice]:
    """Slices of these sizes, each of which starts where the last one ended."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def _threads_for(pieces: int, work: float) -> int:
    deserved = min(pieces, int(work / _LEAST_WORK))
    return min(deserved, thread_count()) if deserved > 1 else 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: threads do not survive a fork. Some of them only wait for others."""
    return ThreadPoolExecutor(2 * (os.cpu_count() or 1), thread_name_prefix=_NAME)
