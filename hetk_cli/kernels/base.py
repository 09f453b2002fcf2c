"""The kernel interface that serves every solver, encoding and command."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.cpu.blas import limit_blas
from hetk_cli.kernels.cpu.lanes import padded
from hetk_cli.kernels.cpu.threads import on_threads, slices, spread_with_blas, thread_count

_TILE_WIDTH = 512
_PARTS_BYTES = 8e6  # of a symmetric product's partial sums, unless the threads need more
_BAND = 4096  # rows of a product's long side in one pass, so that each thread's slice stays tall
_PER_VECTOR = 0.1  # nanoseconds that each adds to a value of a symmetric product

# For a band of rows of a symmetric matrix: what its part of the upper triangle, and the mirror
# image of that, add to a product. The result is (rows from the band's first on, vectors).
BandProducts = Callable[[slice], np.ndarray]


def tiles(rows: int, columns: int, threads: int) -> Iterator[tuple[slice, slice]]:
    """Slices that cover a matrix, in pieces of up to 4 MB, and of about 16 MB for all `threads`."""
    width = max(1, min(columns, _TILE_WIDTH))
    height = min(1024, max(64, 4096 // threads)) * _TILE_WIDTH // width
    for left in range(0, columns, width):
        for top in range(0, rows, height):
            yield slice(top, top + height), slice(left, left + width)


def bands_of(count: int) -> list[slice]:
    """The bands of rows by which a symmetric matrix is multiplied."""
    return slices(count, min(padded(65 + count // 32), _TILE_WIDTH))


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


class Kernel(ABC):
    """An immutable positive semi-definite function of two rows. `+` and `*` combine kernels."""

    @abstractmethod
    def block(self, a: Rows, b: Rows, dtype: Any = np.float64) -> np.ndarray:
        """The matrix of k(a[i], b[j]). Several threads may call it at once."""

    def diagonal(self, a: Rows) -> np.ndarray:
        """k(a[i], a[i])."""
        pieces = (a[start : start + 64] for start in range(0, len(a), 64))
        return np.concatenate([self.block(piece, piece).diagonal() for piece in pieces])

    def product(self, a: Rows, b: Rows, v: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        """`block(a, b) @ v` for a vector or a matrix `v`, in float64 and in linear memory."""
        out, threads = np.zeros((len(a), *v.shape[1:])), thread_count()

        def add(band: Rows, vectors: np.ndarray, part: slice) -> None:
            rows, sums = a[part], out[part]
            for i, j in tiles(len(rows), len(band), threads):
                sums[i] += self.block(rows[i], band[j], dtype) @ vectors[j]

        for start in range(0, len(b), _BAND):
            band, vectors = b[start : start + _BAND], v[start : start + _BAND].astype(dtype)
            spread_with_blas(partial(add, band, vectors), len(a), len(band) * self.cost(a))
        return out

    def symmetric_product(self, rows: Rows, v: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        """`product(rows, rows, v)`, from half of the matrix."""
        return sum_of_bands(self.band_products(rows, v, dtype), v, self.cost(rows))

    def band_products(self, rows: Rows, v: np.ndarray, dtype: Any) -> BandProducts:
        vectors = v.reshape(len(v), -1).astype(dtype)

        def run(band: slice) -> np.ndarray:
            sums, height = np.zeros((len(v) - band.start, vectors.shape[1])), band.stop - band.start
            for part in slices(len(sums), 2 * _TILE_WIDTH):
                columns = slice(band.start + part.start, band.start + part.stop)
                tile = self.block(rows[band], rows[columns], dtype)
                sums[part] = tile.T @ vectors[band]
                if not part.start:
                    sums[:height] = 0  # the band's own square is whole, and needs no mirror image
                sums[:height] += tile @ vectors[columns]
            return sums

        return run

    def cost(self, rows: Rows) -> float:
        """Rough nanoseconds of one core for one value. Solvers are chosen by it."""
        return 10.0

    def features(self, rows: Rows) -> Any | None:
        """A CSR array Φ with ΦΦᵀ = `block(rows, rows)`, if the kernel has a compact one."""
        return None

    def scaled_to(self, rows: Rows, gamma_scale: float = 1.0) -> "Kernel":
        """This kernel, with any width that was left open taken from the spread of `rows`."""
        return self

    def __add__(self, other: "Kernel") -> "Kernel":
        from hetk_cli.kernels.combined import Sum

        return Sum((self, other)) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from hetk_cli.kernels.combined import Multiple, Product

        return Product((self, other)) if isinstance(other, Kernel) else Multiple(self, other)

    __rmul__ = __mul__
