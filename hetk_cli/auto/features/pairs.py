"""Ratios and products of two numbers. A warp of each column alone cannot make those."""

from typing import NamedTuple

import numpy as np


class ColumnPair(NamedTuple):
    """Two of the table's numbers, by position."""

    first: int
    second: int
    is_ratio: bool  # or else a product

    def values(self, numbers: np.ndarray) -> np.ndarray:
        """For raw numbers of shape (rows, columns). A result that is not finite is missing."""
        operation = np.divide if self.is_ratio else np.multiply
        with np.errstate(all="ignore"):
            values = operation(numbers[:, self.first], numbers[:, self.second])
        return np.where(np.isfinite(values), values, np.nan)
