"""Work of many short steps, shared with forked copies of this process.

Threads would queue for the interpreter's lock between the steps: on a small table, two of them are
hardly faster than one. A copy shares the table and the compiled code, and starts in milliseconds.
It is only a helper. Whatever it fails to deliver is done again here, where an error can be raised.
"""

import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any, NoReturn, TypeVar

import psutil

from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.packing import packed, unpacked
from hetk_cli.runtime.threads import is_only_thread, limit_threads, thread_count

_MOST_HELD = 4e9  # bytes of a process, beyond which copying its page tables takes too long
_TICKET = 2  # bytes that name a turn. A pipe hands each ticket to one reader only
_MOST_TURNS = 2000  # whose tickets fit any pipe

Result = TypeVar("Result")


def can_fork() -> bool:
    """Not beside other threads, whose locks would stay shut in the copy. Nor off Linux."""
    is_safe = sys.platform == "linux" and is_only_thread()
    return is_safe and psutil.Process().memory_info().rss < _MOST_HELD


def in_forks(
    run: Callable[[int], Result],
    count: int,
    *,
    at_once: int,
    deadline: Deadline,
    shared: Sequence[Any],
) -> list[Result]:
    """`[run(turn) for turn in range(count)]`, in so many processes, which divide the cores.

    `run` must change nothing that is needed later, except that it may miss the `deadline`. Its
    results come back as pickles, in which the `shared` objects stand for our own.
    """
    results: dict[int, Result] = {}
    processes = min(at_once, count)
    threads = max(1, thread_count() // processes)
    with limit_blas(1), limit_threads(threads), ExitStack() as cleanup:
        tickets = cleanup.enter_context(_tickets(min(count, _MOST_TURNS)))
        helpers = []
        with suppress(OSError):  # the system has no room for one more
            for _ in range(processes - 1):
                helpers.append(_Helper(run, tickets, deadline, shared))
                cleanup.callback(helpers[-1].end)
        for turn in _turns(tickets):
            results[turn] = run(turn)
        for helper in helpers:
            results |= helper.results()
        return [results[turn] if turn in results else run(turn) for turn in range(count)]


class _Helper:
    """A copy of this process, which takes turns until there are no more."""

    def __init__(
        self,
        run: Callable[[int], Any],
        tickets: IO[bytes],
        deadline: Deadline,
        shared: Sequence[Any],
    ) -> None:
        self._deadline = deadline
        self._shared = shared
        reading, writing = os.pipe()
        self._replies = os.fdopen(reading, "rb")
        with os.fdopen(writing, "wb") as reply, warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # about our own idle threads
            self._process = os.fork()
            if not self._process:
                self._serve(run, tickets, reply)

    def results(self) -> dict[int, Any]:
        """Wait for it. There are none if it failed or was killed."""
        try:
            results, was_late = unpacked(self._replies.read(), self._shared)
        except (EOFError, pickle.UnpicklingError):
            return {}
        if was_late:
            self._deadline.miss()
        return results

    def end(self) -> None:
        self._replies.close()
        with suppress(ProcessLookupError, ChildProcessError):  # the program reaps its children
            os.kill(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)

    def _serve(self, run: Callable[[int], Any], tickets: IO[bytes], reply: IO[bytes]) -> NoReturn:
        try:
            self._replies.close()  # so that writing fails, and does not wait, if we are orphaned
            results = {turn: run(turn) for turn in _turns(tickets)}
            reply.write(packed((results, self._deadline.was_missed), self._shared))
            reply.close()
        finally:
            os._exit(0)


def _tickets(count: int) -> IO[bytes]:
    """A pipe that holds one for each turn."""
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(b"".join(turn.to_bytes(_TICKET) for turn in range(count)))
    return os.fdopen(reading, "rb", buffering=0)


def _turns(tickets: IO[bytes]) -> Iterator[int]:
    while ticket := tickets.read(_TICKET):
        yield int.from_bytes(ticket)
