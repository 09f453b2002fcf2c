"""A column that names subjects, such as patients, whose several rows are alike in their target."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.names import words_of
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError

_FEWEST_SUBJECTS = 20
_FEWEST_IF_NAMED = 10
_FEWEST_PAIRS = 10  # that would differ by chance; among fewer, all may be alike by chance
_SUBJECT_WORDS = {"id", "subject", "patient", "participant", "person", "user", "customer", "client"}


class Subjects(NamedTuple):
    column: str
    groups: np.ndarray  # a row with no subject is a group by itself


def dropped_subjects(table: Table) -> Subjects | None:
    """Among the left-out columns that are named as subjects; another may just be a leak."""
    named = {name: cells for name, cells in table.dropped.items() if _is_named(name)}
    return find_subjects(table, raw_labels(named), table.copies)


def raw_labels(columns: Mapping[str, pd.Series]) -> dict[str, np.ndarray]:
    """The codes of columns that were never typed, with 0 for an empty cell."""
    labels = {}
    for name, values in columns.items():
        with suppress(InputError):  # it holds lists
            labels[name] = Cells(values).category().array.codes.astype(np.int64) + 1
    return labels


def find_subjects(
    table: Table, labels: Mapping[str, np.ndarray], copies: np.ndarray | None
) -> Subjects | None:
    """A column of many labels, each on a few rows that are alike in their target.

    `labels` has each candidate's codes, with 0 for an empty cell. Of `copies`, one row counts.
    """
    if not labels:
        return None
    counted = np.arange(len(table.target))
    if copies is not None:
        counted = counted[~pd.Index(copies).duplicated()]
    shuffled = np.random.default_rng(0).permutation(counted)
    for name in sorted(labels, key=lambda name: not _is_named(name)):
        label = labels[name]
        if _names_subjects(table, name, label, shuffled):
            alone = label.max() + 1 + np.arange(len(label))
            return Subjects(name, pd.factorize(np.where(label > 0, label, alone))[0])
    return None


def likeness(table: Table, first: np.ndarray, second: np.ndarray) -> float:
    """How alike the targets of these pairs of rows are: 0 as by chance, 1 if equal."""
    a, b = table.target[first], table.target[second]
    if table.kind.has_classes:
        shares = np.bincount(np.concatenate([a, b])) / (2 * max(len(a), 1))
        by_chance = len(a) * (1 - shares @ shares)
        apart = (a != b).sum()
    else:  # by rank, so that a few large targets do not decide
        ranks = pd.Series(np.concatenate([a, b])).rank(pct=True).to_numpy()
        a, b = np.split(ranks * 3**0.5, 2)
        by_chance = ((a - b.mean()) ** 2 + (b - a.mean()) ** 2).sum()
        apart = ((a - b) ** 2).sum()
    return 1 - apart / by_chance if by_chance >= _FEWEST_PAIRS else 0.0


def _is_named(name: str) -> bool:
    return bool(words_of(name) & _SUBJECT_WORDS)


def _names_subjects(table: Table, name: str, label: np.ndarray, shuffled: np.ndarray) -> bool:
    is_named = _is_named(name)
    rows = shuffled[label[shuffled] > 0]
    count = np.count_nonzero(np.bincount(label[rows]))
    if count < (_FEWEST_IF_NAMED if is_named else max(_FEWEST_SUBJECTS, len(rows) ** 0.5)):
        return False
    rows = rows[np.argsort(label[rows], kind="stable")]
    is_same = label[rows[1:]] == label[rows[:-1]]
    if is_same.sum() < 0.25 * len(shuffled):
        return False
    alike = likeness(table, rows[1:][is_same], rows[:-1][is_same])
    return alike >= 0.4 if is_named else alike >= 0.95 and not _is_scale(table, name)


def _is_scale(table: Table, name: str) -> bool:
    """Whether the target follows from the size of the column's numbers, which is a plain leak."""
    if name not in table.features or table.features[name].dtype.kind != "f":
        return False
    numbers = table.features[name].to_numpy()
    distinct, firsts = np.unique(numbers, return_index=True)
    steps = np.diff(table.target[firsts[~np.isnan(distinct)]])
    return bool((steps >= 0).all() or (steps <= 0).all() or np.mean(steps != 0) < 0.1)
