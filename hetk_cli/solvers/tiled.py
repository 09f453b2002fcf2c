"""Repeated products with the whole Gram matrix, for the iterative solvers."""

from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.stored import both_ways
from hetk_cli.kernels.tiling import bands_of, sum_of_bands
from hetk_cli.runtime.lanes import padded
from hetk_cli.runtime.limits import NEVER, Deadline
from hetk_cli.runtime.threads import slices

_VECTORS_AT_ONCE = 64


class TiledGram:
    """Visits one triangle only, and keeps as many of its bands as `memory` bytes allow."""

    def __init__(self, kernel: Kernel, rows: Rows, memory: float, dtype: Any = np.float64) -> None:
        self.kernel, self.rows, self.dtype = kernel, rows, dtype
        self._kept: dict[int, np.ndarray | None] = {}
        for band in reversed(bands_of(len(rows))):
            values = padded(band.stop - band.start) * (len(rows) - band.start)
            if (memory := memory - values * np.dtype(dtype).itemsize) >= 0:
                self._kept[band.start] = None

    def times(self, v: np.ndarray, deadline: Deadline = NEVER) -> np.ndarray:
        """K @ v, for a matrix `v`."""
        out = np.empty(v.shape, order="F")
        for part in slices(v.shape[1], _VECTORS_AT_ONCE):
            out[:, part] = self._times(v[:, part], deadline)
        return out

    def _times(self, v: np.ndarray, deadline: Deadline) -> np.ndarray:
        lines, is_whole = np.array(v.T, self.dtype, order="C"), 0 in self._kept
        computed = None if is_whole else self.kernel.band_products(self.rows, v, self.dtype)

        def run(band: slice) -> np.ndarray:
            deadline.check()
            if computed and band.start not in self._kept:
                return computed(band)
            sums, own = both_ways(self._tile(band), lines[:, band], lines[:, band.start :])
            height = band.stop - band.start
            sums[:, :height] = own[:, :height]
            return sums.T

        return sum_of_bands(run, v, 0.4 if is_whole else self.kernel.cost(self.rows))

    def _tile(self, band: slice) -> np.ndarray:
        """The band's columns from its first row down, filled up to whole vectors."""
        if (tile := self._kept[band.start]) is None:
            index = np.resize(np.arange(band.start, band.stop), padded(band.stop - band.start))
            tile = self.kernel.block(self.rows[band.start :], self.rows[index], self.dtype)
            self._kept[band.start] = tile
        return tile
