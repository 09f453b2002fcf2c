"""The fused loops: from numbers and codes to kernel values without leaving the registers.

One side is taken `LANES` rows at a time and turned into a panel, stored by columns. A row of the
other side then meets the whole panel at once: sum the numeric terms, count unequal codes in small
integers, apply the kernel's profile, and store the vector or add it to a product.
"""

from typing import Any, NamedTuple

import numpy as np

from hetk_cli.kernels.cpu.onehot import Panel, Sparse, clear, dots, scatter
from hetk_cli.kernels.cpu.simd import LANES, compiled, exp, inlined, like, load, store, where

DOT, SQUARED, ABSOLUTE = range(3)
IDENTITY, POWER, DECAY, IS_ZERO = range(4)
_STRIP = 8  # rows of a block written together: few, so that a fresh page is filled while in cache
_SHORT_SUM = 32  # terms summed in the working precision before they join a float64 total


class Form(NamedTuple):
    """A kernel as the loops see it: a `profile` applied to a `measure` of two rows."""

    measure: int
    profile: int
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1


@inlined
def _pack(rows: np.ndarray, start: int, panels: np.ndarray, panel: int) -> None:
    for lane in range(LANES):
        row = min(start + lane, len(rows) - 1)
        for k in range(rows.shape[1]):
            panels[panel, k, lane] = rows[row, k]


@inlined
def _from_dots(measure: int, products: Any, norms: Any) -> Any:
    """The measure of two rows, given their dot product and the sum of their squared lengths."""
    if measure == DOT:
        return products
    distances = norms - products * 2
    return where(distances > 0, distances, 0)


@inlined
def _measure(
    measure: int,
    runs: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    row: int,
    number_panels: np.ndarray,
    code_panels: np.ndarray,
    panel: int,
) -> Any:
    """Dot products or distances between one row and a panel.

    `runs` has a line (length, weight) for each run of code columns that share a weight.
    """
    total = like(numbers, 0)
    width = numbers.shape[1]
    at = panel * width * LANES
    if measure == DOT:
        for k in range(width):
            total = total + load(number_panels, at + k * LANES) * numbers[row, k]
    elif measure == SQUARED:
        for k in range(width):
            difference = load(number_panels, at + k * LANES) - numbers[row, k]
            total = total + difference * difference
    else:
        for k in range(width):
            total = total + abs(load(number_panels, at + k * LANES) - numbers[row, k])

    at = panel * codes.shape[1] * LANES
    done = np.uintp(0)
    for run in range(len(runs)):
        length = np.uintp(runs[run, 0])
        unequal = like(codes, 0)
        for column in range(done, done + length):
            differs = load(code_panels, at + np.intp(column) * LANES) != codes[row, column]
            unequal = unequal + like(codes, differs)
        done += length
        if measure == DOT:
            total = total + like(numbers, length - unequal) * runs[run, 1]
        else:
            total = total + like(numbers, unequal) * (2 * runs[run, 1])
    return total


@inlined
def _profile(form: Form, measured: Any) -> Any:
    if form.profile == DECAY:
        return exp(measured * -form.gamma)
    if form.profile == POWER:
        base = measured * form.gamma + form.coef0
        power = base
        for _ in range(form.degree - 1):
            power = power * base
        return power
    if form.profile == IS_ZERO:
        return where(measured > 0, 0, like(measured, 1))
    return measured


@inlined
def _get(matrix: np.ndarray, i: int, j: int, edge: np.ndarray) -> Any:
    """The vector at [i, j]. Where the row ends sooner, it passes through `edge`."""
    if j + LANES <= matrix.shape[1]:
        return load(matrix, i * matrix.shape[1] + j)
    for lane in range(matrix.shape[1] - j):
        edge[lane] = matrix[i, j + lane]
    return load(edge, 0)


@inlined
def _put(matrix: np.ndarray, i: int, j: int, edge: np.ndarray, values: Any) -> None:
    if j + LANES <= matrix.shape[1]:
        store(matrix, i * matrix.shape[1] + j, values)
    else:
        store(edge, 0, values)
        for lane in range(matrix.shape[1] - j):
            matrix[i, j + lane] = edge[lane]


@compiled
def fill_dots(a: Sparse, b: Sparse, panel: Panel, edge: np.ndarray, out: np.ndarray) -> None:
    """out = a·bᵀ"""
    for j in range(0, out.shape[1], LANES):
        scatter(b, j, panel)
        for i in range(len(out)):
            _put(out, i, j, edge, dots(a, i, panel))
        clear(b, j, panel)


@compiled
def fill_block(
    form: Form,
    runs: np.ndarray,
    a_numbers: np.ndarray,
    a_codes: np.ndarray,
    b_numbers: np.ndarray,
    b_codes: np.ndarray,
    a_norms: np.ndarray,
    b_norms: np.ndarray,
    number_panels: np.ndarray,
    code_panels: np.ndarray,
    edge: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[i, j] = k(a[i], b[j]).

    Given norms, `out` arrives holding the dot products of further columns, wide or one-hot, and
    the norms are those columns' squared lengths (for `b`, padded to whole vectors).
    """
    for panel in range(len(number_panels)):
        _pack(b_numbers, panel * LANES, number_panels, panel)
        _pack(b_codes, panel * LANES, code_panels, panel)
    for top in range(0, len(out), _STRIP):
        for panel in range(len(number_panels)):
            for i in range(top, min(top + _STRIP, len(out))):
                j = panel * LANES
                measured = _measure(
                    form.measure, runs, a_numbers, a_codes, i, number_panels, code_panels, panel
                )
                if len(a_norms):
                    norms = load(b_norms, j) + a_norms[i]
                    measured = measured + _from_dots(form.measure, _get(out, i, j, edge), norms)
                _put(out, i, j, edge, _profile(form, measured))


@compiled
def fill_product(
    form: Form,
    runs: np.ndarray,
    a_numbers: np.ndarray,
    a_codes: np.ndarray,
    b_numbers: np.ndarray,
    b_codes: np.ndarray,
    a_onehot: Sparse,
    b_onehot: Sparse,
    a_norms: np.ndarray,
    b_norms: np.ndarray,
    vector: np.ndarray,
    number_panels: np.ndarray,
    code_panels: np.ndarray,
    onehot_panel: Panel,
    out: np.ndarray,
) -> None:
    """out[i] = Σⱼ k(a[i], b[j])·vector[j]. `out` is float64, padded to whole vectors.

    The norms are the one-hot rows' squared lengths, padded likewise, or empty if there are none.
    """
    for i in range(0, len(a_numbers), LANES):
        _pack(a_numbers, i, number_panels, 0)
        _pack(a_codes, i, code_panels, 0)
        scatter(a_onehot, i, onehot_panel)
        total = like(out, 0)
        for first in range(0, len(vector), _SHORT_SUM):
            part = like(vector, 0)
            for offset in range(min(_SHORT_SUM, len(vector) - first)):
                j = np.uintp(first + offset)
                measured = _measure(
                    form.measure, runs, b_numbers, b_codes, j, number_panels, code_panels, 0
                )
                if len(b_norms):
                    products, norms = dots(b_onehot, j, onehot_panel), load(a_norms, i) + b_norms[j]
                    measured = measured + _from_dots(form.measure, products, norms)
                part = part + _profile(form, measured) * vector[j]
            total = total + like(out, part)
        store(out, i, total)
        clear(a_onehot, i, onehot_panel)
