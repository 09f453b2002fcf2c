"""The member that is a textbook Gaussian process, for a smooth function of a few columns.

Unlike the learnt kernels it has few hyperparameters, and works in float64. A function with little
noise needs both.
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
from hetk_cli.auto.smooth_evidence import Evidence, SmoothKernel, noise_at
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.threads import slices

_MOST_ROWS = 2000
_MOST_COLUMNS = 40
_BYTES_OF_A_PAIR = 64
_ROWS_AT_ONCE = 256
# The rows that the hyperparameters are learnt from, and the most steps.
_ON_A_SPLIT = 200, 30
_ON_ALL_ROWS = 400, 10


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
        columns = task.features.column_count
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
        columns = PlainColumns.of(task.feature_map, task.features)
        train = task.rng.permutation(task.split.train)
        matrix = columns(task.features[train])
        y = (start.objective.y - start.f)[0, train].astype(np.float64)
        weights = task.targets.row_weights[train]

        rows, steps = effort
        evidence = Evidence(matrix[:rows], y[:rows], weights[:rows], owners=columns.owners)
        point = evidence.best_point(guess, min(steps, task.steps or steps), task.deadline)
        kernel = evidence.kernel_at(point)
        noise = noise_at(point, weights)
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
