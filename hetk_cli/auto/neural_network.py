"""The member that is a neural network. It finds smooth interactions of many columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.early_stopping import EarlyStopping, can_stop_early
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.auto.tuning import TUNING
from hetk_cli.network.embedding import Embedding
from hetk_cli.network.training import Shape, Trainer

_BYTES_OF_A_WEIGHT = 40  # with its gradient, its averages and its copies
_WARM_UP_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class NeuralNetwork(Member):
    """It learns from the split's training rows alone, and keeps a running mean of its weights."""

    is_narrowed = True
    hidden_layers: int = 1
    epochs: int = 30
    most_steps: int = 4000

    def suits(self, task: MemberTask) -> bool:
        embedding = _embedding(task)
        weights = embedding.lines * _width(embedding)
        return can_stop_early(task) and _BYTES_OF_A_WEIGHT * weights <= task.memory

    def fit(self, task: MemberTask) -> MemberFit:
        start = StartingPoint.of(task, self.clock)
        train, test = task.split
        trainer = self._trainer(task, start.outputs)
        batch_rows, steps = self._schedule(task)
        batches = _batches(train, batch_rows, task.rng)

        def by_output(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
            gradients, _ = start.objective[rows].derivatives(outputs.T + start.f[:, rows])
            return gradients.T

        stopping = EarlyStopping(task, start)
        test_features = task.features[test]
        zeros = np.zeros(start.outputs)
        best = trainer.network(centre=zeros, scale=0.0)
        next_check = TUNING.steps_for_a_step
        for step in range(1, steps + 1):
            rate = TUNING.network_rate * min(step / _WARM_UP_STEPS, 1, 0.1 + 2 * (1 - step / steps))
            trainer.step(next(batches), by_output, rate=rate, decay=TUNING.weight_decay)
            trainer.average(steps=TUNING.averaged_steps * step)
            is_late = task.deadline.passed
            if step < min(next_check, steps) and not is_late:
                continue

            next_check = step + step // 4 + 5
            network = trainer.network(centre=zeros, scale=1.0)
            stopping.record(step, network.scores(test_features)[:, 0].T + start.f[:, test])
            if stopping.best_step == step:
                best = network
            if is_late or step > 2 * stopping.best_step + 50:
                break
        return start.member_fit(best, stopping.held_out)

    def _trainer(self, task: MemberTask, outputs: int) -> Trainer:
        embedding = _embedding(task)
        dropout = 0.0  # it would bias a regression, whose errors are small beside its outputs
        if task.targets.kind.has_classes:
            dropout = TUNING.dropout / TUNING.growth(len(task.split.train)) ** 2
        return Trainer(
            task.features,
            knots=task.feature_map.knots,
            embedding=embedding,
            shape=Shape(width=_width(embedding), hidden_layers=self.hidden_layers, outputs=outputs),
            rng=task.rng,
            dropout=dropout,
            level_std=1.0,
        )

    def _schedule(self, task: MemberTask) -> tuple[int, int]:
        """How many rows a batch has, and how many steps there are at most."""
        rows = len(task.split.train)
        growth = TUNING.growth(rows)
        batch_rows = min(int(growth * np.clip(rows / 8, *TUNING.network_rows)), rows)
        wanted = self.epochs * rows / batch_rows
        steps = int(np.clip(wanted, TUNING.fewest_network_steps, growth * self.most_steps))
        if task.steps:
            steps = min(steps, TUNING.steps_for_a_step * task.steps)
        return batch_rows, steps


def _batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Batches of the rows without end. Each epoch has a new order, and drops what is left over."""
    while True:
        shuffled = rng.permutation(rows)
        for start in range(0, len(rows) - size + 1, size):
            yield shuffled[start : start + size]


def _embedding(task: MemberTask) -> Embedding:
    return Embedding.of(
        task.features,
        knots=task.feature_map.knots,
        least_rows=max(TUNING.rows_of_a_level, len(task.targets) // TUNING.most_embedded),
        most_ngrams=TUNING.most_embedded // 2,
    )


def _width(embedding: Embedding) -> int:
    return 128 if embedding.lines <= 2 * TUNING.most_embedded else 64
