"""What a search asks of the place where its tasks run."""

from collections.abc import Generator, Sequence
from typing import Protocol

from hetk_cli.runtime.limits import Limits
from hetk_cli.search.task import Outcome, Task

Batch = tuple[Task, ...]  # tasks that share a table, fold and encoding
Finished = Generator[tuple[Batch, list[list[Outcome]]], None, None]
PULSE_SECONDS = 0.1


class Runner(Protocol):
    cores: int

    def run(self, batches: Sequence[Batch], least_memory: float) -> Finished:
        """Yield each batch with its results, in any order. No fit needs over `least_memory`.

        While it waits, it yields an empty batch at every pulse. Closing it abandons the rest.
        """


def worker_limits(share: float, least_memory: float, fit_timeout: float) -> Limits:
    """Solvers get what the largest fit leaves of a worker's `share`, and at least a quarter."""
    return Limits(max(share - least_memory, share / 4), fit_timeout)
