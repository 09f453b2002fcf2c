"""Where members are fitted: on this process's threads, in copies of it, or on a cluster."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.blas import load_blas
from hetk_cli.runtime.forks import can_fork, in_forks
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.packing import packed, unpacked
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
    at_once = min(thread_count(), task.approximation.fits_at_once(len(task.targets), memory))
    if at_once > 1 and suits_forks(rows=len(task.targets), steps=task.steps):
        run = partial(_run_turn, assignments, deadline=deadline, at_once=at_once)
        shared = _shared_by(assignments)
        return in_forks(run, len(assignments), at_once=at_once, deadline=deadline, shared=shared)
    return _on_threads(assignments, deadline, at_once if suits_threads(task.features) else 1)


def suits_forks(*, rows: int, steps: int | None) -> bool:
    """Whether the interpreter does much of a fit, and the fit is worth starting a process for."""
    is_brief = steps is not None and steps < TUNING.worth_processes
    return rows <= TUNING.most_rows_to_fork and not is_brief and can_fork()


def suits_threads(features: Features) -> bool:
    """Whether a fit's steps are long enough that the interpreter's lock is mostly free."""
    return max(features.numbers.shape) >= TUNING.worth_threads


def _run_turn(
    assignments: Sequence[Assignment], turn: int, *, deadline: Deadline, at_once: int
) -> Sequence[MemberFit]:
    if turn and deadline.passed:  # even a fit of no steps takes time
        return ()
    costs = [assignment.member.cost for assignment in assignments[turn:]]
    share = min(1, at_once * costs[0] / sum(costs))
    return assignments[turn].run(deadline.share(share))


def _on_threads(
    assignments: Sequence[Assignment], deadline: Deadline, at_once: int
) -> list[Sequence[MemberFit]]:
    """Unless time may run out before their turn, the kernels are spread among the other members.

    Their steps keep taking the interpreter's lock, so that two of them hold each other up.
    """
    order = np.arange(len(assignments))
    if math.isinf(deadline.left):
        order = _with_kernels_apart([assignment.member for assignment in assignments])
    in_order = [assignments[position] for position in order.tolist()]
    run = partial(_run_turn, in_order, deadline=deadline, at_once=at_once)
    fits = side_by_side(run, count=len(order), at_once=at_once, cancel=deadline.cancel)
    return [fits[turn] for turn in order.argsort()]


def _with_kernels_apart(members: Sequence[Member]) -> np.ndarray:
    """An order in which the kernels' work and the others' advance at the same pace."""
    costs = np.array([member.cost for member in members])
    is_kernel = np.array([isinstance(member, GaussianProcess) for member in members])
    starts = np.empty(len(members))
    for own in is_kernel, ~is_kernel:
        starts[own] = (costs[own].cumsum() - costs[own]) / costs[own].sum()
    return starts.argsort(kind="stable")


def _shared_by(assignments: Sequence[Assignment]) -> list[Any]:
    """The parts of the table, to which fits point."""
    tasks = [assignment.task for assignment in assignments]
    parts = [part for task in tasks for part in (task.feature_map, task.features, task.targets)]
    return list({id(part): part for part in parts}.values())


def _on_cluster(
    cluster: Cluster, assignments: Sequence[Assignment], deadline: Deadline
) -> list[Sequence[MemberFit]]:
    """The table travels once, and the fits that come back point to our copy of it."""
    shared = _shared_by(assignments)
    total_cost = sum(assignment.member.cost for assignment in assignments)
    messages = []
    for assignment in assignments:
        seconds = deadline.left * min(1, cluster.cores * assignment.member.cost / total_cost)
        messages.append(packed((assignment, seconds), shared))

    results = [unpacked(reply, shared) for reply in cluster.map(_work, shared, messages)]
    if any(was_late for _, was_late in results):
        deadline.miss()
    return [fits for fits, _ in results]


def _work(shared: list[Any], message: bytes) -> bytes:
    """What a core of the cluster runs."""
    load_blas()
    assignment, seconds = unpacked(message, shared)
    deadline = Deadline(seconds)
    with limit_threads(1):
        fits = assignment.run(deadline)
    return packed((fits, deadline.was_missed), shared)
