"""Held-out rows say when to stop, and yet their own predictions stay honest.

They are cut into two halves of whole units. Each half keeps its outputs from the step that was best
for the other. Without that, a member that stops early would win more than its share.
"""

import numpy as np

from hetk_cli.auto.members import MemberJob
from hetk_cli.auto.objectives import Objective
from hetk_cli.auto.tuning import TUNING


class EarlyStopping:
    """`start` has the outputs for all rows before the first step."""

    def __init__(self, job: MemberJob, objective: Objective, start: np.ndarray) -> None:
        test = job.split.test
        self._objective, self._halves = objective[test], job.targets[test].units.turns(2, 0)
        if not self._halves.any():  # a lone unit has to be cut
            self._halves = 2 * np.arange(len(test)) // len(test)
        self._least, self._outputs, self.best_step = np.full(3, np.inf), start[:, test], 0
        self.is_best(0, self._outputs.copy())

    def is_best(self, step: int, outputs: np.ndarray) -> bool:
        """Take note of the held-out rows' outputs."""
        errors = self._objective.errors(outputs) * self._objective.weights
        losses = np.append(np.bincount(self._halves, errors, 2), errors.sum(dtype=np.float64))
        is_better, self._least = losses < self._least, np.fmin(losses, self._least)
        np.copyto(self._outputs, outputs, where=is_better[1 - self._halves])
        self.best_step = step if is_better[2] else self.best_step
        return bool(is_better[2])

    @property
    def held_out(self) -> np.ndarray:
        """Of shape (rows, outputs)."""
        return self._outputs.T


def can_stop_early(job: MemberJob) -> bool:
    """Whether there are enough rows, and few enough classes, for trees or a network."""
    targets = job.targets
    is_modest = len(targets) >= TUNING.fewest_rows and targets.outputs <= TUNING.most_outputs
    return is_modest and len(job.split.test) > 1
