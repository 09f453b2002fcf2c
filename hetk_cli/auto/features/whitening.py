"""Directions among the numbers along which rows vary alike.

Along them, the small difference between two columns that nearly agree is as easy to learn as their
sum. This is ZCA whitening (Kessy, Lewin and Strimmer, The American Statistician, 2018).
"""

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.features.knots import Bins, heights_of
from hetk_cli.sampling import sample_positions

_MOST_DIRECTIONS = 128
_FEWEST_ROWS = 500
_MOST_ROWS = 5000
_SAMPLE_CELLS = 10**6


def sample_of(features: Features, columns: int) -> Features:
    """Enough of the rows to settle the directions among so many `columns`."""
    enough = int(np.clip(_SAMPLE_CELLS // max(columns, 1), _FEWEST_ROWS, _MOST_ROWS))
    return features[sample_positions(len(features), at_most=enough)]


def warped_by_prior(rises: np.ndarray, features: Features) -> np.ndarray:
    """The numbers under the warps with these `rises`, of shape (numbers, rows)."""
    return Bins.of(np.ascontiguousarray(features.numbers.T)).warped(heights_of(rises), rises)


def whitening(warped: np.ndarray, ridge: float) -> np.ndarray:
    """The directions, of shape (directions, numbers), for numbers that have been standardised.

    `warped` has the shape (numbers, rows). The `ridge` is a deviation that is added along each
    principal component, so that those with next to no spread are not blown up.
    """
    warped = warped - warped.mean(axis=1, keepdims=True)
    warped /= np.linalg.norm(warped, axis=1, keepdims=True) + 1e-9
    vectors, values, _ = np.linalg.svd(warped, full_matrices=False)
    # A wide table keeps only its leading components, or their noise would drown the signal.
    directions = (vectors / np.hypot(values, ridge)).T[:_MOST_DIRECTIONS]
    has_all_components = len(directions) == len(warped)
    return vectors @ directions if has_all_components else directions
