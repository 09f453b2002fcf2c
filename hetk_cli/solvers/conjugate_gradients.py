"""Kernel ridge in linear memory: preconditioned conjugate gradients, refined in float64.

A pass gains four digits with float32 products. A float64 residual then says what is left to do,
and how large their rounding is.
"""

from contextlib import suppress

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.limits import Deadline, OutOfTime
from hetk_cli.runtime.threads import slices
from hetk_cli.solvers.preconditioner import Inverses, Preconditioned, can_be_rough
from hetk_cli.solvers.tiled import TiledGram

TOLERANCE = 1e-6  # of the residual's norm, relative to that of y
_ROUGH_GAIN = 1e-4
_SAFETY = 30  # times the rounding that a pass is expected to leave
_PATIENCE = 500  # iterations in which no residual halves, after which rounding has won
_BYTES_PER_ENTRY = 180  # of the working vectors

# Coefficients and fitted values as (rows, alphas, outputs), and whether each alpha converged.
Solved = tuple[np.ndarray, np.ndarray, np.ndarray]


def conjugate_gradients(
    kernel: Kernel,
    rows: Rows,
    y: np.ndarray,
    root: np.ndarray,
    alphas: np.ndarray,
    memory: float,
    deadline: Deadline,
    most_iterations: float = np.inf,
) -> Solved:
    """Solve (SKS + alpha·I)·u = Sy for S = diag(`root`), and give Su as the coefficients.

    Each alpha and output is a column, and as many columns as memory allows share each product.
    """
    columns = _Columns(root * y, root, alphas, deadline, most_iterations)
    at_once = int(np.clip(memory / 4 / (_BYTES_PER_ENTRY * len(y)), 4, 256))
    memory = max(memory - min(at_once, len(columns.met)) * _BYTES_PER_ENTRY * len(y), memory / 2)
    starts_rough = can_be_rough(kernel, rows, np.square(root[:, 0]), alphas.min())
    with suppress(OutOfTime):
        for rough in (True, False) if starts_rough else (False,):
            if not len(unmet := np.flatnonzero(~columns.met)) or columns.iterations_left <= 0:
                break
            system = Preconditioned(kernel, rows, memory, rough, len(alphas))
            inverses = system.inverse(root, alphas, deadline)
            for wave in slices(len(unmet), at_once):
                columns.refine(unmet[wave], system.gram, inverses)
            del system, inverses
    shape = len(y), len(alphas), -1
    coefficients = np.multiply(columns.solution, root, out=columns.solution)
    met = columns.met.reshape(shape[1:]).all(axis=1)
    return coefficients.reshape(shape), columns.fitted.reshape(shape), met


class _Columns:
    """The systems' solutions so far, and their `fitted` values K·S·u."""

    def __init__(
        self,
        wanted: np.ndarray,
        root: np.ndarray,
        alphas: np.ndarray,
        deadline: Deadline,
        most_iterations: float,
    ) -> None:
        self.wanted, self.root, self.alphas, self.deadline = wanted, root, alphas, deadline
        self.iterations_left, count = most_iterations, len(alphas) * wanted.shape[1]
        self.solution, self.fitted = np.zeros((len(root), count)), np.zeros((len(root), count))
        self.enough = np.tile(TOLERANCE * np.linalg.norm(wanted, axis=0), len(alphas))
        self.met = self.enough == 0

    def refine(self, index: np.ndarray, gram: TiledGram, inverses: Inverses) -> None:
        """Pass after pass, until the columns `index` meet the tolerance or stop gaining."""
        rough = gram.dtype == np.float32
        exact = TiledGram(gram.kernel, gram.rows, 0) if rough else gram
        norms, rounding = self._norms(index), np.full(len(index), np.inf)
        while len(index) and self.iterations_left > 0:
            before, enough, last = self.solution[:, index], self.enough[index], norms
            aims = np.maximum(0.8 * enough / norms, _ROUGH_GAIN if rough else 0)
            self._pass(index, aims, gram, inverses)
            moved = np.linalg.norm(self.solution[:, index] - before, axis=0) + 1e-300
            # A small correction needs no new residual: its rounding is as much smaller.
            norms = self._norms(index) + _SAFETY * rounding * moved
            if not (norms <= enough).all():
                fitted = exact.times(self.root * self.solution[:, index], self.deadline)
                if rough:
                    drift = self.root * (fitted - self.fitted[:, index])
                    rounding = np.linalg.norm(drift, axis=0) / moved
                self.fitted[:, index] = fitted
                norms = self._norms(index)
            self.met[index] = norms <= enough
            goes_on = ~self.met[index] & (norms < last / 10)
            index, norms, rounding = index[goes_on], norms[goes_on], rounding[goes_on]

    def _norms(self, index: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self._residual(index), axis=0)

    def _residual(self, index: np.ndarray) -> np.ndarray:
        which, outputs = np.divmod(index, self.wanted.shape[1])
        pushed = self.root * self.fitted[:, index] + self.alphas[which] * self.solution[:, index]
        return self.wanted[:, outputs] - pushed

    @limit_blas(1)  # once woken, its threads would spin against those of the products
    def _pass(
        self, index: np.ndarray, aims: np.ndarray, gram: TiledGram, inverses: Inverses
    ) -> None:
        """Shrink each residual by the factor in `aims`. Scaled to length 1, it fits float32."""
        residual = np.asfortranarray(self._residual(index))
        scales = np.linalg.norm(residual, axis=0)
        residual /= scales
        direction, pushed = np.zeros_like(residual), np.zeros_like(residual)
        curvature, records, idle = np.ones(len(index)), np.ones(len(index)), 0
        while len(index) and idle < _PATIENCE and self.iterations_left > 0:
            self.iterations_left -= 1
            which = index // self.wanted.shape[1]
            z = inverses(residual, which)
            # Conjugate to the last direction even where rounding has disturbed the preconditioner.
            direction = z - _dots(z, pushed) / curvature * direction
            image = gram.times(self.root * direction, self.deadline)
            pushed = self.root * image + self.alphas[which] * direction
            curvature = _dots(direction, pushed)
            is_sound = curvature > 0  # as it is, but for rounding
            length = _dots(direction, residual) / np.where(is_sound, curvature, np.inf)
            self.solution[:, index] += length * scales * direction
            self.fitted[:, index] += length * scales * image
            residual -= length * pushed

            norms = np.sqrt(_dots(residual, residual))
            halved = norms < records / 2
            records[halved], idle = norms[halved], 0 if halved.any() else idle + 1
            if not (open_ := is_sound & (norms > aims)).all():
                state = index, aims, scales, curvature, records, residual, direction, pushed
                index, aims, scales, curvature, records, residual, direction, pushed = (
                    each[..., open_] for each in state
                )


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)
