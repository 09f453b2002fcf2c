"""The training table as trees see it: each column cut into a few dozen bins."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.tuning import TUNING
from hetk_cli.sampling import sample_positions

_SAMPLE_ROWS = 50_000


class BinnedTable(NamedTuple):
    """`bins` has the shape (columns, rows), with the rows in this `order`."""

    bins: np.ndarray
    borders: list[np.ndarray]  # for each column. A bin ends at its border, and the last has none
    order: np.ndarray

    @classmethod
    def of(
        cls, features: Features, others: Iterable[np.ndarray], order: np.ndarray
    ) -> "BinnedTable":
        """The features' numbers, which all splits bin alike, and then the `others`."""
        of_numbers = features.shared(lambda own: [*map(_binned, own.numbers.T)], name="bins")
        columns = [*of_numbers, *map(_binned, others)]
        bins = np.array([bins for bins, _ in columns]).take(order, axis=1)
        return cls(bins=bins, borders=[borders for _, borders in columns], order=order)

    @property
    def bin_counts(self) -> np.ndarray:
        """How many bins each column has."""
        return np.array([len(each) + 1 for each in self.borders])

    def thresholds(self, trees: np.ndarray) -> np.ndarray:
        """The values at which these trees split, of shape (trees, depth)."""
        borders = [self.borders[column][cut] for column, cut in trees.reshape(-1, 2)]
        return np.array(borders, np.float32).reshape(trees.shape[:2])


def _binned(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's bin, and the bins' borders."""
    values = column.astype(np.float32)
    borders = _borders(values)
    return borders.searchsorted(values).astype(np.uint8), borders


def _borders(values: np.ndarray) -> np.ndarray:
    """Most borders are at quantiles of the rows. Others, of distinct values, resolve thin tails."""
    ordered = np.sort(values[sample_positions(len(values), at_most=_SAMPLE_ROWS)])
    distinct = np.unique(ordered)
    most = int(np.clip(len(values) / 8, *TUNING.tree_bins))
    below = distinct[:-1]  # the values that a border follows
    if len(distinct) > most:
        quantiles = 3 * most // 4
        by_rows = ordered[np.arange(1, quantiles) * len(ordered) // quantiles]
        by_values = distinct[:: -(-len(distinct) // (most // 4))]
        below = np.intersect1d(below, [*by_rows, *by_values])
    above = distinct[distinct.searchsorted(below) + 1]
    return np.minimum(below / 2 + above / 2, np.nextafter(above, below))
