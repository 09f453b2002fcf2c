"""Rows in the form that the fused loops take, and their products with a few vectors."""

from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.cpu import loops
from hetk_cli.kernels.cpu.loops import SHORT_SUM, Runs, Side, Work
from hetk_cli.kernels.cpu.onehot import empty_panel, sliced, sparse_part
from hetk_cli.kernels.forms import DECAY, DOT, SQUARED, Form
from hetk_cli.runtime.lanes import LANES, aligned, padded

# The largest gamma·size at which an expanded distance keeps a kernel value within its tolerance.
_EXPANSION_LIMITS = {np.dtype(np.float32): 20, np.dtype(np.float64): 200}


class Products:
    """For K = k(a, b). Vectors are the lines of a matrix. Several threads may use it at once."""

    def __init__(self, form: Form, runs: np.ndarray, a: Rows, b: Rows, dtype: Any) -> None:
        self._form, self._runs = form, loop_runs(form, runs, dtype)
        self._width, self._dtype = a.widths[2], dtype
        self._limit = 0.0
        if form.profile == DECAY:
            self._limit = _EXPANSION_LIMITS[np.dtype(dtype)] / form.gamma
        a_codes, b_codes = common_codes(a, b)
        sizes = b.number_norms if form.measure == SQUARED else np.einsum("ij->i", b.numbers)
        with np.errstate(over="ignore"):
            numbers, sizes = b.numbers.astype(dtype, copy=False), sizes.astype(dtype)
        self._b = Side(
            numbers, sizes, b_codes, sparse_part(b, dtype), padded_norms(b, False, dtype)
        )
        self._a = Side(
            a.numbers, sizes[:0], a_codes, sparse_part(a, dtype), padded_norms(a, False, dtype)
        )

    def at(self, part: slice, vectors: np.ndarray) -> np.ndarray:
        """K[part] @ v for each vector. `part` starts on a whole panel."""
        return self._both_ways(part, self._b, vectors, vectors[:0])[0]

    def from_band(self, band: slice, vectors: np.ndarray) -> np.ndarray:
        """Where `a` is `b`: what the rows `band` of K's upper triangle, and their mirror, add."""
        later, height = slice(band.start, vectors.shape[1]), band.stop - band.start
        own = aligned((len(vectors), padded(height)), self._dtype)
        own[:, :height], own[:, height:] = vectors[:, band], 0
        across, down = self._both_ways(band, _part(self._b, later), vectors[:, later].copy(), own)
        down[:, :height] = across  # the band's own square is whole, and needs no mirror image
        return down

    def _both_ways(
        self, part: slice, b: Side, b_vectors: np.ndarray, a_vectors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        height, strip = part.stop - part.start, aligned((SHORT_SUM, LANES), self._dtype)
        work = Work(*panels(1, b.numbers, b.codes), empty_panel(self._a.onehot, self._width), strip)
        a_sums = np.zeros((len(b_vectors), padded(height)))
        b_sums = np.zeros((len(a_vectors), len(b.numbers)))
        problem = self._form, self._runs, self._limit, _part(self._a, part), b, work
        loops.add_products(*problem, b_vectors, a_sums, a_vectors, b_sums)
        return a_sums[:, :height], b_sums


def as_lines(v: np.ndarray, dtype: Any) -> np.ndarray:
    """A vector, or the columns of a matrix, as the lines of a fresh matrix."""
    return np.array(v.T, dtype, order="C", ndmin=2)


def loop_runs(form: Form, runs: np.ndarray, dtype: Any) -> Runs:
    """From a line (length, weight) for each run of code columns that share a weight."""
    lengths, weights = runs.T
    if form.measure == DOT:
        return Runs(float(lengths @ weights), lengths.astype(np.uintp), (-weights).astype(dtype))
    return Runs(0.0, lengths.astype(np.uintp), (2 * weights).astype(dtype))


def padded_norms(rows: Rows, with_numbers: bool, dtype: Any) -> np.ndarray:
    """The padded squared lengths of what the loops get as dot products; empty if they get none."""
    if rows.onehot is None and not with_numbers:
        return np.empty(0, dtype)
    norms = np.zeros(padded(len(rows)), dtype)
    norms[: len(rows)] = rows.onehot_norms + (rows.number_norms if with_numbers else 0)
    return norms


def common_codes(a: Rows, b: Rows) -> tuple[np.ndarray, np.ndarray]:
    if a.widths != b.widths:  # the loops check no bounds
        raise ValueError(
            f"Expected equal (number, code, one-hot) widths, got {a.widths} and {b.widths}."
        )
    dtype = np.promote_types(a.codes.dtype, b.codes.dtype)
    return a.codes.astype(dtype, copy=False), b.codes.astype(dtype, copy=False)


def panels(count: int, numbers: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Room for `count` panels of such numbers, and of such codes."""
    return (
        aligned((count, numbers.shape[1], LANES), numbers.dtype),
        aligned((count, codes.shape[1], LANES), codes.dtype),
    )


def _part(side: Side, part: slice) -> Side:
    onehot, norms = sliced(side.onehot, part), side.norms[part.start :]
    return Side(side.numbers[part], side.sizes[part], side.codes[part], onehot, norms)
