"""Running batches of tasks on this machine.

Forked workers share the tables and the compiled code, where joblib's would import them anew.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hetk_cli.runtime.limits import Limits
from hetk_cli.search.runners.base import PULSE_SECONDS, Batch, Finished, worker_limits
from hetk_cli.search.task import Outcome, SplitTable, failure, run_tasks

log = logging.getLogger(__name__)

_WORTH_WORKERS = 0.1  # estimated seconds
_WORTH_WATCHING = 5.0  # longer work goes to a worker even on one core, so that the clock moves
_MOST_CRASHES = 3


@dataclass
class LocalRunner:
    split_tables: Mapping[str, SplitTable]
    cores: int
    memory: float
    fit_timeout: float
    must_stop_in_time: bool = False  # only a fit in a worker can be stopped at any moment

    def run(self, batches: Sequence[Batch], least_memory: float) -> Finished:
        workers = max(1, min(self.cores, len(batches), int(self.memory // least_memory)))
        if (cost := sum(task.cost for batch in batches for task in batch)) < _WORTH_WORKERS:
            workers = 1
        limits = worker_limits(self.memory / workers, least_memory, self.fit_timeout)
        threads = self.cores // workers
        if workers > 1 or cost > _WORTH_WATCHING or self.must_stop_in_time:
            yield from self._in_workers(batches, workers, limits, threads)
            return
        for batch in batches:
            yield batch, run_tasks(self.split_tables[batch[0].table], batch, limits, threads)

    def _in_workers(self, batches: Sequence[Batch], workers: int, *settings: Any) -> Finished:
        """A dead worker breaks the whole pool, so all that was in flight is tried again."""
        queue, crashes = deque(batches), Counter[Batch]()
        while queue:
            flying: dict[Future[Any], Batch] = {}
            try:
                with _pool(workers, self.split_tables) as pool:
                    while queue or flying:
                        # A batch on its last try runs alone, so that only the culprit fails.
                        is_suspect = bool(crashes) and any(
                            crashes[batch] == _MOST_CRASHES - 1
                            for batch in (*flying.values(), queue[0] if queue else ())
                        )
                        if queue and len(flying) < (1 if is_suspect else 2 * workers):
                            future = pool.submit(_work, queue[0], *settings)
                            flying[future] = queue.popleft()
                            continue
                        for future in wait(flying, PULSE_SECONDS, FIRST_COMPLETED).done:
                            results = future.result()
                            yield flying.pop(future), results
                        yield (), []
            except BrokenProcessPool:
                log.warning("A worker died. Its work is being done again.")
                for batch in flying.values():
                    crashes[batch] += 1
                    if crashes[batch] < _MOST_CRASHES:
                        queue.appendleft(batch)
                    else:
                        cause = "Its worker died each time. If memory ran out, lower --memory."
                        yield batch, [failure(task, cause) for task in batch]


_split_tables: Mapping[str, SplitTable] = {}


@contextmanager
def _pool(workers: int, split_tables: Mapping[str, SplitTable]) -> Iterator[ProcessPoolExecutor]:
    # Forked workers start at once, and share the tables, libraries and compiled code.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, context, _start_worker, (split_tables,))
    try:
        yield pool
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(split_tables: Mapping[str, SplitTable]) -> None:
    global _split_tables
    _split_tables = split_tables
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and ends us
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _work(batch: Batch, limits: Limits, threads: int) -> list[list[Outcome]]:
    return run_tasks(_split_tables[batch[0].table], batch, limits, threads)
