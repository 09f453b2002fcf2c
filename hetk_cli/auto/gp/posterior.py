"""A Gaussian process that has seen its targets, and predicts new rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.cells import Cut, as_distances, sorted_into_cells
from hetk_cli.auto.gp.components import Points
from hetk_cli.auto.gp.kernel import Band, LearntKernel
from hetk_cli.auto.gp.prior import INTERCEPT_VARIANCE, Prior
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.threads import on_threads, slices, spread_with_blas, thread_count
from hetk_cli.solvers.float32 import solve_lower

_ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Posterior:
    """In each cell of the `tree`, the mean is k(row, basis)·coefficients.

    A cell's basis lists training rows: first the prior's centres, and then the cell's own rows.
    """

    prior: Prior
    tree: Cut | int
    bases: tuple[np.ndarray, ...]
    coefficients: tuple[np.ndarray, ...]  # for each cell: (rows of its basis, outputs)

    def means(self, new: Features) -> np.ndarray:
        """The mean of f at each new row, of shape (rows, outputs)."""
        if len(new) == 1:
            return self._mean_of_row(new)[None]
        means = np.zeros((len(new), self.coefficients[0].shape[1]))
        cells = list(self._cells_of(new))

        def fill(cell_and_rows: tuple[int, np.ndarray]) -> None:
            cell, rows = cell_and_rows
            means[rows] = self._means_in(cell, new[rows])

        if len(new) < _ROWS_AT_ONCE or len(cells) < 2 * thread_count():
            for each in cells:  # which spreads its own rows over the threads
                fill(each)
        else:
            with limit_blas(1):
                on_threads(fill, cells, work=len(new) * self.cost_per_row())
        return means

    def covariances(self, new: Features) -> np.ndarray:
        """The covariance of f between the new rows, of shape (rows, rows).

        It has a part within each cell, and a part that all share through the centres' weights. The
        cells' factors are too large to keep, so those in use are worked out again.
        """
        prior = self.prior
        within_cells = np.zeros((len(new), len(new)))
        by_weights = np.empty((len(new), len(prior.centres)), np.float32)
        for cell, rows in self._cells_of(new):
            factor = prior.factor(self.bases[cell][len(prior.centres) :])
            known = prior.kernel.points(prior.training[factor.rows])
            points = prior.kernel.points(new[rows])
            V = prior.nystrom_features(points)
            beyond_centres = prior.covariances(known, points) - prior.nystrom_features(known) @ V.T
            explained = solve_lower(factor.L, beyond_centres).T
            whole = prior.covariances(points, points)
            within_cells[np.ix_(rows, rows)] = whole - V @ V.T - explained @ explained.T
            by_weights[rows] = V - explained @ factor.R
        shared = solve_lower(self._precision_root, np.ascontiguousarray(by_weights.T))
        return within_cells + shared.T @ shared

    def cost_per_row(self) -> float:
        """Rough nanoseconds of one core."""
        return max(map(len, self.bases)) * (self.prior.kernel.cost(self.prior.training) + 3)

    def __getstate__(self) -> dict[str, object]:
        """Leave the caches behind when a fit travels between a cluster's machines."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _cells_of(self, new: Features) -> Iterator[tuple[int, np.ndarray]]:
        rows = np.arange(len(new))
        return sorted_into_cells(self.tree, self.prior.kernel, self.prior.training, new, rows)

    def _means_in(self, cell: int, new: Features) -> np.ndarray:
        kernel = self.prior.kernel
        coefficients = self.coefficients[cell]
        basis = self._only_basis if len(self.bases) == 1 else self._basis(cell)

        def expanded(part: slice) -> np.ndarray:
            batches = (new[part][at] for at in slices(part.stop - part.start, _ROWS_AT_ONCE))
            return np.vstack([kernel.expansion(kernel.points(rows), basis) for rows in batches])

        work_per_row = len(coefficients) * kernel.cost(new)
        parts = spread_with_blas(expanded, rows=len(new), work_per_row=work_per_row)
        intercept = INTERCEPT_VARIANCE * coefficients.sum(axis=0, dtype=np.float64)
        return np.vstack(parts) + intercept

    def _mean_of_row(self, row: Features) -> np.ndarray:
        """A quick way for one row, which keeps the points that it meets for the next."""
        kernel = self.prior.kernel
        node = self.tree
        while isinstance(node, Cut):
            distances = as_distances(self._row_values(kernel.first, row, node.pivots))
            node = node.above if distances @ node.direction > node.threshold else node.below
        values = self._row_values(kernel, row, self.bases[node]).astype(np.float64)
        return (values + INTERCEPT_VARIANCE) @ self.coefficients[node]

    def _row_values(self, kernel: LearntKernel, row: Features, known: np.ndarray) -> np.ndarray:
        if id(known) not in self._points:
            self._points[id(known)] = kernel.points(self.prior.training[known])
        return kernel.row_values(row, self._points[id(known)])

    def _basis(self, cell: int) -> list[Band]:
        rows = self.prior.training[self.bases[cell]]
        return self.prior.kernel.basis(rows, self.coefficients[cell])

    @cached_property
    def _only_basis(self) -> list[Band]:
        """That of an exact posterior. The bases of many cells are too large to keep."""
        return self._basis(0)

    @cached_property
    def _points(self) -> dict[int, Points]:
        """Those of the bases and pivots that single rows have met, by their arrays' identity."""
        return {}

    @cached_property
    def _precision_root(self) -> np.ndarray:
        """The Cholesky factor of P, the precision of the centres' weights."""
        centres = len(self.prior.centres)
        precision = np.eye(centres)
        for basis in self.bases if centres else ():
            R = self.prior.factor(basis[centres:]).R
            precision += R.T @ R
        return np.linalg.cholesky(precision).astype(np.float32)
