"""The column that puts a table's rows in time order."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.stray_times import stray_note, stray_times
from hetk_cli.data.spec import ReadOptions
from hetk_cli.data.table import Column
from hetk_cli.errors import InputError

# 2024-03, 2024-W09, 2024Q1: with the year first and digits of a fixed width, text sorts as time.
_PERIOD = r"\d{4}\D{1,2}\d{1,2}"


def without_stray_times(
    raw: RawTable, name: str, forced: Mapping[str, str], options: ReadOptions, notes: list[str]
) -> RawTable:
    """Leaves out the few rows whose time lies far from all others, and notes which."""
    _, values = _typed(raw, name, forced, options)
    if values.dtype.kind not in "fM" or values.isna().any():
        return raw
    is_stray = stray_times(values.to_numpy().astype(np.float64))
    if not is_stray.any():
        return raw
    cells = raw.cells[name][is_stray]
    notes.append(stray_note(name, cells.index.tolist(), cells.tolist()))
    return replace(raw, cells=raw.cells[~is_stray])


def read_times(
    raw: RawTable, name: str, forced: Mapping[str, str], options: ReadOptions
) -> np.ndarray:
    """Each row's rank in time, from 0. Rows of the same moment share a rank."""
    cells = Cells(raw.cells[name])
    column, values = _typed(raw, name, forced, options)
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


def _typed(
    raw: RawTable, name: str, forced: Mapping[str, str], options: ReadOptions
) -> tuple[Column, pd.Series]:
    """A month may be a category to the model, and still give the order by its number."""
    kinds = {name: forced[name]} if forced.get(name) in ("numeric", "date") else {}
    (typed,) = type_columns(raw, [name], kinds, options).items()
    return typed
