"""The learnt kernel's passes over pairs of rows: for its values, its products and its gradient.

All work in float32, on one row against `LANES` others at a time. Numbers and codes come in tiles,
of shape (tiles, columns, `LANES`): whole columns, a power of two apart, would clash in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from hetk_cli.auto.gp.components import Runs
from hetk_cli.kernels.cpu.simd import (
    LANES,
    compiled,
    decay,
    inlined,
    like,
    load,
    sqrt,
    store,
    where,
)

STRIP = 32  # rows that meet the same `LANES` others while those are in the cache


class Terms(NamedTuple):
    """A line for each component. Its numbers are those from its entry in `ends` to the next."""

    squared: np.ndarray
    tips: np.ndarray
    amplitudes: np.ndarray
    ends: np.ndarray
    code_weights: np.ndarray
    text_weights: np.ndarray


class Pair(NamedTuple):
    """Two sets of rows. `texts` has the distances of their strings, and `runs` describes `a`."""

    a_numbers: np.ndarray
    a_codes: np.ndarray
    b_numbers: np.ndarray
    b_codes: np.ndarray
    texts: np.ndarray
    runs: Runs


@inlined
def _profile(distances: np.ndarray, tip: float) -> np.ndarray:
    if tip:
        distances = sqrt(distances + tip * tip) - tip
    return decay(distances, 1.0)


@inlined
def _add_codes(
    total: Any, weights: np.ndarray, columns: np.ndarray, pair: Pair, tile: Any, lane: Any, j: int
) -> Any:
    for k in columns:
        others = load(pair.b_codes, j * len(weights) + np.intp(k) * LANES)
        differs = others != pair.a_codes[tile, k, lane]
        total = where(differs, total + weights[k], total)
    return total


@inlined
def _add_strip(
    terms: Terms, c: int, pair: Pair, rows: range, j: int, out: np.ndarray, at: int, step: int
) -> None:
    """Add component c between these `rows` of a and b's vector at j: from `at`, a `step` apart."""
    a, b, texts, (columns, head, is_new) = pair.a_numbers, pair.b_numbers, pair.texts, pair.runs
    squared, tip, amplitude = terms.squared[c], terms.tips[c], terms.amplitudes[c]
    weights, shared = terms.code_weights[c], like(out, 0)
    numbers, early, late = range(terms.ends[c], terms.ends[c + 1]), columns[:head], columns[head:]
    for offset, i in enumerate(rows):
        tile, lane = np.uintp(i) // np.uintp(LANES), np.uintp(i) % np.uintp(LANES)
        if head and (is_new[np.uintp(i)] or not offset):
            shared = _add_codes(like(out, 0), weights, early, pair, tile, lane, j)
        total = _add_codes(shared, weights, late, pair, tile, lane, j)
        if squared:
            for k in numbers:
                gap = load(b, j * b.shape[1] + k * LANES) - a[tile, np.uintp(k), lane]
                total = total + gap * gap
        else:
            for k in numbers:
                gap = load(b, j * b.shape[1] + k * LANES) - a[tile, np.uintp(k), lane]
                total = total + abs(gap)
        for k in range(len(texts)):
            distances = load(texts, (k * texts.shape[1] + i) * texts.shape[2] + j)
            total = total + distances * terms.text_weights[c, k]
        store(out, at, load(out, at) + _profile(total, tip) * amplitude)
        at += step


@compiled
def add_values(
    terms: Terms, pair: Pair, start: int, stop: int, is_lower: bool, out: np.ndarray
) -> None:
    """Add amplitude·exp(−distance(a[i], b[j])) at [i, j], for i in the range.

    `out` has one matrix for each component, or one for all. If it `is_lower`, the tiles above the
    diagonal are left out.
    """
    _, height, width = out.shape
    for top in range(start, stop, STRIP):
        rows = range(top, min(top + STRIP, stop))
        for j in range(0, rows.stop if is_lower else width, LANES):
            for c in range(len(terms.tips)):
                corner = (c % len(out) * height + top) * width + j
                _add_strip(terms, c, pair, rows, j, out, corner, width)


