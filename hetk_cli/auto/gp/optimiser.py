"""Hyperparameters are learnt by Adam's steps on a negative log posterior.

Its likelihood is the leave-one-out pseudo-likelihood (GPML, section 5.4.2), estimated on batches.
"""

import numpy as np

from hetk_cli.auto.gp.batches import Batches
from hetk_cli.auto.gp.hyperparameters import Hyperparameters
from hetk_cli.auto.gp.leave_out import leave_out_loss
from hetk_cli.auto.gp.likelihoods import Likelihood
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.limits import Deadline


class Adam:
    """Kingma and Ba, ICLR 2015, with the correction for bias folded into the averages."""

    def __init__(self) -> None:
        self.steps, self.mean, self.square = 0, np.zeros(1), np.zeros(1)

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        self.steps += 1
        first, second = ((1 - beta) / (1 - beta**self.steps) for beta in TUNING.betas)
        self.mean = self.mean + first * (gradient - self.mean)
        self.square = self.square + second * (gradient**2 - self.square)
        return self.mean / np.sqrt(self.square + 1e-12)


def optimise(
    parameters: Hyperparameters,
    likelihood: Likelihood,
    batches: Batches,
    steps: int | None,
    deadline: Deadline,
    start: float = 0.0,
) -> None:
    """Move `parameters` in place. A `start` above 0 skips that share of the schedule."""
    effort = (batches.rows / TUNING.usual_rows) ** 0.5
    steps = steps or int(np.clip(TUNING.steps * effort, TUNING.fewest_steps, TUNING.most_steps))
    # Small batches find the way cheaply, and larger ones then settle the details.
    sizes = TUNING.batch_rows[0], np.clip(TUNING.batch_rows[1] * effort, *TUNING.batch_rows)
    adam, done, jitters = Adam(), start, 1.0
    for step in range(1 + int(start * steps), steps + 1):
        if deadline.passed:
            break
        size = int(np.interp(done, (0.2, 0.8), sizes) + 16) // 64 * 64
        batch = batches.draw(step, size, parameters)
        try:
            _, gradient, cavity = leave_out_loss(parameters, likelihood, batch, jitters)
        except np.linalg.LinAlgError:  # rounding outweighed a tiny noise, so the batch is lost
            jitters *= 4
            continue
        likelihood.learn_dispersion(batch.rows, cavity)
        likelihood.update_sites(batch.rows, cavity)
        gradient *= batches.rows / batch.weights.sum()
        gradient += parameters.vector / parameters.prior_std**2  # the Gaussian prior
        rate = TUNING.learning_rate * min(1, 2 * (1 - done))
        parameters.vector -= rate * np.minimum(parameters.prior_std, 1) * adam.direction(gradient)
        done = step / steps
        if (used := start + (1 - start) * deadline.used) > max(done, 0.5):
            done = used  # the schedule then follows the clock
            deadline.miss()
