"""What conjugate gradients need for (SKS + shift·I)·u = r, where S is diagonal.

That is products with K, and the inverse of a matrix near it: Nyström features, plus what they miss
of K's diagonal. Both are `rough`, in float32, where the shift is large enough to hide the rounding.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from hetk_cli.encoding.rows import Rows, squared_norms
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.stored import both_ways
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.lanes import LANES, aligned, padded
from hetk_cli.runtime.limits import NEVER, Deadline
from hetk_cli.runtime.threads import on_threads, slices, thread_count
from hetk_cli.sampling import sample_positions
from hetk_cli.solvers.gram import checked_diagonal
from hetk_cli.solvers.nystrom import BYTES_PER_SQUARED_CENTRE, Nystrom, guiding_centres
from hetk_cli.solvers.systems import Solve, damped_inverse, inverse_root
from hetk_cli.solvers.tiled import TiledGram

_LEAST_ROUGH_SHIFT = 1e-7  # relative to the trace of SKS
_CHUNK = 2048  # rows of features
_NO_LINES = np.empty((0, 0))

Result = TypeVar("Result")


def can_be_rough(kernel: Kernel, rows: Rows, row_weights: np.ndarray, shift: float) -> bool:
    """Whether float32 serves where the squares of S are at most `row_weights`."""
    diagonal = checked_diagonal(kernel, rows)
    trace = row_weights @ diagonal
    if not (shift > _LEAST_ROUGH_SHIFT * trace and trace > 1e-12 and diagonal.max() < 1e12):
        return False
    sample = rows[sample_positions(len(rows), at_most=2 * LANES)]
    exact = kernel.block(sample, sample)  # unscaled numbers can lose their differences
    return np.abs(kernel.block(sample, sample, np.float32) - exact).max() < 1e-5 * exact.max()


class Preconditioned:
    """Within `memory` bytes, with room for so many `inverses` at a time."""

    def __init__(
        self, kernel: Kernel, rows: Rows, memory: float, rough: bool, inverses: int = 1
    ) -> None:
        centres = guiding_centres(len(rows), memory / 4 / (1 + inverses / 7))
        memory -= (BYTES_PER_SQUARED_CENTRE + 8 * inverses) * centres**2
        storable = int(0.7 * memory / (4 * len(rows))) // LANES * LANES
        if rough and storable > centres / 2:
            self._features: Nystrom = _StoredFeatures(kernel, rows, min(storable, centres))
            memory -= 4 * len(rows) * padded(len(self._features.centres))
        else:
            self._features = Nystrom(kernel, rows, centres)
        self._diagonal = kernel.diagonal(rows)
        self.gram = TiledGram(kernel, rows, 0.9 * memory, np.float32 if rough else np.float64)

    def inverse(self, root: np.ndarray, shifts: np.ndarray, deadline: Deadline) -> "Inverses":
        """For S = diag(`root`), a column, and each of `shifts`."""
        features, squares = self._features, np.square(root[:, 0])
        missed = np.maximum(self._diagonal - features.diagonal(deadline), 0)
        floor = features.precision * (squares * self._diagonal).sum()
        diagonals = (squares * missed + floor)[:, None] + shifts
        solves = []
        for diagonal in diagonals.T:
            inner = features.moments(squares / diagonal, deadline)
            inner.flat[:: len(inner) + 1] += 1
            with limit_blas(1):
                solves.append(damped_inverse(inner, deadline))
        return Inverses(features, root, diagonals, solves)


class Inverses:
    """(SΦΦᵀS + D)⁻¹ by Woodbury's identity, for each column D of `diagonals`."""

    def __init__(
        self, features: Nystrom, root: np.ndarray, diagonals: np.ndarray, solves: list[Solve]
    ) -> None:
        self._features, self._root = features, root
        self._diagonals, self._solves = diagonals, solves

    def __call__(self, r: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Each column of `r` times the inverse that `which` names for it."""
        diagonals = self._diagonals[:, which]
        loadings = self._features.project(self._root * r / diagonals)
        for shift in np.unique(which):
            loadings[:, which == shift] = self._solves[shift](loadings[:, which == shift])
        return (r - self._root * self._features.expand(loadings)) / diagonals


class _StoredFeatures(Nystrom):
    """Holds Φ in float32, with columns of zeros up to whole vectors."""

    precision = 1e-6

    def __init__(self, kernel: Kernel, rows: Rows, centres: int) -> None:
        super().__init__(kernel, rows, centres)
        self._matrix = aligned((len(rows), padded(len(self.centres))), np.float32)
        self._chunks, self._diagonal = slices(len(rows), _CHUNK), np.empty(0)

    def diagonal(self, deadline: Deadline = NEVER) -> np.ndarray:
        """The first call computes the features, and must come before any other use."""
        count, whitening = len(self.centres), self.whitening.astype(np.float32)

        def fill(chunk: slice) -> np.ndarray:
            deadline.check()
            block = self.kernel.block(self.rows[chunk], self.centres, np.float32)
            out = self._matrix[chunk]
            for part in slices(count, 256):  # the whitening is upper triangular
                np.matmul(block[:, : part.stop], whitening[: part.stop, part], out=out[:, part])
            out[:, count:] = 0
            return squared_norms(out)

        if not len(self._diagonal):
            self._diagonal = np.concatenate(self._each(fill, self._chunks, count / 50))
        return self._diagonal

    def project(self, v: np.ndarray) -> np.ndarray:
        def run(chunk: slice) -> np.ndarray:
            return both_ways(self._matrix[chunk], _NO_LINES, v[chunk].T)[1]

        return np.sum(self._each(run, self._chunks, 0.4), axis=0).T

    def expand(self, w: np.ndarray) -> np.ndarray:
        def run(chunk: slice) -> np.ndarray:
            return both_ways(self._matrix[chunk], w.T, _NO_LINES)[0]

        return np.hstack(self._each(run, self._chunks, 0.4)).T

    def moments(self, row_weights: np.ndarray, deadline: Deadline = NEVER) -> np.ndarray:
        roots, width = np.sqrt(row_weights).astype(np.float32)[:, None], self._matrix.shape[1]

        def run(chunk: slice) -> np.ndarray:
            deadline.check()
            scaled = self._matrix[chunk] * roots[chunk]
            return scaled.T @ scaled

        total = np.zeros((width, width))
        for wave in slices(len(self._chunks), min(thread_count(), 8)):
            for part in self._each(run, self._chunks[wave], width / 50):
                total += part
        return total

    @limit_blas(1)
    def _whitened(self, matrix: np.ndarray, deadline: Deadline) -> np.ndarray:
        return inverse_root(matrix, self.precision, deadline)

    def _each(
        self, run: Callable[[slice], Result], chunks: list[slice], cost: float
    ) -> list[Result]:
        """`cost` is in nanoseconds for each entry of Φ."""
        with limit_blas(1):
            return on_threads(run, chunks, cost * len(chunks) * self._matrix[:_CHUNK].size)
