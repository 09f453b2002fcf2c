"""Kernel logistic regression: minimise Σ wᵢ·log loss(fᵢ) + aᵀKa / (2C), with f = Ka + b.

This is Newton's method with a line search. `newton_steps.py` finds the steps.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from scipy.special import expit, logsumexp, softmax

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.limits import Deadline, Limits, OutOfTime
from hetk_cli.solvers.newton_steps import DualSteps, PrimalSteps, Steps, values_of, with_sum
from hetk_cli.solvers.nystrom import Nystrom
from hetk_cli.solvers.preconditioner import can_be_rough
from hetk_cli.solvers.solution import Report, Solution

TOLERANCE = 1e-3  # the last Newton step moves no training row's log-odds by more
_TINY, _TINY_AIM = 128, 1e-7  # on so few rows, steps go on until row order leaves no trace
_STIFFEST_DUAL = 4e9  # C times the trace of K; beyond, rounding spoils the dual steps
_MOST_STEPS = 200  # several times what separable rows take at a C of 1e9


def logistic_path(
    kernel: Kernel,
    rows: Rows,
    y: np.ndarray,
    row_weights: np.ndarray,
    path: Sequence[float],
    limits: Limits,
    nystrom: Nystrom | None = None,
) -> Solution:
    """`y` is one column of 0 and 1, or one for each of several classes (multinomial).

    Given `nystrom`, its low-rank matrix stands in for K.
    """

    def ways() -> Iterator[Steps]:
        """The quickest first. Each serves until it fails, and the last to the end."""
        stiffness = path[-1] * (row_weights * kernel.diagonal(rows)).sum()
        if nystrom is None and y.shape[1] == 1 and len(y) > _TINY and stiffness < _STIFFEST_DUAL:
            if can_be_rough(kernel, rows, row_weights / 4, 1 / path[-1]):
                yield DualSteps(kernel, rows, row_weights, limits.memory, rough=True)
            yield DualSteps(kernel, rows, row_weights, limits.memory, rough=False)
        yield PrimalSteps(kernel, rows, row_weights, y.shape[1], limits.memory, nystrom)

    deadline, remaining = Deadline(limits.seconds), ways()
    newton, steps, points = _Newton(y, row_weights[:, None]), next(remaining), []
    for penalty in path:
        try:
            while not (converged := newton.solve(steps, penalty, deadline)):
                if isinstance(steps, PrimalSteps):
                    break
                del steps  # and what it has stored
                steps = next(remaining)
        except OutOfTime:
            converged = False
        a, bias = newton.point[:-1], newton.point[-1]
        solver = "nystrom" if nystrom else "newton"
        report = Report(solver, converged, deadline.elapsed, newton.objective(penalty))
        coefficients = nystrom.whitening @ nystrom.project(a) if nystrom else a
        points.append((coefficients, bias, values_of(newton.image), report))
        deadline = Deadline(limits.seconds)
    return Solution.of(nystrom.centres if nystrom else rows, points)


class _Newton:
    """A `point` is a with b as its last row; its `image` is Ka with the same last row."""

    def __init__(self, y: np.ndarray, row_weights: np.ndarray) -> None:
        self.y, self.row_weights = y, row_weights
        self.point, self.image = (np.zeros((len(y) + 1, y.shape[1])) for _ in range(2))

    def objective(self, penalty: float) -> float:
        return self._objective(self.point, self.image, penalty)

    def solve(self, steps: Steps, penalty: float, deadline: Deadline) -> bool:
        """The image is a sum of steps, and proves nothing if rounding has parted it from the point.

        After float32 products that is common, and a few more steps from the true image mend it.
        """
        for _ in range(3 if steps.rough else 1):
            with np.errstate(all="ignore"):  # a step that overflows is not taken
                converged = self._descend(steps, penalty, deadline)
            summed, self.image = self.image, steps.exact_image(self.point, deadline)
            if not converged or np.abs(summed - self.image).max() < TOLERANCE:
                return converged
        return False

    def _descend(self, steps: Steps, penalty: float, deadline: Deadline) -> bool:
        aim, is_solved = _TINY_AIM if len(self.y) <= _TINY else TOLERANCE, False
        for _ in range(_MOST_STEPS):
            size, length, is_accurate = self._advance(steps, penalty, deadline)
            is_solved = bool(is_accurate and size < TOLERANCE)
            has_stalled = length * size < TOLERANCE
            if is_solved:
                goes_on = size >= aim
            else:
                goes_on = not has_stalled if is_accurate else steps.carries_on(has_stalled)
            if not (goes_on and np.isfinite(size)):
                break
        return is_solved

    def _advance(
        self, steps: Steps, penalty: float, deadline: Deadline
    ) -> tuple[float, float, bool]:
        """The size of a Newton step, the share of it that was taken, and whether it is accurate."""
        p = values_of(self.image)
        p = expit(p) if p.shape[1] == 1 else softmax(p, axis=1)
        errors = self.row_weights * (self.y - p)
        residual = with_sum(errors - self.point[:-1] / penalty, errors)
        del errors
        step, image, is_accurate = steps.find(p, residual, penalty, deadline)
        if not np.isfinite(size := np.abs(values_of(image)).max()):
            return size, 0.0, False
        length = self._length(step, image, size, penalty)
        self.point, self.image = self.point + length * step, self.image + length * image
        return size, length, is_accurate

    def _length(self, step: np.ndarray, image: np.ndarray, size: float, penalty: float) -> float:
        """From afar, the curvature falls along a step, so going further often pays."""

        @cache
        def objective(length: float) -> float:
            return self._objective(self.point + length * step, self.image + length * image, penalty)

        length = 1.0
        while length * size >= TOLERANCE and not objective(length) < objective(0):
            length /= 2
        while size > 1 and 1 <= length < 4 and objective(1.25 * length) < objective(length):
            length *= 1.25
        return length

    def _objective(self, point: np.ndarray, image: np.ndarray, penalty: float) -> float:
        f = values_of(image)
        normaliser = np.logaddexp(0, f) if f.shape[1] == 1 else logsumexp(f, axis=1, keepdims=True)
        loss = self.row_weights * (normaliser - (self.y * f).sum(axis=1, keepdims=True))
        return float(loss.sum() + np.einsum("ij,ij", point[:-1], image[:-1]) / (2 * penalty))
