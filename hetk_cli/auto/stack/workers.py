"""Where members are fitted: on this process's threads, or on a cluster."""

import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from hetk_cli.auto.members import Member, MemberFit, MemberJob
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import limit_threads, side_by_side, thread_count

_WORTH_THREADS = 150  # rows or numeric columns, below which a step is mostly the interpreter's work


class Piece(NamedTuple):
    """A member's fit to the job's split; or, given its `earlier` fits, its final ones."""

    member: Member
    job: MemberJob
    earlier: Sequence[MemberFit] = ()

    def done(self, deadline: Deadline) -> Sequence[MemberFit]:
        """No fits, if the earlier ones stand."""
        job = replace(self.job, deadline=deadline)
        if not self.earlier:
            return [self.member.fit(job)]
        return () if deadline.passed else self.member.final(self.earlier, job)


class Cluster(Protocol):
    cores: int

    def map(self, run: Callable[[Any, Any], Any], shared: Any, pieces: Sequence[Any]) -> list[Any]:
        """`[run(shared, piece) for piece in pieces]`, each on one core."""


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(cluster: Cluster) -> Iterator[None]:
    token = _cluster.set(cluster)
    try:
        yield
    finally:
        _cluster.reset(token)


def fitted(pieces: Sequence[Piece], deadline: Deadline, memory: float) -> list[Sequence[MemberFit]]:
    """Side by side, each with its part of the time that is left. Only the first is sure to run."""
    if not pieces:
        return []
    costs = [piece.member.cost for piece in pieces]
    if cluster := _cluster.get():
        return _remotely(cluster, pieces, [cost / sum(costs) for cost in costs], deadline)
    rows, approximation = len(pieces[0].job.targets), pieces[0].job.approximation
    size = max(pieces[0].job.features.numbers.shape)
    threads = thread_count() if size >= _WORTH_THREADS else 1
    threads = min(threads, approximation.fits_at_once(rows, memory))

    def run(turn: int) -> Sequence[MemberFit]:
        if turn and deadline.passed:  # even a fit of no steps takes time
            return ()
        return pieces[turn].done(deadline.share(min(1, threads * costs[turn] / sum(costs[turn:]))))

    return side_by_side(run, len(pieces), threads, deadline.cancel)


def _remotely(
    cluster: Cluster, pieces: Sequence[Piece], shares: list[float], deadline: Deadline
) -> list[Sequence[MemberFit]]:
    """The table travels once, and the fits that come back point to our copy of it."""
    parts = ((job.feature_map, job.features, job.targets) for _, job, _ in pieces)
    shared = list({id(each): each for own in parts for each in own}.values())
    seconds = [deadline.left * min(1, cluster.cores * share) for share in shares]
    packed = [_packed(each, shared) for each in zip(pieces, seconds, strict=True)]
    results = [_unpacked(each, shared) for each in cluster.map(_work, shared, packed)]
    if any(is_late for _, is_late in results):
        deadline.miss()
    return [fits for fits, _ in results]


def _work(shared: list[Any], packed: bytes) -> bytes:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before threads are limited)

    piece, seconds = _unpacked(packed, shared)
    with limit_threads(1):
        fits = piece.done(deadline := Deadline(seconds))
    return _packed((fits, deadline.was_missed), shared)


def _packed(value: Any, shared: list[Any]) -> bytes:
    places = {id(each): place for place, each in enumerate(shared)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            return places.get(id(part))

    Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def _unpacked(packed: bytes, shared: list[Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return shared[place]

    return Unpickler(io.BytesIO(packed)).load()
