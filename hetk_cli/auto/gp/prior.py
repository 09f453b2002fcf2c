"""A Gaussian process before it has seen its targets. `conditioning` has the formulas."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.components import Points
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.gp.likelihoods import Normal
from hetk_cli.encoding.rows import squared_norms
from hetk_cli.runtime.threads import slices
from hetk_cli.solvers.float32 import cholesky, invert_root, solve_lower, subtract_square

INTERCEPT_VARIANCE = 1.0  # added to the kernel, in place of a mean function (GPML, section 2.7)
_JITTER = 3e-5  # of the kernel's diagonal: what float32 needs to stay positive definite
_CENTRE_JITTER = 10  # times that of the rows
_ROWS_AT_ONCE = 512


def jitter(kernel: LearntKernel) -> float:
    """What is added to the diagonal of this kernel's matrices, against rounding."""
    return _JITTER * (INTERCEPT_VARIANCE + kernel.variance)


class Factor(NamedTuple):
    """The Cholesky factor of one cell's block. Only the lower triangle of `L` means anything."""

    rows: np.ndarray
    L: np.ndarray
    R: np.ndarray  # L⁻¹V
    noise: np.ndarray  # as it was added to the diagonal


@dataclass(frozen=True, eq=False)
class Prior:
    """The process at the `training` rows, with the `noise` variances of their sites.

    `centres` are the positions of the rows through which different cells meet.
    """

    kernel: LearntKernel
    training: Features
    noise: np.ndarray
    centres: np.ndarray

    def covariances(self, a: Points, b: Points) -> np.ndarray:
        """The kernel's values, with the intercept's variance."""
        return self.kernel.values(a, b, offset=INTERCEPT_VARIANCE)

    def nystrom_features(self, points: Points) -> np.ndarray:
        """V, of shape (rows, centres), whose product VVᵀ approximates the covariances."""
        if not len(self.centres):
            return np.empty((points.count, 0), np.float32)
        return solve_lower(self._centre_root, self.covariances(self._centre_points, points)).T

    def coefficients_on_centres(self, weights: np.ndarray) -> np.ndarray:
        """The centres' coefficients that give what these `weights` on V give."""
        if not len(self.centres):
            return weights
        return solve_lower(self._centre_root, weights.copy(), transposed=True)

    def factor(self, rows: np.ndarray) -> Factor:
        """Factor K − VVᵀ + Σ among the rows of one cell."""
        features = self.training[rows]
        noise = self.noise[rows] + jitter(self.kernel)
        block = np.zeros((len(rows), len(rows)), np.float32)
        parts = slices(len(rows), _ROWS_AT_ONCE)
        strips = [(part, self.kernel.points(features[part])) for part in parts]
        V = np.ascontiguousarray(np.vstack([self.nystrom_features(own) for _, own in strips]))
        while True:
            for number, (part, points) in enumerate(strips):  # the lower triangle is enough
                block[part, part] = self.kernel.lower_values(points, offset=INTERCEPT_VARIANCE)
                for earlier_part, earlier_points in strips[:number]:
                    block[part, earlier_part] = self.covariances(points, earlier_points)
            subtract_square(block, V)
            block[np.diag_indices(len(rows))] += noise
            try:
                L = cholesky(block)
            except np.linalg.LinAlgError:  # rounding outweighed a tiny noise
                if not noise.min() < 1e6:
                    raise
                noise = np.maximum(noise, 4 * noise.min())
            else:
                return Factor(rows=rows, L=L, R=solve_lower(block, V), noise=noise)

    def cavities(self, rows: np.ndarray, y: np.ndarray, apart: int = 0) -> Normal:
        """Predict each of these rows from the others among them alone (GPML, equation 5.12).

        The first so many rows are kept `apart`, and predicted from each other alone. That takes no
        second factorisation: the leading block of L⁻¹ is theirs.
        """
        points = self.kernel.points(self.training[rows])
        noise = self.noise[rows] + jitter(self.kernel)
        block = self.kernel.lower_values(points, offset=INTERCEPT_VARIANCE)
        block[np.diag_indices(len(rows))] += noise
        root = invert_root(block)
        z = root @ y.astype(np.float32)
        root[apart:, :apart] = 0
        diagonal = squared_norms(root.T).astype(np.float64)
        residuals = root.T @ z / diagonal[:, None]
        return Normal(y - residuals, np.maximum(1 / diagonal - noise, 0))

    @cached_property
    def _centre_points(self) -> Points:
        return self.kernel.points(self.training[self.centres])

    @cached_property
    def _centre_root(self) -> np.ndarray:
        """The Cholesky factor of the centres' covariances."""
        square = self.covariances(self._centre_points, self._centre_points)
        square[np.diag_indices(len(self.centres))] += _CENTRE_JITTER * jitter(self.kernel)
        return cholesky(square)
