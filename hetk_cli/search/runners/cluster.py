"""Running batches of tasks on an existing `dask.distributed` cluster."""

import asyncio
import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import cloudpickle

from hetk_cli.errors import InputError, WorkError
from hetk_cli.models.warm_up import warm_up
from hetk_cli.runtime.machine import DEFAULT_MEMORY_SHARE, format_bytes, memory_budget
from hetk_cli.search.runners.base import PULSE_SECONDS, Batch, Finished, worker_limits
from hetk_cli.search.runners.cluster_checks import WorkerWatch, require_versions, version_checked
from hetk_cli.search.task import Outcome, SplitTable, failure, run_tasks

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 4
_IN_FLIGHT = 2000  # batches; the scheduler slows down when it holds very many


class ClusterRunner:
    def __init__(
        self,
        client: Any,
        split_tables: Mapping[str, SplitTable],
        memory: str | None,
        fit_timeout: float,
    ) -> None:
        self._client = client
        self._split_tables = split_tables
        self._fit_timeout = fit_timeout
        self._watch = WorkerWatch(client)
        self.cores = max(1, sum(client.nthreads().values()))
        self._share = memory and memory_budget(memory) / self.cores
        self._tables: dict[str, Any] = {}

    def run(self, batches: Sequence[Batch], least_memory: float) -> Finished:
        from distributed import KilledWorker, as_completed

        waiting = enumerate(batches)
        flying: dict[Any, Batch] = {}
        finished = as_completed(loop=self._client.loop)
        settings = self._share, least_memory, self._fit_timeout
        advice = "Finished fits are kept: see to the cluster, then repeat the command."
        while True:
            for position, batch in islice(waiting, _IN_FLIGHT - len(flying)):
                arguments = self._table(batch[0].table), cloudpickle.dumps(batch), *settings
                future = self._submit(_work, *arguments, priority=-position)
                flying[future] = batch
                finished.add(future)
            if not flying:
                return
            if not finished.has_ready():
                with self._failures(advice):
                    self._watch.check()
                time.sleep(PULSE_SECONDS / 10)
                yield (), []
                continue
            batch = flying.pop(future := next(finished))
            with self._failures(advice):
                try:
                    (results,) = self._results([future])
                except KilledWorker:
                    cause = "It killed every worker that tried it."
                    results = [failure(task, cause) for task in batch]
            yield batch, results

    def map(self, run: Callable[[Any, Any], Any], shared: Any, pieces: Sequence[Any]) -> list[Any]:
        """`[run(shared, piece) for piece in pieces]`. The first are started first."""
        there = self._sent(shared)
        with _sending():
            futures = [
                self._submit(run, there, piece, priority=-at) for at, piece in enumerate(pieces)
            ]
        with self._failures("See to the cluster, or leave out --scheduler."):
            return self._results(futures)

    def _results(self, futures: Sequence[Any]) -> list[Any]:
        """Dask itself would wait for good for a worker, even for a finished result that it lost."""
        gathering = asyncio.run_coroutine_threadsafe(
            self._client.gather(futures, asynchronous=True), self._client.loop.asyncio_loop
        )
        while not wait([gathering], timeout=PULSE_SECONDS).done:
            self._watch.check()
        return gathering.result()

    @contextmanager
    def _failures(self, advice: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except WorkError as error:
            raise WorkError(f"{error} {advice}") from error
        except Exception as error:
            # The cause may be a worker that joined late, with another hetk or none.
            with suppress(OSError, RuntimeError):  # the scheduler is gone
                require_versions(self._client)
            raise WorkError(f"The cluster failed: {error!r:.200}. {advice}") from error

    def _table(self, name: str) -> Any:
        if name not in self._tables:
            self._tables[name] = self._sent(self._split_tables[name])
        return self._tables[name]

    def _sent(self, value: Any) -> Any:
        """A task, not scattered data, so that the scheduler can make it again if workers die."""
        with _sending():
            return self._submit(pickle.loads, pickle.dumps(value))

    def _submit(self, function: Callable[..., Any], *arguments: Any, priority: int = 0) -> Any:
        task = version_checked(function)
        return self._client.submit(task, *arguments, pure=False, priority=priority)


@contextmanager
def _sending() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of a cluster whose scheduler and workers all have this version of hetk."""
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install hetk with its dask extra.") from None

    with dask.config.set({"distributed.comm.timeouts.connect": f"{_CONNECT_SECONDS}s"}):
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Give its address as tcp://HOST:PORT, "
                "or leave --scheduler out to run on this machine."
            ) from error
    with client:
        if not client.nthreads():
            require_versions(client)  # the scheduler's, before what may be a long wait
            log.info(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        require_versions(client)
        yield client


def _work(
    split_table: SplitTable,
    batch: bytes,
    share: float | None,
    least_memory: float,
    fit_timeout: float,
) -> list[list[Outcome]]:
    """A task takes one of its worker's threads, and that thread's part of the worker's memory."""
    from distributed import get_worker

    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    own = (DEFAULT_MEMORY_SHARE * limit if limit else memory_budget(None)) / worker.state.nthreads
    if (memory := min(own, share or own)) < least_memory:
        raise InputError(
            f"A fit needs about {format_bytes(least_memory)}, and worker {worker.address} has "
            f"{format_bytes(memory)} for each thread. Give it more memory, or fewer threads."
        )
    warm_up()
    limits = worker_limits(memory, least_memory, fit_timeout)
    return run_tasks(split_table, pickle.loads(batch), limits, threads=1)
