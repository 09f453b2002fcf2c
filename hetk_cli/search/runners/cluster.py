"""Running batches of tasks on an existing `dask.distributed` cluster."""

import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from hetk_cli import __version__
from hetk_cli.errors import InputError, WorkError
from hetk_cli.machine import DEFAULT_MEMORY_SHARE, format_bytes, memory_budget
from hetk_cli.models.warm_up import warm_up
from hetk_cli.search.runners.base import PULSE_SECONDS, Batch, Finished, worker_limits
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
        self._client, self._split_tables, self._fit_timeout = client, split_tables, fit_timeout
        self.cores = max(1, sum(client.nthreads().values()))
        self._share = memory and memory_budget(memory) / self.cores
        self._tables: dict[str, Any] = {}

    def run(self, batches: Sequence[Batch], least_memory: float) -> Finished:
        from distributed import KilledWorker, as_completed

        waiting = enumerate(batches)
        flying: dict[Any, Batch] = {}
        finished = as_completed(loop=self._client.loop)
        settings = self._share, least_memory, self._fit_timeout, __version__
        while True:
            for position, batch in islice(waiting, _IN_FLIGHT - len(flying)):
                arguments = self._table(batch[0].table), pickle.dumps(batch), *settings
                future = self._client.submit(_work, *arguments, pure=False, priority=-position)
                flying[future] = batch
                finished.add(future)
            if not flying:
                return
            if not finished.has_ready():
                time.sleep(PULSE_SECONDS / 10)
                yield (), []
                continue
            batch = flying.pop(future := next(finished))
            with _failures("Finished fits are kept: see to the cluster, then repeat the command."):
                try:
                    results = future.result()
                except KilledWorker:
                    cause = "It killed every worker that tried it."
                    results = [failure(task, cause) for task in batch]
            yield batch, results

    def map(self, run: Callable[[Any, Any], Any], shared: Any, pieces: Sequence[Any]) -> list[Any]:
        """`[run(shared, piece) for piece in pieces]`. The first are started first."""
        there = self._sent(shared)
        with _sending():
            futures = [
                self._client.submit(_run, run, there, piece, __version__, pure=False, priority=-at)
                for at, piece in enumerate(pieces)
            ]
        with _failures("See to the cluster, or leave out --scheduler."):
            return self._client.gather(futures)

    def _table(self, name: str) -> Any:
        if name not in self._tables:
            self._tables[name] = self._sent(self._split_tables[name])
        return self._tables[name]

    def _sent(self, value: Any) -> Any:
        """A task, not scattered data, so that the scheduler can make it again if workers die."""
        with _sending():
            return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)


@contextmanager
def _sending() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


@contextmanager
def _failures(advice: str) -> Iterator[None]:
    try:
        yield
    except (InputError, WorkError):
        raise
    except Exception as error:
        raise WorkError(f"The cluster failed: {error!r:.200}. {advice}") from error


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of a cluster whose scheduler and workers all have this version of hetk."""
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install hetk with its dask extra.") from None

    def installed_version() -> str | None:  # sent by value, so that it runs without hetk
        try:
            import hetk_cli
        except ImportError:
            return None
        return hetk_cli.__version__

    with dask.config.set({"distributed.comm.timeouts.connect": f"{_CONNECT_SECONDS}s"}):
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Give its address as tcp://HOST:PORT, "
                "or leave --scheduler out to run on this machine."
            ) from error
    with client:
        # The scheduler unpickles each task on its way to a worker, and so imports its function.
        _require_version("The scheduler", client.run_on_scheduler(installed_version), __version__)
        if not client.nthreads():
            log.info(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        for worker, version in client.run(installed_version).items():
            _require_version(f"Worker {worker}", version, __version__)
        yield client


def _require_version(machine: str, found: str | None, wanted: str) -> None:
    if found != wanted:
        has = f"hetk {found}" if found else "no hetk"
        raise InputError(f"{machine} has {has}. Install hetk {wanted} there, as it is here.")


def _run(run: Callable[[Any, Any], Any], shared: Any, piece: Any, version: str) -> Any:
    _require_version("A worker", __version__, version)  # it may have joined late
    return run(shared, piece)


def _work(
    split_table: SplitTable,
    batch: bytes,
    share: float | None,
    least_memory: float,
    fit_timeout: float,
    version: str,
) -> list[list[Outcome]]:
    """A task takes one of its worker's threads, and that thread's part of the worker's memory."""
    from distributed import get_worker

    worker = get_worker()
    _require_version(f"Worker {worker.address}", __version__, version)  # it may have joined late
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
