"""The fused loops: from numbers and codes to kernel values without leaving the registers.

One side is taken `LANES` rows at a time and turned into a panel, stored by columns. A row of the
other side then meets the whole panel at once: sum the numeric terms, count unequal codes in small
integers, apply the kernel's profile, and store the vector or add it to a product.
"""

from typing import Any, NamedTuple

import numpy as np

from hetk_cli.kernels.cpu.onehot import Panel, Sparse, clear, dots, scatter
from hetk_cli.kernels.cpu.simd import (
    SHORT_BYTES,
    compiled,
    decay,
    inlined,
    largest,
    like,
    load,
    load_short,
    store,
    summed,
    where,
)
from hetk_cli.kernels.forms import ABSOLUTE, DECAY, DOT, IS_ZERO, POWER, SQUARED, Form
from hetk_cli.runtime.lanes import LANES

_OVERLAP = ABSOLUTE + 1  # one more measure, for these loops alone
STRIP = 8  # rows of a block written together: few, so that a fresh page is filled while in cache
SHORT_SUM = 32  # terms summed in the working precision before they join a float64 total


class Runs(NamedTuple):
    """The categorical part of a measure: `start`, plus the weight of each unequal column.

    Columns come in runs that share one of `column_weights`, so that they need only be counted.
    """

    start: float
    lengths: np.ndarray
    column_weights: np.ndarray


class Side(NamedTuple):
    """The rows on one side of a product.

    `sizes` are those of `_expand`, needed of `b` only. `norms` are the squared lengths of the
    one-hot rows, padded to whole vectors, or empty if there are none.
    """

    numbers: np.ndarray
    sizes: np.ndarray
    codes: np.ndarray
    onehot: Sparse
    norms: np.ndarray


class Work(NamedTuple):
    """Room for one panel, and for its kernel values with `SHORT_SUM` rows."""

    numbers: np.ndarray
    codes: np.ndarray
    onehot: Panel
    strip: np.ndarray


@inlined
def _pack(rows: np.ndarray, start: int, panels: np.ndarray, panel: int) -> None:
    for lane in range(LANES):
        row = np.uintp(min(start + lane, len(rows) - 1))
        for k in range(rows.shape[1]):
            panels[np.uintp(panel), k, lane] = rows[row, k]


@inlined
def _from_dots(measure: int, products: Any, norms: Any) -> Any:
    """The measure of two rows, given their dot product and the sum of their squared lengths."""
    if measure == DOT:
        return products
    distances = norms - products * 2
    return where(distances > 0, distances, 0)


@inlined
def _add_numbers(
    total: Any, measure: int, numbers: np.ndarray, row: int, panels: np.ndarray, panel: int
) -> Any:
    """Add the numeric columns' terms between one row and a panel."""
    width = numbers.shape[1]
    at = panel * width * LANES
    if measure == DOT:
        for k in range(width):
            total = total + load(panels, at + k * LANES) * numbers[row, k]
    elif measure == _OVERLAP:
        for k in range(width):
            column = load(panels, at + k * LANES)
            total = total + where(column < numbers[row, k], column, numbers[row, k]) * -2
    elif measure == SQUARED:
        for k in range(width):
            difference = load(panels, at + k * LANES) - numbers[row, k]
            total = total + difference * difference
    else:
        for k in range(width):
            total = total + abs(load(panels, at + k * LANES) - numbers[row, k])
    return total


@inlined
def _add_codes(
    total: Any, runs: Runs, codes: np.ndarray, row: int, panels: np.ndarray, panel: int
) -> Any:
    """Add each categorical column's weight, in the lanes whose code is not the row's."""
    at = panel * codes.shape[1] * LANES
    done = np.uintp(0)
    for run in range(len(runs.lengths)):
        length, weight = runs.lengths[run], runs.column_weights[run]
        if length == 1:
            differs = load(panels, at + np.intp(done) * LANES) != codes[row, done]
            total = where(differs, total + weight, total)
        else:
            unequal = like(codes, length)
            for column in range(done, done + length):  # AVX2 can only compare for equality
                matches = load(panels, at + np.intp(column) * LANES) == codes[row, column]
                unequal = unequal - like(codes, matches)
            total = total + like(runs.column_weights, unequal) * weight
        done += length
    return total


@inlined
def _expand(form: Form, limit: float, panel: np.ndarray) -> tuple[int, Any]:
    """A distance as the sizes of two rows plus a quicker measure, and the panel's sizes.

    (a − b)² = a² + b² − 2ab and |a − b| = a + b − 2·min(a, b) save a step for each column, but
    lose digits far from the origin. Beyond `limit` the measure stays as it is, with sizes of zero.
    """
    zeros = sizes = reach = like(panel, 0)
    for at in range(0, panel.size, LANES):
        column = load(panel, at)
        term = column * column if form.measure == SQUARED else column
        sizes, reach = sizes + term, reach + abs(term)
    if not largest(reach) < limit:
        return form.measure, zeros
    if form.measure == ABSOLUTE:
        return _OVERLAP, sizes
    for at in range(0, panel.size, LANES):
        store(panel, at, load(panel, at) * -2)
    return DOT, sizes


