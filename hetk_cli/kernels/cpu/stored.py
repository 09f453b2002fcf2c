"""Products with a stored matrix and with its transpose, in one reading of it."""

import numpy as np

from hetk_cli.kernels.cpu.simd import compiled, like, load, prefetch, store, summed
from hetk_cli.runtime.lanes import LANES, aligned

_STRIP = 16  # rows that stay in the cache for all vectors
_MOST_VECTORS = 12  # for more, BLAS is quicker


def both_ways(
    matrix: np.ndarray, right: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`right @ matrix.T` and `left @ matrix`, in float64. Either side may have no lines.

    The rows of `matrix` are whole vectors long. What `right` lacks of that counts as zero.
    """
    lines = aligned((len(right), matrix.shape[1]), matrix.dtype)
    lines[:, : right.shape[1]], lines[:, right.shape[1] :] = right, 0
    left = np.ascontiguousarray(left, matrix.dtype)
    if max(len(right), len(left)) > _MOST_VECTORS:
        down = left.reshape(len(left), len(matrix)) @ matrix
        return (lines @ matrix.T).astype(float, copy=False), down.astype(float, copy=False)
    across, down = np.empty((len(right), len(matrix))), np.zeros((len(left), matrix.shape[1]))
    _both_ways(matrix, lines, left, across, down)
    return across, down


@compiled
def _both_ways(
    matrix: np.ndarray, right: np.ndarray, left: np.ndarray, across: np.ndarray, down: np.ndarray
) -> None:
    width = matrix.shape[1]
    for top in range(0, len(matrix), _STRIP):
        rows = range(top, min(top + _STRIP, len(matrix)))
        for line in range(len(right)):
            for i in rows:
                total = like(matrix, 0)
                for j in range(0, width, LANES):
                    prefetch(matrix, (i + _STRIP) * width + j)
                    total = total + load(matrix, i * width + j) * load(right, line * width + j)
                across[line, np.uintp(i)] = summed(total)
        for line in range(len(left)):
            for j in range(0, width, LANES):
                total, at = like(matrix, 0), line * width + j
                for i in rows:
                    total = total + load(matrix, i * width + j) * left[line, np.uintp(i)]
                store(down, at, load(down, at) + like(down, total))
