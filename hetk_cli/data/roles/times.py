"""The column that puts a table's rows in time order."""

import numpy as np

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

# 2024-03, 2024-W09, 2024Q1: with the year first and digits of a fixed width, text sorts as time.
_PERIOD = r"\d{4}\D{1,2}\d{1,2}"


def read_times(raw: RawTable, name: str, options: ReadOptions) -> np.ndarray:
    """Each row's rank in time, from 0. Rows of the same moment share a rank."""
    cells = Cells(raw.cells[name])
    ((column, values),) = type_columns(raw, [name], {}, options).items()
    if values.isna().any():
        raise cells.error(values.isna().to_numpy(), "has no time. Fill it in, or remove the row.")
    if column.kind == "categorical":
        values = values.astype(str)
        shapes = values.drop_duplicates().str.replace(r"\d", "0", regex=True)
        if shapes.nunique() > 1 or not shapes.str.fullmatch(rf"{_PERIOD}|0+").all():
            raise InputError(
                f"--time needs dates or numbers, and '{name}' holds {column.reason}. "
                "Choose another column, or write its dates as 2024-03-31."
            )
    if values.nunique() == 1:
        raise InputError(
            f"'{name}' is the same in every row, so it gives no order in time. "
            "Choose another column for --time, or leave that flag out."
        )
    return np.unique(values.to_numpy(), return_inverse=True)[1]
