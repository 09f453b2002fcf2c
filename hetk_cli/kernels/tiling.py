"""How a kernel matrix is cut up, so that a product with it needs little memory."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.lanes import padded
from hetk_cli.runtime.threads import on_threads, slices, thread_count

TILE_WIDTH = 512
_PARTS_BYTES = 8e6  # of a symmetric product's partial sums, unless the threads need more
_PER_VECTOR = 0.1  # nanoseconds that each adds to a value of a symmetric product

# For a band of rows of a symmetric matrix: what its part of the upper triangle, and the mirror
# image of that, add to a product. The result is (rows from the band's first on, vectors).
BandProducts = Callable[[slice], np.ndarray]


def tiles(rows: int, columns: int, threads: int) -> Iterator[tuple[slice, slice]]:
    """Slices that cover a matrix, in pieces of up to 4 MB, and of about 16 MB for all `threads`."""
    width = max(1, min(columns, TILE_WIDTH))
    height = min(1024, max(64, 4096 // threads)) * TILE_WIDTH // width
    for left in range(0, columns, width):
        for top in range(0, rows, height):
            yield slice(top, top + height), slice(left, left + width)


def bands_of(count: int) -> list[slice]:
    """The bands of rows by which a symmetric matrix is multiplied."""
    return slices(count, min(padded(65 + count // 32), TILE_WIDTH))


def sum_of_bands(run: BandProducts, v: np.ndarray, cost: float) -> np.ndarray:
    """A symmetric matrix times `v`. Bands are summed in order, so threads change no bit."""
    count, bands = len(v), bands_of(len(v))
    out = np.zeros((count, math.prod(v.shape[1:])), order="F")
    cost += _PER_VECTOR * out.shape[1]
    with limit_blas(1):
        for wave in slices(len(bands), max(thread_count(), int(_PARTS_BYTES / max(out.nbytes, 1)))):
            values = sum((band.stop - band.start) * (count - band.start) for band in bands[wave])
            for part in on_threads(run, bands[wave], values * cost):
                out[count - len(part) :] += part
    return out.reshape(v.shape)
