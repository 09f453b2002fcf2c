"""The kernel interface, and the sums, products and multiples that its operators make."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.tiling import TILE_WIDTH, BandProducts, sum_of_bands, tiles
from hetk_cli.runtime.threads import slices, spread_with_blas, thread_count

_BAND = 4096  # rows of a product's long side in one pass, so that each thread's slice stays tall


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
            for part in slices(len(sums), 2 * TILE_WIDTH):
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
        return Sum((self, other)) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return Product((self, other)) if isinstance(other, Kernel) else Multiple(self, other)

    __rmul__ = __mul__


@dataclass(frozen=True)
class Combination(Kernel):
    operation: ClassVar[np.ufunc]
    parts: tuple[Kernel, ...]

    def block(self, a: Rows, b: Rows, dtype: Any = np.float64) -> np.ndarray:
        out = self.parts[0].block(a, b, dtype)
        for part in self.parts[1:]:
            self.operation(out, part.block(a, b, dtype), out=out)
        return out

    def diagonal(self, a: Rows) -> np.ndarray:
        return reduce(self.operation, (part.diagonal(a) for part in self.parts))

    def cost(self, rows: Rows) -> float:
        return sum(part.cost(rows) + 2 for part in self.parts)

    def scaled_to(self, rows: Rows, gamma_scale: float = 1.0) -> Kernel:
        return replace(self, parts=tuple(part.scaled_to(rows, gamma_scale) for part in self.parts))


class Sum(Combination):
    operation = np.add

    def product(self, a: Rows, b: Rows, v: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        return reduce(np.add, (part.product(a, b, v, dtype) for part in self.parts))

    def band_products(self, rows: Rows, v: np.ndarray, dtype: Any) -> BandProducts:
        runs = [part.band_products(rows, v, dtype) for part in self.parts]
        return lambda band: reduce(np.add, (run(band) for run in runs))


class Product(Combination):
    operation = np.multiply


@dataclass(frozen=True)
class Multiple(Kernel):
    kernel: Kernel
    factor: float

    def __post_init__(self) -> None:
        if not 0 < self.factor < np.inf:
            raise InputError(f"A kernel's factor must be above zero, not {self.factor}.")

    def block(self, a: Rows, b: Rows, dtype: Any = np.float64) -> np.ndarray:
        out = self.kernel.block(a, b, dtype)
        out *= self.factor
        return out

    def diagonal(self, a: Rows) -> np.ndarray:
        return self.factor * self.kernel.diagonal(a)

    def product(self, a: Rows, b: Rows, v: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        return self.factor * self.kernel.product(a, b, v, dtype)

    def band_products(self, rows: Rows, v: np.ndarray, dtype: Any) -> BandProducts:
        return self.kernel.band_products(rows, self.factor * v, dtype)

    def cost(self, rows: Rows) -> float:
        return self.kernel.cost(rows)

    def scaled_to(self, rows: Rows, gamma_scale: float = 1.0) -> Kernel:
        return replace(self, kernel=self.kernel.scaled_to(rows, gamma_scale))


def elementary_parts(kernel: Kernel) -> list[Kernel]:
    if isinstance(kernel, Combination):
        return [each for part in kernel.parts for each in elementary_parts(part)]
    return elementary_parts(kernel.kernel) if isinstance(kernel, Multiple) else [kernel]
