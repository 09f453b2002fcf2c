"""Kernel ridge: a = (K + alpha·W⁻¹)⁻¹·y for row weights W, at every alpha of a path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.solvers.conjugate_gradients import Solved, conjugate_gradients
from hetk_cli.solvers.gram import Gram
from hetk_cli.solvers.limits import Deadline, Limits
from hetk_cli.solvers.nystrom import Nystrom
from hetk_cli.solvers.solution import Report, Solution
from hetk_cli.solvers.systems import LARGEST_ORDER, cholesky

_LARGEST_SPECTRUM = 3000
_FEW_ALPHAS = 5  # their Cholesky factorisations cost as much as one reduction that serves them all
_EPSILON = np.finfo(np.float64).eps


def ridge_path(
    kernel: Kernel,
    rows: Rows,
    y: np.ndarray,
    weights: np.ndarray,
    path: Sequence[float],
    limits: Limits,
    nystrom: Nystrom | None = None,
) -> Solution:
    """`y` has a column for each output. Given `nystrom`, solve on its centres instead."""
    alphas, count = np.asarray(path, np.float64), len(rows)
    deadline = Deadline(limits.seconds * len(alphas))
    gram = Gram(kernel, rows)
    # With S = √W the system is symmetric: (SKS + alpha·I)·u = Sy, and a = Su.
    root = np.sqrt(weights)[:, None]
    is_stable = alphas.min() > 1e3 * _EPSILON * count * (weights @ gram.diagonal)
    by_cholesky = is_stable and count <= LARGEST_ORDER and 16 * count**2 < limits.memory
    by_spectrum = count <= _LARGEST_SPECTRUM and 40 * count**2 < limits.memory

    if nystrom is not None:
        solver, solved = "nystrom", _on_centres(nystrom, y, weights, alphas)
    elif count > 300 and (features := _few_features(kernel, rows, limits.memory)) is not None:
        solver, solved = "features", _by_features(features, y, weights, alphas)
    elif by_cholesky and (len(alphas) <= _FEW_ALPHAS or count == 1):
        solver, solved = "cholesky", _by_cholesky(gram, y, root, alphas)
    elif by_spectrum and is_stable:
        solver, solved = "tridiagonal", _by_tridiagonal(gram, y, root, alphas)
    elif by_spectrum:
        solver, solved = "eigen", _by_spectrum(gram, y, root, alphas)
    else:
        solver = "conjugate-gradients"
        solved = conjugate_gradients(gram, y, root, alphas, limits.memory, deadline)
    coefficients, fitted, converged = solved
    reports = [Report(solver, bool(each), deadline.elapsed / len(alphas)) for each in converged]
    bias = np.zeros((len(alphas), y.shape[1]))
    return Solution(nystrom.centres if nystrom else rows, coefficients, bias, fitted, reports)


def _by_cholesky(gram: Gram, y: np.ndarray, root: np.ndarray, alphas: np.ndarray) -> Solved:
    matrix = gram.kernel.block(gram.rows, gram.rows)
    solutions = []
    for alpha in alphas:
        shifted = matrix * root
        shifted *= root.T
        shifted.flat[:: len(y) + 1] += alpha
        solutions.append(root * cholesky(shifted)(root * y))
        del shifted
    coefficients = np.stack(solutions, axis=1)
    return coefficients, np.tensordot(matrix, coefficients, 1), np.ones(len(alphas), bool)


def _by_tridiagonal(gram: Gram, y: np.ndarray, root: np.ndarray, alphas: np.ndarray) -> Solved:
    """SKS = QTQᵀ, the cheap first stage of an eigendecomposition, is all that the alphas need."""
    matrix, count = gram.kernel.block(gram.rows, gram.rows), len(y)
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(
        (root * matrix * root.T).T, lower=True, lwork=32 * count, overwrite_a=True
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
    return coefficients, np.tensordot(matrix, coefficients, 1), np.full(len(alphas), not failed)


def _by_spectrum(gram: Gram, y: np.ndarray, root: np.ndarray, alphas: np.ndarray) -> Solved:
    matrix = gram.kernel.block(gram.rows, gram.rows)
    values, vectors = np.linalg.eigh(root * matrix * root.T)
    # Eigenvalues within rounding of zero belong to the null space, which adds nothing to f. Where
    # alpha is that small too, keeping them would only amplify the rounding.
    noise = _EPSILON * len(y) * values[-1]
    filters = 1 / (np.maximum(values, 0)[:, None] + alphas)
    filters[(values < noise)[:, None] & (alphas < 1e3 * noise)] = 0
    coefficients = _filtered(root * vectors, filters, vectors.T @ (root * y))
    return coefficients, np.tensordot(matrix, coefficients, 1), _is_resolved(values, alphas, noise)


def _few_features(kernel: Kernel, rows: Rows, memory: float) -> Any | None:
    features = kernel.features(rows)
    if features is None or not 0 < (width := features.shape[1]) < len(rows) / 2:
        return None
    return features if width <= _LARGEST_SPECTRUM and 40 * width**2 < memory else None


def _by_features(features: Any, y: np.ndarray, weights: np.ndarray, alphas: np.ndarray) -> Solved:
    weighted = features * weights[:, None]
    values, vectors = np.linalg.eigh((features.T @ weighted).toarray())
    noise = _EPSILON * max(len(values), np.sqrt(len(y))) * values[-1]
    strong, is_resolved = values > noise, _is_resolved(values, alphas, noise)
    values, vectors = values[strong, None], vectors[:, strong]
    # The shortest coefficients that give the primal solution: they stay small as alpha falls.
    steps = _filtered(vectors, 1 / (values * (values + alphas)), vectors.T @ (weighted.T @ y))
    coefficients = weighted @ steps.reshape(len(steps), len(alphas) * y.shape[1])
    fitted, shape = features @ (features.T @ coefficients), (len(y), len(alphas), -1)
    return coefficients.reshape(shape), fitted.reshape(shape), is_resolved


def _on_centres(nystrom: Nystrom, y: np.ndarray, weights: np.ndarray, alphas: np.ndarray) -> Solved:
    values, vectors = np.linalg.eigh(nystrom.moments(weights))
    filters = 1 / (np.maximum(values, 0)[:, None] + alphas)
    primal = _filtered(vectors, filters, vectors.T @ nystrom.project(weights[:, None] * y))
    fitted = nystrom.expand(primal.reshape(len(primal), len(alphas) * y.shape[1]))
    coefficients = np.tensordot(nystrom.whitening, primal, 1)
    return coefficients, fitted.reshape(len(y), len(alphas), -1), np.ones(len(alphas), bool)


def _is_resolved(values: np.ndarray, alphas: np.ndarray, noise: float) -> np.ndarray:
    """False for an alpha below the `noise` in the eigenvalues, which could hide some that count."""
    return values[0] + alphas > noise


def _filtered(vectors: np.ndarray, filters: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """vectors·diag(filters[:, p])·loadings for each point p, as (rows, points, outputs)."""
    return np.tensordot(vectors, filters[:, :, None] * loadings[:, None, :], 1)
