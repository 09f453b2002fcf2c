"""The compiled loops that place numbers among their knots, and that sum rows by bin."""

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


@compiled
def sum_by_bin(
    values: np.ndarray,
    borders: np.ndarray,
    gradients: np.ndarray,
    variances: np.ndarray,
    gradient_sums: np.ndarray,
    variance_sums: np.ndarray,
) -> None:
    """For each line of `values`, add up its rows between its `borders`. NaN has the last bin."""
    for line in range(len(values)):
        for row in range(values.shape[1]):
            value = values[line, row]
            place = 0
            for border in borders[line]:
                place += value > border
            if np.isnan(value):
                place = borders.shape[1] + 1
            for output in range(gradients.shape[1]):
                gradient_sums[line, place, output] += gradients[row, output]
                variance_sums[line, place, output] += variances[row, output]
