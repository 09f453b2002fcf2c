"""The member that is ridge or logistic regression on the numbers as they are, without warps.

It works along the principal axes of the table. There the smallest difference between two columns
is as easy to fit as their sum, which is where the signal of a spectrum lies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.design_matrix import DesignMatrix
from hetk_cli.auto.early_stopping import EarlyStopping
from hetk_cli.auto.features.plain_columns import PlainColumns
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.objectives import LogLoss, Objective, Squares
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.predictors import Predictor

_MOST_AXES = 1600  # the lesser of the rows and the columns; the time goes as its cube
_ENOUGH_CELLS = 10**6  # a longer table is sampled
_FEWEST_ROWS = 2000
_BYTES_OF_A_CELL = 48
_PENALTIES = 10.0 ** np.arange(2, -7.1, -0.25)  # times the count of columns
_COARSE = 2  # the step among those where each costs a fit
_PATIENCE = 2  # penalties that are tried after the best one
_LOG_PENALTY_STD = 2.0  # of the prior for classes, around a penalty that gives a logit variance 1


@dataclass(frozen=True, eq=False)
class RidgeModel(Predictor):
    """bias + the plain columns times their weights."""

    columns: PlainColumns
    weights: np.ndarray  # (columns, outputs)
    bias: np.ndarray

    def scores(self, rows: Any) -> np.ndarray:
        return (self.bias + np.einsum("ij,jk->ik", self.columns(rows), self.weights))[:, None]

    def cost_per_row(self) -> float:
        return 15 * len(self.weights)


@dataclass(frozen=True, kw_only=True)
class RidgeMember(Member):
    """Its penalty comes from the training rows, if those are independent; else from held-out ones.

    If it `is_plain`, it minimises squares of the target itself, even of a skewed one.
    """

    is_bagged = False
    is_plain: bool = False

    def suits(self, task: MemberTask) -> bool:
        columns = task.features.numbers.shape[1] + task.features.codes.shape[1]
        rows = min(len(task.targets), _enough_rows(columns))
        has_room = _BYTES_OF_A_CELL * rows * columns <= task.memory
        is_modest = min(rows, columns) <= _MOST_AXES and task.targets.outputs <= TUNING.most_outputs
        return has_room and is_modest and len(task.split.test) > 1

    def fit(self, task: MemberTask) -> MemberFit:
        return self._fit(task, penalty=None)

    def final(self, fits: Sequence[MemberFit], task: MemberTask) -> Sequence[MemberFit]:
        if task.targets.units.are_rows and isinstance(self._start(task).objective, _SELF_JUDGING):
            return [self._fit(task, penalty=None)]
        return [self._fit(task, penalty=float(np.median([fit.state for fit in fits])))]

    def _start(self, task: MemberTask) -> StartingPoint:
        return StartingPoint.of(task, self.clock, Squares.of if self.is_plain else None)

    def _fit(self, task: MemberTask, penalty: float | None) -> MemberFit:
        start = self._start(task)
        columns = PlainColumns.fit(task.feature_map, task.features)
        train = task.rng.permutation(task.split.train)[: _enough_rows(len(columns.centres))]
        problem = _Problem.of(
            columns(task.features[train]), start.objective[train], start.f[:, train]
        )
        test_features = task.features[task.split.test]

        def model_at(penalty: float) -> RidgeModel:
            weights, bias = problem.on_columns(problem.solve(penalty))
            return RidgeModel(columns=columns, weights=weights, bias=bias)

        def f_of(model: RidgeModel) -> np.ndarray:
            return start.f[:, task.split.test] + model.scores(test_features)[:, 0].T

        penalties = _PENALTIES * max(len(columns.centres), 1) * start.objective.unit
        if penalty is None and task.targets.units.are_rows:
            penalty = _by_training_rows(problem, penalties)
        if penalty is not None:
            model = model_at(penalty)
            return start.member_fit(model, f_of(model).T)._replace(state=penalty)

        stopping = EarlyStopping(task, start)
        tried = [np.inf, *penalties[::_COARSE]]
        for step, penalty in enumerate(tried[1:], start=1):
            if task.deadline.passed or step > max(stopping.best_step, 3) + _PATIENCE:
                break
            stopping.record(step, f_of(model_at(penalty)))
        penalty = tried[max(stopping.best_step, 1)]
        return start.member_fit(model_at(penalty), stopping.held_out)._replace(state=penalty)


_SELF_JUDGING = (Squares, LogLoss)


def _enough_rows(columns: int) -> int:
    return max(_FEWEST_ROWS, _ENOUGH_CELLS // max(columns, 1))


class _Problem(NamedTuple):
    """A penalised fit along the principal axes of a weighted matrix X.

    With X centred, XᵀWX = axes·diag(variances)·axesᵀ, and `coordinates` is X·axes.
    """

    coordinates: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    centre: np.ndarray
    objective: Objective
    offsets: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, objective: Objective, offsets: np.ndarray) -> "_Problem":
        centre = np.average(matrix, axis=0, weights=objective.weights)
        matrix = matrix - centre
        weighted = matrix * np.sqrt(objective.weights)[:, None]
        is_wide = matrix.shape[1] > len(matrix)
        variances, vectors = np.linalg.eigh(
            weighted @ weighted.T if is_wide else weighted.T @ weighted
        )
        is_real = variances > 1e-12 * variances.max(initial=0) + 1e-12
        variances = variances[is_real]
        axes = vectors[:, is_real]
        if is_wide:
            axes = weighted.T @ (axes / np.sqrt(variances))
        return cls(matrix @ axes, axes, variances, centre, objective, offsets)

    def solve(self, penalty: float) -> np.ndarray:
        """The bias and then the weights on the axes, of shape (1 + axes, outputs)."""
        if isinstance(self.objective, Squares):
            mean, projections = self.projected_targets()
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

    def projected_targets(self) -> tuple[float, np.ndarray]:
        """The mean of y less the offsets, and XᵀWy along each axis."""
        y = (self.objective.y - self.offsets)[0].astype(np.float64)
        weights = self.objective.weights
        return float(np.average(y, weights=weights)), (weights * y) @ self.coordinates

    def on_columns(self, solution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias that a solution comes to on the matrix's own columns."""
        weights = self.axes @ solution[1:]
        return weights, solution[0] - self.centre @ weights


