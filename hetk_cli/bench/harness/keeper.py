"""Ends a worker, and all that it started, when the pipe from their parent closes.

It is a process of its own, because a library that holds the GIL would starve a thread.
"""

import os
import signal
import sys
from contextlib import suppress

import psutil

_GRACE = 0.5  # seconds


def family(pid: int) -> list[psutil.Process]:
    """The process and its descendants, or nothing if it is gone."""
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def end(pid: int) -> None:
    """SIGTERM comes first: joblib's tracker outlasts it, to remove what the others leave behind."""
    processes = family(pid)
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    for process in psutil.wait_procs(processes, _GRACE)[1]:
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # orphans have left the family, but not the group


if __name__ == "__main__":
    sys.stdin.buffer.read()
    end(int(sys.argv[1]))
