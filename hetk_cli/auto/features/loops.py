"""The compiled loop that places numbers among their knots."""

import numpy as np

from hetk_cli.kernels.cpu.simd import compiled


@compiled
def find_places(
    values: np.ndarray, knots: np.ndarray, medians: np.ndarray, out: np.ndarray
) -> None:
    """`np.interp` onto the knots' positions. Each column's are padded to 64 with infinities."""
    for i in range(len(values)):
        for k in range(len(knots)):
            value = medians[k] if np.isnan(values[i, k]) else values[i, k]
            at = 0
            for step in (32, 16, 8, 4, 2, 1):
                at += step * (knots[k, np.uintp(at + step)] <= value)
            share = (value - knots[k, at]) / (knots[k, at + 1] - knots[k, at])
            out[i, k] = at + (share if 0 < share <= 1 else 0)
