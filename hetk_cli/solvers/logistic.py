"""Kernel logistic regression: minimise Σ wᵢ·log loss(fᵢ) + aᵀKa / (2C), with f = Ka + b.

Newton's method, each step solved by conjugate gradients in the kernel's own inner product
⟨(a, b), (a', b')⟩ = aᵀKa' + bb'. An iteration then needs one product with K and no inverse of it.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from scipy.special import expit, logsumexp, softmax

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.solvers.limits import Deadline, Limits
from hetk_cli.solvers.nystrom import BYTES_PER_SQUARED_CENTRE, Nystrom
from hetk_cli.solvers.solution import Report, Solution
from hetk_cli.solvers.systems import cholesky
from hetk_cli.solvers.tiled import TiledGram

TOLERANCE = 1e-3  # the last Newton step moves no training row's log-odds by more
_TINY, _TINY_TOLERANCE = 128, 1e-7  # on so few rows, steps go on until row order leaves no trace
_STEP_ACCURACY = 0.03
_ROWS_PER_CENTRE = 30  # in the sample that estimates the preconditioner's Hessian
_MOST_STEPS = 200  # several times what separable rows take at a C of 1e9
_MOST_ITERATIONS = 100  # for one step; a step that needs more calls for a stronger preconditioner
_STRONG_ORDER = 2000  # centres times classes, in that preconditioner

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
    times = (nystrom or TiledGram(kernel, rows, limits.memory / 2)).times
    guide = nystrom or Nystrom.preconditioner(kernel, rows, limits.memory / 2 / y.shape[1])
    order = min(_STRONG_ORDER, np.sqrt(limits.memory / 2 / BYTES_PER_SQUARED_CENTRE))
    newton = _Newton(times, guide, y, weights[:, None], int(order / y.shape[1]), nystrom is None)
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
    """A `point` is a with b as its last row; its `image` is Ka with the same last row.

    The preconditioner starts cheap: few centres, and each class on its own. Once that proves too
    weak, it takes up to `strong_centres` (if `may_grow`) and couples the classes (if no more).
    """

    def __init__(
        self,
        times: Operator,
        guide: Nystrom,
        y: np.ndarray,
        weights: np.ndarray,
        strong_centres: int,
        may_grow: bool,
    ) -> None:
        self.times, self.guide, self.y, self.weights = times, guide, y, weights
        self.strong_centres, self.may_grow = min(strong_centres, len(y)), may_grow
        self.couples = False
        self.point, self.image = np.zeros((2, len(y) + 1, y.shape[1]))

    def objective(self, penalty: float) -> float:
        return self._objective(self.point, self.image, penalty)

    def solve(self, penalty: float, deadline: Deadline) -> bool:
        with np.errstate(all="ignore"):  # a step that overflows is not taken
            converged = self._descend(penalty, deadline)
        # The image is a sum of steps, and proves nothing if rounding has parted it from the point.
        summed, self.image = self.image, self._image_of(self.point)
        return converged and bool(np.abs(summed - self.image).max() < TOLERANCE)

    def _descend(self, penalty: float, deadline: Deadline) -> bool:
        for _ in range(_MOST_STEPS):
            step, image, is_accurate = self._step(penalty, deadline)
            size, length, before = np.abs(_values(image)).max(), 1.0, self.objective(penalty)
            if not np.isfinite(size):
                return False
            while length * size >= TOLERANCE and not (
                self._objective(self.point + length * step, self.image + length * image, penalty)
                < before
            ):
                length /= 2
            self.point, self.image = self.point + length * step, self.image + length * image
            has_more_to_try = not is_accurate and not deadline.passed and self._strengthen()
            if size < TOLERANCE and is_accurate and len(self.y) <= _TINY and size > _TINY_TOLERANCE:
                continue
            if (length * size < TOLERANCE or deadline.passed) and not has_more_to_try:
                return bool(is_accurate and size < TOLERANCE)
        return False

    def _strengthen(self) -> bool:
        """Whether there was a stronger preconditioner to change to."""
        if self.couples or len(self.guide.centres) > self.strong_centres:
            return False
        if self.may_grow:
            self.guide = Nystrom(self.guide.kernel, self.guide.rows, self.strong_centres)
        self.couples = True
        return True

    def _image_of(self, point: np.ndarray) -> np.ndarray:
        return np.vstack([self.times(point[:-1]), point[-1]])

    def _objective(self, point: np.ndarray, image: np.ndarray, penalty: float) -> float:
        f = _values(image)
        normaliser = np.logaddexp(0, f) if f.shape[1] == 1 else logsumexp(f, axis=1, keepdims=True)
        loss = self.weights * (normaliser - (self.y * f).sum(axis=1, keepdims=True))
        return float(loss.sum() + np.vdot(point[:-1], image[:-1]) / (2 * penalty))

    def _step(self, penalty: float, deadline: Deadline) -> tuple[np.ndarray, np.ndarray, bool]:
        f = _values(self.image)
        is_binary = f.shape[1] == 1
        p = expit(f) if is_binary else softmax(f, axis=1)
        precondition = self._preconditioner(p, penalty)

        def hessian(direction: np.ndarray, image: np.ndarray) -> np.ndarray:
            moved = _values(image)
            shared = p * moved if is_binary else (p * moved).sum(axis=1, keepdims=True)
            pushed = self.weights * p * (moved - shared)
            return _with_sum(direction[:-1] / penalty + pushed, pushed)

        errors = self.weights * (self.y - p)
        residual = _with_sum(errors - self.point[:-1] / penalty, errors)
        step, step_image, direction, image = np.zeros((4, *residual.shape))
        first_energy, last_energy = 0.0, 1.0
        for _ in range(_MOST_ITERATIONS):
            if deadline.passed:
                break
            z = precondition(residual)
            z_image = self._image_of(z)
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

    def _preconditioner(self, p: np.ndarray, penalty: float) -> Operator:
        """The inverse Hessian on the centres' span and the bias, and C elsewhere."""
        guide, (count, classes) = self.guide, p.shape
        share = min(1.0, _ROWS_PER_CENTRE * len(guide.centres) / count)
        sampled = self.weights[:, 0] * (np.random.default_rng(0).random(count) < share) / share
        ridge = np.diag(np.append(np.full(guide.whitening.shape[1], 1 / penalty), 1e-9))

        @cache
        def block(k: int, j: int) -> np.ndarray:
            """The Hessian between two classes."""
            if k > j:
                return block(j, k)
            w = sampled * p[:, k] * (1 - p[:, k] if k == j else p[:, j])
            sums = guide.project(w)
            moments = np.block([[guide.moments(w), sums[:, None]], [sums, w.sum()]])
            return moments + ridge if k == j else -moments

        groups = [range(classes)] if self.couples else [range(k, k + 1) for k in range(classes)]
        inverses = [_inverse(np.block([[block(k, j) for j in g] for k in g])) for g in groups]
        block.cache_clear()

        def precondition(residual: np.ndarray) -> np.ndarray:
            residual = _centred(residual)
            loadings = np.vstack([guide.project(residual[:-1]), residual[-1]])
            parts = zip(inverses, loadings.T.reshape(len(inverses), -1), strict=True)
            solved = np.reshape([solve(part) for solve, part in parts], (classes, -1)).T
            z = penalty * residual
            z[guide.index] += guide.whitening @ (solved - penalty * loadings)[:-1]
            z[-1] = solved[-1]
            return _centred(z)

        return precondition


def _centred(point: np.ndarray) -> np.ndarray:
    """What all classes have in common changes no probability, and would only slow the search."""
    return point - point.mean(axis=1, keepdims=True) if point.shape[1] > 1 else point


def _inverse(hessian: np.ndarray) -> Operator:
    """With the diagonal raised as far as rounding demands."""
    for damping in np.logspace(-14, 0, 8):
        with suppress(np.linalg.LinAlgError):
            return cholesky(hessian + np.diag(damping * np.abs(hessian.diagonal())))
    raise np.linalg.LinAlgError("The Hessian is not finite.")
