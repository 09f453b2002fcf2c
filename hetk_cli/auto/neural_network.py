"""The member that is a neural network. It finds smooth interactions of many columns."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.early_stopping import EarlyStopping, can_stop_early
from hetk_cli.auto.members import Member, MemberFit, MemberJob
from hetk_cli.auto.objectives import Linked, starting_point
from hetk_cli.auto.tuning import TUNING
from hetk_cli.network.predictor import Embedding
from hetk_cli.network.training import Shape, Trainer, embedding_for

_BYTES_OF_A_WEIGHT = 40  # with its gradient, its averages and its copies


@dataclass(frozen=True)
class NeuralNetwork(Member):
    """It learns from the split's training rows alone, and keeps a running mean of its weights."""

    hidden_layers: int = 1
    epochs: int = 30
    most_steps: int = 4000

    def suits(self, job: MemberJob) -> bool:
        weights = (embedding := _embedding(job)).lines * _width(embedding)
        return can_stop_early(job) and _BYTES_OF_A_WEIGHT * weights <= job.memory

    def fit(self, job: MemberJob) -> MemberFit:
        objective, trend, start = starting_point(job, self.clock)
        (train, test), embedding, outputs = job.split, _embedding(job), len(start)
        shape = Shape(_width(embedding), self.hidden_layers, outputs)
        # Dropout biases a regression, whose errors are small beside its outputs.
        dropout = TUNING.dropout / TUNING.growth(len(train)) ** 2 if job.targets.classes else 0.0
        given = job.feature_map, embedding, job.features, shape, job.rng
        trainer = Trainer(*given, dropout=dropout, level_std=1.0)

        def by_output(rows: np.ndarray, own: np.ndarray) -> np.ndarray:
            return objective[rows].derivatives(own.T + start[:, rows])[0].T

        growth = TUNING.growth(len(train))
        size = min(int(growth * np.clip(len(train) / 8, *TUNING.network_rows)), len(train))
        bounds = TUNING.fewest_network_steps, growth * self.most_steps
        steps = int(np.clip(self.epochs * len(train) / size, *bounds))
        steps = min(steps, TUNING.steps_for_a_step * (job.steps or steps))
        stopping, held_out, waiting = (
            EarlyStopping(job, objective, start),
            job.features[test],
            train[:0],
        )
        best, check = trainer.network(np.zeros(outputs), 0.0), TUNING.steps_for_a_step
        for step in range(1, steps + 1):
            waiting = waiting if len(waiting) >= size else job.rng.permutation(train)
            rows, waiting = waiting[:size], waiting[size:]
            rate = TUNING.network_rate * min(step / 20, 1, 0.1 + 2 * (1 - step / steps))
            trainer.step(rows, by_output, rate, TUNING.weight_decay)
            trainer.average(TUNING.averaged_steps * step)
            if (is_late := job.deadline.passed) or step >= min(check, steps):
                network, check = trainer.network(np.zeros(outputs), 1.0), step + step // 4 + 5
                if stopping.is_best(step, network.scores(held_out)[:, 0].T + start[:, test]):
                    best = network
                if is_late or step > 2 * stopping.best_step + 50:
                    break
        predictor = Linked(best, objective.link, trend)
        return MemberFit(predictor, predictor.of(stopping.held_out))


def _embedding(job: MemberJob) -> Embedding:
    least = max(TUNING.rows_of_a_level, len(job.targets) // TUNING.most_embedded)
    return embedding_for(job.feature_map, job.features, least, TUNING.most_embedded // 2)


def _width(embedding: Embedding) -> int:
    return 128 if embedding.lines <= 2 * TUNING.most_embedded else 64
