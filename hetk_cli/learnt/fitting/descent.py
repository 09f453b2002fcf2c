"""Metrics and a penalty are learnt by Adam's steps on the held-out loss of small batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from hetk_cli.encoding.targets import Targets
from hetk_cli.kernels.cpu.blas import limit_blas
from hetk_cli.learnt.features import FeatureMaker, Features
from hetk_cli.learnt.fitting.clock import Clock
from hetk_cli.learnt.fitting.leave_out import held_out_gradient
from hetk_cli.learnt.fitting.losses import Indicators, Squares
from hetk_cli.learnt.fitting.unknowns import Start, Unknowns
from hetk_cli.learnt.metric import Metric
from hetk_cli.learnt.pairs import Points, similarities, text_distances

SMALL_TABLE, _USUAL_TABLE = 1200, 4000  # rows
_SMALL_STEPS, _STEPS = 40, 80
_SMALL_BATCH, _BATCH, _LARGE_BATCH = 256, 384, 512
_RATE = 0.25
_MOMENTUM, _SQUARES_MOMENTUM = 0.8, 0.95
_POOL_CELLS = 2_000_000  # of the rows that batches are drawn from
_POOL_ROWS = 1000, 50_000
_CENTRES_AT_ONCE = 4
_PLAIN_STEPS = 8  # before the metric is good enough to find neighbours


@dataclass(frozen=True)
class Effort:
    steps: int
    batch: int

    @classmethod
    def suiting(cls, rows: int, steps: int | None = None) -> "Effort":
        if rows <= SMALL_TABLE:
            return cls(steps or _SMALL_STEPS, _SMALL_BATCH)
        growth = np.clip(rows / _USUAL_TABLE, 1, 9) ** 0.5
        return cls(steps or int(_STEPS * growth), _BATCH if growth < 1.25 else _LARGE_BATCH)


@dataclass(frozen=True, eq=False)
class Descent:
    maker: FeatureMaker
    features: Features
    loss: Squares
    groups: np.ndarray | None
    rng: np.random.Generator

    def run(
        self, starts: Sequence[Start], rows: np.ndarray, effort: Effort, clock: Clock
    ) -> tuple[tuple[Metric, ...], float]:
        """The metrics and the penalty, learnt from `rows` alone."""
        unknowns = Unknowns(self.maker, starts, self.loss.unknowns)
        room = np.clip(_POOL_CELLS // len(self.maker.layout.names), *_POOL_ROWS)
        pool = self.rng.permutation(rows)[:room]
        batches = self._batches(unknowns, pool, min(effort.batch, len(pool)))
        mean, square, done = 0.0, 0.0, 0.0
        for step in range(1, effort.steps + 1):
            if clock.is_up():
                break
            batch = next(batches)
            gradient = held_out_gradient(
                Points.of(unknowns.metrics(), self.features[batch]),
                self.loss,
                batch,
                None if self.groups is None else self.groups[batch],
                unknowns.penalty,
                unknowns.named["loss"],
            )
            self.loss.revise(batch, gradient.means, gradient.variances)
            slopes = unknowns.slopes(gradient) * len(rows) / len(batch)
            slopes += unknowns.vector / np.square(unknowns.deviations)
            mean += (slopes - mean) * (1 - _MOMENTUM) / (1 - _MOMENTUM**step)
            square += (slopes**2 - square) * (1 - _SQUARES_MOMENTUM) / (1 - _SQUARES_MOMENTUM**step)
            # The rate falls to zero over the second half: of the steps, or else of the time.
            rate = _RATE * min(1, 2 * (1 - done))
            unknowns.vector -= (
                rate * np.minimum(unknowns.deviations, 1) * mean / np.sqrt(square + 1e-12)
            )
            done = step / effort.steps
            if (used := clock.used()) > max(done, 0.5):
                done = used
                clock.ran_out.set()
        return unknowns.metrics(), unknowns.penalty

    def _batches(self, unknowns: Unknowns, pool: np.ndarray, size: int) -> Iterator[np.ndarray]:
        """Random rows show the broad shape. One row's neighbours, in turn, show the fine scale."""
        plain, near = self._shuffled(pool, size), self._neighbourhoods(unknowns, pool, size)
        for step in count():
            is_near = step % 2 and step >= _PLAIN_STEPS and size < len(pool)
            yield next(near if is_near else plain)

    def _shuffled(self, pool: np.ndarray, size: int) -> Iterator[np.ndarray]:
        while True:
            yield from self.rng.permutation(pool)[: len(pool) // size * size].reshape(-1, size)

    def _neighbourhoods(
        self, unknowns: Unknowns, pool: np.ndarray, size: int
    ) -> Iterator[np.ndarray]:
        features, visits = self.features[pool], np.zeros(len(pool))
        while True:
            metrics, candidates = unknowns.metrics()[:1], self.rng.integers(len(pool), size=64)
            pair = Points.of(metrics, features), Points.of(metrics, features[candidates])
            alike = similarities(0, *pair, text_distances(*pair))
            for _ in range(_CENTRES_AT_ONCE):
                # The least visited, or rows in sparse regions would seldom be in a batch.
                centre = visits[candidates].argmin()
                nearest = np.argpartition(
                    -alike[:, centre] * self.rng.uniform(1, 1.001, len(pool)), size
                )[:size]
                visits[nearest] += 1
                yield pool[nearest]


def learn_metric(
    maker: FeatureMaker, features: Features, targets: Targets, squared: bool, seed: int
) -> Metric:
    """One metric, for any model to use."""
    kind = Indicators if targets.classes else Squares
    loss = kind(targets, targets.row_weights / targets.row_weights.mean())
    descent = Descent(maker, features, loss, distinct_groups(targets), np.random.default_rng(seed))
    rows, effort = np.arange(len(features)), Effort.suiting(len(features))
    with limit_blas(1):
        return descent.run([Start(squared)], rows, effort, Clock())[0][0]


def distinct_groups(targets: Targets) -> np.ndarray | None:
    """The groups, unless holding one out is the same as holding out one row, or all."""
    groups = targets.groups
    return groups if groups is not None and 1 < len(np.unique(groups)) < len(groups) else None
