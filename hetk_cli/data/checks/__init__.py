"""Warnings about a table. Each names the column, and the flag that deals with it."""

from collections.abc import Sequence

import pandas as pd

from hetk_cli.data.checks import classes, leaks, levels, related_rows, roles, scales, values
from hetk_cli.data.table import Column, Table


def table_warnings(table: Table, folds: int = 5) -> list[str]:
    related = related_rows.find(table)
    columns = [column for column in table.columns if column.name != related.subject]
    return [
        *related.warnings,
        *leaks.warnings(table, related.units),
        *(classes.warnings(table, folds) if table.classes else ()),
        *(() if table.classes else values.about_numbers(table.target_name, table.target)),
        *scales.about_skew(table),
        *scales.about_weights(table),
        *column_warnings(table.features, columns),
    ]


def column_warnings(features: pd.DataFrame, columns: Sequence[Column]) -> list[str]:
    """The warnings that need no target."""
    warnings = [*roles.warnings(features, columns), *levels.about_accents(features)]
    for column in columns:
        cells = features[column.name]
        if column.kind == "categorical":
            warnings += levels.warnings(column, cells)
        elif column.kind == "date":
            warnings += values.about_dates(column, cells)
        else:
            warnings += values.about_numbers(column.name, cells.to_numpy())
    return warnings
