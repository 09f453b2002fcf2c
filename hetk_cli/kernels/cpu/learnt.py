"""The learnt kernel's two passes over pairs of rows: for its values, and for its gradient.

Both work in float32, on one row against `LANES` others at a time. Numbers and codes have the shape
(columns, rows), with the rows padded to whole vectors.
"""

import numpy as np

from hetk_cli.kernels.cpu.simd import LANES, compiled, exp, like, load, store, where

_STRIP = 32  # rows that meet the same `LANES` others while those are in the cache


@compiled
def add_values(
    squared: bool,
    amplitude: float,
    code_weights: np.ndarray,
    text_weights: np.ndarray,
    a_numbers: np.ndarray,
    a_codes: np.ndarray,
    b_numbers: np.ndarray,
    b_codes: np.ndarray,
    text_distances: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """out[i, j] += amplitude·exp(−distance(a[i], b[j])), for i in the range."""
    height, width = out.shape
    for top in range(start, stop, _STRIP):
        for j in range(0, width, LANES):
            for i in range(top, min(top + _STRIP, stop)):
                row, at, total = np.uintp(i), i * width + j, like(out, 0)
                if squared:
                    for k in range(len(a_numbers)):
                        difference = load(b_numbers, k * width + j) - a_numbers[k, row]
                        total = total + difference * difference
                else:
                    for k in range(len(a_numbers)):
                        total = total + abs(load(b_numbers, k * width + j) - a_numbers[k, row])
                for k in range(len(a_codes)):
                    differs = load(b_codes, k * width + j) != a_codes[k, row]
                    total = where(differs, total + code_weights[k], total)
                for k in range(len(text_weights)):
                    total = total + load(text_distances, k * height * width + at) * text_weights[k]
                store(out, at, load(out, at) + exp(total * -1) * amplitude)


@compiled
def add_gradients(
    squared: bool,
    numbers: np.ndarray,
    codes: np.ndarray,
    upstream: np.ndarray,
    start: int,
    stop: int,
    by_number: np.ndarray,
    by_code: np.ndarray,
) -> None:
    """Add Σᵢ upstream[i, j]·∂distance(i, j), for j in the range.

    The derivatives are by row j's numbers, and by the weight of each column of codes.
    """
    width = upstream.shape[1]
    for j in range(start, stop, LANES):
        for top in range(0, len(upstream), LANES):  # a square of it serves all columns from cache
            bottom = min(top + LANES, len(upstream))
            for k in range(len(numbers)):
                own, total = load(numbers, k * width + j), like(numbers, 0)
                if squared:
                    for i in range(top, bottom):
                        total = total + load(upstream, i * width + j) * (
                            own - numbers[k, np.uintp(i)]
                        )
                    total = total * 2
                else:
                    for i in range(top, bottom):
                        g, other = load(upstream, i * width + j), numbers[k, np.uintp(i)]
                        total = where(own > other, total + g, total)
                        total = where(own < other, total - g, total)
                store(by_number, k * width + j, load(by_number, k * width + j) + total)
            for k in range(len(codes)):
                level, total = load(codes, k * width + j), load(by_code, k * width + j)
                for i in range(top, bottom):
                    g = load(upstream, i * width + j)
                    total = where(level != codes[k, np.uintp(i)], total + g, total)
                store(by_code, k * width + j, total)
