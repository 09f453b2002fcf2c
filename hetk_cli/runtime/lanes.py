"""The width of a vector, and arrays that suit it. Importing this loads no compiler."""

import math
from typing import Any

import numpy as np

LANES = 64


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.empty) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = make(size + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return raw[start : start + size].view(dtype).reshape(shape)
