"""`hetk inspect`: how a table was read, what is odd about it, and what encoding it costs."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

    from hetk_cli.data.spec import TableSpec
    from hetk_cli.data.table import Column, Table

log = logging.getLogger(__name__)


@click.command()
@click.argument("dataset")
@options.config
@table_options
def inspect(dataset: str, config_path: Path | None, table_flags: dict[str, Any]) -> None:
    """Show each column's type, warnings, and what each encoding costs.

    DATASET is a file, a catalog name, demo, openml:ID or uci:ID. A file needs no --target.
    With --config, DATASET gets the settings that a search's config gives it.
    """
    from hetk_cli.data.spec import TableSpec

    if config_path is None:
        return show(TableSpec(path=dataset, **table_flags))

    from hetk_cli.config.base import find_config, load_config
    from hetk_cli.config.search import SearchConfig

    path = find_config(config_path, "")
    return show(load_config(SearchConfig, path, {"datasets": [dataset]}, table_flags).datasets[0])


def show(spec: TableSpec) -> None:
    from hetk_cli.data.build import build_features
    from hetk_cli.data.checks import column_warnings, table_warnings
    from hetk_cli.data.load import load_table
    from hetk_cli.data.readers import read_file

    path = Path(spec.path).expanduser()
    if spec.target is None and path.is_file():
        features, columns = build_features(read_file(path, spec), spec)
        name, classes, warnings = path.name, 0, column_warnings(features, columns)
        about_task = ["No target: pass --target to see the task, and any column that leaks it."]
    else:
        table = load_table(spec)
        features, columns = table.features, table.columns
        name, classes, warnings = table.name, len(table.classes), table_warnings(table)
        about_task = [*table.notes, _target_summary(table)]

    sections = [
        f"{name}: {len(features):,} rows, {len(columns):,} feature columns",
        _column_table(features, columns),
        "\n".join(about_task),
        _cost_table(features, classes),
    ]
    click.echo("\n\n".join(sections))
    for warning in warnings:
        log.warning(warning)


def _column_table(features: pd.DataFrame, columns: Sequence[Column]) -> str:
    rows = []
    for column in columns:
        values = features[column.name]
        share = values.isna().mean()
        missing = "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
        levels = f"{values.nunique():,}" if column.kind == "categorical" else ""
        rows.append([column.name, column.kind, levels, missing, column.reason, _values(values)])
    return _tabulate(rows, ["column", "type", "levels", "missing", "why", "values"], right=(2, 3))


def _values(values: pd.Series) -> str:
    """The range, or the commonest levels."""
    from hetk_cli.data.columns.levels import spell

    if values.isna().all():
        return ""
    if values.dtype.kind == "f":
        return f"{values.min():.10g} to {values.max():.10g}"
    if values.dtype.kind == "M":
        return f"{spell(values.min())} to {spell(values.max())}"
    text = ", ".join(values.value_counts().index[:20])
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= 32 else text[:31] + "…"


def _target_summary(table: Table) -> str:
    import numpy as np

    if not table.classes:
        low, median, high = np.quantile(table.target, [0, 0.5, 1])
        return f"Target: {low:.10g} to {high:.10g}, median {median:.10g}"
    counts = [f"{c} ({n:,})" for c, n in zip(table.classes, np.bincount(table.target), strict=True)]
    return f"Classes: {', '.join(counts[:20])}{', …' if len(counts) > 20 else ''}"


def _cost_table(features: pd.DataFrame, classes: int) -> str:
    from tqdm import tqdm

    from hetk_cli.data.costs import encoding_costs

    rows = [
        [cost.encoding, f"{cost.width:,}", tqdm.format_sizeof(cost.size, "B")]
        for cost in encoding_costs(features, classes)
    ]
    return _tabulate(rows, ["encoding", "width", "memory"], right=(1, 2))


def _tabulate(rows: list[list[str]], headers: list[str], right: tuple[int, ...]) -> str:
    from tabulate import tabulate

    align = ["right" if at in right else "left" for at in range(len(headers))]
    return tabulate(rows, headers, colalign=align, disable_numparse=True)
