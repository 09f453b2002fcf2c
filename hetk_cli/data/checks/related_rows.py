"""Rows that shuffled folds must not part: copies, one subject's rows, and neighbours in time."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import ENOUGH_ROWS, are_whole, codes_of
from hetk_cli.data.columns.inference import is_beside_text
from hetk_cli.data.columns.names import words_of
from hetk_cli.data.roles.copies import find_copies
from hetk_cli.data.roles.subjects import find_subjects, likeness, raw_labels
from hetk_cli.data.table import Table

_TIME_WORDS = {"time", "timestamp", "date", "day", "week", "month", "year", "t"}


class Related(NamedTuple):
    warnings: list[str]
    units: np.ndarray  # a number for each row, which copies or a subject's rows share
    subject: str | None = None  # the column that names subjects


def find(table: Table) -> Related:
    if len(table.target) < ENOUGH_ROWS:
        return Related([], np.arange(len(table.target)))
    codes = {str(name): codes_of(values) for name, values in table.features.items()}
    warnings = list(_about_time(table))
    copies = table.copies
    if copies is None:
        copies = find_copies(codes.values(), table.target, has_classes=table.kind.has_classes)
    units = np.arange(len(table.target)) if copies is None else copies
    is_repeat = pd.Index(units).duplicated()
    if _are_parted(units, is_repeat, table):
        warnings.append(
            f"{is_repeat.sum():,} of {len(units):,} rows are copies of other rows, and folds part "
            "them, so the score holds only for new rows that repeat these. --group-copies keeps "
            "copies in one fold."
        )
    if table.group_name and table.groups is not None:
        return Related(warnings, table.groups)
    names = (column.name for column in table.columns if not is_beside_text(column))
    labels = {name: codes[name] for name in names if _may_label(table.features[name])}
    subjects = find_subjects(table, labels | raw_labels(table.dropped), copies)
    if subjects is None:
        return Related(warnings, units)
    warnings.append(
        f"The rows that share a '{subjects.column}' are alike in their target, so scores and "
        "intervals hold for the values that are in this table: if new rows will bring new values, "
        f"pass --group {shlex.quote(subjects.column)}."
    )
    return Related(warnings, subjects.groups, subjects.column)


def _are_parted(copies: np.ndarray, is_repeat: np.ndarray, table: Table) -> bool:
    """Whether shuffled folds may part a set of `copies`, as a flag or a stored run can ask."""
    if table.times is not None or not is_repeat.any():
        return False
    if table.groups is None:
        return True
    first_rows = np.flatnonzero(~is_repeat)
    return bool((table.groups != table.groups[first_rows[copies]]).any())


def _may_label(values: pd.Series) -> bool:
    return values.dtype == "category" or (values.dtype.kind == "f" and are_whole(values.to_numpy()))


def _about_time(table: Table) -> Iterator[str]:
    if table.times is not None:
        return
    for column in table.columns:
        is_date = column.kind == "date"
        if not is_date and not (column.kind == "numeric" and words_of(column.name) & _TIME_WORDS):
            continue
        values = table.features[column.name]
        rows = np.flatnonzero(values.notna())
        times = values.to_numpy()[rows].astype(np.float64)
        steps = np.sign(np.diff(times))
        if np.count_nonzero(steps) < 10:
            continue
        # In a file that is in time order, perhaps shop by shop, a weaker likeness is evidence.
        in_order = abs(steps.sum()) >= 0.8 * np.count_nonzero(steps)
        if not in_order:
            rows = rows[np.argsort(times, kind="stable")]
        needed = max(0.25 if in_order else 0.6, 4 / len(rows) ** 0.5)
        # With several rows a day, the same shop's next row is that many rows on.
        lags = {1, round(len(rows) / len(np.unique(times)))} if in_order else {1}
        if (in_order or is_date) and any(
            likeness(table, rows[k:], rows[:-k]) >= needed for k in lags
        ):
            yield (
                f"Rows that are close in '{column.name}' are alike in their target, so shuffled "
                "folds flatter the score: to predict later rows, "
                f"pass --time {shlex.quote(column.name)}."
            )
            return
