"""The group and weight columns of the training table, found again among new rows."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.names import Names
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.groups import read_groups
from hetk_cli.data.roles.weights import read_weights
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted

log = logging.getLogger(__name__)


def weights_as_in_training(
    model: Fitted, table: RawTable, is_labelled: np.ndarray, options: ReadOptions, way_out: str
) -> np.ndarray | None:
    """The rows' weights, if `table` has the model's column of them. `way_out` overrides that.

    As in training, only a row that has a target needs a weight.
    """
    if model.weight_column is None or not is_labelled.any():
        return None
    labelled = replace(table, cells=table.cells[is_labelled])
    column = _filled_column(labelled.cells, model.weight_column)
    if column is None:
        log.info(f"Rows count alike: they have no '{model.weight_column}', the training weight.")
        return None
    weights = np.ones(len(is_labelled))
    try:
        weights[is_labelled] = read_weights(labelled, column, options)
    except InputError as error:
        raise InputError(
            f"{error} It was the weight in training; to do without it, pass {way_out}."
        ) from None
    log.info(f"Rows are weighted by '{column}', as in training; {way_out} overrides that.")
    return weights


def groups_as_in_training(model: Fitted, cells: pd.DataFrame, way_out: str) -> np.ndarray | None:
    """The rows' groups, if `cells` has the model's column of them. `way_out` overrides that."""
    if model.group_column is None:
        return None
    column = _filled_column(cells, model.group_column)
    if column is None:
        log.info(
            f"Rows are taken as independent: they have no '{model.group_column}', "
            "which grouped the training rows."
        )
        return None
    if Cells(cells[column]).category().nunique(dropna=False) == 1:
        log.info(f"All rows have the same '{column}', so the intervals hold for that one alone.")
        return None
    log.info(f"Rows are grouped by '{column}', as in training; {way_out} overrides that.")
    return read_groups(cells[column])


def _filled_column(cells: pd.DataFrame, name: str) -> str | None:
    """How `cells` spells this column's name, unless the column is absent or wholly empty."""
    names = Names(cells.columns)
    if name not in names:
        return None
    column = names.find(name, "as in training")
    return column if Cells(cells[column]).filled.any() else None
