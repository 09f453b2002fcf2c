"""Two ways to solve (K + diag(shift))·x = r: from K itself, or from features with K = ΦΦᵀ."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack

from hetk_cli.encoding.rows import squared_norms
from hetk_cli.kernels.cpu.simd import compiled
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import slices

Solve = Callable[[np.ndarray], np.ndarray]

# One factorisation of this order takes about a second, and Ctrl-C has to wait for it.
LARGEST_ORDER = 6000
_FLOPS_PER_NANOSECOND = 20
LARGEST_AT_ONCE = 1024  # centres whose eigenvalues take half a second; more are factored in steps


class System(Protocol):
    @property
    def diagonal(self) -> np.ndarray: ...

    def times(self, v: np.ndarray) -> np.ndarray:
        """K·v"""

    def factor(self, shift: np.ndarray) -> Solve:
        """Raises `LinAlgError` where rounding has left the matrix indefinite."""


def cholesky(matrix: np.ndarray) -> Solve:
    """Factor a C-ordered symmetric matrix in place, reading its upper triangle."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return lambda r: lapack.dpotrs(factor, r, lower=True)[0]


def inverse_root(matrix: np.ndarray, damping: float, deadline: Deadline) -> np.ndarray:
    """The upper triangular T with Tᵀ·(matrix + damping·trace·I)·T = I.

    It goes by short steps, between which Ctrl-C gets in. Past the deadline, columns are left zero.
    """
    root, shift = np.zeros(matrix.shape), damping * matrix.trace() + 1e-300
    for new in slices(len(matrix), 128):
        old = root[: new.start, : new.start]
        overlap = old.T @ matrix[: new.start, new]
        rest = matrix[new, new] - overlap.T @ overlap
        rest.flat[:: len(rest) + 1] += shift
        root[new, new] = np.triu(lapack.dtrtri(np.linalg.cholesky(rest).T)[0])
        root[: new.start, new] = old @ (overlap @ -root[new, new])
        if deadline.passed:
            break
    return root


def damped_inverse(matrix: np.ndarray, deadline: Deadline) -> Solve:
    """Of a symmetric matrix, with its diagonal raised as far as rounding demands."""
    if not len(matrix):  # LAPACK refuses it
        return np.copy
    for damping in np.logspace(-14, 0, 8):
        damped = matrix.copy()
        damped.flat[:: len(matrix) + 1] += damping * np.abs(matrix.diagonal())
        with suppress(np.linalg.LinAlgError):
            if len(matrix) <= 3 * LARGEST_AT_ONCE:  # Cholesky is that much quicker
                return cholesky(damped)
            root = inverse_root(damped, 0, deadline)
            break
    else:
        raise np.linalg.LinAlgError("The matrix is not finite.")
    deadline.check()
    return lambda r: root @ (root.T @ r)


def cholesky_cost(order: int) -> float:
    """Rough nanoseconds, with the copy before and a few solves after."""
    return order**3 / 3 / _FLOPS_PER_NANOSECOND + 8 * order**2


class DenseSystem:
    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix, self.diagonal = matrix, matrix.diagonal().copy()
        self._work = np.empty(matrix.shape)

    def times(self, v: np.ndarray) -> np.ndarray:
        # Not `@`: NumPy's BLAS threads would spin against SciPy's, which factor the matrix.
        return np.einsum("ij,j->i", self.matrix, v)

    def factor(self, shift: np.ndarray) -> Solve:
        self._work[:] = self.matrix
        np.fill_diagonal(self._work, self.diagonal + shift)
        return cholesky(self._work)


class FeatureSystem:
    """By Woodbury's identity, at a cost that is linear in the rows."""

    def __init__(self, features: Any) -> None:
        self._sparse = features
        rows, self.width = features.shape
        scattered = 1.0 * np.square(np.diff(features.indptr), dtype=float).sum()
        packed = rows * self.width * (self.width / _FLOPS_PER_NANOSECOND + 4)
        self._is_dense = packed < scattered + 1e5
        self.cost = min(scattered, packed) + 10 * features.nnz + cholesky_cost(self.width)
        self.nbytes = 16 * self.width * (self.width + rows * self._is_dense) + 24 * features.nnz

    @cached_property
    def features(self) -> Any:
        return self._sparse.toarray() if self._is_dense else self._sparse.sorted_indices()

    @cached_property
    def diagonal(self) -> Any:
        return squared_norms(self.features)

    @cached_property
    def _transposed(self) -> Any:
        return self.features.T

    def times(self, v: np.ndarray) -> np.ndarray:
        return self.features @ (self._transposed @ v)

    def factor(self, shift: np.ndarray) -> Solve:
        features, scales = self.features, 1 / shift
        if self._is_dense:
            scaled = features * np.sqrt(scales)[:, None]
            inner = scaled.T @ scaled
        else:
            inner = np.zeros((self.width, self.width))
            starts, columns = features.indptr.astype(np.int64), features.indices.astype(np.uint32)
            _add_outer_products(starts, columns, features.data, scales, inner)
        inner.flat[:: self.width + 1] += 1
        solve = cholesky(inner)
        return lambda r: scales * (r - features @ solve(self._transposed @ (scales * r)))


@compiled
def _add_outer_products(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    scales: np.ndarray,
    out: np.ndarray,
) -> None:
    """The upper triangle of Φᵀ·diag(scales)·Φ, for Φ in sorted CSR form."""
    for i in range(len(scales)):
        end = np.uintp(starts[i + 1])
        for a in range(np.uintp(starts[i]), end):
            row, scaled = out[columns[a]], scales[i] * values[a]
            for b in range(a, end):
                row[columns[b]] += scaled * values[b]
