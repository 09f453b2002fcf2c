"""The Gram matrix of the training rows as solvers see it: computed, stored, or cached by rows."""

from functools import cached_property
from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel, tiles
from hetk_cli.kernels.cpu.lanes import LANES, aligned, padded
from hetk_cli.kernels.cpu.simd import compiled, load, store
from hetk_cli.kernels.cpu.threads import spread, spread_with_blas, thread_count

MOST_STORED = 2048  # rows; a larger matrix is hardly quicker to read than to compute
_WORTH_CACHING = 5.5  # nanoseconds a value
_CACHE_BATCH = 1024


def checked_diagonal(kernel: Kernel, rows: Rows) -> np.ndarray:
    diagonal = kernel.diagonal(rows)
    if not diagonal.max() < 1e150:
        raise InputError("The kernel's values overflow. Scale the numbers, or lower the degree.")
    return diagonal


class Gram:
    """Computes values on demand, so memory stays linear in the rows.

    `rough` asks for float32 arithmetic, which a subclass with nothing to gain from it ignores.
    """

    can_be_rough = True

    def __init__(self, kernel: Kernel, rows: Rows) -> None:
        self.kernel, self.rows = kernel, rows
        self.diagonal = checked_diagonal(kernel, rows)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def cost(self) -> float:
        """Rough nanoseconds for one value of a product."""
        return self.kernel.cost(self.rows)

    def square(self, index: np.ndarray, rough: bool = False) -> np.ndarray:
        """K[index][:, index], with finite filler columns up to a whole number of vectors."""
        rows = self.rows[np.resize(index, padded(len(index)))]
        return self.kernel.block(rows[: len(index)], rows, _precision(rough))

    def product(
        self, columns: np.ndarray, v: np.ndarray, at: np.ndarray | None = None, rough: bool = False
    ) -> np.ndarray:
        """K[at][:, columns] @ v, by default at all rows."""
        rows = self.rows if at is None or len(at) == len(self) else self.rows[at]
        return self.kernel.product(rows, self.rows[columns], v, _precision(rough))


class StoredGram(Gram):
    """Holds the whole matrix of a small table."""

    can_be_rough = False
    cost = 0.6

    @cached_property
    def _matrix(self) -> np.ndarray:
        return super().square(np.arange(len(self)))

    def square(self, index: np.ndarray, rough: bool = False) -> np.ndarray:
        if len(index) == len(self):
            return self._matrix
        return _gathered(self._matrix, index, index)

    def product(
        self, columns: np.ndarray, v: np.ndarray, at: np.ndarray | None = None, rough: bool = False
    ) -> np.ndarray:
        return _combined(self._matrix, columns, v)[slice(len(self)) if at is None else at]


class CachedGram(Gram):
    """Keeps the rows of the matrix that were used last, for kernels that are slow to compute."""

    can_be_rough = False
    cost = 1.0

    def __init__(self, kernel: Kernel, rows: Rows, slots: int) -> None:
        super().__init__(kernel, rows)
        self._padded_rows = rows[np.resize(np.arange(len(rows)), padded(len(rows)))]
        self._cache = aligned((slots, padded(len(rows))), np.float64)
        self._slot_of = np.full(len(rows), -1)
        self._last_use = np.zeros(slots, np.int64)

    def square(self, index: np.ndarray, rough: bool = False) -> np.ndarray:
        if len(index) > len(self._cache):
            return super().square(index)
        return _gathered(self._cache, self._fetch(index), index)  # a product wants them next

    def product(
        self, columns: np.ndarray, v: np.ndarray, at: np.ndarray | None = None, rough: bool = False
    ) -> np.ndarray:
        out = np.zeros(self._cache.shape[1])
        order = np.argsort(self._slot_of[columns] < 0, kind="stable")  # use before evicting
        for start in range(0, len(order), _CACHE_BATCH):
            batch = order[start : start + _CACHE_BATCH]
            out += _combined(self._cache, self._fetch(columns[batch]), v[batch])
        return out[slice(len(self)) if at is None else at]

    def _fetch(self, index: np.ndarray) -> np.ndarray:
        now = self._last_use.max() + 1
        slots = self._slot_of[index]
        self._last_use[slots[slots >= 0]] = now
        if len(missing := index[slots < 0]):
            freed = np.argsort(self._last_use, kind="stable")[: len(missing)]
            self._slot_of[np.isin(self._slot_of, freed)] = -1
            self._fill(freed, self.rows[missing])
            self._slot_of[missing], self._last_use[freed] = freed, now
        return self._slot_of[index]

    def _fill(self, slots: np.ndarray, rows: Rows) -> None:
        threads = thread_count()

        def run(part: slice) -> None:
            columns, cache = self._padded_rows[part], self._cache[:, part]
            for j, i in tiles(len(columns), len(rows), threads):
                cache[slots[i], j] = self.kernel.block(rows[i], columns[j])

        spread_with_blas(run, len(self._padded_rows), len(rows) * self.kernel.cost(rows))


def gram_for(kernel: Kernel, rows: Rows, memory: float) -> Gram:
    """The quickest Gram that holds at most `memory` bytes."""
    slots = int(memory / (8 * padded(len(rows))))
    if len(rows) <= min(slots, MOST_STORED):
        return StoredGram(kernel, rows)
    if kernel.cost(rows) > _WORTH_CACHING and slots >= 2 * _CACHE_BATCH:
        return CachedGram(kernel, rows, min(slots, len(rows)))
    return Gram(kernel, rows)


def _precision(rough: bool) -> Any:
    return np.float32 if rough else np.float64


def _gathered(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    out = aligned((len(rows), padded(len(columns))), np.float64)
    columns = np.resize(columns, out.shape[1]).astype(np.uint32)
    spread(lambda i: _gather(matrix, rows[i], columns, out[i]), len(rows), 2 * len(columns))
    return out


def _combined(matrix: np.ndarray, rows: np.ndarray, v: np.ndarray) -> np.ndarray:
    out, v = np.zeros(matrix.shape[1]), np.ascontiguousarray(v)
    spread(lambda j: _add_rows(matrix, rows, v, j.start, out[j]), len(out), 0.6 * len(rows))
    return out


@compiled
def _gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for j in range(len(columns)):
            out[i, j] = row[columns[j]]


@compiled
def _add_rows(
    matrix: np.ndarray, rows: np.ndarray, v: np.ndarray, start: int, out: np.ndarray
) -> None:
    for i in range(len(rows)):
        at = rows[i] * matrix.shape[1] + start
        for j in range(0, len(out), LANES):
            store(out, j, load(out, j) + load(matrix, at + j) * v[i])
