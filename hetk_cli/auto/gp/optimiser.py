"""Hyperparameters are learnt by Adam's steps on a negative log posterior.

Its likelihood is the leave-one-out pseudo-likelihood (GPML, section 5.4.2), estimated on batches.
"""

from typing import Protocol

import numpy as np

from hetk_cli.auto.gp.hyperparameters import Hyperparameters
from hetk_cli.auto.gp.leave_out import Batch, leave_out_loss
from hetk_cli.auto.gp.likelihoods import Likelihood
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.limits import Deadline


class BatchSource(Protocol):
    """Gives each step its rows, which stand for `row_count` rows."""

    row_count: int

    def draw(self, step: int, size: int, parameters: Hyperparameters) -> Batch: ...


class Adam:
    """Kingma and Ba, ICLR 2015, with the correction for bias folded into the averages."""

    def __init__(self) -> None:
        self._steps = 0
        self._mean = np.zeros(1)
        self._mean_square = np.zeros(1)

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """Take in one more gradient, and give the direction in which the loss rises."""
        self._steps += 1
        first, second = ((1 - beta) / (1 - beta**self._steps) for beta in TUNING.betas)
        self._mean = self._mean + first * (gradient - self._mean)
        self._mean_square = self._mean_square + second * (gradient**2 - self._mean_square)
        return self._mean / np.sqrt(self._mean_square + 1e-12)


def optimise(
    parameters: Hyperparameters,
    likelihood: Likelihood,
    batches: BatchSource,
    *,
    steps: int | None,
    deadline: Deadline,
    start: float = 0.0,
) -> None:
    """Move `parameters` in place, in so many `steps` or as many as suit the table.

    The rate and the batches' size follow a schedule, of which a `start` above 0 skips that share.
    """
    effort = (batches.row_count / TUNING.usual_rows) ** 0.5
    steps = steps or int(np.clip(TUNING.steps * effort, TUNING.fewest_steps, TUNING.most_steps))
    adam = Adam()
    progress = start
    jitters = 1.0
    for step in range(1 + int(start * steps), steps + 1):
        if deadline.passed:
            break
        batch = batches.draw(step, _batch_rows(progress, effort), parameters)
        try:
            _, gradient, cavity = leave_out_loss(parameters, likelihood, batch, jitters)
        except np.linalg.LinAlgError:  # rounding outweighed a tiny noise, so the batch is lost
            jitters *= 4
            continue
        likelihood.learn_dispersion(batch.rows, cavity)
        likelihood.update_sites(batch.rows, cavity)

        gradient *= batches.row_count / batch.weights.sum()  # the batch stands for all rows
        gradient += parameters.vector / parameters.prior_std**2  # the normal prior
        rate = TUNING.learning_rate * min(1, 2 * (1 - progress))
        parameters.vector -= rate * np.minimum(parameters.prior_std, 1) * adam.direction(gradient)

        progress = step / steps
        by_the_clock = start + (1 - start) * deadline.used
        if by_the_clock > max(progress, 0.5):  # the schedule is cut short, to end in time
            progress = by_the_clock
            deadline.miss()


def _batch_rows(progress: float, effort: float) -> int:
    """A multiple of 64. Small batches find the way cheaply, and larger ones settle the details."""
    smallest, largest = TUNING.batch_rows
    last = np.clip(largest * effort, smallest, largest)
    return int(np.interp(progress, (0.2, 0.8), (smallest, last)) + 16) // 64 * 64
