"""Dot products of sparse one-hot rows, for the fused loops.

`LANES` rows are scattered into a dense panel. A row of the other side then costs one vector
operation for each of its entries, however wide the matrix is.
"""

from typing import Any, NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.cpu.simd import inlined, like, load
from hetk_cli.runtime.lanes import LANES, aligned


class Sparse(NamedTuple):
    """Some rows of a CSR matrix. There are none where the encoding has no one-hot part."""

    starts: np.ndarray
    stops: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Panel(NamedTuple):
    """A line of `values` for each column that its rows use. Line 0, of zeros, serves the others."""

    line_of: np.ndarray
    values: np.ndarray


def sparse_part(rows: Rows, dtype: Any) -> Sparse:
    if (matrix := rows.onehot) is None:
        none = np.empty(0, np.uintp)
        return Sparse(none, none, np.empty(0, np.uint32), np.empty(0, dtype))
    # Copies of all three, since SciPy may later sort the matrix in place.
    ends, columns = matrix.indptr.astype(np.uintp), matrix.indices.astype(np.uint32)
    return Sparse(ends[:-1], ends[1:], columns, matrix.data.astype(dtype))


def sliced(rows: Sparse, part: slice) -> Sparse:
    return rows._replace(starts=rows.starts[part], stops=rows.stops[part])


def empty_panel(rows: Sparse, width: int) -> Panel:
    """For any `LANES` of these rows, which are `width` long."""
    longest = int((rows.stops - rows.starts).max(initial=0))
    values = aligned((1 + min(width, LANES * longest), LANES), rows.values.dtype, np.zeros)
    return Panel(np.zeros(width, np.uint32), values)


@inlined
def scatter(rows: Sparse, first: int, panel: Panel) -> None:
    lines = 0
    for row in range(first, min(first + LANES, len(rows.starts))):
        for entry in range(rows.starts[row], rows.stops[row]):
            column = rows.columns[entry]
            if not panel.line_of[column]:
                lines += 1
                panel.line_of[column] = lines
            panel.values[panel.line_of[column], row - first] = rows.values[entry]


@inlined
def clear(rows: Sparse, first: int, panel: Panel) -> None:
    """Undo `scatter`."""
    for row in range(first, min(first + LANES, len(rows.starts))):
        for entry in range(rows.starts[row], rows.stops[row]):
            line = panel.line_of[rows.columns[entry]]
            for lane in range(LANES if line else 0):
                panel.values[line, lane] = 0
            panel.line_of[rows.columns[entry]] = 0


@inlined
def dots(rows: Sparse, row: int, panel: Panel) -> Any:
    total = like(panel.values, 0)
    for entry in range(rows.starts[np.uintp(row)], rows.stops[np.uintp(row)]):
        line = panel.line_of[rows.columns[entry]]
        total = total + load(panel.values, np.intp(line) * LANES) * rows.values[entry]
    return total
