"""A matrix of kernel values, from the fused loops."""

from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.cpu import loops
from hetk_cli.kernels.cpu.onehot import empty_panel, sliced, sparse_part
from hetk_cli.kernels.cpu.products import common_codes, loop_runs, padded_norms, panels
from hetk_cli.kernels.forms import Form
from hetk_cli.runtime.lanes import LANES, aligned, padded
from hetk_cli.runtime.threads import spread, spread_with_blas


def compiled_block(
    form: Form, runs: np.ndarray, a: Rows, b: Rows, dtype: Any, by_blas: bool, cost: float
) -> np.ndarray:
    """With `by_blas`, BLAS multiplies the numbers. `cost` is one value's, in nanoseconds."""
    a_numbers, b_numbers = _numbers(a, dtype), b.numbers
    if by_blas:
        a_wide, b_wide = a_numbers, _numbers(b, dtype).T
        a_numbers, b_numbers = np.empty((len(a), 0), dtype), np.empty((len(b), 0))
    a_codes, b_codes = common_codes(a, b)
    a_onehot, b_onehot = sparse_part(a, dtype), sparse_part(b, dtype)
    a_norms, b_norms = padded_norms(a, by_blas, dtype), padded_norms(b, by_blas, dtype)
    out = aligned((len(a), len(b)), dtype)

    def run(i: slice) -> None:
        edge = np.zeros(LANES, dtype)
        if a.onehot is not None:
            loops.fill_dots(
                sliced(a_onehot, i), b_onehot, empty_panel(b_onehot, b.widths[2]), edge, out[i]
            )
            if by_blas:
                out[i] += a_wide[i] @ b_wide
        elif by_blas:
            np.matmul(a_wide[i], b_wide, out=out[i])
        sides = a_numbers[i], a_codes[i], b_numbers, b_codes, a_norms[i], b_norms
        room = panels(padded(len(b)) // LANES, a_numbers, a_codes)
        strip = aligned((loops.STRIP, LANES), dtype)
        loops.fill_block(form, loop_runs(form, runs, dtype), *sides, *room, strip, edge, out[i])

    (spread_with_blas if by_blas else spread)(run, len(a), len(b) * cost)
    return out


def _numbers(rows: Rows, dtype: Any) -> np.ndarray:
    return rows.float32_numbers if dtype == np.float32 else rows.numbers