def _by_training_rows(problem: _Problem, penalties: np.ndarray) -> float | None:
    if isinstance(problem.objective, Squares):
        return _by_leave_one_out(problem, penalties)
    if isinstance(problem.objective, LogLoss):
        return _by_evidence(problem, penalties[::_COARSE])
    return None


def _by_leave_one_out(problem: _Problem, penalties: np.ndarray) -> float:
    """The geometric mean of the penalties, each weighed by its leave-one-out likelihood.

    A row's residual when it is left out is its residual over 1 − its leverage (Allen, 1974). On few
    rows the best single penalty is largely luck, and the mean is steadier.
    """
    weights = problem.objective.weights.astype(np.float64)
    mean, projections = problem.projected_targets()
    shrinkers = 1 / (problem.variances[:, None] + penalties)
    fitted = mean + problem.coordinates @ (projections[:, None] * shrinkers)
    leverages = weights[:, None] * (1 / weights.sum() + np.square(problem.coordinates) @ shrinkers)
    residuals = ((problem.objective.y - problem.offsets).T - fitted) / np.maximum(
        1 - leverages, 1e-9
    )
    log_likelihoods = -len(weights) / 2 * np.log(weights @ np.square(residuals) + 1e-30)
    return float(np.exp(scipy.special.softmax(log_likelihoods) @ np.log(penalties)))


def _by_evidence(problem: _Problem, penalties: np.ndarray) -> float:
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
        surprise = (np.log(penalty / max(len(problem.axes), 1)) / _LOG_PENALTY_STD) ** 2 / 2
        log_posteriors.append(-misfit - complexity - surprise)
        if len(log_posteriors) > np.argmax(log_posteriors) + _PATIENCE:
            break
    tried = penalties[: len(log_posteriors)]
    return float(np.exp(scipy.special.softmax(log_posteriors) @ np.log(tried)))