@compiled
def add_products(
    terms: Terms, pair: Pair, vectors: np.ndarray, strip: np.ndarray, out: np.ndarray
) -> None:
    """out += vectors·k(a, b), with no matrix stored. Sums are in float64, as terms cancel."""
    count, width = vectors.shape[1], out.shape[1]
    for j in range(0, width, LANES):
        for top in range(0, count, STRIP):
            rows = range(top, min(top + STRIP, count))
            for at in range(0, strip.size, LANES):
                store(strip, at, like(strip, 0))
            for c in range(len(terms.tips)):
                _add_strip(terms, c, pair, rows, j, strip, 0, LANES)
            for k in range(len(vectors)):
                total = load(out, k * width + j)
                for offset, i in enumerate(rows):
                    total = total + like(out, load(strip, offset * LANES)) * vectors[k, np.uintp(i)]
                store(out, k * width + j, total)


@compiled
def add_gradients(
    terms: Terms,
    c: int,
    numbers: np.ndarray,
    codes: np.ndarray,
    upstream: np.ndarray,
    start: int,
    stop: int,
    by_number: np.ndarray,
    by_code: np.ndarray,
) -> None:
    """Add Σᵢ upstream[i, j]·∂distance(i, j) of component c, for j in the range.

    The derivatives are by row j's numbers, and by the weight of each column of codes. Each inner
    loop adds to one vector only, which then fits even into the sixteen registers of AVX2.
    """
    width = upstream.shape[1]
    for j in range(start, stop, LANES):
        for top in range(0, len(upstream), LANES):  # a square of it serves all columns from cache
            tile, count = np.uintp(top // LANES), min(LANES, len(upstream) - top)
            corner = top * width + j
            whole = like(numbers, 0)
            for i in range(count):
                whole = whole + load(upstream, corner + i * width)
            for k in range(terms.ends[c], terms.ends[c + 1]):
                at, others = j * numbers.shape[1] + k * LANES, numbers[tile, k]
                own, total = load(numbers, at), like(numbers, 0)
                if terms.squared[c]:  # Σg·(own − other), from a centre so that little cancels
                    centre = numbers[0, k, 0]
                    for i in range(count):
                        total = total + load(upstream, corner + i * width) * (centre - others[i])
                    total = (total + whole * (own - centre)) * 2
                # Σg·sign(own − other). Two equal rows count as if the earlier were the higher:
                # their shares then cancel in the warp, which they read at the same place.
                elif top < j:
                    for i in range(count):
                        total = total + where(
                            own > others[i], load(upstream, corner + i * width), 0
                        )
                    total = total * 2 - whole
                elif top > j:
                    for i in range(count):
                        total = total + where(
                            own < others[i], load(upstream, corner + i * width), 0
                        )
                    total = whole - total * 2
                else:
                    for i in range(count):
                        g, other = load(upstream, corner + i * width), others[i]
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
    terms: Terms,
    c: int,
    heights: np.ndarray,
    rises: np.ndarray,
    levels: np.ndarray,
    projection: np.ndarray,
    places: np.ndarray,
    codes: np.ndarray,
    b_numbers: np.ndarray,
    b_codes: np.ndarray,
    own: np.ndarray,
    out: np.ndarray,
) -> None:
    """Component c's values for one row. It finds its `own` coordinates too, as calls cost most."""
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
        for k in range(len(places) + len(projection)):
            gap = load(b_numbers, j * b_numbers.shape[1] + (terms.ends[c] + k) * LANES) - own[k]
            total = total + gap * gap if terms.squared[c] else total + abs(gap)
        for k, code in enumerate(codes):
            differs = load(b_codes, j * len(codes) + k * LANES) != code
            total = total + where(differs, like(out, terms.code_weights[c, k]), 0)
        store(out, j, load(out, j) + _profile(total, terms.tips[c]) * terms.amplitudes[c])
