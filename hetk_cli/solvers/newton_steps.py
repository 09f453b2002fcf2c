"""Two ways to a Newton step of logistic regression, by conjugate gradients with products by K.

A point, a step and a residual have a row for each coefficient, and a last one for the bias. The
image of a step is K times its coefficients, with the same last row.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.limits import Deadline
from hetk_cli.solvers.nystrom import BYTES_PER_SQUARED_CENTRE, Nystrom, guiding_centres
from hetk_cli.solvers.preconditioner import Inverses, Preconditioned
from hetk_cli.solvers.systems import damped_inverse
from hetk_cli.solvers.tiled import TiledGram

_ACCURACY = 0.03  # of a step, in the norm of the Hessian
_LONG_STEP, _LONG_ACCURACY = 0.01, 0.2  # a step that moves some log-odds so far is not the last
_MOST_ITERATIONS = 100  # for one step; a step that needs more calls for a stronger preconditioner
_ROWS_PER_CENTRE = 30  # in the sample that estimates the primal preconditioner's Hessian
_STRONG_ORDER = 2000  # centres times classes, in that preconditioner

Operator = Callable[[np.ndarray], np.ndarray]
Step = tuple[np.ndarray, np.ndarray, bool]  # with its image, and whether it is accurate


def values_of(image: np.ndarray) -> np.ndarray:
    return image[:-1] + image[-1]


def with_sum(coefficients: np.ndarray, summed: np.ndarray) -> np.ndarray:
    return np.vstack([coefficients, summed.sum(axis=0)])


class Steps(ABC):
    """`rough` steps have images from float32 products."""

    rough = False
    _exact: TiledGram | Nystrom

    @abstractmethod
    def find(self, p: np.ndarray, residual: np.ndarray, penalty: float, deadline: Deadline) -> Step:
        """At the probabilities `p`, where `residual` is the gradient's negative before K."""

    @abstractmethod
    def carries_on(self, has_stalled: bool) -> bool:
        """Whether, after an inaccurate step, another is worth trying."""

    def exact_image(self, point: np.ndarray, deadline: Deadline) -> np.ndarray:
        return np.vstack([self._exact.times(point[:-1], deadline), point[-1]])


class DualSteps(Steps):
    """For two classes, a step is a ridge fit whose row weights S² are the loss's curvature:

        (SKS + I/C)·u + S·bias = residual / S,   with coefficients S·u that add up to zero.

    It takes far fewer products than a primal step, since Nyström features precondition it better.
    """

    def __init__(
        self, kernel: Kernel, rows: Rows, row_weights: np.ndarray, memory: float, rough: bool
    ) -> None:
        self.rough, self._row_weights = rough, row_weights[:, None]
        self._system = Preconditioned(kernel, rows, memory, rough)
        self._exact = TiledGram(kernel, rows, 0) if rough else self._system.gram
        self._trace = row_weights @ kernel.diagonal(rows) + 1e-300
        self._built: tuple[np.ndarray, Inverses] | None = None

    def carries_on(self, has_stalled: bool) -> bool:
        return False

    def find(self, p: np.ndarray, residual: np.ndarray, penalty: float, deadline: Deadline) -> Step:
        negligible = min(1e-3 / (penalty * self._trace), 1e-8)  # beside the penalty's own curvature
        root = np.sqrt(self._row_weights * np.maximum(p * (1 - p), negligible))
        precondition = self._preconditioner(root, penalty, deadline)
        with limit_blas(1):  # once woken, its threads would spin against those of the products
            along_bias = precondition(root)
            along_bias /= np.vdot(along_bias, root)

            r, (step, image), bias = residual[:-1] / root, np.zeros((2, *root.shape)), 0.0
            direction, pushed, curvature = np.zeros_like(r), np.zeros_like(r), 1.0
            for _ in range(_MOST_ITERATIONS):
                taken = np.vdot(along_bias, r)
                r, bias = r - taken * root, bias + taken
                # In the norm of the Hessian, the step's error is at most the length of r.
                moved = image + bias
                energy = np.square(root * moved).sum() + abs(np.vdot(step, image)) / penalty
                accuracy = _LONG_ACCURACY if np.abs(moved).max() > _LONG_STEP else _ACCURACY
                if is_accurate := bool(np.linalg.norm(r) <= accuracy * np.sqrt(energy) + 1e-9):
                    break
                z = precondition(r)
                z -= np.vdot(root, z) * along_bias
                direction = z - np.vdot(z, pushed) / curvature * direction
                product = self._system.gram.times(root * direction, deadline)
                pushed = root * product + direction / penalty
                if not (curvature := float(np.vdot(direction, pushed))) > 0:
                    break
                share = np.vdot(direction, r) / curvature
                step, image = step + share * root * direction, image + share * product
                r = r - share * pushed
        return np.vstack([step, [bias]]), np.vstack([image, [bias]]), is_accurate

    def _preconditioner(self, root: np.ndarray, penalty: float, deadline: Deadline) -> Operator:
        """The last one serves again while C times each row's curvature is near what it was."""
        scaled = root * np.sqrt(penalty)
        if self._built is None or np.ptp(np.log(np.append(self._built[0] / scaled, 1))) > 0.5:
            self._built = scaled, self._system.inverse(root, np.array([1 / penalty]), deadline)
        ratio, inverses = self._built[0] / scaled, self._built[1]
        return lambda r: ratio * inverses(ratio * r, np.zeros(1, np.intp))


