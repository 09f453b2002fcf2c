"""The member that is a textbook Gaussian process, for a smooth function of a few columns.

Its kernel adds a Matérn 5/2, an RBF and a linear kernel on the plain columns, with a length scale
for each column (GPML, sections 4.2 and 5.1). Its few hyperparameters maximise the marginal
likelihood (GPML, section 5.4.1) times a broad prior. Unlike the learnt kernels it works in float64,
which a function with little noise needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from hetk_cli.auto.features.plain_columns import PlainColumns
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.objectives import Squares
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import slices

_MOST_ROWS = 2000
_MOST_COLUMNS = 40
_BYTES_OF_A_PAIR = 64
_ROWS_AT_ONCE = 256
# The rows that the hyperparameters are learnt from, and the most steps.
_ON_A_SPLIT = 200, 30
_ON_ALL_ROWS = 400, 10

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


@dataclass(frozen=True, eq=False)
class SmoothPosterior(Predictor):
    """The process given the `training` rows, whose targets had these `noise` variances."""

    columns: PlainColumns
    kernel: SmoothKernel
    training: np.ndarray
    noise: np.ndarray
    coefficients: np.ndarray

    def scores(self, rows: Any) -> np.ndarray:
        matrix = self.columns(rows)
        means = np.empty(len(matrix))
        for part in slices(len(matrix), _ROWS_AT_ONCE):
            means[part] = self.kernel(matrix[part], self.training) @ self.coefficients
        return means[:, None, None]

    def covariances(self, rows: Any) -> np.ndarray:
        matrix = self.columns(rows)
        cross = self.kernel(self.training, matrix)
        explained = scipy.linalg.solve_triangular(self._root, cross, lower=True)
        return self.kernel(matrix, matrix) - explained.T @ explained

    def cost_per_row(self) -> float:
        return len(self.training) * (30 + self.training.shape[1])

    @cached_property
    def _root(self) -> np.ndarray:
        return np.linalg.cholesky(self.kernel(self.training, self.training) + np.diag(self.noise))


@dataclass(frozen=True, kw_only=True)
class SmoothProcess(Member):
    """For a plain number, on a table that is neither long nor wide."""

    is_bagged = False

    def suits(self, task: MemberTask) -> bool:
        rows = len(task.targets)
        columns = task.features.numbers.shape[1] + task.features.codes.shape[1]
        has_room = _BYTES_OF_A_PAIR * rows**2 <= task.memory
        return (
            has_room
            and rows <= _MOST_ROWS
            and columns <= _MOST_COLUMNS
            and len(task.split.test) > 1
        )

    def fit(self, task: MemberTask) -> MemberFit:
        return self._fit(task, guess=None, effort=_ON_A_SPLIT)

    def final(self, fits: Sequence[MemberFit], task: MemberTask) -> Sequence[MemberFit]:
        guess = np.mean([fit.state for fit in fits], axis=0)
        return [self._fit(task, guess=guess, effort=_ON_ALL_ROWS)]

    def _fit(
        self, task: MemberTask, guess: np.ndarray | None, effort: tuple[int, int]
    ) -> MemberFit:
        start = StartingPoint.of(task, self.clock, Squares.of)
        columns = PlainColumns.fit(task.feature_map, task.features)
        train = task.rng.permutation(task.split.train)
        matrix = columns(task.features[train])
        y = (start.objective.y - start.f)[0, train].astype(np.float64)
        weights = task.targets.row_weights[train]

        rows, steps = effort
        evidence = _Evidence(matrix[:rows], y[:rows], weights[:rows], owners=columns.owners)
        point = evidence.best_point(guess, min(steps, task.steps or steps), task.deadline)
        kernel = evidence.kernel_at(point)
        noise = _noise_at(point) / weights + _JITTER * (1 + np.exp(point[:3]).sum())
        factor = scipy.linalg.cho_factor(kernel(matrix, matrix) + np.diag(noise), lower=True)
        posterior = SmoothPosterior(
            columns=columns,
            kernel=kernel,
            training=matrix,
            noise=noise,
            coefficients=scipy.linalg.cho_solve(factor, y),
        )
        test = task.split.test
        held_out = start.f.T[test] + posterior.scores(task.features[test])[:, 0]
        return start.member_fit(posterior, held_out)._replace(state=point)


def _noise_at(point: np.ndarray) -> float:
    return float(np.exp(point[3]))


class _Evidence:
    """The marginal likelihood of some rows. The columns that share one of `owners` share a scale."""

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
        noise = _noise_at(point) / self._weights
        covariance = 1 + terms[0] + terms[1] + terms[2]
        covariance[np.diag_indices(len(noise))] += noise + _JITTER * (1 + np.exp(point[:3]).sum())
        root = scipy.linalg.cholesky(covariance, lower=True, check_finite=False)
        lower, _ = scipy.linalg.lapack.dpotri(root, lower=True)
        precision = lower + lower.T - np.diag(lower.diagonal())
        alpha = precision @ self._y
        value = self._y @ alpha / 2 + np.log(root.diagonal()).sum()

        by_covariance = (precision - np.outer(alpha, alpha)) / 2
        by_amplitudes = [np.vdot(by_covariance, term) for term in terms]
        by_noise = by_covariance.diagonal() @ noise
        by_columns = self._by_log_weights(by_covariance * by_square, kernel.scales)
        gradient = np.hstack([by_amplitudes, by_noise, by_columns.sum(), by_columns])

        standardised = (point - self._centres) / self._deviations
        return value + standardised @ standardised / 2, gradient + standardised / self._deviations

    def _by_log_weights(self, by_squares: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """With D = `by_squares`: Σᵢₖ Dᵢₖ(xᵢ − xₖ)² = 2·Σᵢ xᵢ²·Σₖ Dᵢₖ − 2·xᵀDx, for each column x."""
        scaled = self._matrix * scales
        of_own = by_squares.sum(axis=1) @ np.square(scaled)
        of_pairs = (scaled * (by_squares @ scaled)).sum(axis=0)
        return np.bincount(self._owners, 2 * (of_own - of_pairs), minlength=self._count)
