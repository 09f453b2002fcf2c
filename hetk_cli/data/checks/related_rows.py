"""Rows that shuffled folds must not part: copies, one subject's rows, and neighbours in time."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import ENOUGH_ROWS, are_whole, codes_of
from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.inference import is_beside_text
from hetk_cli.data.columns.names import words_of
from hetk_cli.data.roles.copies import find_copies
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError

_FLATTERS = "so shuffled folds flatter the score"
_SUBJECT_WORDS = {"id", "subject", "patient", "participant", "person", "user", "customer", "client"}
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
        copies = find_copies(codes.values(), table.target, has_classes=bool(table.classes))
    units = np.arange(len(table.target)) if copies is None else copies
    is_repeat = pd.Index(units).duplicated()
    if _are_parted(units, is_repeat, table):
        warnings.append(
            f"{is_repeat.sum():,} of {len(units):,} rows are copies of other rows, and folds part "
            "them, so the score holds only for new rows that repeat these. --group-copies keeps "
            "copies in one fold."
        )
    subject = None
    if table.group_name and table.groups is not None:
        units = table.groups
    elif found := _subject(table, codes, ~is_repeat):
        subject, label = found
        units = np.where(label > 0, label, label.max() + 1 + np.arange(len(label)))
        warnings.append(
            f"The rows that share a '{subject}' are alike in their target, {_FLATTERS}: if new "
            f"rows will bring new values, pass --group {shlex.quote(subject)}."
        )
    return Related(warnings, units, subject)


def _are_parted(copies: np.ndarray, is_repeat: np.ndarray, table: Table) -> bool:
    """Whether shuffled folds may part a set of `copies`, as a flag or a stored run can ask."""
    if table.times is not None or not is_repeat.any():
        return False
    if table.groups is None:
        return True
    first_rows = np.flatnonzero(~is_repeat)
    return bool((table.groups != table.groups[first_rows[copies]]).any())


def _likeness(table: Table, first: np.ndarray, second: np.ndarray) -> float:
    """How alike the targets of these pairs of rows are: 0 as by chance, 1 if equal."""
    a, b = table.target[first], table.target[second]
    if table.classes:
        shares = np.bincount(np.concatenate([a, b])) / (2 * max(len(a), 1))
        by_chance, apart = len(a) * (1 - shares @ shares), (a != b).sum()
    else:  # by rank, so that a few large targets do not decide
        ranks = pd.Series(np.concatenate([a, b])).rank(pct=True).to_numpy()
        a, b = np.split(ranks * 3**0.5, 2)
        by_chance, apart = ((a - b.mean()) ** 2 + (b - a.mean()) ** 2).sum(), ((a - b) ** 2).sum()
    return 1 - apart / by_chance if by_chance >= ENOUGH_ROWS / 2 else 0.0


def _subject(
    table: Table, codes: dict[str, np.ndarray], kept: np.ndarray
) -> tuple[str, np.ndarray] | None:
    """A column of many labels, each on a few rows that are alike in their target."""
    names = (column.name for column in table.columns if not is_beside_text(column))
    labels = {name: codes[name] for name in names if _may_label(table.features[name])}
    for name, values in table.dropped.items():
        with suppress(InputError):  # it holds lists
            labels[name] = codes_of(Cells(values).category())
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(kept))
    for name in sorted(labels, key=lambda name: not words_of(name) & _SUBJECT_WORDS):
        label, is_named = labels[name], bool(words_of(name) & _SUBJECT_WORDS)
        rows = shuffled[label[shuffled] > 0]
        count = np.count_nonzero(np.bincount(label[rows]))
        if count < (10 if is_named else max(ENOUGH_ROWS, len(rows) ** 0.5)):
            continue
        rows = rows[np.argsort(label[rows], kind="stable")]
        same = label[rows[1:]] == label[rows[:-1]]
        if same.sum() < 0.25 * len(shuffled):
            continue
        likeness = _likeness(table, rows[1:][same], rows[:-1][same])
        if likeness >= 0.4 if is_named else likeness >= 0.95 and not _is_scale(table, name):
            return name, label
    return None


def _may_label(values: pd.Series) -> bool:
    return values.dtype == "category" or (values.dtype.kind == "f" and are_whole(values.to_numpy()))


def _is_scale(table: Table, name: str) -> bool:
    """Whether the target follows from the size of the column's numbers, which is a plain leak."""
    if name not in table.features or table.features[name].dtype.kind != "f":
        return False
    numbers = table.features[name].to_numpy()
    distinct, firsts = np.unique(numbers, return_index=True)
    steps = np.diff(table.target[firsts[~np.isnan(distinct)]])
    return bool((steps >= 0).all() or (steps <= 0).all() or np.mean(steps != 0) < 0.1)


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
            _likeness(table, rows[k:], rows[:-k]) >= needed for k in lags
        ):
            yield (
                f"Rows that are close in '{column.name}' are alike in their target, {_FLATTERS}: "
                f"to predict later rows, pass --time {shlex.quote(column.name)}."
            )
            return
