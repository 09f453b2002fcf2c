"""The inside of a worker: it runs the functions that it is sent, and reports what they time."""

import os
import pickle
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from hetk_cli.errors import InputError, WorkError
from hetk_cli.runtime.machine import collect_garbage_seldom, format_bytes

Row = dict[str, Any]
MB = 1e6

_parent: BinaryIO | None = None


class Skipped(Exception):
    """Why a measurement is not attempted."""


def require_room(needed: float, budget: float) -> None:
    if needed > budget:
        raise Skipped(
            f"It would need about {format_bytes(needed)}, and the memory budget is "
            f"{format_bytes(budget)}. Raise --memory to run it."
        )


def peak_memory(process: psutil.Process) -> int:
    """The most bytes that it has held; where the system keeps no such mark, what it holds now."""
    with suppress(OSError):  # not getrusage, whose mark starts at the parent's
        if mark := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return 1024 * int(mark[1])
    with suppress(psutil.Error):
        memory = process.memory_info()
        return getattr(memory, "peak_wset", memory.rss)
    return 0


def family_peak(family: Sequence[psutil.Process]) -> int:
    """Of a process and its descendants. Pages that those share, as a fork does, count once."""
    total = sum(map(peak_memory, family[:1]))
    for descendant in family[1:]:
        with suppress(psutil.Error):
            memory = descendant.memory_full_info()
            total += max(peak_memory(descendant) - (memory.rss - memory.uss), 0)
    return total


def cpu_seconds() -> float:
    """Of this process, and of those of its children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@contextmanager
def timed() -> Iterator[None]:
    """The part of a function that is measured, and that a cap applies to."""
    me = psutil.Process()
    _tell("start", {"peak_mb": peak_memory(me) / MB})
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # lowers the mark to what is held now
    held, start = me.memory_info().rss, time.perf_counter()
    yield
    seconds, peak = time.perf_counter() - start, peak_memory(me)
    _tell("stop", {"seconds": seconds, "peak_mb": peak / MB, "growth_mb": max(peak - held, 0) / MB})


def time_command(command: list[str]) -> Row:
    with timed():
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise WorkError(f"The command ended with status {ended.returncode}. {last_line}")
    return {}


def serve() -> None:
    global _parent
    _parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the reports
    collect_garbage_seldom()
    with suppress(EOFError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                outcome = {"status": "ok"} | function(*arguments)
            except Skipped as reason:
                outcome = {"status": "skipped", "note": str(reason)}
            except (InputError, WorkError) as error:
                outcome = {"status": "failed", "note": str(error)}
            except Exception as error:
                outcome = {"status": "failed", "note": f"{type(error).__name__}: {error}"}
            _tell("done", outcome)


def _tell(event: str, facts: Row) -> None:
    if _parent:
        pickle.dump((event, facts), _parent)
        _parent.flush()
