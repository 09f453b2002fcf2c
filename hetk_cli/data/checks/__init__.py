"""Warnings about a table: one sentence each, with the flag that deals with it."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hetk_cli.data.columns.inference import DECLARED, MIXED
from hetk_cli.data.table import Column, Table

_ENOUGH_ROWS = 20  # in fewer, every pattern below arises by chance
_SAMPLE_ROWS = 10_000
_ID_WORDS = {"id", "key", "index", "uuid", "unnamed"}
_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode", "type", "category", "region"}
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,+-][^\s+-]{0,7})")

# For each kind of warning: what is said of one column, what of several, and the flag.
_FINDINGS = {
    "empty": ("is empty", "are empty", "--drop"),
    "constant": ("is constant", "are constant", "--drop"),
    "id": ("looks like a row id", "look like row ids", "--drop"),
    "codes": ("may hold codes, not amounts", "may hold codes, not amounts", "--categorical"),
    "copy": ("is a copy of the target", "are copies of the target", "--drop"),
    "leak": ("gives the target away", "each give the target away", "--drop"),
}


def table_warnings(table: Table, folds: int = 5) -> list[str]:
    # A fixed shuffle, or rows sorted by class would make every column look like a leak.
    rows = np.random.default_rng(0).permutation(len(table.target))[:_SAMPLE_ROWS]
    sample, target = table.features.take(rows), table.target[rows]
    leaks = {str(name): _leak(values, target, table.classes) for name, values in sample.items()}
    return [
        *_sentences(leaks),
        *_about_classes(table, folds),
        *column_warnings(table.features, table.columns),
    ]


def column_warnings(features: pd.DataFrame, columns: Sequence[Column]) -> list[str]:
    """The warnings that need no target."""
    warnings = list(_sentences({c.name: _finding(c, features[c.name]) for c in columns}))
    for column in columns:
        if column.kind == "categorical" and column.reason not in (DECLARED, "--categorical"):
            warnings += _about_levels(column, features[column.name].cat.categories.tolist())
    return warnings


def _sentences(findings: dict[str, str | None]) -> Iterator[str]:
    for finding, (singular, plural, flag) in _FINDINGS.items():
        names = [name for name, each in findings.items() if each == finding]
        if len(names) == 1:
            yield f"'{names[0]}' {singular}: consider {flag} {shlex.quote(names[0])}."
        elif names:
            yield f"{_listed(names)} {plural}: consider {flag} for each."


def _listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + more


def _codes(values: pd.Series) -> np.ndarray:
    """0 where missing, and from 1 for each distinct value."""
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    codes = values.array.codes if categorical else pd.factorize(values.to_numpy())[0]
    return codes.astype(np.int64) + 1


def _finding(column: Column, values: pd.Series) -> str | None:
    counts = np.bincount(_codes(values))
    missing = counts[0]
    rows, distinct = len(values) - missing, np.count_nonzero(counts[1:])
    if distinct + bool(missing) == 1:
        return "empty" if missing else "constant"
    if rows < _ENOUGH_ROWS or column.kind == "date" or column.reason == "--numeric":
        return None
    if column.kind == "categorical":
        return "id" if distinct >= 0.95 * rows else None
    numbers = values.to_numpy()[values.notna()]
    if (numbers % 1).any() or numbers.min() < 0:
        return None
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()))
    if distinct >= 0.99 * rows:
        counter = np.ptp(numbers) < 1.5 * rows or (np.diff(numbers) > 0).all()
        return "id" if counter or words & _ID_WORDS else None
    if distinct <= 2:  # two values are as far apart in either type
        return None
    few_in_a_row = distinct <= min(10, rows / 10) and numbers.max() <= distinct
    # Amounts in the thousands seldom recur exactly, unless they are round.
    recurring = np.median(numbers) >= 10_000 and rows >= 4 * distinct
    labels = recurring and np.mean(numbers % 10 == 0) < 0.5
    named = words & _CODE_WORDS
    return "codes" if named or (column.reason != DECLARED and (few_in_a_row or labels)) else None


def _leak(values: pd.Series, target: np.ndarray, classes: Sequence[str]) -> str | None:
    if len(target) < _ENOUGH_ROWS:
        return None
    numeric = values.dtype.kind == "f"
    if numeric and not classes and _collinear(values.to_numpy(), target):
        return "copy"
    codes = _codes(values)
    order = np.argsort(values.to_numpy() if numeric else codes, kind="stable")
    codes, target = codes[order], target[order]
    # Sorted by value, each row's target is guessed from the row before, if their values are equal.
    guessed, changes = codes[1:] == codes[:-1], target[1:] != target[:-1]
    mistakes = (guessed & changes).sum()
    if not mistakes and len(np.unique(target)) == (~guessed).sum() + 1:
        return "copy" if 2 * guessed.sum() >= _ENOUGH_ROWS else None
    shares = np.unique(target[1:][guessed], return_counts=True)[1] / max(guessed.sum(), 1)
    by_chance = guessed.sum() * (1 - shares @ shares)
    if by_chance >= _ENOUGH_ROWS / 2 and mistakes <= 0.05 * by_chance:
        return "leak"
    by_thresholds = numeric and not mistakes and changes.sum() < len(classes)
    return "leak" if by_thresholds and np.bincount(target).min() >= 5 else None


def _collinear(numbers: np.ndarray, target: np.ndarray) -> bool:
    known = ~np.isnan(numbers)
    pair = np.stack([numbers[known], target[known]])
    if 2 * known.sum() < len(known) or (pair.min(axis=1) == pair.max(axis=1)).any():
        return False
    return bool(abs(np.corrcoef(pair / abs(pair).max(axis=1, keepdims=True))[0, 1]) > 0.9999)


def _about_classes(table: Table, folds: int) -> Iterator[str]:
    if not table.classes:
        return
    counts = np.bincount(table.target)
    rare = [f"'{name}' ({n})" for name, n in zip(table.classes, counts, strict=True) if n < folds]
    if rare:
        listed = ", ".join(rare[:8]) + (f" and {len(rare) - 8} more" if len(rare) > 8 else "")
        other = " or --binarize" if len(counts) > 2 else ""
        yield (
            f"Some classes have fewer rows than the {folds} folds: {listed}; "
            f"consider fewer --folds{other}."
        )
    runs = np.count_nonzero(np.diff(table.target)) + 1
    if runs == len(counts) and len(table.target) - counts.max() >= 5:
        yield "The rows are sorted by class: folds are shuffled, but --drop any row number."


def _about_levels(column: Column, levels: list[str]) -> Iterator[str]:
    """Text that was probably meant as numbers, or as one level."""
    name, sample = column.name, levels[:5000]
    if column.reason.startswith(MIXED):
        yield (
            f"'{name}' has {column.reason}, so it is {len(levels):,} categories: "
            f"correct those cells, or confirm with --categorical {shlex.quote(name)}."
        )
        return
    if len(levels) > 12 or any(re.fullmatch(r"\d+[.,]\d+ \D{1,8}", level) for level in sample):
        units = [match[1] for level in sample if (match := _WITH_UNIT.fullmatch(level))]
        plain = sum(bool(re.fullmatch(r"[-+]?[\d.,]+", level)) for level in sample)
        numbers = plain + (len(units) if len(set(units)) <= 3 else 0)
        if column.reason.startswith("text") and 2 * numbers > len(sample):
            yield (
                f"'{name}' has numbers with {column.reason}, so it is {len(levels):,} categories: "
                f"keep only the numbers, or confirm with --categorical {shlex.quote(name)}."
            )
            return
    spellings = defaultdict(list)
    for level in sample:
        if len(key := unicodedata.normalize("NFKC", level).casefold().strip(" .")) > 1:
            spellings[key].append(level)
    if twins := next((each for each in spellings.values() if len(each) > 1), None):
        yield (
            f"'{name}' has levels that differ only in spelling, such as {_listed(twins, 3)}: "
            f"unify them, or confirm with --categorical {shlex.quote(name)}."
        )
