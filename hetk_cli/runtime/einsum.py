"""NumPy's `einsum`, for operands that may be empty."""

import numpy as np


def einsum(subscripts: str, *operands: np.ndarray) -> np.ndarray:
    """A sum of no terms is 0. NumPy's own can multiply that by a stray NaN from memory."""
    sums = np.einsum(subscripts, *operands)
    return sums if all(each.size for each in operands) else np.zeros_like(sums)
