"""Numbers are scaled on their observed training values; a missing one takes the scaled mean."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.preprocessing import StandardScaler

Scaling = Literal["standard", "minmax", "none"]


@dataclass(frozen=True, eq=False)
class Scaler:
    mean: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, numbers: np.ndarray, scaling: Scaling) -> "Scaler":
        width = numbers.shape[1]
        # A column with no training value says nothing: an infinite scale keeps it at zero.
        mean, centre, scale = np.zeros(width), np.zeros(width), np.full(width, np.inf)
        seen = ~np.isnan(numbers).all(axis=0)
        if seen.any():
            observed = numbers[:, seen]
            standard = StandardScaler().fit(observed)
            mean[seen] = standard.mean_
            if scaling == "standard":
                centre[seen], scale[seen] = standard.mean_, standard.scale_
            elif scaling == "minmax":
                centre[seen] = np.nanmin(observed, axis=0)
                span = np.nanmax(observed, axis=0) - centre[seen]
                scale[seen] = np.where(span > 0, span, 1)
            else:
                scale[seen] = 1
        return cls(mean, centre, scale)

    def transform(self, numbers: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(numbers), self.mean, numbers) - self.centre) / self.scale
