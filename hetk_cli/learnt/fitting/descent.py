"""Metrics and a penalty are learnt by Adam's steps on the held-out loss of small batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.targets import Targets
from hetk_cli.kernels.cpu.blas import limit_blas
from hetk_cli.learnt.features import FeatureMaker, Features
from hetk_cli.learnt.fitting.batches import Batches
from hetk_cli.learnt.fitting.clock import Clock
from hetk_cli.learnt.fitting.leave_out import held_out_gradient
from hetk_cli.learnt.fitting.losses import Indicators, Squares
from hetk_cli.learnt.fitting.plan import Effort
from hetk_cli.learnt.fitting.unknowns import Start, Unknowns
from hetk_cli.learnt.metric import Metric
from hetk_cli.learnt.pairs import Points

_RATE = 0.25
_MOMENTUM, _SQUARES_MOMENTUM = 0.8, 0.95
_POOL_CELLS = 2_000_000  # of the rows that batches are drawn from
_POOL_ROWS = 1000, 50_000
_PLAIN_STEPS = 8  # before the metric is good enough to find neighbours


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
        chances = self.loss.chances(effort.batch / len(pool))
        batches = Batches(self.features, pool, chances[pool], self.rng)
        thinned = self.loss.weighted(1 / chances)
        levels = [np.count_nonzero(counts) for counts in self.maker.counts]
        sparse = self.maker.counted[np.greater(levels, effort.batch)]
        mean, square, done = 0.0, 0.0, 0.0
        for step in range(1, effort.steps + 1):
            if clock.is_up():
                break
            size = effort.batch_at(done)
            metrics, loss = unknowns.metrics(), self.loss
            if step % 4 == 2 and len(sparse):
                batch = batches.of_levels(size, sparse[step // 4 % len(sparse)])
            elif step % 2 and step > _PLAIN_STEPS:
                batch = batches.near(size, metrics[0])
            else:
                batch, loss = batches.plain(size), thinned
            gradient = held_out_gradient(
                Points.of(metrics, self.features[batch]),
                loss,
                batch,
                None if self.groups is None else self.groups[batch],
                unknowns.penalty,
                unknowns.named["loss"],
            )
            self.loss.revise(batch, gradient.means, gradient.variances)
            slopes = (
                unknowns.slopes(gradient)
                * self.loss.weights[rows].sum()
                / loss.weights[batch].sum()
            )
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


def learn_metric(
    maker: FeatureMaker,
    features: Features,
    targets: Targets,
    squared: bool,
    seed: int,
    seconds: float = np.inf,
) -> Metric:
    """One metric, for any model to use."""
    kind = Indicators if targets.classes else Squares
    loss = kind(targets, targets.row_weights / targets.row_weights.mean())
    descent = Descent(maker, features, loss, distinct_groups(targets), np.random.default_rng(seed))
    rows, effort = np.arange(len(features)), Effort.suiting(len(features))
    with limit_blas(1):
        return descent.run([Start(squared)], rows, effort, Clock(seconds))[0][0]


def distinct_groups(targets: Targets) -> np.ndarray | None:
    """The groups, unless holding one out is the same as holding out one row, or all."""
    groups = targets.groups
    return groups if groups is not None and 1 < len(np.unique(groups)) < len(groups) else None
