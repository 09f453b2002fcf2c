"""The member that is ridge or logistic regression on the numbers as they are, without warps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hetk_cli.auto.early_stopping import EarlyStopping
from hetk_cli.auto.features.plain_columns import PlainColumns
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.objectives import Squares
from hetk_cli.auto.ridge_problem import RidgeProblem, penalty_by_training_rows
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.einsum import einsum

_MOST_AXES = 1600  # the lesser of the rows and the columns; the time goes as its cube
_ENOUGH_CELLS = 10**6  # a longer table is sampled
_FEWEST_ROWS = 2000
_BYTES_OF_A_CELL = 48
_PENALTIES = 10.0 ** np.arange(2, -7.1, -0.25)  # times the count of columns
_FLAT_STEPS = 3  # the first penalties, whose models hardly differ
_PATIENCE = 2  # penalties that are tried after the best one


@dataclass(frozen=True, eq=False)
class RidgeModel(Predictor):
    """bias + the plain columns times their weights."""

    columns: PlainColumns
    weights: np.ndarray  # (columns, outputs)
    bias: np.ndarray

    def scores(self, rows: Any) -> np.ndarray:
        return (self.bias + einsum("ij,jk->ik", self.columns(rows), self.weights))[:, None]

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
        columns = task.features.column_count
        rows = min(len(task.targets), _enough_rows(columns))
        has_room = _BYTES_OF_A_CELL * rows * columns <= task.memory
        is_modest = min(rows, columns) <= _MOST_AXES and task.targets.outputs <= TUNING.most_outputs
        return has_room and is_modest and len(task.split.test) > 1

    def fit(self, task: MemberTask) -> MemberFit:
        path = _Path(task, self._start(task))
        penalty = path.penalty_by_training_rows()
        return path.fit_at(penalty) if penalty else path.fit_by_held_out_rows()

    def final(self, fits: Sequence[MemberFit], task: MemberTask) -> Sequence[MemberFit]:
        path = _Path(task, self._start(task))
        of_splits = float(np.median([fit.state for fit in fits]))
        return [path.fit_at(path.penalty_by_training_rows() or of_splits)]

    def _start(self, task: MemberTask) -> StartingPoint:
        return StartingPoint.of(task, self.clock, Squares.of if self.is_plain else None)


class _Path:
    """The fits of a split's training rows, at any penalty. A fit's `state` is its penalty."""

    def __init__(self, task: MemberTask, start: StartingPoint) -> None:
        self._task = task
        self._start = start
        self._columns = PlainColumns.of(task.feature_map, task.features)
        width = max(len(self._columns.centres), 1)
        self._penalties = _PENALTIES * width * start.objective.unit
        train = task.rng.permutation(task.split.train)[: _enough_rows(width)]
        matrix = self._columns(task.features[train])
        self._problem = RidgeProblem.of(matrix, start.objective[train], offsets=start.f[:, train])
        self._test_features = task.features[task.split.test]

    def penalty_by_training_rows(self) -> float | None:
        if not self._task.targets.units.are_rows:
            return None
        return penalty_by_training_rows(self._problem, self._penalties)

    def fit_at(self, penalty: float) -> MemberFit:
        model = self._model_at(penalty)
        return self._start.member_fit(model, self._held_out_f(model).T)._replace(state=penalty)

    def fit_by_held_out_rows(self) -> MemberFit:
        """Lower the penalty until the split's test rows gain no more."""
        stopping = EarlyStopping(self._task, self._start)
        penalties = self._penalties[::2]
        for step, penalty in enumerate(penalties, start=1):
            is_past_the_best = step > max(stopping.best_step, _FLAT_STEPS) + _PATIENCE
            if is_past_the_best or self._task.deadline.passed:
                break
            stopping.record(step, self._held_out_f(self._model_at(penalty)))
        best = penalties[max(stopping.best_step - 1, 0)]
        return self._start.member_fit(self._model_at(best), stopping.held_out)._replace(state=best)

    def _model_at(self, penalty: float) -> RidgeModel:
        weights, bias = self._problem.on_columns(self._problem.solve(penalty))
        return RidgeModel(columns=self._columns, weights=weights, bias=bias)

    def _held_out_f(self, model: RidgeModel) -> np.ndarray:
        return self._start.f[:, self._task.split.test] + model.scores(self._test_features)[:, 0].T


def _enough_rows(columns: int) -> int:
    return max(_FEWEST_ROWS, _ENOUGH_CELLS // max(columns, 1))
