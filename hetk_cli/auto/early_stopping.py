"""Held-out rows say when to stop, and yet their own predictions stay honest.

They are cut into two halves of whole units. Each half keeps its outputs from the step that was best
for the other. Without that, a member that stops early would win more than its share.
"""

import numpy as np

from hetk_cli.auto.members import MemberTask
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.auto.tuning import TUNING

_BOTH_HALVES = 2  # the position of their joint loss, after each half's own


class EarlyStopping:
    """Follows the loss of a split's test rows from step to step. Step 0 is the `start`."""

    def __init__(self, task: MemberTask, start: StartingPoint) -> None:
        test = task.split.test
        self._objective = start.objective[test]
        self._halves = task.targets[test].units.turns(2, seed=0)
        if not self._halves.any():  # a lone unit is cut into its first and its last rows
            self._halves = 2 * np.arange(len(test)) // len(test)
        self._least_losses = np.full(3, np.inf)
        self._kept = start.f[:, test]
        self.best_step = 0
        self.record(0, self._kept.copy())

    def record(self, step: int, f: np.ndarray) -> None:
        """Take note of the test rows' f after this step, which has the shape (outputs, rows)."""
        errors = self._objective.errors(f) * self._objective.weights
        of_halves = np.bincount(self._halves, errors, minlength=2)
        losses = np.append(of_halves, errors.sum(dtype=np.float64))
        is_better = losses < self._least_losses
        self._least_losses = np.fmin(losses, self._least_losses)
        # A row keeps this step's f if the step is the best so far for the other half.
        np.copyto(self._kept, f, where=is_better[1 - self._halves])
        if is_better[_BOTH_HALVES]:
            self.best_step = step

    @property
    def held_out(self) -> np.ndarray:
        """The test rows' honest f, of shape (rows, outputs)."""
        return self._kept.T


def can_stop_early(task: MemberTask) -> bool:
    """Whether there are enough rows, and few enough classes, for a member that stops early."""
    has_enough_rows = len(task.targets) >= TUNING.fewest_rows and len(task.split.test) > 1
    return has_enough_rows and task.targets.outputs <= TUNING.most_outputs
