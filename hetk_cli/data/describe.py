"""A table in words: how each column was read, the task, and what each encoding costs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate
from tqdm import tqdm

from hetk_cli.data.build import build_features
from hetk_cli.data.checks import column_warnings, likelihoods, table_warnings
from hetk_cli.data.checks.common import listed
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.text import reads_as_text
from hetk_cli.data.load import is_file, load_table
from hetk_cli.data.readers import read_file
from hetk_cli.data.roles.row_ids import row_ids
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import TEXT, Column, Table


def describe(spec: TableSpec) -> tuple[str, list[str]]:
    """The description, and the warnings. A file needs no target."""
    path = Path(spec.path).expanduser()
    if spec.target is None and is_file(spec) and (path.exists() or spec.path == "-"):
        features, columns = build_features(read_file(path, spec), spec)
        name = spec.stem if spec.path == "-" else path.name
        classes, warnings = 0, column_warnings(features, columns)
        about_task = ["No target: pass --target to see the task, and any column that leaks it."]
        declared = [column.name for column in columns if column.reason.startswith("--")]
        if ids := row_ids(features, target=None, keep=declared):
            about_task.append(f"A fit leaves out row ids: {listed(ids)}.")
    else:
        table = load_table(spec)
        features, columns = table.features, table.columns
        name, classes, warnings = table.name, len(table.classes), table_warnings(table)
        about_task = [*table.notes, *likelihoods.hints(table), *_target_summaries(table)]

    sections = [
        f"{name}: {len(features):,} rows, {len(columns):,} feature columns",
        _column_table(features, columns),
        "\n".join(about_task),
        _cost_table(features, classes),
    ]
    return "\n\n".join(sections), warnings


def _column_table(features: pd.DataFrame, columns: Sequence[Column]) -> str:
    rows = []
    for column in columns:
        values = features[column.name]
        share = values.isna().mean()
        missing = "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
        levels = f"{values.nunique():,}" if column.kind == "categorical" else ""
        is_text = levels and (column.reason == TEXT or reads_as_text(values.cat.categories))
        kind = "text" if is_text and column.reason != "--categorical" else column.kind
        rows.append([column.name, kind, levels, missing, column.reason, _values(values)])
    return _tabulate(rows, ["column", "type", "levels", "missing", "why", "values"], right=(2, 3))


def _values(values: pd.Series) -> str:
    """The range, or the commonest levels."""
    if values.isna().all():
        return ""
    if values.dtype.kind == "f":
        return f"{values.min():.10g} to {values.max():.10g}"
    if values.dtype.kind == "M":
        return f"{spell(values.min())} to {spell(values.max())}"
    text = ", ".join(values.value_counts().index[:20])
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= 32 else text[:31] + "…"


def _target_summaries(table: Table) -> list[str]:
    if not table.outcomes:
        return [_target_summary(table)]
    return [f"{own.target_name}. {_target_summary(own)}" for own in table.by_target()]


def _target_summary(table: Table) -> str:
    if not table.kind.has_classes:
        low, median, high = np.quantile(table.target, [0, 0.5, 1])
        return f"Target: {low:.10g} to {high:.10g}, median {median:.10g}"
    counts = [f"{c} ({n:,})" for c, n in zip(table.classes, np.bincount(table.target), strict=True)]
    return f"Classes: {', '.join(counts[:20])}{', …' if len(counts) > 20 else ''}"


def _cost_table(features: pd.DataFrame, classes: int) -> str:
    """The width and memory under each encoding. `classes` is 0 for regression."""
    # Missing and unseen values each have a code of their own.
    codes = [len(each.cat.categories) + 2 for _, each in features.select_dtypes("category").items()]
    categorical, numeric = len(codes), features.shape[1] - len(codes)
    code_size = 2 if max(codes, default=0) <= 2**16 else 4
    onehot = numeric + sum(codes)
    target = numeric + categorical * (classes if classes > 2 else 1)
    sparse_row = 12 * categorical + 4 if categorical else 0  # values, their columns, a row start
    rows = [
        [encoding, f"{width:,}", tqdm.format_sizeof(len(features) * row_size, "B")]
        for encoding, width, row_size in (
            ("hetero", numeric + categorical, 8 * numeric + code_size * categorical),
            ("ohe (dense)", onehot, 8 * onehot),
            ("ohe (sparse)", onehot, 8 * numeric + sparse_row),
            ("target", target, 8 * target),
        )
    ]
    return _tabulate(rows, ["encoding", "width", "memory"], right=(1, 2))


def _tabulate(rows: list[list[str]], headers: list[str], right: tuple[int, ...]) -> str:
    align = ["right" if at in right else "left" for at in range(len(headers))]
    return tabulate(rows, headers, colalign=align, disable_numparse=True)