@inlined
def _profile(form: Form, measured: Any) -> Any:
    if form.profile == DECAY:
        return decay(measured, form.gamma)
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
def _apply_profile(form: Form, strip: np.ndarray, rows: int) -> None:
    for at in range(0, rows * LANES, SHORT_BYTES // strip.itemsize):
        store(strip, at, _profile(form, load_short(strip, at)))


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
    """out = a·bᵀ. The `panel` starts empty, and is not left so."""
    for j in range(0, out.shape[1], LANES):
        scatter(b, j, panel)
        for i in range(len(out)):
            _put(out, i, j, edge, dots(a, i, panel))
        if j + LANES < out.shape[1]:
            clear(b, j, panel)


@compiled
def fill_block(
    form: Form,
    runs: Runs,
    a_numbers: np.ndarray,
    a_codes: np.ndarray,
    b_numbers: np.ndarray,
    b_codes: np.ndarray,
    a_norms: np.ndarray,
    b_norms: np.ndarray,
    number_panels: np.ndarray,
    code_panels: np.ndarray,
    strip: np.ndarray,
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
    for top in range(0, len(out), STRIP):
        rows = range(top, min(top + STRIP, len(out)))
        for panel in range(len(number_panels)):
            j = panel * LANES
            for offset, row in enumerate(rows):
                i = np.uintp(row)
                measured = _add_codes(like(out, runs.start), runs, a_codes, i, code_panels, panel)
                measured = _add_numbers(measured, form.measure, a_numbers, i, number_panels, panel)
                if len(a_norms):
                    norms = load(b_norms, j) + a_norms[i]
                    measured = measured + _from_dots(form.measure, _get(out, row, j, edge), norms)
                store(strip, offset * LANES, measured)
            _apply_profile(form, strip, len(rows))
            for offset, row in enumerate(rows):
                _put(out, row, j, edge, load(strip, offset * LANES))


@inlined
def _fill_strip(
    form: Form, runs: Runs, measure: int, start: Any, norms: Any, b: Side, rows: range, work: Work
) -> None:
    """The kernel between `rows` of `b` and the panel. Two short loops overlap better than one."""
    for offset, row in enumerate(rows):
        j = np.uintp(row)
        measured = start if measure == form.measure else start + b.sizes[j]
        measured = _add_codes(measured, runs, b.codes, j, work.codes, 0)
        measured = _add_numbers(measured, measure, b.numbers, j, work.numbers, 0)
        if len(b.norms):
            products = dots(b.onehot, j, work.onehot)
            measured = measured + _from_dots(form.measure, products, norms + b.norms[j])
        store(work.strip, offset * LANES, measured)
    _apply_profile(form, work.strip, len(rows))


@compiled
def add_products(
    form: Form,
    runs: Runs,
    limit: float,
    a: Side,
    b: Side,
    work: Work,
    b_vectors: np.ndarray,
    a_sums: np.ndarray,
    a_vectors: np.ndarray,
    b_sums: np.ndarray,
) -> None:
    """With K = k(a, b), add K·v to `a_sums` for each v of `b_vectors`, and Kᵀ·v the other way.

    Sums are float64. Those of `a`, and its vectors, are padded to whole panels. There may be no
    `a_vectors`. `limit` is that of `_expand`.
    """
    for i in range(0, len(a.numbers), LANES):
        _pack(a.numbers, i, work.numbers, 0)
        _pack(a.codes, i, work.codes, 0)
        scatter(a.onehot, i, work.onehot)
        measure, sizes = _expand(form, limit, work.numbers)
        norms = load(a.norms, i) if len(a.norms) else like(a.norms, 0)
        for first in range(0, len(b.numbers), len(work.strip)):
            rows = range(first, min(first + len(work.strip), len(b.numbers)))
            _fill_strip(form, runs, measure, sizes + runs.start, norms, b, rows, work)
            for c in range(len(b_vectors)):
                part, at = like(b_vectors, 0), c * a_sums.shape[1] + i
                for offset, j in enumerate(rows):
                    part = part + load(work.strip, offset * LANES) * b_vectors[c, np.uintp(j)]
                store(a_sums, at, load(a_sums, at) + like(a_sums, part))
            for c in range(len(a_vectors)):
                vector = load(a_vectors, c * a_vectors.shape[1] + i)
                for offset, j in enumerate(rows):
                    b_sums[c, np.uintp(j)] += summed(load(work.strip, offset * LANES) * vector)
        clear(a.onehot, i, work.onehot)
