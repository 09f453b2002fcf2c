"""Numbers are scaled on their observed training values; a missing one takes the scaled mean.

scikit-learn's scalers are not used, since the model file needs plain arrays.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Scaling = Literal["standard", "minmax", "none"]
_ROUNDING = 16 * np.finfo(np.float64).eps  # a column that varies less, for its size, is constant


@dataclass(frozen=True, eq=False)
class Scaler:
    mean: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, numbers: np.ndarray, scaling: Scaling, weights: np.ndarray | None = None
    ) -> "Scaler":
        width = numbers.shape[1]
        # A column with no training value says nothing: an infinite scale keeps it at zero.
        mean, centre, scale = np.zeros(width), np.zeros(width), np.full(width, np.inf)
        seen = ~np.isnan(numbers).all(axis=0)
        if seen.any():
            known = numbers if seen.all() else numbers[:, seen]
            mean[seen], centre[seen], scale[seen] = _statistics(known, scaling, weights)
        return cls(mean, centre, scale)

    def transform(self, numbers: np.ndarray) -> np.ndarray:
        scaled = np.where(np.isnan(numbers), self.mean, numbers)
        scaled -= self.centre
        scaled /= self.scale
        return scaled


def _statistics(
    numbers: np.ndarray, scaling: Scaling, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, centre and scale of columns that each have a value."""
    low, high = np.nanmin(numbers, axis=0), np.nanmax(numbers, axis=0)
    varies = high - low > _ROUNDING * np.maximum(-low, high)
    span = np.where(varies, high - low, 1)
    shares = numbers - low
    shares /= span  # from 0 to 1, so that no square overflows or vanishes
    observed = ~np.isnan(shares)

    def average(values: np.ndarray) -> np.ndarray:
        if weights is None:
            return values.mean(axis=0, where=observed)
        return weights @ np.where(observed, values, 0) / (weights @ observed)

    middle = average(shares)
    mean = low + span * middle
    if scaling == "standard":
        shares -= middle
        return mean, mean, np.where(varies, span * np.sqrt(average(np.square(shares))), 1)
    if scaling == "minmax":
        return mean, low, span
    return mean, np.zeros_like(mean), np.ones_like(mean)
