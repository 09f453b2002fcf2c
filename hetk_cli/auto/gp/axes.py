"""The directions from which an oblique component mixes its axes."""

from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.whitening import sample_of, warped_by_prior, whitening
from hetk_cli.auto.gp.components import Projection
from hetk_cli.auto.tuning import TUNING


class Axes(NamedTuple):
    """Whitened directions among the numbers, and one direction for each of the commonest levels."""

    levels: np.ndarray  # a column and a code in each line
    directions: np.ndarray  # (directions, numbers + levels)

    @classmethod
    def none(cls) -> "Axes":
        return cls(levels=np.empty((0, 2), np.uint32), directions=np.empty((0, 0)))

    @classmethod
    def of(cls, feature_map: FeatureMap, features: Features, columns: int) -> "Axes":
        """The directions for a table of which so many `columns` vary."""
        features = sample_of(features, columns)
        levels = _commonest_levels(features)
        warped = warped_by_prior(feature_map.rises, features)
        whitened = whitening(warped, ridge=TUNING.whitening_ridge)

        count, numbers = whitened.shape
        directions = np.zeros((count + len(levels), numbers + len(levels)))
        directions[:count, :numbers] = whitened
        directions[count:, numbers:] = np.eye(len(levels)) / np.sqrt(2 * columns)
        return cls(levels=levels, directions=directions)

    def projection(self, mix: np.ndarray) -> Projection:
        """The projection onto axes that `mix` the directions, of shape (axes, directions)."""
        return Projection(self.levels, weights=(mix @ self.directions).astype(np.float32))

    def gradient(self, by_projection: Projection) -> np.ndarray:
        """A flat gradient by the mix, from one by the projection's weights."""
        return (by_projection.weights @ self.directions.T).ravel()


def _commonest_levels(features: Features) -> np.ndarray:
    """A column and a code in each line. Each column's very commonest is left out, as the rest."""
    fewest_rows = max(TUNING.rows_of_a_level, len(features) / TUNING.most_levels)
    found = [
        (counts[code], column, code)
        for column, counts in enumerate(map(np.bincount, features.codes.T))
        for code in np.argsort(-counts)[1:]
        if counts[code] >= fewest_rows
    ]
    commonest = sorted(found, reverse=True)[: TUNING.most_levels]
    return np.reshape(commonest, (-1, 3))[:, 1:].astype(np.uint32)
