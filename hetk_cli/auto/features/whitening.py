"""Directions among the numbers along which rows vary alike.

Along them, the small difference between two columns that nearly agree is as easy to learn as their
sum. This is ZCA whitening (Kessy, Lewin and Strimmer, The American Statistician, 2018).
"""

import numpy as np

from hetk_cli.auto.features.feature_map import KNOTS, Features
from hetk_cli.sampling import sample_positions

_MOST_DIRECTIONS = 128
_SAMPLE, _SAMPLE_CELLS = (500, 5000), 10**6


def sample_of(features: Features, columns: int) -> Features:
    """Enough rows to settle the directions."""
    enough = int(np.clip(_SAMPLE_CELLS // max(columns, 1), *_SAMPLE))
    return features[sample_positions(len(features), at_most=enough)]


def warped_by_prior(rises: np.ndarray, features: Features) -> np.ndarray:
    """Of shape (numbers, rows)."""
    bins, shares = bins_of(features.numbers.T)
    return (rises.cumsum(axis=1) - rises).take(bins) + rises.take(bins) * shares


def bins_of(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For places of shape (…, numbers, rows): the flat index of each one's bin, and how far in."""
    floors = np.floor(places)
    return floors.astype(np.intp) + KNOTS * np.arange(places.shape[-2])[:, None], places - floors


def whitening(warped: np.ndarray, ridge: float) -> np.ndarray:
    """Of shape (directions, numbers), for standardised numbers. The `ridge` is a deviation."""
    warped = warped - warped.mean(axis=1, keepdims=True)
    warped /= np.linalg.norm(warped, axis=1, keepdims=True) + 1e-9
    # A wide table keeps only its leading components, or their noise would drown the signal.
    vectors, values, _ = np.linalg.svd(warped, full_matrices=False)
    directions = (vectors / np.hypot(values, ridge)).T[:_MOST_DIRECTIONS]
    return vectors @ directions if len(directions) == len(warped) else directions
