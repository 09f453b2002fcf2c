"""How much memory a fit takes. Each way yields a list that afterwards holds the most bytes."""

import threading
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

_SECONDS_BETWEEN_SAMPLES = 0.005


@contextmanager
def traced() -> Iterator[list[int]]:
    """Exact, but it slows each allocation."""
    peak = [0]
    tracemalloc.start()
    try:
        yield peak
    finally:
        peak[0] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()


@contextmanager
def sampled() -> Iterator[list[int]]:
    """The growth of the process. It costs nothing, but misses memory that is used again."""
    process, peak, done = psutil.Process(), [0], threading.Event()
    before = process.memory_info().rss

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_SAMPLES):
            peak[0] = max(peak[0], process.memory_info().rss - before)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
