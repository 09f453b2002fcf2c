"""A ridge penalty on any objective, solved along the principal axes of the table.

There the smallest difference between two columns is as easy to fit as their sum, which is where the
signal of a spectrum lies.
"""

from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.design_matrix import DesignMatrix
from hetk_cli.auto.objectives import LogLoss, Objective, Squares

_PATIENCE = 2  # penalties that are tried after the best one
_LOG_PENALTY_STD = 2.0  # of the prior for classes, around a penalty that gives a logit variance 1


class RidgeProblem(NamedTuple):
    """A penalised fit along the principal axes of a weighted matrix X.

    With X centred, XᵀWX = axes·diag(variances)·axesᵀ, and `coordinates` is X·axes. The axes are
    the product of their `factors`: on a wide table, multiplying that out would cost most of a fit.
    """

    coordinates: np.ndarray
    factors: tuple[np.ndarray, ...]
    variances: np.ndarray
    centre: np.ndarray
    objective: Objective
    offsets: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, objective: Objective, offsets: np.ndarray) -> "RidgeProblem":
        centre = np.average(matrix, axis=0, weights=objective.weights)
        matrix = matrix - centre
        roots = np.sqrt(objective.weights.astype(np.float64))[:, None]
        weighted = matrix * roots
        is_wide = matrix.shape[1] > len(matrix)
        variances, vectors = np.linalg.eigh(
            weighted @ weighted.T if is_wide else weighted.T @ weighted
        )
        is_real = variances > 1e-12 * variances.max(initial=0) + 1e-12
        variances = variances[is_real]
        vectors = vectors[:, is_real]
        if not is_wide:
            return cls(matrix @ vectors, (vectors,), variances, centre, objective, offsets)
        deviations = np.sqrt(variances)
        factors = weighted.T, vectors / deviations
        return cls(vectors * deviations / roots, factors, variances, centre, objective, offsets)

    def solve(self, penalty: float) -> np.ndarray:
        """The bias and then the weights on the axes, of shape (1 + axes, outputs)."""
        if isinstance(self.objective, Squares):
            mean, projections = self._projected_targets()
            return np.append(mean, projections / (self.variances + penalty))[:, None]
        # Each axis is scaled to the bias's curvature, so that conjugate gradients need few steps.
        _, curvatures = self.objective.derivatives(self.offsets)
        curvature = curvatures.mean() / self.objective.weights.mean()
        scales = np.sqrt(curvatures.sum(axis=1).mean() / (curvature * self.variances + penalty))
        design = DesignMatrix.of_dense(self.coordinates * scales)
        solution = design.solve(
            self.objective,
            offsets=self.offsets,
            penalty=penalty * scales**2,
            guess=design.zero_weights(len(self.offsets)),
        )
        return solution * np.append(1, scales)[:, None]

    def left_out_residuals(self, penalties: np.ndarray) -> np.ndarray:
        """For squares: each row's residual in a fit on the others, of shape (rows, penalties).

        That is its residual in the fit on all rows, over 1 − its leverage (Allen, 1974).
        """
        weights = self.objective.weights.astype(np.float64)
        mean, projections = self._projected_targets()
        shrinkers = 1 / (self.variances[:, None] + penalties)
        fitted = mean + self.coordinates @ (projections[:, None] * shrinkers)
        leverages = weights[:, None] * (1 / weights.sum() + np.square(self.coordinates) @ shrinkers)
        return ((self.objective.y - self.offsets).T - fitted) / np.maximum(1 - leverages, 1e-9)

    def _projected_targets(self) -> tuple[float, np.ndarray]:
        """The mean of y less the offsets, and XᵀWy along each axis."""
        y = (self.objective.y - self.offsets)[0].astype(np.float64)
        weights = self.objective.weights
        return float(np.average(y, weights=weights)), (weights * y) @ self.coordinates

    def on_columns(self, solution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias that a solution comes to on the matrix's own columns."""
        weights = solution[1:]
        for factor in reversed(self.factors):
            weights = factor @ weights
        return weights, solution[0] - self.centre @ weights


def penalty_by_training_rows(problem: RidgeProblem, penalties: np.ndarray) -> float | None:
    """The penalty that independent rows call for; `None` if their objective has no rule for it."""
    if isinstance(problem.objective, Squares):
        return _by_leave_one_out(problem, penalties)
    if isinstance(problem.objective, LogLoss):
        return _by_evidence(problem, penalties[::2])
    return None


def _by_leave_one_out(problem: RidgeProblem, penalties: np.ndarray) -> float:
    """The geometric mean of the penalties, each weighed by its leave-one-out likelihood.

    On few rows the best single penalty is largely luck, and the mean is steadier.
    """
    weights = problem.objective.weights
    residuals = problem.left_out_residuals(penalties)
    log_likelihoods = -len(weights) / 2 * np.log(weights @ np.square(residuals) + 1e-30)
    return float(np.exp(scipy.special.softmax(log_likelihoods) @ np.log(penalties)))


def _by_evidence(problem: RidgeProblem, penalties: np.ndarray) -> float:
    """The geometric mean of the penalties under their posterior, by Laplace's approximation.

    log evidence ≈ −loss − λ|w|²/2 − Σ log(1 + h·variance/λ)/2 (MacKay, 1992), where the rows' mean
    curvature h stands in for each row's own.
    """
    objective = problem.objective
    assert isinstance(objective, LogLoss)
    log_posteriors: list[float] = []
    for penalty in penalties:
        solution = problem.solve(penalty)
        f = problem.offsets + (solution[0] + problem.coordinates @ solution[1:]).T
        curvatures = objective.derivatives(f)[1].sum(axis=1) / objective.weights.sum()
        complexity = np.log1p(np.outer(curvatures, problem.variances) / penalty).sum() / 2
        misfit = objective.total(f) + penalty * np.square(solution[1:]).sum() / 2
        surprise = (np.log(penalty / max(len(problem.centre), 1)) / _LOG_PENALTY_STD) ** 2 / 2
        log_posteriors.append(-misfit - complexity - surprise)
        if len(log_posteriors) > np.argmax(log_posteriors) + _PATIENCE:
            break
    tried = penalties[: len(log_posteriors)]
    return float(np.exp(scipy.special.softmax(log_posteriors) @ np.log(tried)))
