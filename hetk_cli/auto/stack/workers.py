"""Where members are fitted: on this process's threads, or on a cluster."""

import io
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.blas import load_blas
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import limit_threads, side_by_side, thread_count


class Assignment(NamedTuple):
    """A member's fit to the task's split; or, given its `earlier` fits, its final ones."""

    member: Member
    task: MemberTask
    earlier: Sequence[MemberFit] = ()

    def run(self, deadline: Deadline) -> Sequence[MemberFit]:
        """The new fits. There are none if the earlier ones stand."""
        task = replace(self.task, deadline=deadline)
        if not self.earlier:
            return [self.member.fit(task)]
        return () if deadline.passed else self.member.final(self.earlier, task)


class Cluster(Protocol):
    """Cores on other machines."""

    cores: int

    def map(self, run: Callable[[Any, Any], Any], shared: Any, pieces: Sequence[Any]) -> list[Any]:
        """`[run(shared, piece) for piece in pieces]`, each on one core."""


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(cluster: Cluster) -> Iterator[None]:
    """Within this block, members are fitted on the cluster."""
    token = _cluster.set(cluster)
    try:
        yield
    finally:
        _cluster.reset(token)


def in_best_order(fits: list[tuple[Member, int]], deadline: Deadline) -> list[tuple[Member, int]]:
    """The order in which to start these members' splits.

    The costly ones come first, so that no core is left waiting for the last. But the kernels' steps
    keep taking the interpreter's lock, and two of them hold each other up. So unless time may run
    out, they are spread evenly among the others.
    """
    fits = sorted(fits, key=lambda fit: -fit[0].cost)
    if math.isfinite(deadline.left):
        return fits
    starts = {}  # as a share of the work of its own kind
    for are_kernels in True, False:
        own = [fit for fit in fits if isinstance(fit[0], GaussianProcess) == are_kernels]
        costs = np.array([member.cost for member, _ in own])
        starts |= dict(zip(own, (costs.cumsum() - costs) / costs.sum(), strict=True))
    return sorted(fits, key=starts.__getitem__)


def carry_out(
    assignments: Sequence[Assignment], deadline: Deadline, memory: float
) -> list[Sequence[MemberFit]]:
    """Run the assignments side by side, each with its part of the time that is left.

    Only the first is sure to run. One for which no time was left gives no fits.
    """
    if not assignments:
        return []
    if cluster := _cluster.get():
        return _on_cluster(cluster, assignments, deadline)

    task = assignments[0].task
    threads = thread_count() if max(task.features.numbers.shape) >= TUNING.worth_threads else 1
    threads = min(threads, task.approximation.fits_at_once(len(task.targets), memory))
    costs = [assignment.member.cost for assignment in assignments]

    def run(turn: int) -> Sequence[MemberFit]:
        if turn and deadline.passed:  # even a fit of no steps takes time
            return ()
        share = min(1, threads * costs[turn] / sum(costs[turn:]))
        return assignments[turn].run(deadline.share(share))

    return side_by_side(run, count=len(assignments), at_once=threads, cancel=deadline.cancel)


def _on_cluster(
    cluster: Cluster, assignments: Sequence[Assignment], deadline: Deadline
) -> list[Sequence[MemberFit]]:
    """The table travels once, and the fits that come back point to our copy of it."""
    tasks = [assignment.task for assignment in assignments]
    parts = [part for task in tasks for part in (task.feature_map, task.features, task.targets)]
    shared = list({id(part): part for part in parts}.values())

    total_cost = sum(assignment.member.cost for assignment in assignments)
    messages = []
    for assignment in assignments:
        seconds = deadline.left * min(1, cluster.cores * assignment.member.cost / total_cost)
        messages.append(_packed((assignment, seconds), shared))

    results = [_unpacked(reply, shared) for reply in cluster.map(_work, shared, messages)]
    if any(was_late for _, was_late in results):
        deadline.miss()
    return [fits for fits, _ in results]


def _work(shared: list[Any], message: bytes) -> bytes:
    """What a core of the cluster runs."""
    load_blas()
    assignment, seconds = _unpacked(message, shared)
    deadline = Deadline(seconds)
    with limit_threads(1):
        fits = assignment.run(deadline)
    return _packed((fits, deadline.was_missed), shared)


def _packed(value: Any, shared: list[Any]) -> bytes:
    """A pickle in which each of the `shared` objects is only its position."""
    positions = {id(part): position for position, part in enumerate(shared)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            return positions.get(id(part))

    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def _unpacked(packed: bytes, shared: list[Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return shared[position]

    return Unpickler(io.BytesIO(packed)).load()
