"""The directions from which an oblique component mixes its axes."""

from typing import NamedTuple

import numpy as np

from hetk_cli.learnt.kernel import Projection, warped_by_prior
from hetk_cli.learnt.tuning import TUNING
from hetk_cli.models.features import FeatureMap, Features

_SAMPLE, _SAMPLE_CELLS = (500, 5000), 10**6


class Axes(NamedTuple):
    """`directions` has a column for each number, and then for each of the commonest `levels`.

    The numbers are whitened (by ZCA), so that the small difference between two columns that nearly
    agree is as easy to find as their sum.
    """

    levels: np.ndarray
    directions: np.ndarray

    @classmethod
    def none(cls) -> "Axes":
        return cls(np.empty((0, 2), np.uint32), np.empty((0, 0)))

    @classmethod
    def of(cls, feature_map: FeatureMap, features: Features, columns: int) -> "Axes":
        features = features[:: 1 + len(features) // np.clip(_SAMPLE_CELLS // columns, *_SAMPLE)]
        found = [
            (counts[code], column, code)
            for column, counts in enumerate(map(np.bincount, features.codes.T))
            for code in np.argsort(-counts)[1:]  # the commonest is what remains
            if counts[code] >= max(TUNING.rows_of_a_level, len(features) / TUNING.most_levels)
        ]
        levels = np.reshape(sorted(found, reverse=True)[: TUNING.most_levels], (-1, 3))[:, 1:]
        warped = warped_by_prior(feature_map.rises, features)
        warped -= warped.mean(axis=1, keepdims=True)
        warped /= np.linalg.norm(warped, axis=1, keepdims=True) + 1e-9
        # A wide table keeps only its leading components, or their noise would drown the signal.
        vectors, values, _ = np.linalg.svd(warped, full_matrices=False)
        whitening = (vectors / np.hypot(values, TUNING.whitening_ridge)).T[: TUNING.most_directions]
        if len(whitening) == (numbers := len(warped)):
            whitening = vectors @ whitening
        directions = np.zeros((len(whitening) + len(levels), numbers + len(levels)))
        directions[: len(whitening), :numbers] = whitening
        directions[len(whitening) :, numbers:] = np.eye(len(levels)) / np.sqrt(2 * columns)
        return cls(levels.astype(np.uint32), directions)

    def projection(self, mix: np.ndarray) -> Projection:
        return Projection(self.levels, (mix @ self.directions).astype(np.float32))

    def gradient(self, by_projection: Projection) -> np.ndarray:
        """By the mix, flat."""
        return (by_projection.weights @ self.directions.T).ravel()
