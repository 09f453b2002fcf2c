"""Conformal intervals: the prediction, give or take a multiple of the error expected at the row.

The multiple is a quantile of held-out errors over the expected ones, which makes the share of rows
covered come out right. See Lei et al., Distribution-Free Predictive Inference for Regression, 2018,
section 5.2.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.models.postprocessing.error_scale import ErrorScale, RidgeScale
from hetk_cli.storable import storable

FEWEST_ROWS = 10
_MOST_ROWS = 10_000


@storable
@dataclass(frozen=True, eq=False)
class Intervals:
    """`ratios` rise, and `shares` of the rows' weight have a ratio no higher."""

    scale: ErrorScale
    floor: float  # 0 for a target that is never negative
    ratios: np.ndarray
    shares: np.ndarray
    size: float | None = None  # the effective number of held-out rows, if it is not their count

    @classmethod
    def fit(
        cls, raw: Rows, targets: Targets, predicted: np.ndarray, dates: Collection[str], seed: int
    ) -> "Intervals":
        """From rows with a held-out prediction."""
        some = np.random.default_rng(seed).permutation(len(raw))[:_MOST_ROWS]
        raw, targets, predicted = raw[some], targets[some], predicted[some]
        scale, expected = RidgeScale.fit(raw, targets, predicted, dates)
        order = np.argsort(ratios := np.abs(targets.values - predicted) / expected)
        shares = np.cumsum(targets.row_weights[order]) / targets.row_weights.sum()
        size = targets.units.effective_size(shares[np.argsort(order), None])
        return cls(scale, -math.inf, ratios[order], shares, size)

    def around(self, raw: Rows, predicted: np.ndarray, level: float) -> np.ndarray:
        """The lower and the upper end for each row."""
        half = self._multiple(level) * self.scale(raw, predicted)
        lower = np.maximum(predicted - half, np.minimum(predicted, self.floor))
        return np.column_stack([lower, predicted + half])

    def _multiple(self, level: float) -> float:
        count = len(self.ratios)
        if level * (count + 1) / count - 1e-9 > 1:
            raise InputError(
                f"The model's {count:,} held-out rows are too few for an interval of {level:g}. "
                f"Ask for {math.floor(1000 * count / (count + 1)) / 1000:g} or less."
            )
        size = self.size or count
        if (needed := level * (size + 1) / size - 1e-9) <= self.shares[-1]:  # with the new row
            return self.ratios[self.shares.searchsorted(needed)]
        # So few units vouch for no quantile this high. Theirs is stretched as a normal
        # prediction interval is, by an unknown mean and deviation.
        tail, inner = (1 + level) / 2, self.ratios[self.shares.searchsorted(level - 1e-9)]
        stretch = scipy.special.stdtrit(max(size - 1, 1), tail) / scipy.special.ndtri(tail)
        return inner * stretch * math.sqrt(1 + 1 / size)
