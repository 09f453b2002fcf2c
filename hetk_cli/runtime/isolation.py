"""Calling a user's code in another process, so that a hang or a crash ends that call alone.

A process pool will not do: the workers of a cluster may not start one.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from typing import IO, Any, TypeVar

import cloudpickle

T = TypeVar("T")

_STARTING_SECONDS = 300  # for the imports that a call needs, which its own limit does not count
_helpers: dict[tuple[int, int], "_Helper"] = {}  # by process and thread


class IsolatedError(Exception):
    """The call raised, crashed or took too long."""


def call_isolated(function: Callable[..., T], *arguments: Any, seconds: float) -> T:
    """What the function returns. The process is kept for this thread's next call."""
    owner = os.getpid(), threading.get_ident()
    helper = _helpers.pop(owner, None) or _Helper()
    try:
        has_failed, result = helper.call(cloudpickle.dumps((function, arguments)), seconds)
    except BaseException:
        helper.end()
        raise
    _helpers[owner] = helper
    if has_failed:
        raise IsolatedError(result)
    return result


class _Helper:
    def __init__(self) -> None:
        self._process = Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=PIPE,
            stdout=PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C comes to the parent alone
        )
        self._replies = _messages_of(self._process.stdout, at_end=lambda: None)

    def call(self, pickled: bytes, seconds: float) -> tuple[bool, Any]:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # its death shows in the reply
            pickle.dump((sys.path, pickled), self._process.stdin)
            self._process.stdin.flush()
        self._reply(_STARTING_SECONDS)
        return self._reply(seconds)

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _reply(self, seconds: float) -> Any:
        try:
            reply = self._replies.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except Empty:
            raise IsolatedError(
                f"It was stopped after {seconds:.0f} s. If it needs longer, raise --fit-timeout."
            ) from None
        if reply is None:
            raise IsolatedError(f"Its process died, with status {self._process.wait()}.")
        return reply


def _messages_of(stream: IO[bytes] | None, at_end: Callable[[], None]) -> SimpleQueue[Any]:
    """Those that come down a pipe, and `None` when it closes."""
    messages: SimpleQueue[Any] = SimpleQueue()

    def relay() -> None:
        assert stream
        with stream, suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(stream))
        at_end()
        messages.put(None)

    threading.Thread(target=relay, daemon=True).start()
    return messages


def _serve() -> None:
    """Answer each call twice: when it starts, and when it is over. End with the parent."""
    calls = _messages_of(os.fdopen(os.dup(0), "rb"), at_end=lambda: os._exit(0))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the user's code prints is no reply

    def reply(has_failed: bool, result: Any) -> None:
        pickle.dump((has_failed, result), replies)
        replies.flush()

    while True:
        paths, pickled = calls.get()
        sys.path += [path for path in paths if path not in sys.path]
        has_started = False
        try:
            function, arguments = pickle.loads(pickled)
            reply(False, has_started := True)
            reply(False, function(*arguments))
        except BaseException as error:  # it may even call exit()
            for _ in range(1 if has_started else 2):
                reply(True, f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    _serve()
