"""Repeated products with the whole Gram matrix, for the iterative solvers."""

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel

_SIDE = 1024


class TiledGram:
    """Visits the upper triangle only, and keeps as many of its tiles as `memory` bytes allow."""

    def __init__(self, kernel: Kernel, rows: Rows, memory: float) -> None:
        self.kernel, self.rows = kernel, rows
        self._room = int(memory / (8 * min(_SIDE, len(rows)) ** 2))
        self._kept: dict[tuple[int, int], np.ndarray] = {}

    def times(self, v: np.ndarray) -> np.ndarray:
        """K @ v, for a matrix `v`."""
        starts = range(0, len(v), _SIDE)
        if v.shape[1] == 1 and self._room < len(starts) ** 2 / 4:  # under half would be kept
            return self.kernel.product(self.rows, self.rows, v)
        out = np.zeros(v.shape)
        for top in starts:
            for left in range(top, len(v), _SIDE):
                i, j = slice(top, top + _SIDE), slice(left, left + _SIDE)
                if (tile := self._kept.get((top, left))) is None:
                    tile = self.kernel.block(self.rows[i], self.rows[j])
                    if len(self._kept) < self._room:
                        self._kept[top, left] = tile
                out[i] += tile @ v[j]
                if left > top:
                    out[j] += (v[i].T @ tile).T
        return out
