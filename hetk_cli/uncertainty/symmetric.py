"""The distribution in a model file of version 2: the prediction, give or take so much."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.targets.families import Family
from hetk_cli.uncertainty.error_scale import ErrorScale


@dataclass(frozen=True, eq=False)
class Symmetric(Family):
    """`ratios` of errors to their `scale` rise, and `shares` of the rows have none higher."""

    scale: ErrorScale
    ratios: np.ndarray
    shares: np.ndarray

    def quantiles(self, raw: Rows, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
        needed = np.abs(2 * levels - 1) * (1 + 1 / len(self.ratios)) - 1e-9  # with the new row
        multiples = np.sign(levels - 0.5) * self.ratios.take(
            self.shares.searchsorted(needed), mode="clip"
        )
        return predicted[:, None] + self.scale(raw, predicted)[:, None] * multiples

    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        mean_square = np.diff(self.shares, prepend=0) @ np.square(self.ratios)
        return self.scale(raw, predicted) * np.sqrt(mean_square)
