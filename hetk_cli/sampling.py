"""Samples of rows, for statistics that do not need them all."""

import numpy as np


def sample_positions(count: int, *, at_most: int) -> np.ndarray:
    """The positions, in rising order, of a random sample of `at_most` among `count` items.

    The same arguments give the same sample. It is random because every k-th row can fall in step
    with a table's order: in a panel of two shops sorted by date, it would see one shop alone.
    """
    if count <= at_most:
        return np.arange(count)
    chosen = np.random.default_rng(0).choice(count, size=at_most, replace=False, shuffle=False)
    return np.sort(chosen)
