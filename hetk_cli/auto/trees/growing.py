"""One round of boosting: the rows' derivatives, a tree's splits, and its leaves' values.

`bins` has a line for each column. A tree has a column and a bin for each level.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from hetk_cli.auto.objectives import Objective
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.threads import on_threads, slices

_LUCKS = 20_000
_BAND = 2**15  # rows that stay in the cache; they are summed apart, so that threads change no bit


class Boosting:
    """Adds trees to the `scores` of all rows. The first rows are the objective's."""

    def __init__(
        self, bins: np.ndarray, objective: Objective, scores: np.ndarray, rate: float
    ) -> None:
        from hetk_cli.auto.trees import loops as trees

        self._loops, self._bins, self._scores, self._rate = trees, bins, scores, rate
        self.penalty, known = TUNING.leaf_penalty * objective.unit, len(objective.weights)
        self._known = [(at, objective[at]) for at in slices(known, _BAND)]
        self._bands = [
            (at.start, np.empty(at.stop - at.start, np.uint16))
            for at in slices(bins.shape[1], _BAND)
        ]
        self._derivatives = tuple(np.empty((2, len(scores), known), np.float32))

    def derivatives(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gradients and curvatures, which `add` uses too. Then the sums of their sizes."""
        gradients, curvatures = self._derivatives

        def fill(at: slice, objective: Objective) -> np.ndarray:
            return objective.fill(self._scores[:, at], gradients[:, at], curvatures[:, at])

        return gradients, curvatures, self._total(fill, self._known)

    def add(self, tree: np.ndarray) -> np.ndarray:
        """Its leaves' values are Newton's steps, of shape (leaves, outputs)."""

        def summed(start: int, leaves: np.ndarray) -> np.ndarray:
            sums = np.zeros((2 ** len(tree), len(self._scores), 2))
            self._loops.sum_by_leaf(self._bins, tree, start, *self._derivatives, leaves, sums)
            return sums

        sums = self._total(summed, self._bands)
        values = (-self._rate * sums[..., 0] / (sums[..., 1] + self.penalty)).astype(np.float32)
        self._each(lambda *band: self._loops.add_values(values, *band, self._scores), self._bands)
        return values

    def _total(self, run: Callable[..., np.ndarray], bands: list[Any]) -> np.ndarray:
        return reduce(np.add, self._each(run, bands))

    def _each(self, run: Callable[..., Any], bands: list[Any]) -> list[Any]:
        if len(bands) == 1:
            return [run(*bands[0])]
        return on_threads(lambda band: run(*band), bands, 3 * self._scores.size)


class Grower:
    """Chooses splits from the first `rows`. Each column has `sizes` bins."""

    def __init__(
        self,
        bins: np.ndarray,
        sizes: np.ndarray,
        rows: int,
        deeper: int,
        column_share: float,
        rng: np.random.Generator,
    ) -> None:
        from hetk_cli.auto.trees import loops as trees

        self._loops, self._bins, self._sizes, self._rng = trees, bins, sizes, rng
        self._usable = np.flatnonzero(sizes > 1)
        self.can_split = bool(len(self._usable))
        self._count = int(np.clip(column_share * len(self._usable), *TUNING.tree_columns))
        usual = np.clip(round(np.log(rows / 1000) / np.log(3)) + 4, *TUNING.tree_depths)
        self.depth = usual + deeper
        self._share = min(TUNING.tree_share, TUNING.growth(rows) * TUNING.tree_rows / rows)
        self._sample, moved = (
            trees.Sample(*(np.empty(rows + 1, kind) for kind in ("u4", "i8", "u2"))) for _ in "ab"
        )
        histograms = np.empty(np.sort(sizes)[-self._count :].sum() << self.depth - 1, "i8")
        self._scratch = moved, histograms, np.empty(2**self.depth, "u4"), np.empty(256, "f4")
        # Each tree takes a run of these, as drawing new ones would be slow.
        self._luck = np.exp(TUNING.tree_luck * rng.standard_normal(_LUCKS, np.float32))
        self._dice = rng.random(rows + _LUCKS, np.float32)

    def grown(
        self, gradients: np.ndarray, curvatures: np.ndarray, totals: np.ndarray, penalty: float
    ) -> np.ndarray:
        """One class chooses the splits for all: likelier one that is still predicted badly."""
        rng, k = self._rng, 0
        if len(gradients) > 1:
            sizes = totals[0].cumsum()
            k = sizes[:-1].searchsorted(rng.random() * sizes[-1])
        dice, luck = (each[rng.integers(_LUCKS // 2) :] for each in (self._dice, self._luck))
        own = gradients[k], curvatures[k], totals[0, k] + 1e-20, totals[1, k] + 1e-20
        count, unit = self._loops.draw(*own, dice, self._share, self._sample)
        columns, tree = (
            rng.permutation(self._usable)[: self._count],
            np.zeros((self.depth, 2), "u4"),
        )
        tree[:, 0] = columns[0]
        given = self._bins, self._sizes, columns, count, self._sample, penalty * unit, luck
        self._loops.grow(*given, *self._scratch, tree)
        return tree
