"""Columns that are no use as features, or not as numbers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import (
    ENOUGH_ROWS,
    Finding,
    are_whole,
    codes_of,
    sentences,
)
from hetk_cli.data.columns.clock import CLOCKS
from hetk_cli.data.columns.inference import DECLARED
from hetk_cli.data.columns.names import words_of
from hetk_cli.data.roles.row_ids import is_named_as_id
from hetk_cli.data.table import TEXT, Column

_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode", "type", "category", "region"}

_EMPTY = Finding("is empty", "are empty", "--drop")
_CONSTANT = Finding("is constant", "are constant", "--drop")
_ID = Finding("looks like a row id", "look like row ids", "--drop")
_CODES = Finding("may hold codes, not amounts", "may hold codes, not amounts", "--categorical")


def warnings(features: pd.DataFrame, columns: Sequence[Column]) -> Iterator[str]:
    return sentences({column.name: _finding(column, features[column.name]) for column in columns})


def _finding(column: Column, values: pd.Series) -> Finding | None:
    counts = np.bincount(codes_of(values))
    missing = counts[0]
    rows, distinct = len(values) - missing, np.count_nonzero(counts[1:])
    if distinct + bool(missing) == 1:
        return _EMPTY if missing else _CONSTANT
    if rows < ENOUGH_ROWS or column.kind == "date" or column.reason.startswith("--numeric"):
        return None
    if distinct >= 0.95 * rows and is_named_as_id(column.name) and column.reason != TEXT:
        return _ID  # that a flag or a stored run kept, or that has no other column beside it
    if column.kind == "categorical" or column.style in CLOCKS:
        return None
    numbers = values.to_numpy()[values.notna()]
    if not are_whole(numbers) or numbers.min() < 0:
        return None
    if distinct >= 0.99 * rows:  # as categories, they would tell nothing
        return None
    if distinct <= 2:  # two values are as far apart in either type
        return None
    # Small whole numbers are ratings or counts far more often than codes. But amounts in the
    # thousands seldom recur exactly, unless they are round.
    recurring = np.median(numbers) >= 10_000 and rows >= 4 * distinct
    labels = recurring and np.mean(numbers % 10 == 0) < 0.5 and column.reason != DECLARED
    return _CODES if labels or words_of(column.name) & _CODE_WORDS else None
