"""Columns that tell the target, and so flatter a score."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import ENOUGH_ROWS, Finding, codes_of, sentences
from hetk_cli.data.columns.text import reads_as_prose
from hetk_cli.data.table import Table

_SAMPLE_ROWS = 10_000
_SAID_EMPTY = {"NA", "N/A", "n/a", "NULL", "null", "NaN", "nan"}

_COPY = Finding("is a copy of the target", "are copies of the target", "--drop")
_LEAK = Finding("gives the target away", "each give the target away", "--drop")
_LEAK_BY_GAPS = Finding(
    "gives the target away by which of its cells are empty",
    "each give the target away by which of their cells are empty",
    "--drop",
)


def warnings(table: Table, units: np.ndarray) -> Iterator[str]:
    """Rows with the same number in `units` are known to be related."""
    if len(table.target) < ENOUGH_ROWS:
        return
    # A fixed shuffle, or rows sorted by class would make every column look like a leak.
    rows = np.random.default_rng(0).permutation(len(table.target))[:_SAMPLE_ROWS]
    sample, target = table.features.take(rows), table.target[rows]
    findings = {
        str(name): _leak(values, target, table.classes, units[rows])
        or (_leak_by_gaps(values, target) if table.kind.has_classes else None)
        for name, values in sample.items()
    }
    yield from sentences(findings)


def _leak(
    values: pd.Series, target: np.ndarray, classes: Sequence[str], units: np.ndarray
) -> Finding | None:
    if values.dtype == "category" and reads_as_prose(values.cat.categories):
        return None
    numeric = values.dtype.kind == "f"
    if numeric and not classes and _collinear(values.to_numpy(), target):
        return _COPY
    codes = codes_of(values)
    order = np.argsort(values.to_numpy() if numeric else codes, kind="stable")
    # Copies, or a subject's rows, agree in any column and in the target: one stands for all.
    order = order[~pd.Index(units * (codes.max() + 1) + codes).duplicated()[order]]
    codes, target = codes[order], target[order]
    # Sorted by value, each row's target is guessed from the row before, if their values are equal.
    guessed, changes = codes[1:] == codes[:-1], target[1:] != target[:-1]
    mistakes = (guessed & changes).sum()
    if not mistakes and len(np.unique(target)) == (~guessed).sum() + 1:
        return _COPY if 2 * guessed.sum() >= ENOUGH_ROWS else None
    shares = np.unique(target[1:][guessed], return_counts=True)[1] / max(guessed.sum(), 1)
    by_chance = guessed.sum() * (1 - shares @ shares)
    if by_chance >= ENOUGH_ROWS / 2 and mistakes <= 0.05 * by_chance:
        return _LEAK
    by_thresholds = numeric and not mistakes and changes.sum() < len(classes)
    return _LEAK if by_thresholds and np.bincount(target).min() >= 5 else None


def _leak_by_gaps(values: pd.Series, target: np.ndarray) -> Finding | None:
    """A date of cancelling is filled for most who left, and for next to none who stayed."""
    empty = values.isna().to_numpy()
    if values.dtype == "category":
        blanks = [at for at, level in enumerate(values.cat.categories) if level in _SAID_EMPTY]
        empty = empty | np.isin(values.array.codes, blanks)
    sizes = np.bincount(target)
    for marked in empty, ~empty:
        shares = (np.bincount(target, marked) / np.maximum(sizes, 1))[sizes >= 10]
        mostly, never = shares > 0.5, shares <= 0.02
        if (
            (mostly | never).all()
            and mostly.any()
            and sizes[sizes >= 10][never].sum() >= ENOUGH_ROWS
        ):
            return _LEAK_BY_GAPS
    return None


def _collinear(numbers: np.ndarray, target: np.ndarray) -> bool:
    known = ~np.isnan(numbers)
    pair = np.stack([numbers[known], target[known]])
    if 2 * known.sum() < len(known) or (pair.min(axis=1) == pair.max(axis=1)).any():
        return False
    return bool(abs(np.corrcoef(pair / abs(pair).max(axis=1, keepdims=True))[0, 1]) > 0.9999)
