"""The member of boosted trees (Friedman, 2001). They ask which columns matter where.

The trees are oblivious, as CatBoost's are. scikit-learn's are grown from the interpreter, where
they would hold up the members on other threads.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hetk_cli.auto.early_stopping import EarlyStopping, can_stop_early
from hetk_cli.auto.members import Member, MemberFit, MemberJob
from hetk_cli.auto.objectives import Linked, starting_point
from hetk_cli.auto.trees.columns import TrainingColumns, TreeColumns
from hetk_cli.auto.trees.growing import Boosting, Grower
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.lanes import LANES, padded
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import slices, spread
from hetk_cli.sampling import sample_positions
from hetk_cli.storable import storable

_ROWS_AT_ONCE, _SAMPLE, _CHECK = 2048, 50_000, 5


@storable
@dataclass(frozen=True, eq=False)
class Forest(Predictor):
    """The sum of its trees. `kernels/cpu/trees.py` says how a row finds its leaf."""

    inputs: TreeColumns
    columns: np.ndarray  # (trees, depth)
    thresholds: np.ndarray
    values: np.ndarray  # (trees, leaves, outputs)

    def __post_init__(self) -> None:
        """The compiled loop checks no bounds."""
        trees, depth = self.columns.shape
        if self.thresholds.shape != (trees, depth) or self.values.shape[:2] != (trees, 2**depth):
            raise ValueError("The trees do not fit together.")

    def scores(self, rows: Any) -> np.ndarray:
        def sums(part: slice) -> np.ndarray:
            pieces = slices(part.stop - part.start, _ROWS_AT_ONCE)
            return np.hstack([self._sums(rows[part][at]) for at in pieces])

        return np.hstack(spread(sums, len(rows), self.cost_per_row())).T[:, None]

    def cost_per_row(self) -> float:
        return len(self.values) * self.values.shape[2] + 50 * len(self.inputs.statistics)

    def _sums(self, rows: Any) -> np.ndarray:
        table = self.inputs.table(rows, padded(len(rows)))
        if self.columns.max(initial=0) >= len(table):
            raise ValueError("The trees do not fit their columns.")
        if is_little_work(len(rows)):
            bits = table[self.columns, : len(rows)] > self.thresholds[..., None]
            leaves = 2 ** np.arange(bits.shape[1])[::-1] @ bits
            return np.take_along_axis(self.values, leaves[..., None], 1).sum(axis=0).T
        from hetk_cli.auto.trees.loops import add_leaves

        out = np.zeros((self.values.shape[2], len(rows)), np.float32)
        add_leaves(table, self.columns, self.thresholds, self.values, np.empty(LANES, "u4"), out)
        return out


@dataclass(frozen=True)
class BoostedTrees(Member):
    """Their splits come from the split's training rows, and their leaves' values from all rows.

    They are `deeper` than usual by so many levels, and each sees a `column_share`.
    """

    rate: float = 0.08
    most_trees: int = 1500
    deeper: int = 0
    column_share: float = 0.5

    def suits(self, job: MemberJob) -> bool:
        return can_stop_early(job)

    def fit(self, job: MemberJob) -> MemberFit:
        objective, trend, start = starting_point(job, self.clock)
        (train, test), columns = job.split, TrainingColumns(job)
        rest = np.setdiff1d(np.arange(len(job.targets)), np.concatenate(job.split))
        order = np.concatenate([train, test, rest])
        borders, lines = zip(*(_binned(each, order) for each in columns), strict=True)
        bins, sizes = np.array(lines), np.array([len(each) + 1 for each in borders])
        del lines
        grower = Grower(bins, sizes, len(train), self.deeper, self.column_share, job.rng)

        stopping, scores = EarlyStopping(job, objective, start), start.take(order, axis=1)
        trees, deadline = [], job.deadline.share(0.7)
        boosting = Boosting(bins, objective[train], scores, self.rate)
        most = min(self.most_trees, TUNING.steps_for_a_step * (job.steps or self.most_trees))
        for count in range(1, most + 1 if grower.can_split else 0):
            trees.append(grower.grown(*boosting.derivatives(), boosting.penalty))
            boosting.add(trees[-1])
            if count % _CHECK == 0:
                stopping.is_best(count, scores[:, len(train) : len(train) + len(test)])
                if count > 1.2 * stopping.best_step + 3 / self.rate or deadline.passed:
                    break

        boosting = Boosting(bins, objective[order], start.take(order, axis=1), self.rate)
        best, values = stopping.best_step, []
        for tree in trees[:best]:
            boosting.derivatives()
            values.append(boosting.add(tree))
        splits = np.reshape(trees[:best], (best, grower.depth, 2)).astype(np.uint32)
        thresholds = np.array([borders[k][b] for k, b in splits.reshape(-1, 2)], np.float32)
        forest = Forest(
            columns.for_new_rows,
            splits[..., 0].copy(),
            thresholds.reshape(best, grower.depth),
            np.reshape(values, (best, 2**grower.depth, len(start))).astype(np.float32),
        )
        predictor = Linked(forest, objective.link, trend)
        return MemberFit(predictor, predictor.of(stopping.held_out))


def _binned(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column's borders, and its bins in this `order`. A bin ends at its border.

    Most borders are quantiles of the rows. The others, of the distinct values, resolve thin tails.
    """
    values = values.astype(np.float32)
    ordered = np.sort(values[sample_positions(len(values), at_most=_SAMPLE)])
    distinct, most = np.unique(ordered), int(np.clip(len(values) / 8, *TUNING.tree_bins))
    lows = distinct[:-1]
    if len(distinct) > most:
        by_rows = ordered[np.arange(1, 3 * most // 4) * len(ordered) // (3 * most // 4)]
        lows = np.intersect1d(lows, [*by_rows, *distinct[:: -(-len(distinct) // (most // 4))]])
    highs = distinct[distinct.searchsorted(lows) + 1]
    borders = np.minimum(lows / 2 + highs / 2, np.nextafter(highs, lows))
    return borders, borders.searchsorted(values).astype(np.uint8)[order]
