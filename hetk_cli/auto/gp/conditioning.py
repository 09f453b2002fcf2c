"""A Gaussian process is conditioned on sites: exactly, or by cells and centres.

Rows of one cell keep their exact covariances. Others meet only through the centres, whose Nyström
features are V. This is the partially independent conditional (PIC) approximation of Snelson and
Ghahramani, Local and Global Sparse Gaussian Process Approximations, AISTATS 2007:

    K + Σ ≈ VVᵀ + blocks(K − VVᵀ) + Σ.

For each cell, LLᵀ is its block, R = L⁻¹V and z = L⁻¹y. The features' weights then have the
precision P = I + ΣRᵀR and the mean w = P⁻¹·ΣRᵀz, and a cell's coefficients are L⁻ᵀ(z − Rw).
With one cell and no centres, that is GPML's algorithm 2.1.

Predicting the held-out rows costs no further factorisation. Each cell has its training rows first,
so the leading part of its factor is theirs alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.cells import Partition
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.gp.likelihoods import Normal
from hetk_cli.auto.gp.posterior import Posterior
from hetk_cli.auto.gp.prior import Factor, Prior
from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.rows import squared_norms
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import on_threads, thread_count
from hetk_cli.solvers.float32 import solve_lower
from hetk_cli.targets.units import Split

_TRAIN, _TEST, _OTHER = range(3)  # a row's role, in the order in which a cell lists its rows


class _SolvedCell(NamedTuple):
    number: int
    factor: Factor
    z: np.ndarray
    test: slice  # where its test rows lie among its rows


class _Weights(NamedTuple):
    """The posterior of the weights on V."""

    given_all: np.ndarray  # w
    given_train: np.ndarray  # w, from the split's training rows alone
    train_root: np.ndarray  # the Cholesky factor of P, from those rows alone


def condition(
    kernel: LearntKernel,
    features: Features,
    sites: Normal,
    *,
    split: Split,
    partition: Partition,
    approximation: Approximation,
    deadline: Deadline,
    rng: np.random.Generator,
) -> tuple[Posterior, Normal]:
    """The posterior given all rows; and f at the split's test rows, given its training rows alone.

    A cell that time does not reach predicts by the centres alone, and its test rows are NaN.
    """
    from hetk_cli.solvers.nystrom import choose_centres

    centres = choose_centres(features, approximation.centres, rng)
    prior = Prior(kernel, features, noise=sites.variances.astype(np.float32), centres=centres)
    tree, cells = partition
    y = sites.means.astype(np.float32)
    solver = _CellSolver(prior, cells, y, _roles(len(features), split), approximation)

    order = rng.permutation(len(cells))
    if approximation.keeps_factors:
        kept = list(solver.in_turn(order, deadline.share(1)))
        weights = _weights(iter(kept), centres=len(centres), outputs=y.shape[1])
        solved = iter(kept)
    else:  # some cells settle the weights, and then all are factored
        some = solver.in_turn(order[: TUNING.settling_cells], deadline.share(0.5))
        weights = _weights(some, centres=len(centres), outputs=y.shape[1])
        solved = solver.in_turn(order, deadline)

    bases = [centres] * len(cells)
    coefficients = [prior.coefficients_on_centres(weights.given_all)] * len(cells)
    held_out = Normal(np.full(y.shape, np.nan), np.full(len(y), np.nan))
    for cell in solved:
        test_rows = cell.factor.rows[cell.test]
        held_out.means[test_rows], held_out.variances[test_rows] = _held_out(cell, y, weights)
        bases[cell.number] = np.concatenate([centres, cell.factor.rows], dtype=np.int32)
        coefficients[cell.number] = _coefficients(cell, prior, weights.given_all)

    without_caches = replace(prior)
    posterior = Posterior(without_caches, tree, tuple(bases), tuple(coefficients))
    return posterior, Normal(held_out.means[split.test], held_out.variances[split.test])


@dataclass(frozen=True, eq=False)
class _CellSolver:
    prior: Prior
    cells: list[np.ndarray]
    y: np.ndarray
    roles: np.ndarray
    approximation: Approximation

    def in_turn(self, numbers: np.ndarray, deadline: Deadline) -> Iterator[_SolvedCell]:
        """Solve these cells, one for each thread at a time, until the deadline."""
        # Whatever the time, enough cells for the centres to learn of more than one corner.
        fewest = max(1, TUNING.cell_rows[0] // self.approximation.cell_rows)
        done = 0
        while done < len(numbers) and (done < fewest or not deadline.passed):
            wave = list(numbers[done : done + thread_count()])
            done += len(wave)
            yield from on_threads(self._solved, wave, work=1e12)

    def _solved(self, number: int) -> _SolvedCell:
        rows = self.cells[number]
        rows = rows[np.argsort(self.roles[rows], kind="stable")]
        factor = self.prior.factor(rows)
        start, stop = self.roles[rows].searchsorted([_TEST, _OTHER])
        z = solve_lower(factor.L, self.y[rows])
        return _SolvedCell(number=number, factor=factor, z=z, test=slice(start, stop))


def _roles(rows: int, split: Split) -> np.ndarray:
    roles = np.full(rows, _OTHER)
    roles[split.train] = _TRAIN
    roles[split.test] = _TEST
    return roles


def _weights(cells: Iterator[_SolvedCell], *, centres: int, outputs: int) -> _Weights:
    # Each array has two layers: given the training rows, and given all.
    precisions = np.array([np.eye(centres)] * 2)
    moments = np.zeros((2, centres, outputs))
    for cell in cells:
        training_rows = slice(cell.test.start)
        later_rows = slice(cell.test.start, None)
        for first_layer, rows in enumerate([training_rows, later_rows]):
            R = cell.factor.R[rows]
            precisions[first_layer:] += R.T @ R
            moments[first_layer:] += R.T @ cell.z[rows]
    given_train, given_all = np.linalg.solve(precisions, moments).astype(np.float32)
    train_root = np.linalg.cholesky(precisions[0]).astype(np.float32)
    return _Weights(given_all=given_all, given_train=given_train, train_root=train_root)


def _held_out(cell: _SolvedCell, y: np.ndarray, weights: _Weights) -> Normal:
    """f at a cell's test rows, given the split's training rows."""
    factor = cell.factor
    test = cell.test
    L_test = np.tril(factor.L[test, test])
    R_test = factor.R[test]
    means = y[factor.rows[test]] - L_test @ (cell.z[test] - R_test @ weights.given_train)
    by_weights = solve_lower(weights.train_root, np.ascontiguousarray((L_test @ R_test).T))
    variances = squared_norms(L_test) + squared_norms(by_weights.T) - factor.noise[test]
    return Normal(means, np.maximum(variances, 0))


def _coefficients(cell: _SolvedCell, prior: Prior, w: np.ndarray) -> np.ndarray:
    """Those of the centres, and then of the cell's own rows."""
    residuals = cell.z - cell.factor.R @ w
    of_centres = prior.coefficients_on_centres(w - cell.factor.R.T @ residuals)
    of_rows = solve_lower(cell.factor.L, residuals, transposed=True)
    return np.vstack([of_centres, of_rows])
