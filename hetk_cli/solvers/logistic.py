"""Kernel logistic regression: minimise Σ wᵢ·log loss(fᵢ) + aᵀKa / (2C), with f = Ka + b.

Newton's method, each step solved by conjugate gradients in the kernel's own inner product
⟨(a, b), (a', b')⟩ = aᵀKa' + bb'. An iteration then needs one product with K and no inverse of it.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, logsumexp, softmax

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.solvers.gram import gram_for
from hetk_cli.solvers.limits import Deadline, Limits
from hetk_cli.solvers.nystrom import Nystrom
from hetk_cli.solvers.solution import Report, Solution

TOLERANCE = 1e-3  # the last Newton step moves no training row's log-odds by more
_STEP_ACCURACY = 0.03
_ROWS_PER_CENTRE = 30  # in the sample that estimates the preconditioner's Hessian

Operator = Callable[[np.ndarray], np.ndarray]


def logistic_path(
    kernel: Kernel,
    rows: Rows,
    y: np.ndarray,
    weights: np.ndarray,
    path: Sequence[float],
    limits: Limits,
    nystrom: Nystrom | None = None,
) -> Solution:
    """`y` is one column of 0 and 1, or one for each of several classes (multinomial).

    Given `nystrom`, its low-rank matrix stands in for K.
    """
    deadline = Deadline(limits.seconds)
    times = (nystrom or gram_for(kernel, rows, limits.memory / 2)).times
    guide = nystrom or Nystrom.preconditioner(kernel, rows, limits.memory / 2 / y.shape[1])
    newton = _Newton(times, guide, y, weights[:, None])
    points = []
    for penalty in path:
        converged = newton.solve(penalty, deadline)
        a, bias = newton.point[:-1], newton.point[-1]
        solver = "nystrom" if nystrom else "newton"
        report = Report(solver, converged, deadline.elapsed, newton.objective(penalty))
        coefficients = nystrom.whitening @ nystrom.project(a) if nystrom else a
        points.append((coefficients, bias, _values(newton.image), report))
        deadline = Deadline(limits.seconds)
    return Solution.of(nystrom.centres if nystrom else rows, points)


def _values(image: np.ndarray) -> np.ndarray:
    return image[:-1] + image[-1]


def _with_sum(coefficients: np.ndarray, summed: np.ndarray) -> np.ndarray:
    return np.vstack([coefficients, summed.sum(axis=0)])


class _Newton:
    """A `point` is a with b as its last row; its `image` is Ka with the same last row."""

    def __init__(self, times: Operator, guide: Nystrom, y: np.ndarray, weights: np.ndarray) -> None:
        self.times, self.guide, self.y, self.weights = times, guide, y, weights
        self.point, self.image = np.zeros((2, len(y) + 1, y.shape[1]))

    def objective(self, penalty: float) -> float:
        return self._objective(self.point, self.image, penalty)

    def solve(self, penalty: float, deadline: Deadline) -> bool:
        while not deadline.passed:
            step, image, is_accurate = self._step(penalty, deadline)
            size, length, before = np.abs(_values(image)).max(), 1.0, self.objective(penalty)
            while length * size >= TOLERANCE and not (
                self._objective(self.point + length * step, self.image + length * image, penalty)
                < before
            ):
                length /= 2
            self.point, self.image = self.point + length * step, self.image + length * image
            if not length * size >= TOLERANCE:
                return bool(is_accurate and size < TOLERANCE)
        return False

    def _objective(self, point: np.ndarray, image: np.ndarray, penalty: float) -> float:
        f = _values(image)
        normaliser = np.logaddexp(0, f) if f.shape[1] == 1 else logsumexp(f, axis=1, keepdims=True)
        loss = self.weights * (normaliser - (self.y * f).sum(axis=1, keepdims=True))
        return float(loss.sum() + np.vdot(point[:-1], image[:-1]) / (2 * penalty))

    def _step(self, penalty: float, deadline: Deadline) -> tuple[np.ndarray, np.ndarray, bool]:
        f = _values(self.image)
        is_binary = f.shape[1] == 1
        p = expit(f) if is_binary else softmax(f, axis=1)
        precondition = self._preconditioner(self.weights * p * (1 - p), penalty)

        def hessian(direction: np.ndarray, image: np.ndarray) -> np.ndarray:
            moved = _values(image)
            shared = p * moved if is_binary else (p * moved).sum(axis=1, keepdims=True)
            pushed = self.weights * p * (moved - shared)
            return _with_sum(direction[:-1] / penalty + pushed, pushed)

        errors = self.weights * (self.y - p)
        residual = _with_sum(errors - self.point[:-1] / penalty, errors)
        step, step_image, direction, image = np.zeros((4, *residual.shape))
        first_energy, last_energy = 0.0, 1.0
        while not deadline.passed:
            z = precondition(residual)
            z_image = np.vstack([self.times(z[:-1]), z[-1]])
            energy = float(np.vdot(residual, z_image))
            first_energy = first_energy or energy
            if not energy > max(_STEP_ACCURACY**2 * first_energy, 1e-18):
                return step, step_image, bool(np.isfinite(energy))
            direction = z + energy / last_energy * direction
            image = z_image + energy / last_energy * image
            pushed = hessian(direction, image)
            length = energy / np.vdot(pushed, image)
            step, step_image = step + length * direction, step_image + length * image
            residual, last_energy = residual - length * pushed, energy
        return step, step_image, False

    def _preconditioner(self, curvature: np.ndarray, penalty: float) -> Operator:
        """Each class's own inverse Hessian on the centres' span and the bias, and C elsewhere."""
        guide, count = self.guide, len(curvature)
        share = min(1.0, _ROWS_PER_CENTRE * len(guide.centres) / count)
        sampled = curvature * (np.random.default_rng(0).random((count, 1)) < share) / share
        sums = guide.project(sampled)
        ridge = np.diag(np.append(np.full(len(sums), 1 / penalty), 1e-9))
        inverses = [
            np.linalg.inv(np.block([[guide.moments(w), s[:, None]], [s, w.sum()]]) + ridge)
            for w, s in zip(sampled.T, sums.T, strict=True)
        ]

        def precondition(residual: np.ndarray) -> np.ndarray:
            loadings = np.vstack([guide.project(residual[:-1]), residual[-1]])
            solved = np.column_stack([h @ g for h, g in zip(inverses, loadings.T, strict=True)])
            z = penalty * residual
            z[guide.index] += guide.whitening @ (solved - penalty * loadings)[:-1]
            z[-1] = solved[-1]
            return z

        return precondition
