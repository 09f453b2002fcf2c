"""Sums, products and positive multiples of kernels are kernels."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import BandProducts, Kernel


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