class PrimalSteps(Steps):
    """For any classes, in the kernel's own inner product ⟨(a, b), (a', b')⟩ = aᵀKa' + bb'.

    The preconditioner starts cheap: few centres, and each class on its own. Once that proves too
    weak, it takes more centres, unless `nystrom` fixes them, and couples the classes if it can.
    """

    def __init__(
        self,
        kernel: Kernel,
        rows: Rows,
        row_weights: np.ndarray,
        outputs: int,
        memory: float,
        nystrom: Nystrom | None,
    ) -> None:
        self._exact = nystrom or TiledGram(kernel, rows, memory / 2)
        centres = guiding_centres(len(rows), memory / 2 / outputs)
        self._guide = nystrom or Nystrom(kernel, rows, centres)
        order = min(_STRONG_ORDER, np.sqrt(memory / 2 / BYTES_PER_SQUARED_CENTRE))
        self._strong_centres = min(int(order / outputs), len(rows))
        self._row_weights, self._couples = row_weights[:, None], False

    def carries_on(self, has_stalled: bool) -> bool:
        guide = self._guide
        if self._couples or len(guide.centres) > self._strong_centres:
            return not has_stalled
        if guide is not self._exact:
            self._guide = Nystrom(guide.kernel, guide.rows, self._strong_centres)
        self._couples = True
        return True

    def find(self, p: np.ndarray, residual: np.ndarray, penalty: float, deadline: Deadline) -> Step:
        """With many classes each array is large, so they are changed in place."""
        precondition = self._preconditioner(p, penalty, deadline)
        step, step_image, direction, image = (np.zeros(residual.shape) for _ in range(4))
        first_energy, last_energy = 0.0, 1.0
        with limit_blas(1):
            for _ in range(_MOST_ITERATIONS):
                z = precondition(residual)
                z_image = self.exact_image(z, deadline)
                energy = float(np.vdot(residual, z_image))
                first_energy = first_energy or energy
                if not energy > max(_ACCURACY**2 * first_energy, 1e-18):
                    # Only rounding makes it negative, and then it proves nothing unless small.
                    return step, step_image, energy > -max(_ACCURACY**2 * first_energy, 1e-9)
                for old, new in ((direction, z), (image, z_image)):
                    old *= energy / last_energy
                    old += new
                del z, z_image, new
                pushed = self._hessian_times(p, direction, image, penalty)
                length, last_energy = energy / np.vdot(pushed, image), energy
                step += length * direction
                step_image += length * image
                residual -= length * pushed
                del pushed
        return step, step_image, False

    def _hessian_times(
        self, p: np.ndarray, direction: np.ndarray, image: np.ndarray, penalty: float
    ) -> np.ndarray:
        moved = values_of(image)
        moved -= p * moved if p.shape[1] == 1 else np.einsum("ij,ij->i", p, moved)[:, None]
        moved *= self._row_weights * p
        return with_sum(direction[:-1] / penalty + moved, moved)

    def _preconditioner(self, p: np.ndarray, penalty: float, deadline: Deadline) -> Operator:
        """The inverse Hessian on the centres' span and the bias, and C elsewhere."""
        guide, (count, classes) = self._guide, p.shape
        share = min(1.0, _ROWS_PER_CENTRE * len(guide.centres) / count)
        sampled = self._row_weights[:, 0] * (np.random.default_rng(0).random(count) < share) / share
        ridge = np.diag(np.append(np.full(guide.whitening.shape[1], 1 / penalty), 1e-9))

        def block(k: int, j: int) -> np.ndarray:
            """The Hessian between two classes."""
            w = sampled * p[:, k] * (1 - p[:, k] if k == j else p[:, j])
            sums = guide.project(w)
            moments = np.block([[guide.moments(w, deadline), sums[:, None]], [sums, w.sum()]])
            return moments + ridge if k == j else -moments

        def hessian(group: range) -> np.ndarray:
            once = cache(block)
            return np.block([[once(min(k, j), max(k, j)) for j in group] for k in group])

        groups = [range(classes)] if self._couples else [range(k, k + 1) for k in range(classes)]
        inverses = [damped_inverse(hessian(group), deadline) for group in groups]

        def precondition(residual: np.ndarray) -> np.ndarray:
            z = _centred(residual.copy())
            loadings = np.vstack([guide.project(z[:-1]), z[-1]])
            parts = zip(inverses, loadings.T.reshape(len(inverses), -1), strict=True)
            solved = np.reshape([solve(part) for solve, part in parts], (classes, -1)).T
            z *= penalty
            z[guide.index] += guide.whitening @ (solved - penalty * loadings)[:-1]
            z[-1] = solved[-1]
            return _centred(z)

        return precondition


def _centred(point: np.ndarray) -> np.ndarray:
    """In place. What all classes share changes no probability, and would only slow the search."""
    if point.shape[1] > 1:
        point -= point.mean(axis=1, keepdims=True)
    return point
