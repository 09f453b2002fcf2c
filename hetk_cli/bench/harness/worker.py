"""Measuring in another process, which a cap or Ctrl-C can end and which dies with this one.

A process pool cannot start the cap after a warm-up, nor end a worker's own children.
"""

import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from threading import Thread
from typing import IO, Any, Self

from hetk_cli.bench.harness import clock, keeper
from hetk_cli.bench.harness.clock import MB, Row, family_peak

PYTHON = (sys.executable, "-P")  # -P: no file in the user's folder can shadow a module
_LOOK_EVERY = 0.2  # seconds between two looks at the worker's memory
_TIME_TO_TIDY = 3  # seconds for an idle worker to shut its own pools down


class Worker:
    """Starts on first use, and again after it had to be ended."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._end(0 if error else _TIME_TO_TIDY)

    def measure(self, function: Callable[..., Row], *arguments: Any, cap: float = 1e9) -> Row:
        """What `function` returns, with a `status` and the figures of its `clock.timed` block.

        After `cap` seconds of that block the status is `capped`, and the figures are lower bounds.
        """
        process = self._process or self._start()
        assert process.stdin
        with suppress(BrokenPipeError):  # its death is reported below
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
        row: Row = {}
        peak, deadline = 0.0, None
        while True:
            wait = min(_LOOK_EVERY, deadline - time.monotonic()) if deadline else _LOOK_EVERY
            try:
                event, facts = self._reports.get(timeout=max(wait, 0))
            except Empty:
                event, facts = "silence" if process.poll() is None else "death", {}
            peak = max(peak, facts.pop("peak_mb", 0))
            row |= facts
            if event in ("start", "stop"):
                deadline = time.monotonic() + cap if event == "start" else None
            elif event == "done":
                return row | ({"peak_mb": peak} if "seconds" in row else {})
            elif event == "death":
                self._end()
                note = f"Its process died with status {process.returncode}. Was memory short?"
                return {"status": "failed", "note": note}
            elif deadline:
                peak = max(peak, family_peak(keeper.family(process.pid)) / MB)
                if time.monotonic() >= deadline:
                    self._end()
                    return {"status": "capped", "seconds": cap, "peak_mb": peak}

    def quickest(
        self,
        function: Callable[..., Row],
        *arguments: Any,
        repeats: int,
        patience: float,
        cap: float = 1e9,
    ) -> Row:
        """The quickest of so many `repeats`; or one alone, if all would outlast the `patience`."""
        rows = []
        for _ in range(repeats):
            row = self.measure(function, *arguments, cap=cap)
            if row["status"] != "ok":
                return row
            rows.append(row)
            if row["seconds"] * repeats > patience:
                break
        return min(rows, key=lambda row: row["seconds"])

    def _start(self) -> Popen[bytes]:
        self._process = process = _python("-c", f"import {clock.__name__} as c; c.serve()")
        self._keeper = _python("-m", keeper.__name__, str(process.pid))
        self._reports: SimpleQueue[tuple[str, Row]] = SimpleQueue()
        Thread(target=_relay, args=(process.stdout, self._reports), daemon=True).start()
        return process

    def _end(self, patience: float = 0) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        assert process.stdin
        if not patience:
            keeper.end(process.pid)
        with suppress(OSError, TimeoutExpired):
            process.stdin.close()
            process.wait(patience)
        self._keeper.communicate()  # closes its pipe, so that it ends whatever is left
        process.wait()


def measure_afresh(function: Callable[..., Row], *arguments: Any, cap: float = 1e9) -> Row:
    """`Worker.measure` in a process that has done nothing else."""
    with Worker() as worker:
        return worker.measure(function, *arguments, cap=cap)


def _python(*arguments: str) -> Popen[bytes]:
    """In a session of its own: Ctrl-C comes to us alone, and we end it."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    streams: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
    return Popen([*PYTHON, *arguments], env=environment, start_new_session=True, **streams)


def _relay(stream: IO[bytes], reports: SimpleQueue[tuple[str, Row]]) -> None:
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            reports.put(pickle.load(stream))
