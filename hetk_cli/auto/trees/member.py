"""The member of boosted trees (Friedman, 2001). They ask which columns matter where.

The trees are oblivious, as CatBoost's are. scikit-learn's are grown from the interpreter, where
they would hold up the members on other threads.
"""

from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.early_stopping import EarlyStopping, can_stop_early
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.auto.trees.binning import BinnedTable
from hetk_cli.auto.trees.columns import TrainingColumns
from hetk_cli.auto.trees.forest import Forest
from hetk_cli.auto.trees.growing import Booster, Grower
from hetk_cli.auto.tuning import TUNING

_TREES_BETWEEN_CHECKS = 5
_TIME_FOR_GROWING = 0.7  # of the member's time. The leaves' values take the rest


@dataclass(frozen=True, kw_only=True)
class BoostedTrees(Member):
    """Their splits come from the split's training rows, and their leaves' values from all rows."""

    rate: float = 0.08
    most_trees: int = 1500
    extra_depth: int = 0  # beyond what is usual for so many rows
    column_share: float = 0.5  # that each tree sees

    def suits(self, task: MemberTask) -> bool:
        return can_stop_early(task)

    def fit(self, task: MemberTask) -> MemberFit:
        start = StartingPoint.of(task, self.clock)
        columns = TrainingColumns(task)
        table = BinnedTable.of(task.features, columns, order=_training_rows_first(task))
        stopping = EarlyStopping(task, start)
        trees = self._grow(task, table, start, stopping)
        forest = Forest(
            inputs=columns.for_new_rows,
            columns=trees[..., 0].copy(),
            thresholds=table.thresholds(trees),
            values=self._leaf_values(trees, table, start),
        )
        return start.member_fit(forest, stopping.held_out)

    def _grow(
        self, task: MemberTask, table: BinnedTable, start: StartingPoint, stopping: EarlyStopping
    ) -> np.ndarray:
        """The trees up to the best one, of shape (trees, depth, 2): a column and a bin each."""
        train, test = task.split
        grower = Grower(
            table,
            rows=len(train),
            extra_depth=self.extra_depth,
            column_share=self.column_share,
            rng=task.rng,
        )
        f = start.f.take(table.order, axis=1)
        booster = Booster(table.bins, start.objective[train], f, rate=self.rate)
        deadline = task.deadline.share(_TIME_FOR_GROWING)
        most = self.most_trees if grower.can_split else 0
        if task.steps:
            most = min(most, TUNING.steps_for_a_step * task.steps)

        trees = []
        for count in range(1, most + 1):
            tree = grower.grow(booster.update_derivatives(), penalty=booster.penalty)
            booster.add(tree)
            trees.append(tree)
            if count % _TREES_BETWEEN_CHECKS == 0:
                stopping.record(count, f[:, len(train) : len(train) + len(test)])
                if count > 1.2 * stopping.best_step + 3 / self.rate or deadline.passed:
                    break
        best = stopping.best_step
        return np.reshape(trees[:best], (best, grower.depth, 2)).astype(np.uint32)

    def _leaf_values(
        self, trees: np.ndarray, table: BinnedTable, start: StartingPoint
    ) -> np.ndarray:
        """Boost these trees again on all rows, for values of shape (trees, leaves, outputs)."""
        f = start.f.take(table.order, axis=1)
        booster = Booster(table.bins, start.objective[table.order], f, rate=self.rate)
        values = np.empty((len(trees), 2 ** trees.shape[1], start.outputs), np.float32)
        for position, tree in enumerate(trees):
            booster.update_derivatives()
            values[position] = booster.add(tree)
        return values


def _training_rows_first(task: MemberTask) -> np.ndarray:
    """All rows' positions: the split's training rows, then its test rows, and then the others."""
    in_split = np.concatenate(task.split)
    return np.concatenate([in_split, np.delete(np.arange(len(task.targets)), in_split)])
