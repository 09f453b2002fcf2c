"""One round of boosting: the rows' derivatives, a tree's splits, and its leaves' values.

A tree is an array of shape (depth, 2): a column and a bin for each level.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.auto.objectives import Objective
from hetk_cli.auto.trees.binning import BinnedTable
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.threads import on_threads, slices

_RANDOM_NUMBERS = 20_000
_BAND = 2**15  # rows that stay in the cache; they are summed apart, so that threads change no bit


class Derivatives(NamedTuple):
    """Those of the objective's rows, each of shape (outputs, rows)."""

    gradients: np.ndarray
    curvatures: np.ndarray
    totals: np.ndarray  # the absolute sums of both, of shape (2, outputs)


class Booster:
    """Adds trees to `f`, of shape (outputs, rows), in place. The first rows are the objective's."""

    def __init__(self, bins: np.ndarray, objective: Objective, f: np.ndarray, rate: float) -> None:
        from hetk_cli.auto.trees import loops

        self._loops = loops
        self._bins = bins
        self._f = f
        self._rate = rate
        self.penalty = TUNING.leaf_penalty * objective.unit

        known_rows = len(objective.weights)
        self._objectives = [(band, objective[band]) for band in slices(known_rows, _BAND)]
        self._leaves = [
            (band.start, np.empty(band.stop - band.start, np.uint16))
            for band in slices(bins.shape[1], _BAND)
        ]
        self._gradients, self._curvatures = np.empty((2, len(f), known_rows), np.float32)

    def update_derivatives(self) -> Derivatives:
        """Work out the derivatives at the present f, which `add` then uses."""

        def fill(band: slice, objective: Objective) -> np.ndarray:
            f = self._f[:, band]
            return objective.fill(f, self._gradients[:, band], self._curvatures[:, band])

        totals = reduce(np.add, self._for_each(fill, self._objectives))
        return Derivatives(self._gradients, self._curvatures, totals)

    def add(self, tree: np.ndarray) -> np.ndarray:
        """Take a Newton step in each leaf. Returns the steps, of shape (leaves, outputs)."""

        def sum_by_leaf(start: int, leaves: np.ndarray) -> np.ndarray:
            sums = np.zeros((2 ** len(tree), len(self._f), 2))
            self._loops.sum_by_leaf(
                self._bins, tree, start, self._gradients, self._curvatures, leaves, sums
            )
            return sums

        def add_values(start: int, leaves: np.ndarray) -> None:
            self._loops.add_values(values, start, leaves, self._f)

        sums = reduce(np.add, self._for_each(sum_by_leaf, self._leaves))
        values = (-self._rate * sums[..., 0] / (sums[..., 1] + self.penalty)).astype(np.float32)
        self._for_each(add_values, self._leaves)
        return values

    def _for_each(self, run: Callable[..., Any], bands: list[Any]) -> list[Any]:
        if len(bands) == 1:
            return [run(*bands[0])]
        return on_threads(lambda band: run(*band), bands, work=3 * self._f.size)


class Grower:
    """Chooses the splits of trees, from the first `rows` of the table."""

    def __init__(
        self,
        table: BinnedTable,
        *,
        rows: int,
        extra_depth: int,
        column_share: float,
        rng: np.random.Generator,
    ) -> None:
        from hetk_cli.auto.trees import loops

        self._loops = loops
        self._rng = rng
        self._bins = table.bins
        self._bin_counts = table.bin_counts
        self._usable = np.flatnonzero(self._bin_counts > 1)
        self.can_split = bool(len(self._usable))
        self._column_count = int(np.clip(column_share * len(self._usable), *TUNING.tree_columns))
        self._row_share = min(TUNING.tree_share, TUNING.growth(rows) * TUNING.tree_rows / rows)
        triplings = round(np.log(rows / 1000) / np.log(3))
        self.depth = np.clip(triplings + 4, *TUNING.tree_depths) + extra_depth

        self._sample = loops.Sample.empty(rows + 1)
        most_bins = np.sort(self._bin_counts)[-self._column_count :].sum()
        self._scratch = (
            loops.Sample.empty(rows + 1),
            np.empty(most_bins << (self.depth - 1), np.int64),  # histograms
            np.empty(2**self.depth, np.uint32),  # each node's count of rows
            np.empty(256, np.float32),  # each bin's gain
        )
        # Each tree takes a run of these, as drawing new ones would be slow.
        self._luck = np.exp(TUNING.tree_luck * rng.standard_normal(_RANDOM_NUMBERS, np.float32))
        self._dice = rng.random(rows + _RANDOM_NUMBERS, np.float32)

    def grow(self, derivatives: Derivatives, penalty: float) -> np.ndarray:
        """A tree, from a sample of the rows and of the columns."""
        output = self._guiding_output(derivatives)
        dice = self._dice[self._rng.integers(_RANDOM_NUMBERS // 2) :]
        luck = self._luck[self._rng.integers(_RANDOM_NUMBERS // 2) :]
        sample_size, unit = self._loops.draw(
            derivatives.gradients[output],
            derivatives.curvatures[output],
            derivatives.totals[0, output] + 1e-20,
            derivatives.totals[1, output] + 1e-20,
            dice,
            self._row_share,
            self._sample,
        )
        columns = self._rng.permutation(self._usable)[: self._column_count]
        tree = np.zeros((self.depth, 2), np.uint32)
        tree[:, 0] = columns[0]
        self._loops.grow(
            self._bins,
            self._bin_counts,
            columns,
            sample_size,
            self._sample,
            penalty * unit,
            luck,
            *self._scratch,
            tree,
        )
        return tree

    def _guiding_output(self, derivatives: Derivatives) -> int:
        """One class chooses the splits for all: likelier one that is still predicted badly."""
        if len(derivatives.gradients) == 1:
            return 0
        ends = derivatives.totals[0].cumsum()
        return int(ends[:-1].searchsorted(self._rng.random() * ends[-1]))
