"""Ends a worker, and all that it started, when the pipe from their parent closes.

It is a process of its own, because a library that holds the GIL would starve a thread.
"""

import os
import signal
import sys
from contextlib import suppress

import psutil


def family(pid: int) -> list[psutil.Process]:
    """The process and its descendants, or nothing if it is gone."""
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def end(pid: int) -> None:
    for process in family(pid):
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # orphans have left the family, but not the group


if __name__ == "__main__":
    sys.stdin.buffer.read()
    end(int(sys.argv[1]))
