"""A Gaussian process is conditioned on sites: exactly, or by cells and centres.

Rows of one cell keep their exact covariances. Others meet only through the centres, whose Nyström
features are V. This is the partially independent conditional (PIC) approximation of Snelson and
Ghahramani, Local and Global Sparse Gaussian Process Approximations, AISTATS 2007:

    K + Σ ≈ VVᵀ + blocks(K − VVᵀ) + Σ.

For each cell, LLᵀ is its block, R = L⁻¹V and z = L⁻¹y. The features' weights then have the
precision P = I + ΣRᵀR and the mean w = P⁻¹·ΣRᵀz, and a cell's coefficients are L⁻ᵀ(z − Rw).
With one cell and no centres, that is GPML's algorithm 2.1.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.cells import Cut, as_distances, cut_up, sorted_into_cells
from hetk_cli.auto.gp.kernel import LearntKernel, Points
from hetk_cli.auto.gp.likelihoods import Normal
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import on_threads, slices, spread_with_blas, thread_count
from hetk_cli.solvers.float32 import cholesky, invert_root, solve_lower, subtract_square
from hetk_cli.storable import storable
from hetk_cli.targets.units import Split

INTERCEPT_VARIANCE = 1.0  # added to the kernel, in place of a mean function (GPML, section 2.7)
_JITTER = 3e-5  # of the kernel's diagonal: what float32 needs to stay positive definite
_CENTRE_JITTER = 10  # times that of the rows
_ROWS_AT_ONCE = 512


def jitter(kernel: LearntKernel) -> float:
    return _JITTER * (INTERCEPT_VARIANCE + kernel.variance)


class Factor(NamedTuple):
    """Of one cell. Only the lower triangle of `L` means anything."""

    rows: np.ndarray
    L: np.ndarray
    R: np.ndarray
    noise: np.ndarray


_Solved = tuple[int, Factor, np.ndarray, slice]  # a cell, its factor, its z and its test rows


@storable
@dataclass(frozen=True, eq=False)
class Prior:
    """The process at the `training` rows, with the `noise` variances of their sites."""

    kernel: LearntKernel
    training: Features
    noise: np.ndarray
    centres: np.ndarray

    def nystrom_features(self, points: Points) -> np.ndarray:
        """V, of shape (rows, centres)."""
        if not len(self.centres):
            return np.empty((points.count, 0), np.float32)
        centres, root = self.whitening
        return solve_lower(root, self.kernel.values(centres, points, INTERCEPT_VARIANCE)).T

    @cached_property
    def whitening(self) -> tuple[Points, np.ndarray]:
        """The centres, and the Cholesky factor of their kernel matrix."""
        points = self.kernel.points(self.training[self.centres])
        square = self.kernel.values(points, points, INTERCEPT_VARIANCE)
        square[np.diag_indices(points.count)] += _CENTRE_JITTER * jitter(self.kernel)
        return points, cholesky(square)

    def factor(self, rows: np.ndarray) -> Factor:
        kernel, features = self.kernel, self.training[rows]
        V = np.ascontiguousarray(self.nystrom_features(kernel.points(features)))
        noise, block = self.noise[rows] + jitter(kernel), np.zeros((len(rows),) * 2, np.float32)
        strips = [(at, kernel.points(features[at])) for at in slices(len(rows), _ROWS_AT_ONCE)]
        while True:
            for k, (i, a) in enumerate(strips):
                for j, b in strips[: k + 1]:
                    block[i, j] = kernel.values(a, b, INTERCEPT_VARIANCE)
            subtract_square(block, V)
            block[np.diag_indices(len(rows))] += noise
            try:
                return Factor(rows, cholesky(block), solve_lower(block, V), noise)
            except np.linalg.LinAlgError:  # rounding outweighed a tiny noise
                if not noise.min() < 1e6:
                    raise
                noise = np.maximum(noise, 4 * noise.min())

    def cavities(self, rows: np.ndarray, y: np.ndarray) -> Normal:
        """Each of these rows from the others among them alone (GPML, equation 5.12)."""
        points = self.kernel.points(self.training[rows])
        block = self.kernel.values(points, points, INTERCEPT_VARIANCE)
        block[np.diag_indices(len(rows))] += (noise := self.noise[rows] + jitter(self.kernel))
        root = invert_root(block)
        diagonal = _squared_norms(root.T).astype(np.float64)
        residuals = root.T @ (root @ y.astype(np.float32)) / diagonal[:, None]
        return Normal(y - residuals, np.maximum(1 / diagonal - noise, 0))


@storable
@dataclass(frozen=True, eq=False)
class Posterior:
    """In each cell of `tree`, the mean is the kernel with some training rows, the cell's `bases`,
    times their `coefficients`. Each basis starts with the centres.
    """

    prior: Prior
    tree: Cut | int
    bases: tuple[np.ndarray, ...]
    coefficients: tuple[np.ndarray, ...]

    def means(self, new: Features) -> np.ndarray:
        if len(new) == 1:
            return self._mean_of_row(new)[None]
        means = np.zeros((len(new), self.coefficients[0].shape[1]))
        parts = list(self._cells_of(new))

        def fill(part: tuple[int, np.ndarray]) -> None:
            means[part[1]] = self._mean_in(part[0], new[part[1]])

        if len(new) < _ROWS_AT_ONCE or len(parts) < 2 * thread_count():  # each spreads its own
            for part in parts:
                fill(part)
        else:
            with limit_blas(1):
                on_threads(fill, parts, len(new) * self.cost_per_row())
        return means

    def covariances(self, new: Features) -> np.ndarray:
        """The factors are too large to keep, so those of the cells in use are worked out again."""
        prior, covariances = self.prior, np.zeros((len(new), len(new)))
        shared = np.empty((len(new), len(prior.centres)), np.float32)
        for cell, rows in self._cells_of(new):
            factor = prior.factor(self.bases[cell][len(prior.centres) :])
            own, points = map(prior.kernel.points, (prior.training[factor.rows], new[rows]))
            V = prior.nystrom_features(points)
            local = prior.kernel.values(own, points, INTERCEPT_VARIANCE)
            local = solve_lower(factor.L, local - prior.nystrom_features(own) @ V.T).T
            whole = prior.kernel.values(points, points, INTERCEPT_VARIANCE)
            covariances[np.ix_(rows, rows)] = whole - V @ V.T - local @ local.T
            shared[rows] = V - local @ factor.R
        unknown = solve_lower(self._precision_root, np.ascontiguousarray(shared.T))
        return covariances + unknown.T @ unknown

    def cost_per_row(self) -> float:
        return max(map(len, self.bases)) * (self.prior.kernel.cost(self.prior.training) + 3)

    @cached_property
    def _precision_root(self) -> np.ndarray:
        precision = np.eye(count := len(self.prior.centres))
        for basis in self.bases if count else ():
            R = self.prior.factor(basis[count:]).R
            precision += R.T @ R
        return np.linalg.cholesky(precision).astype(np.float32)

    @cached_property
    def _points(self) -> dict[int, Points]:
        """Of the bases and pivots that single rows have met, by the identity of their arrays."""
        return {}

    def _mean_of_row(self, row: Features) -> np.ndarray:
        def values(kernel: LearntKernel, rows: np.ndarray) -> np.ndarray:
            if id(rows) not in self._points:
                self._points[id(rows)] = kernel.points(self.prior.training[rows])
            return kernel.row_values(row, self._points[id(rows)])

        kernel, place = self.prior.kernel, self.tree
        while isinstance(place, Cut):
            is_above = (
                as_distances(values(kernel.first, place.pivots)) @ place.direction > place.threshold
            )
            place = place.above if is_above else place.below
        covariances = values(kernel, self.bases[place]).astype(np.float64) + INTERCEPT_VARIANCE
        return covariances @ self.coefficients[place]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _cells_of(self, new: Features) -> Iterator[tuple[int, np.ndarray]]:
        prior = self.prior
        return sorted_into_cells(self.tree, prior.kernel, prior.training, new, np.arange(len(new)))

    @cached_property
    def _whole_basis(self) -> list[tuple[Points, np.ndarray]]:
        """Kept between calls, which those of many cells are too large to be."""
        return self._basis(0)

    def _basis(self, cell: int) -> list[tuple[Points, np.ndarray]]:
        prior = self.prior
        return prior.kernel.basis(prior.training[self.bases[cell]], self.coefficients[cell])

    def _mean_in(self, cell: int, new: Features) -> np.ndarray:
        kernel, coefficients = self.prior.kernel, self.coefficients[cell]
        basis = self._whole_basis if len(self.bases) == 1 else self._basis(cell)

        def means(part: slice) -> np.ndarray:
            pieces = slices(part.stop - part.start, _ROWS_AT_ONCE)
            return np.vstack(
                [kernel.expansion(kernel.points(new[part][at]), basis) for at in pieces]
            )

        parts = spread_with_blas(means, len(new), len(coefficients) * kernel.cost(new))
        return np.vstack(parts) + INTERCEPT_VARIANCE * coefficients.sum(axis=0, dtype=np.float64)


def condition(
    kernel: LearntKernel,
    features: Features,
    sites: Normal,
    split: Split,
    approximation: Approximation,
    deadline: Deadline,
    rng: np.random.Generator,
) -> tuple[Posterior, Normal]:
    """The posterior given all rows; and f at the split's test rows, given its training rows alone.

    The second costs no further factorisation. With the training rows first in each cell, the
    leading part of each factor is theirs. It is NaN in any cell that time did not reach.
    """
    from hetk_cli.solvers.nystrom import choose_centres

    centres = choose_centres(features, approximation.centres, rng)
    prior = Prior(kernel, features, sites.variances.astype(np.float32), centres)
    tree, cells = cut_up(kernel, features, approximation.cell_rows, rng)
    turns, y = np.full(len(features), 2), sites.means.astype(np.float32)
    turns[split.train], turns[split.test] = 0, 1

    def solved(cell: int) -> _Solved:
        rows = cells[cell][np.argsort(turns[cells[cell]], kind="stable")]
        factor = prior.factor(rows)
        test = slice(*turns[rows].searchsorted([1, 2]))
        return cell, factor, solve_lower(factor.L, y[rows]), test

    def in_turn(chosen: np.ndarray, deadline: Deadline) -> Iterator[_Solved]:
        # Whatever the time, enough cells for the centres to learn of more than one corner.
        waiting, fewest = list(chosen), max(1, TUNING.cell_rows[0] // approximation.cell_rows)
        while waiting and (len(chosen) - len(waiting) < fewest or not deadline.passed):
            wave = waiting[: thread_count()]
            del waiting[: len(wave)]
            yield from on_threads(solved, wave, work=1e12)

    order, kept = rng.permutation(len(cells)), []
    precisions = np.array([np.eye(len(centres))] * 2)  # given the training rows, and given all
    moments = np.zeros((2, len(centres), y.shape[1]))
    first = order if approximation.keeps_factors else order[: TUNING.settling_cells]
    for each in in_turn(first, deadline.share(1 if approximation.keeps_factors else 0.5)):
        _, (_, _, R, _), z, test = each
        for given, part in enumerate([slice(test.start), slice(test.start, None)]):
            precisions[given:] += R[part].T @ R[part]
            moments[given:] += R[part].T @ z[part]
        kept += [each] if approximation.keeps_factors else []
    w_train, w = np.linalg.solve(precisions, moments).astype(np.float32)
    train_root = np.linalg.cholesky(precisions[0]).astype(np.float32)

    def on_centres(weights: np.ndarray) -> np.ndarray:
        return solve_lower(prior.whitening[1], weights.copy(), True) if len(centres) else weights

    bases, coefficients = [centres] * len(cells), [on_centres(w)] * len(cells)
    held_out = Normal(np.full(y.shape, np.nan), np.full(len(y), np.nan))
    for cell, (rows, L, R, noise), z, test in kept or in_turn(order, deadline):
        L_test = np.tril(L[test, test])
        unknown = solve_lower(train_root, np.ascontiguousarray((L_test @ R[test]).T))
        held_out.means[rows[test]] = y[rows[test]] - L_test @ (z[test] - R[test] @ w_train)
        variances = _squared_norms(L_test) + _squared_norms(unknown.T) - noise[test]
        held_out.variances[rows[test]] = np.maximum(variances, 0)
        residuals, bases[cell] = z - R @ w, np.concatenate([centres, rows], dtype=np.int32)
        coefficients[cell] = np.vstack(
            [on_centres(w - R.T @ residuals), solve_lower(L, residuals, True)]
        )
    posterior = Posterior(replace(prior), tree, tuple(bases), tuple(coefficients))
    return posterior, Normal(held_out.means[split.test], held_out.variances[split.test])


def _squared_norms(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", matrix, matrix)
