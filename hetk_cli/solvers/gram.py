"""The Gram matrix of the training rows as solvers see it: computed, stored, or cached by rows."""

from functools import cached_property
from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.simd import compiled, like, load, prefetch, store
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.lanes import LANES, aligned, padded
from hetk_cli.runtime.threads import on_threads, slices, spread

MOST_STORED = 2048  # rows; a larger matrix is hardly quicker to read than to compute
_WORTH_CACHING = 5.5  # nanoseconds a value
_WORTH_SYMMETRY = 2000  # columns
_CACHE_BATCH, _CACHE_STRIP = 1024, 1024  # the rows and the columns that are computed at once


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
    gains_by_shrinking = True  # whether a product at fewer rows costs less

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
        if at is None and len(columns) > max(_WORTH_SYMMETRY, len(self) / 8):
            return self._by_symmetry(columns, v, _precision(rough))
        rows = self.rows if at is None or len(at) == len(self) else self.rows[at]
        return self.kernel.product(rows, self.rows[columns], v, _precision(rough))

    def exact_product(self, columns: np.ndarray, v: np.ndarray, at: np.ndarray) -> np.ndarray:
        """K[at][:, columns] @ v in float64, which leaves any cache as it is."""
        return self.kernel.product(self.rows[at], self.rows[columns], v)

    def _by_symmetry(self, columns: np.ndarray, v: np.ndarray, dtype: Any) -> np.ndarray:
        """K[:, columns] @ v. Where the columns meet their own rows, half of the values will do."""
        out, rows = np.empty(len(self)), self.rows[columns]
        others = np.delete(np.arange(len(self)), columns)
        out[columns] = self.kernel.symmetric_product(rows, v, dtype)
        out[others] = self.kernel.product(self.rows[others], rows, v, dtype)
        return out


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
    """Keeps the rows of the matrix that were used last, for kernels that are slow to compute.

    They have the precision of the last product `at` given rows, since those are the frequent ones.
    """

    cost, gains_by_shrinking = 1.0, False

    def __init__(self, kernel: Kernel, rows: Rows, memory: float) -> None:
        super().__init__(kernel, rows)
        index = np.resize(np.arange(len(rows)), padded(len(rows)))
        self._strips = [(part, rows[index[part]]) for part in slices(len(index), _CACHE_STRIP)]
        self._memory = memory
        self._empty(np.float32)

    def square(self, index: np.ndarray, rough: bool = False) -> np.ndarray:
        missing = np.count_nonzero(self._slot_of[index] < 0)
        is_at_hand = missing * len(self) <= len(index) ** 2 and len(index) <= len(self._cache)
        if is_at_hand and self._cache.dtype == _precision(rough):
            return _gathered(self._cache, self._fetch(index), index)
        return super().square(index, rough)

    def product(
        self, columns: np.ndarray, v: np.ndarray, at: np.ndarray | None = None, rough: bool = False
    ) -> np.ndarray:
        if self._cache.dtype != _precision(rough):
            if at is None:
                return super().product(columns, v, at, rough)
            self._empty(_precision(rough))
        out = np.zeros(self._cache.shape[1])
        order = np.argsort(self._slot_of[columns] < 0, kind="stable")  # use before evicting
        for part in slices(len(order), min(_CACHE_BATCH, len(self._cache))):
            out += _combined(self._cache, self._fetch(columns[order[part]]), v[order[part]])
        return out[slice(len(self)) if at is None else at]

    def _empty(self, dtype: Any) -> None:
        width = padded(len(self))
        slots = min(int(self._memory / (np.dtype(dtype).itemsize * width)), len(self))
        self._cache = aligned((slots, width), dtype)
        self._slot_of, self._last_use = np.full(len(self), -1), np.zeros(slots, np.int64)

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
        def run(strip: tuple[slice, Rows]) -> None:
            self._cache[slots, strip[0]] = self.kernel.block(rows, strip[1], self._cache.dtype.type)

        with limit_blas(1):
            on_threads(run, self._strips, len(rows) * len(self) * self.kernel.cost(rows))


def gram_for(kernel: Kernel, rows: Rows, memory: float) -> Gram:
    """The quickest Gram that holds at most `memory` bytes."""
    row_bytes = 8 * padded(len(rows))
    if len(rows) <= min(memory / row_bytes, MOST_STORED):
        return StoredGram(kernel, rows)
    memory -= 1.5 * rows.nbytes  # the cache's own copy of them, in both precisions
    if kernel.cost(rows) > _WORTH_CACHING and memory >= _CACHE_BATCH * row_bytes:
        return CachedGram(kernel, rows, memory)
    return Gram(kernel, rows)


def _precision(rough: bool) -> Any:
    return np.float32 if rough else np.float64


def _gathered(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    out = aligned((len(rows), padded(len(columns))), matrix.dtype)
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
        following = rows[min(i + 1, len(rows) - 1)] * matrix.shape[1] + start
        for j in range(0, len(out), LANES):
            prefetch(matrix, following + j)
            store(out, j, load(out, j) + like(out, load(matrix, at + j)) * v[i])
