"""What a Dask cluster must have to be of use: this version of hetk, and a living worker."""

import logging
import os
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import hetk_cli
from hetk_cli.errors import InputError, WorkError

log = logging.getLogger(__name__)

_ASK_EVERY = 1.0  # seconds between counts of the workers


class WorkerWatch:
    """Ends a wait on a cluster that has lost its last worker, or gained one with another hetk."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._patience = _patience()
        self._last_asked = time.monotonic()
        self._empty_since: float | None = None
        self._known = set(client.nthreads())

    def check(self) -> None:
        """Call it while waiting. It is cheap, since it seldom asks the scheduler."""
        now = time.monotonic()
        if now - self._last_asked < _ASK_EVERY:
            return
        self._last_asked = now
        workers = set(self._client.nthreads())
        if newcomers := workers - self._known:
            # One that cannot unpickle the table would hold its tasks for good.
            _require_worker_versions(self._client, sorted(newcomers))
            self._known |= newcomers
        if workers:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = now
            log.warning(f"The last worker is gone. Waiting {self._patience:g} s for another.")
        elif now - self._empty_since > self._patience:
            raise WorkError(
                f"The cluster has had no worker for {self._patience:g} s; "
                "HETK_WORKER_TIMEOUT sets that wait."
            )


def version_checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, made to fail on a worker whose hetk is not the one here. It may have joined late.

    A worker that cannot unpickle a task dies of it. So the check travels by value, and `function`
    stays packed until the check has passed.
    """
    wanted = hetk_cli.__version__
    packed = pickle.dumps(function)

    def hetk_task(*arguments: Any) -> Any:
        from hetk_cli import __version__

        if __version__ != wanted:
            raise ImportError(f"A worker has hetk {__version__}, not {wanted}")
        return pickle.loads(packed)(*arguments)

    return hetk_task


def require_versions(client: Any) -> None:
    """Refuse a scheduler or a worker whose hetk is not the one here."""
    # The scheduler may unpickle what passes through it, such as a worker's error.
    _require_version("The scheduler", client.run_on_scheduler(_version_reader()))
    _require_worker_versions(client, workers=None)


def _require_worker_versions(client: Any, workers: list[str] | None) -> None:
    versions = client.run(_version_reader(), workers=workers, on_error="ignore")
    for worker, version in versions.items():
        _require_version(f"Worker {worker}", version)


def _version_reader() -> Callable[[], str | None]:
    """A local function is sent by value, and so runs where there is no hetk."""

    def installed_version() -> str | None:
        try:
            from hetk_cli import __version__
        except ImportError:
            return None
        return __version__

    return installed_version


def _require_version(machine: str, found: str | None) -> None:
    wanted = hetk_cli.__version__
    if found != wanted:
        has = f"hetk {found}" if found else "no hetk"
        raise InputError(f"{machine} has {has}. Install hetk {wanted} there, as it is here.")


def _patience() -> float:
    """The seconds for which a cluster may be without workers."""
    text = os.environ.get("HETK_WORKER_TIMEOUT") or "20"
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise InputError(f"HETK_WORKER_TIMEOUT must be a positive number of seconds, not '{text}'.")
