"""The member that is a penalised linear model: the best for many small effects or few rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.design_matrix import DesignMatrix
from hetk_cli.auto.early_stopping import EarlyStopping, can_stop_early
from hetk_cli.auto.linear_columns import LinearColumns
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.auto.tuning import TUNING

_PENALTIES = 10 * 0.4 ** np.arange(10)  # times the count of columns; the first is nearly flat
_PENALTIES_WITH_WORDS = 100 * 0.4 ** np.arange(8)
_PATIENCE = 2  # penalties that are tried after the best one
_BYTES_OF_A_CELL = 32


@dataclass(frozen=True)
class LinearMember(Member):
    """On many columns, the held-out rows choose its ridge penalty. All rows then refit it.

    It also serves a few hundred rows of classes on any columns. Those say too little to shape a
    kernel or to choose a penalty, so the penalty is a prior's, and the stack leans on this member.
    """

    def suits(self, task: MemberTask) -> bool:
        has_room = _BYTES_OF_A_CELL * task.features.column_count * len(task.targets) <= task.memory
        is_wide = task.features.column_count >= TUNING.many_columns and can_stop_early(task)
        return has_room and (is_wide or _is_small_table_of_classes(task))

    def prior_count_on(self, task: MemberTask) -> float:
        return TUNING.linear_prior_count if _is_small_table_of_classes(task) else self.prior_count

    def fit(self, task: MemberTask) -> MemberFit:
        start = StartingPoint.of(task, self.clock)
        columns = LinearColumns(task.features, task.feature_map, reads_words=self.reads_words)
        design = columns.design
        penalty, weights, held_out = self._fit_on_split(task, design, start)
        if np.isfinite(penalty) and not task.deadline.passed:
            weights = design.solve(start.objective, offsets=start.f, penalty=penalty, guess=weights)
        return start.member_fit(columns.to_model(weights), held_out)

    def _fit_on_split(
        self, task: MemberTask, design: DesignMatrix, start: StartingPoint
    ) -> "_SplitFit":
        if _is_small_table_of_classes(task):
            return _under_prior(task, design, start)
        return _along_path(task, design, start, penalties=_PENALTIES * task.features.column_count)


@dataclass(frozen=True)
class WordsMember(LinearMember):
    """It reads whole texts by their words and pairs of words, beside all other columns."""

    reads_words = True

    def suits(self, task: MemberTask) -> bool:
        # It joins on any number of rows, since no other member reads a long text to its end.
        can_be_judged = len(task.split.test) > 1 and task.targets.outputs <= TUNING.most_outputs
        return bool(task.features.phrases) and can_be_judged

    def prior_count_on(self, task: MemberTask) -> float:
        return self.prior_count

    def _fit_on_split(
        self, task: MemberTask, design: DesignMatrix, start: StartingPoint
    ) -> "_SplitFit":
        return _along_path(task, design, start, penalties=_PENALTIES_WITH_WORDS)


class _SplitFit(NamedTuple):
    """A fit on a split's training rows, and its f for the test rows, of shape (rows, outputs)."""

    penalty: float
    weights: np.ndarray
    held_out: np.ndarray


def _is_small_table_of_classes(task: MemberTask) -> bool:
    has_few_classes = 0 < task.targets.kind.class_count <= TUNING.most_outputs
    is_narrow = 0 < task.features.column_count < TUNING.many_columns
    return has_few_classes and is_narrow and len(task.targets) <= TUNING.few_labelled_rows


def _under_prior(task: MemberTask, design: DesignMatrix, start: StartingPoint) -> _SplitFit:
    """Give each weight a prior variance of 1 / columns, so that a logit has one of about 1."""
    train, test = task.split
    penalty = float(task.features.column_count)
    weights = design[train].solve(
        start.objective[train],
        offsets=start.f[:, train],
        penalty=penalty,
        guess=design.zero_weights(start.outputs),
    )
    f = start.f[:, test] + design[test].outputs(weights)
    return _SplitFit(penalty, weights, held_out=f.T)


def _along_path(
    task: MemberTask, design: DesignMatrix, start: StartingPoint, penalties: np.ndarray
) -> _SplitFit:
    """Lower the penalty from infinity, until the held-out rows gain no more."""
    train, test = task.split
    of_train = design[train]
    of_test = design[test]
    stopping = EarlyStopping(task, start)
    penalties = np.append(np.inf, penalties * start.objective.unit)
    path = [design.zero_weights(start.outputs)]
    for step, penalty in enumerate(penalties[1:], start=1):
        if task.deadline.passed or step > stopping.best_step + _PATIENCE:
            break
        weights = of_train.solve(
            start.objective[train], offsets=start.f[:, train], penalty=penalty, guess=path[-1]
        )
        path.append(weights)
        stopping.record(step, start.f[:, test] + of_test.outputs(weights))
    best = stopping.best_step
    return _SplitFit(penalties[best], path[best], held_out=stopping.held_out)
