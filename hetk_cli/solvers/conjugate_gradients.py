"""Kernel ridge in linear memory: preconditioned conjugate gradients on the fused product."""

import numpy as np

from hetk_cli.solvers.gram import Gram
from hetk_cli.solvers.limits import Deadline
from hetk_cli.solvers.nystrom import Nystrom
from hetk_cli.solvers.tiled import TiledGram

TOLERANCE = 1e-6  # of the residual's norm, relative to that of y
_PATIENCE = 500  # iterations in which no residual halves, after which rounding has won

# Coefficients and fitted values as (rows, alphas, outputs), and whether each alpha converged.
Solved = tuple[np.ndarray, np.ndarray, np.ndarray]


def conjugate_gradients(
    gram: Gram,
    y: np.ndarray,
    root: np.ndarray,
    alphas: np.ndarray,
    memory: float,
    deadline: Deadline,
) -> Solved:
    """Solve (SKS + alpha·I)·u = Sy for S = diag(`root`), and give Su as the coefficients.

    All alphas and outputs share each product.
    """
    shifts = np.repeat(alphas, y.shape[1])
    times = TiledGram(gram.kernel, gram.rows, memory / 2).times
    nystrom = Nystrom.preconditioner(gram.kernel, gram.rows, memory / 2)
    values, vectors = np.linalg.eigh(nystrom.moments(root[:, 0] ** 2))
    # What the centres miss of the diagonal acts like a larger alpha.
    missed = max((root[:, 0] ** 2 @ gram.diagonal - values.sum()) / len(y), 0)
    floor = missed + 1e-7 * values.max(initial=0)

    def precondition(r: np.ndarray, shift: np.ndarray) -> np.ndarray:
        loadings = vectors.T @ nystrom.project(root * r) / (values[:, None] + shift + floor)
        return r - root * nystrom.expand(vectors @ loadings)

    wanted = np.tile(root * y, len(alphas))
    enough = TOLERANCE * np.linalg.norm(wanted, axis=0)
    solution, direction, residual = np.zeros_like(wanted), np.zeros_like(wanted), wanted.copy()
    last_energy, is_sound = np.ones(len(shifts)), np.ones(len(shifts), bool)
    records, idle = np.full(len(shifts), np.inf), 0
    while idle < _PATIENCE and not deadline.passed:
        norms = np.linalg.norm(residual, axis=0)
        if not (open_ := is_sound & (norms > enough / 2)).any():
            break
        halved = norms < records / 2
        records[halved], idle = norms[halved], 0 if halved.any() else idle + 1

        r, shift = residual[:, open_], shifts[open_]
        z = precondition(r, shift)
        energy = (r * z).sum(axis=0)
        p = z + energy / last_energy[open_] * direction[:, open_]
        pushed = root * times(root * p) + shift * p
        curvature = (p * pushed).sum(axis=0)
        is_sound[open_] = (energy > 0) & (curvature > 0)  # as they are, but for rounding
        length = energy / np.where(is_sound[open_], curvature, np.inf)
        solution[:, open_] += length * p
        residual[:, open_] -= length * pushed
        direction[:, open_], last_energy[open_] = p, energy

    fitted = times(root * solution)
    met = np.linalg.norm(wanted - root * fitted - shifts * solution, axis=0) <= enough
    shape = len(y), len(alphas), -1
    return (root * solution).reshape(shape), fitted.reshape(shape), met.reshape(shape[1:]).all(1)
