"""The smooth process's kernel, and the marginal likelihood that its hyperparameters maximise.

See GPML, section 4.2 for the kernels and section 5.4.1 for the likelihood.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from hetk_cli.runtime.limits import Deadline

# A point holds logarithms: of the three amplitudes, the noise, a factor on every column's weight,
# and then each column's own factor. These are the centres and deviations of their normal priors.
_CENTRES = np.log([0.3, 1.0, 0.3, 0.1, 0.25])
_DEVIATIONS = np.array([2.5, 2.5, 2.5, 3.0, 2.0])
_DEVIATION_OF_A_COLUMN = 2.5
_JITTER = 1e-9  # of the kernel's amplitudes


@dataclass(frozen=True, eq=False)
class SmoothKernel:
    """1 + matern·(1 + s + s²/3)·exp(−s) + rbf·exp(−r²/2) + linear·x·x', where s = √5·r.

    r is the distance between two rows, once each column is multiplied by its entry in `scales`.
    """

    matern: float
    rbf: float
    linear: float
    scales: np.ndarray

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        matern, rbf, linear, _ = self.terms(a, b)
        return 1 + matern + rbf + linear

    def terms(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, ...]:
        """The three terms, and then the derivative of their sum by r²."""
        squares = scipy.spatial.distance.cdist(a * self.scales, b * self.scales, "sqeuclidean")
        s = np.sqrt(5 * squares)
        decay = self.matern * np.exp(-s)
        rbf = self.rbf * np.exp(-squares / 2)
        first_order = (1 + s) * decay
        matern = first_order + 5 / 3 * squares * decay
        return matern, rbf, self.linear * a @ b.T, -5 / 6 * first_order - rbf / 2


def noise_at(point: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The variance of the noise of rows with these weights, and a little against rounding."""
    return np.exp(point[3]) / weights + _JITTER * (1 + np.exp(point[:3]).sum())


class Evidence:
    """The marginal likelihood of some rows. Columns of one of the `owners` share a scale."""

    def __init__(
        self, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray, owners: np.ndarray
    ) -> None:
        self._matrix = matrix
        self._y = y
        self._weights = weights
        self._owners = owners
        self._count = int(owners.max(initial=-1)) + 1
        self._centres = np.append(_CENTRES, np.zeros(self._count))
        self._deviations = np.append(_DEVIATIONS, np.full(self._count, _DEVIATION_OF_A_COLUMN))

    def kernel_at(self, point: np.ndarray) -> SmoothKernel:
        matern, rbf, linear = np.exp(point[:3])
        count = max(self._count, 1)
        column_weights = np.exp(point[4] + point[5:]) / count
        scales = np.sqrt(column_weights)[self._owners]
        return SmoothKernel(matern=matern, rbf=rbf, linear=linear / count, scales=scales)

    def best_point(self, guess: np.ndarray | None, steps: int, deadline: Deadline) -> np.ndarray:
        """The mode of the posterior, as nearly as so many steps of L-BFGS find it."""

        def stop_if_late(_: np.ndarray) -> None:
            if deadline.passed:
                raise StopIteration

        reach = 5 * self._deviations
        found = scipy.optimize.minimize(
            self.loss,
            self._centres if guess is None else guess,
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(self._centres - reach, self._centres + reach),
            callback=stop_if_late,
            options={"maxiter": steps, "gtol": 0.05, "ftol": 1e-5},
        )
        return found.x

    def loss(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log posterior, and its gradient (GPML, equations 5.8 and 5.9)."""
        kernel = self.kernel_at(point)
        *terms, by_square = kernel.terms(self._matrix, self._matrix)
        covariance = 1 + terms[0] + terms[1] + terms[2]
        covariance[np.diag_indices(len(covariance))] += noise_at(point, self._weights)
        root = scipy.linalg.cholesky(covariance, lower=True, check_finite=False)
        lower, _ = scipy.linalg.lapack.dpotri(root, lower=True)
        precision = lower + lower.T - np.diag(lower.diagonal())
        alpha = precision @ self._y
        value = self._y @ alpha / 2 + np.log(root.diagonal()).sum()

        by_covariance = (precision - np.outer(alpha, alpha)) / 2
        by_amplitudes = [np.vdot(by_covariance, term) for term in terms]
        by_noise = by_covariance.diagonal() @ (np.exp(point[3]) / self._weights)
        by_columns = self._by_log_weights(by_covariance * by_square, kernel.scales)
        gradient = np.hstack([by_amplitudes, by_noise, by_columns.sum(), by_columns])

        standardised = (point - self._centres) / self._deviations
        return value + standardised @ standardised / 2, gradient + standardised / self._deviations

    def _by_log_weights(self, by_squares: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """For each column x and D = `by_squares`: Σ Dᵢₖ(xᵢ − xₖ)² = 2·Σ xᵢ²·Dᵢₖ − 2·xᵀDx."""
        scaled = self._matrix * scales
        of_own = by_squares.sum(axis=1) @ np.square(scaled)
        of_pairs = (scaled * (by_squares @ scaled)).sum(axis=0)
        return np.bincount(self._owners, 2 * (of_own - of_pairs), minlength=self._count)
