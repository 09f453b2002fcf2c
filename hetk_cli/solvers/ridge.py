"""Kernel ridge: a = (K + alpha·W⁻¹)⁻¹·y for row weights W, at every alpha of a path."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.limits import Deadline, Limits, OutOfTime
from hetk_cli.solvers.conjugate_gradients import Solved, conjugate_gradients
from hetk_cli.solvers.gram import checked_diagonal
from hetk_cli.solvers.nystrom import Nystrom
from hetk_cli.solvers.preconditioner import can_be_rough
from hetk_cli.solvers.solution import Report, Solution
from hetk_cli.solvers.systems import (
    LARGEST_AT_ONCE,
    LARGEST_ORDER,
    cholesky,
    cholesky_cost,
    damped_inverse,
)

_LARGEST_SPECTRUM = 3000
_FEW_ALPHAS = 5  # their Cholesky factorisations cost as much as one reduction that serves them all
_EIGEN_COST = 12  # in Cholesky factorisations
_ENOUGH_ITERATIONS = 100  # for conjugate gradients on most problems
_EPSILON = np.finfo(np.float64).eps


def ridge_path(
    kernel: Kernel,
    rows: Rows,
    y: np.ndarray,
    row_weights: np.ndarray,
    path: Sequence[float],
    limits: Limits,
    nystrom: Nystrom | None = None,
) -> Solution:
    """`y` has a column for each output. Given `nystrom`, solve on its centres instead."""
    alphas = np.asarray(path, np.float64)
    deadline = Deadline(limits.seconds * len(alphas))
    if nystrom is None:
        solver, solved = _exactly(kernel, rows, y, row_weights, alphas, limits, deadline)
    else:
        solver, solved = "nystrom", _on_centres(nystrom, y, row_weights, alphas, deadline)
    coefficients, fitted, converged = solved
    reports = [Report(solver, bool(each), deadline.elapsed / len(alphas)) for each in converged]
    bias = np.zeros((len(alphas), y.shape[1]))
    return Solution(nystrom.centres if nystrom else rows, coefficients, bias, fitted, reports)


def _exactly(
    kernel: Kernel,
    rows: Rows,
    y: np.ndarray,
    row_weights: np.ndarray,
    alphas: np.ndarray,
    limits: Limits,
    deadline: Deadline,
) -> tuple[str, Solved]:
    """A direct solver cannot stop halfway, so it is chosen only if it should end within the cap."""
    count, allowed = len(rows), 1e9 * limits.seconds * len(alphas)
    trace = row_weights @ checked_diagonal(kernel, rows)
    if (features := _few_features(kernel, rows, limits.memory, allowed)) is not None:
        return "features", _by_features(features, y, row_weights, alphas)
    # With S = √W the system is symmetric: (SKS + alpha·I)·u = Sy, and a = Su.
    root = np.sqrt(row_weights)[:, None]
    problem = kernel, rows, y, root, alphas, limits.memory, deadline
    direct = _direct_solver(count, trace, alphas, limits.memory)
    if direct is None or direct.cost > allowed:
        return "conjugate-gradients", conjugate_gradients(*problem)
    # A path shares its products. They may cost as much as the direct solver before it takes over.
    iterations = direct.cost / (6e5 + count**2 * (0.3 + 0.06 * len(alphas) * y.shape[1]))
    is_promising = len(alphas) > 1 and iterations > _ENOUGH_ITERATIONS
    if is_promising and can_be_rough(kernel, rows, row_weights, alphas.min()):
        solved = conjugate_gradients(*problem, iterations)
        if solved[-1].all() or deadline.passed:
            return "conjugate-gradients", solved
    return direct.name, direct.solve(kernel.block(rows, rows), y, root, alphas)


class _Direct(NamedTuple):
    name: str
    solve: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], Solved]
    cost: float  # rough nanoseconds


def _direct_solver(count: int, trace: float, alphas: np.ndarray, memory: float) -> _Direct | None:
    cost, is_stable = cholesky_cost(count), alphas.min() > 1e3 * _EPSILON * count * trace
    is_few = len(alphas) <= _FEW_ALPHAS or count == 1
    if is_stable and is_few and count <= LARGEST_ORDER and 16 * count**2 < memory:
        return _Direct("cholesky", _by_cholesky, len(alphas) * cost)
    if count > _LARGEST_SPECTRUM or 40 * count**2 >= memory:
        return None
    if is_stable:
        return _Direct("tridiagonal", _by_tridiagonal, _FEW_ALPHAS * cost)
    return _Direct("eigen", _by_spectrum, _EIGEN_COST * cost)


def _by_cholesky(K: np.ndarray, y: np.ndarray, root: np.ndarray, alphas: np.ndarray) -> Solved:
    solutions = []
    for alpha in alphas:
        shifted = K * root
        shifted *= root.T
        shifted.flat[:: len(y) + 1] += alpha
        solutions.append(root * cholesky(shifted)(root * y))
        del shifted
    coefficients = np.stack(solutions, axis=1)
    return coefficients, np.tensordot(K, coefficients, 1), np.ones(len(alphas), bool)


def _by_tridiagonal(K: np.ndarray, y: np.ndarray, root: np.ndarray, alphas: np.ndarray) -> Solved:
    """SKS = QTQᵀ, the cheap first stage of an eigendecomposition, is all that the alphas need."""
    count = len(y)
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(
        (root * K * root.T).T, lower=True, lwork=32 * count, overwrite_a=True
    )

    def rotated(v: np.ndarray, transpose: str) -> np.ndarray:
        work = 64 * (v.shape[1] + 65)
        rest, *_ = lapack.dormqr("L", transpose, reflectors[1:, :-1], scales, v[1:], work)
        return np.vstack([v[:1], rest])

    # One long tridiagonal system, with a stretch for each alpha.
    diagonals, couplings = diagonal + alphas[:, None], np.tile(np.append(beside, 0), len(alphas))
    sides = np.tile(rotated(root * y, "T"), (len(alphas), 1))
    *_, solved, failed = lapack.dptsv(diagonals.ravel(), couplings[:-1], sides)
    by_row = solved.reshape(len(alphas), count, -1).swapaxes(0, 1).reshape(count, -1)
    coefficients = (root * rotated(by_row, "N")).reshape(count, len(alphas), -1)
    return coefficients, np.tensordot(K, coefficients, 1), np.full(len(alphas), not failed)


def _by_spectrum(K: np.ndarray, y: np.ndarray, root: np.ndarray, alphas: np.ndarray) -> Solved:
    values, vectors = np.linalg.eigh(root * K * root.T)
    # Eigenvalues within rounding of zero belong to the null space, which adds nothing to f. Where
    # alpha is that small too, keeping them would only amplify the rounding.
    noise = _EPSILON * len(y) * values[-1]
    filters = 1 / (np.maximum(values, 0)[:, None] + alphas)
    filters[(values < noise)[:, None] & (alphas < 1e3 * noise)] = 0
    coefficients = _filtered(root * vectors, filters, vectors.T @ (root * y))
    return coefficients, np.tensordot(K, coefficients, 1), _is_resolved(values, alphas, noise)


def _few_features(kernel: Kernel, rows: Rows, memory: float, allowed: float) -> Any | None:
    features = kernel.features(rows) if len(rows) > 300 else None
    if features is None or not 0 < (width := features.shape[1]) < len(rows) / 2:
        return None
    is_small = width <= _LARGEST_SPECTRUM and 40 * width**2 < memory
    return features if is_small and _EIGEN_COST * cholesky_cost(width) < allowed else None


def _by_features(
    features: Any, y: np.ndarray, row_weights: np.ndarray, alphas: np.ndarray
) -> Solved:
    weighted = features * row_weights[:, None]
    values, vectors = np.linalg.eigh((features.T @ weighted).toarray())
    noise = _EPSILON * max(len(values), np.sqrt(len(y))) * values[-1]
    strong, is_resolved = values > noise, _is_resolved(values, alphas, noise)
    values, vectors = values[strong, None], vectors[:, strong]
    # The shortest coefficients that give the primal solution: they stay small as alpha falls.
    steps = _filtered(vectors, 1 / (values * (values + alphas)), vectors.T @ (weighted.T @ y))
    coefficients = weighted @ steps.reshape(len(steps), len(alphas) * y.shape[1])
    fitted, shape = features @ (features.T @ coefficients), (len(y), len(alphas), -1)
    return coefficients.reshape(shape), fitted.reshape(shape), is_resolved


def _on_centres(
    nystrom: Nystrom, y: np.ndarray, row_weights: np.ndarray, alphas: np.ndarray, deadline: Deadline
) -> Solved:
    try:
        moments = nystrom.moments(row_weights, deadline)
        sides = nystrom.project(row_weights[:, None] * y)
        primal = _shifted_solves(moments, sides, alphas, deadline)
    except OutOfTime:
        shape = len(alphas), y.shape[1]
        nothing = np.zeros((len(nystrom.centres), *shape)), np.zeros((len(y), *shape))
        return *nothing, np.zeros(len(alphas), bool)
    fitted = nystrom.expand(primal.reshape(len(primal), len(alphas) * y.shape[1]))
    coefficients = np.tensordot(nystrom.whitening, primal, 1)
    return coefficients, fitted.reshape(len(y), len(alphas), -1), np.ones(len(alphas), bool)


def _shifted_solves(
    matrix: np.ndarray, sides: np.ndarray, alphas: np.ndarray, deadline: Deadline
) -> np.ndarray:
    """(matrix + alpha·I)⁻¹·sides, as (rows, alphas, outputs)."""
    if len(matrix) <= LARGEST_AT_ONCE:
        values, vectors = np.linalg.eigh(matrix)
        return _filtered(vectors, 1 / (np.maximum(values, 0)[:, None] + alphas), vectors.T @ sides)
    diagonal, solutions = matrix.diagonal().copy(), []
    for alpha in alphas:
        deadline.check()
        np.fill_diagonal(matrix, diagonal + alpha)
        solutions.append(damped_inverse(matrix, deadline)(sides))
    return np.stack(solutions, axis=1)


def _is_resolved(values: np.ndarray, alphas: np.ndarray, noise: float) -> np.ndarray:
    """False for an alpha below the `noise` in the eigenvalues, which could hide some that count."""
    return values[0] + alphas > noise


def _filtered(vectors: np.ndarray, filters: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """vectors·diag(filters[:, p])·loadings for each point p, as (rows, points, outputs)."""
    return np.tensordot(vectors, filters[:, :, None] * loadings[:, None, :], 1)
