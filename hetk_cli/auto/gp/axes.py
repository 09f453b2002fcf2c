"""The directions from which an oblique component mixes its axes."""

from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.whitening import sample_of, warped_by_prior, whitening
from hetk_cli.auto.gp.kernel import Projection
from hetk_cli.auto.tuning import TUNING


class Axes(NamedTuple):
    """`directions` has a column for each number, and then for each of the commonest `levels`."""

    levels: np.ndarray
    directions: np.ndarray

    @classmethod
    def none(cls) -> "Axes":
        return cls(np.empty((0, 2), np.uint32), np.empty((0, 0)))

    @classmethod
    def of(cls, feature_map: FeatureMap, features: Features, columns: int) -> "Axes":
        features = sample_of(features, columns)
        found = [
            (counts[code], column, code)
            for column, counts in enumerate(map(np.bincount, features.codes.T))
            for code in np.argsort(-counts)[1:]  # the commonest is what remains
            if counts[code] >= max(TUNING.rows_of_a_level, len(features) / TUNING.most_levels)
        ]
        levels = np.reshape(sorted(found, reverse=True)[: TUNING.most_levels], (-1, 3))[:, 1:]
        white = whitening(warped_by_prior(feature_map.rises, features), TUNING.whitening_ridge)
        count, numbers = white.shape
        directions = np.zeros((count + len(levels), numbers + len(levels)))
        directions[:count, :numbers] = white
        directions[count:, numbers:] = np.eye(len(levels)) / np.sqrt(2 * columns)
        return cls(levels.astype(np.uint32), directions)

    def projection(self, mix: np.ndarray) -> Projection:
        return Projection(self.levels, (mix @ self.directions).astype(np.float32))

    def gradient(self, by_projection: Projection) -> np.ndarray:
        """By the mix, flat."""
        return (by_projection.weights @ self.directions.T).ravel()
