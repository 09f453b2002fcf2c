"""The learnt kernel's two passes over pairs of rows: for its values, and for its gradient.

Both work in float32, on one row against `LANES` others at a time. Numbers and codes come in tiles,
of shape (tiles, columns, `LANES`): whole columns, a power of two apart, would clash in the cache.
"""

import numpy as np

from hetk_cli.kernels.cpu.simd import (
    LANES,
    compiled,
    exp,
    inlined,
    like,
    load,
    sqrt,
    store,
    summed,
    where,
)

_STRIP = 32  # rows that meet the same `LANES` others while those are in the cache


@inlined
def _profile(distances: np.ndarray, tip: float) -> np.ndarray:
    if tip:
        distances = sqrt(distances + tip * tip) - tip
    return exp(distances * -1)


@compiled
def add_values(
    squared: bool,
    tip: float,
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
    (height, width), numbers, codes = out.shape, a_numbers.shape[1], a_codes.shape[1]
    for top in range(start, stop, _STRIP):
        for j in range(0, width, LANES):
            for i in range(top, min(top + _STRIP, stop)):
                tile, lane = np.uintp(i // LANES), np.uintp(i % LANES)
                at, total = i * width + j, like(out, 0)
                if squared:
                    for k in range(numbers):
                        gap = load(b_numbers, j * numbers + k * LANES) - a_numbers[tile, k, lane]
                        total = total + gap * gap
                else:
                    for k in range(numbers):
                        gap = load(b_numbers, j * numbers + k * LANES) - a_numbers[tile, k, lane]
                        total = total + abs(gap)
                for k in range(codes):
                    differs = load(b_codes, j * codes + k * LANES) != a_codes[tile, k, lane]
                    total = total + where(differs, like(out, code_weights[k]), 0)
                for k in range(len(text_weights)):
                    total = total + load(text_distances, k * height * width + at) * text_weights[k]
                store(out, at, load(out, at) + _profile(total, tip) * amplitude)


@compiled
def add_products(values: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """out += values·vectorsᵀ, summed in float64 without a float64 copy of the values."""
    width = values.shape[1]
    for i in range(len(out)):
        for k in range(len(vectors)):
            total = like(vectors, 0)
            for j in range(0, width, LANES):
                total = total + like(vectors, load(values, i * width + j)) * load(
                    vectors, k * width + j
                )
            out[i, k] += summed(total)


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
            tile, count = np.uintp(top // LANES), min(LANES, len(upstream) - top)
            corner = top * width + j
            for k in range(numbers.shape[1]):
                at = j * numbers.shape[1] + k * LANES
                own, total = load(numbers, at), like(numbers, 0)
                if squared:
                    for i in range(count):
                        gap = own - numbers[tile, k, i]
                        total = total + load(upstream, corner + i * width) * gap
                    total = total * 2
                else:
                    for i in range(count):
                        g, other = load(upstream, corner + i * width), numbers[tile, k, i]
                        total = total + (where(own > other, g, 0) - where(own < other, g, 0))
                store(by_number, at, load(by_number, at) + total)
            for k in range(codes.shape[1]):
                at = j * codes.shape[1] + k * LANES
                level, total = load(codes, at), load(by_code, at)
                for i in range(count):
                    g = load(upstream, corner + i * width)
                    total = total + where(level != codes[tile, k, i], g, 0)
                store(by_code, at, total)


@compiled
def row_values(
    squared: bool,
    tip: float,
    amplitude: float,
    heights: np.ndarray,
    rises: np.ndarray,
    code_weights: np.ndarray,
    levels: np.ndarray,
    projection: np.ndarray,
    places: np.ndarray,
    codes: np.ndarray,
    b_numbers: np.ndarray,
    b_codes: np.ndarray,
    own: np.ndarray,
    out: np.ndarray,
) -> None:
    """`add_values` for one row. It finds its `own` coordinates too, as calls cost the most."""
    for k, place in enumerate(places):
        whole = np.uintp(place)
        own[k] = heights[k, whole] + rises[k, whole] * (place - np.float32(whole))
    for axis in range(len(projection)):
        along = 0.0
        for k in range(len(places)):
            along += projection[axis, k] * own[k]
        for k in range(len(levels)):
            along += projection[axis, len(places) + k] * (codes[levels[k, 0]] == levels[k, 1])
        own[len(places) + axis] = along
    for j in range(0, len(out), LANES):
        total = like(out, 0)
        for k, coordinate in enumerate(own):
            gap = load(b_numbers, j * len(own) + k * LANES) - coordinate
            total = total + gap * gap if squared else total + abs(gap)
        for k, code in enumerate(codes):
            differs = load(b_codes, j * len(codes) + k * LANES) != code
            total = total + where(differs, like(out, code_weights[k]), 0)
        store(out, j, load(out, j) + _profile(total, tip) * amplitude)
