"""Warnings about a table, each with the flag that deals with it."""

from hetk_cli.data.table import Table


def table_warnings(table: Table, folds: int = 5) -> list[str]:
    return [
        f"'{name}' is constant or empty: --drop '{name}'."
        for name, values in table.features.items()
        if values.nunique(dropna=False) < 2
    ]
