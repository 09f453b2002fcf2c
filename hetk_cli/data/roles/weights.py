"""A column of row weights. A row of weight 2 counts as two rows, and one of weight 0 as none."""

import numpy as np

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.numbers import implied_mark, read_numbers
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

_WAY_OUT = "Correct the cell, or choose another --weight."


def read_weights(raw: RawTable, name: str, options: ReadOptions) -> np.ndarray:
    readings = read_numbers(cells := Cells(raw.cells[name]))
    mark = options.decimal or readings.proven or implied_mark(readings, raw.decimal)
    weights = readings.under(mark, _WAY_OUT)
    if (is_bad := ~(weights >= 0)).any():
        raise cells.error(is_bad, f"is no weight: each row needs 0 or more. {_WAY_OUT}")
    if not weights.any():
        raise InputError(f"Every weight in '{name}' is 0. Choose another --weight.")
    return weights
