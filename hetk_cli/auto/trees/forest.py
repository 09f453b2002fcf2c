"""Trees that have been grown, and how they score new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.trees.columns import TreeColumns
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.lanes import LANES, padded
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import slices, spread

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Forest(Predictor):
    """The sum of oblivious trees: those that ask one question at each level.

    A row's answers, 1 for a value above the threshold, are the binary digits of its leaf.
    """

    inputs: TreeColumns
    columns: np.ndarray  # (trees, depth)
    thresholds: np.ndarray  # (trees, depth)
    values: np.ndarray  # (trees, leaves, outputs)

    def __post_init__(self) -> None:
        # The compiled loop checks no bounds.
        trees, depth = self.columns.shape
        if self.thresholds.shape != (trees, depth) or self.values.shape[:2] != (trees, 2**depth):
            raise ValueError("The trees do not fit together.")

    def scores(self, rows: Any) -> np.ndarray:
        def sums(part: slice) -> np.ndarray:
            blocks = slices(part.stop - part.start, _ROWS_AT_ONCE)
            return np.hstack([self._sums(rows[part][block]) for block in blocks])

        return np.hstack(spread(sums, len(rows), self.cost_per_row())).T[:, None]

    def cost_per_row(self) -> float:
        return len(self.values) * self.values.shape[2] + 50 * len(self.inputs.statistics)

    def _sums(self, features: Features) -> np.ndarray:
        """The sum of the rows' leaves, of shape (outputs, rows)."""
        rows = len(features)
        table = self.inputs.table(features, width=padded(rows))
        if self.columns.max(initial=0) >= len(table):
            raise ValueError("The trees do not fit their columns.")
        if is_little_work(rows):
            digits = table[self.columns, :rows] > self.thresholds[..., None]
            leaves = 2 ** np.arange(digits.shape[1])[::-1] @ digits
            return np.take_along_axis(self.values, leaves[..., None], axis=1).sum(axis=0).T
        from hetk_cli.auto.trees.loops import add_leaves

        sums = np.zeros((self.values.shape[2], rows), np.float32)
        scratch = np.empty(LANES, np.uint32)
        add_leaves(table, self.columns, self.thresholds, self.values, scratch, sums)
        return sums
