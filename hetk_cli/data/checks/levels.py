"""Text that was probably meant as numbers, or as one level."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import codes_of, listed
from hetk_cli.data.checks.merging import one_for_each_cause
from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.clock import clock_of, read_seconds
from hetk_cli.data.columns.inference import DECLARED, LISTS, is_beside_text
from hetk_cli.data.columns.numbers import read_numbers
from hetk_cli.data.columns.strays import keeping_flags
from hetk_cli.data.columns.text import reads_as_prose
from hetk_cli.data.table import Column
from hetk_cli.sampling import sample_positions

_SAMPLE_LEVELS = 5000
_FEW_LEVELS = 50
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,+-][^\s+-]{0,7})")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[-\s_.,'’]+(?=[^\W\d_])")


def about_columns(features: pd.DataFrame, columns: Sequence[Column]) -> Iterator[str]:
    """One warning for each cause that the categorical columns have."""
    by_cause: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
    for column in columns:
        if column.kind == "categorical" and (found := _finding(column, features[column.name])):
            cause, message = found
            by_cause[cause][column.name] = message
    return one_for_each_cause(by_cause)


def _finding(column: Column, values: pd.Series) -> tuple[str, str] | None:
    """The cause of a doubt about a column, and the warning."""
    if column.reason in (DECLARED, "--categorical"):
        return None
    name = column.name
    levels = values.cat.categories.tolist()
    if reads_as_prose(levels):
        return None
    confirm = f"or confirm with --categorical {shlex.quote(name)}."
    so_many = f"so it is {len(levels):,} categories"
    if is_beside_text(column):
        message = f"'{name}' has {column.reason}, {so_many}: {_keeping(values)}, {confirm}"
        return "numbers or times beside text", message
    if column.reason.startswith(LISTS):
        fractions = f"for fractions pass --numeric {shlex.quote(name)}"
        return LISTS, f"'{name}' has {column.reason}, {so_many}: {fractions}, {confirm}"

    sample = [levels[at] for at in sample_positions(len(levels), at_most=_SAMPLE_LEVELS)]
    if column.reason.startswith("text") and _are_amounts(sample):
        remedy = _keeping(values) if len(_units(levels)) <= 1 else "write them in one unit"
        message = f"'{name}' has numbers with {column.reason}, {so_many}: {remedy}, {confirm}"
        return "numbers with text", message

    counts = np.bincount(codes_of(values), minlength=len(levels) + 1)[1:]
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_SAMPLE_LEVELS])
    long = [at for at in commonest if len(levels[at]) > 1]
    twins, rows = respellings([levels[at] for at in long], counts[long])
    # Among many levels, a few rows under a second spelling change nothing.
    if twins and (len(levels) <= _FEW_LEVELS or rows >= 0.01 * len(values)):
        cause = "levels that differ only in spelling"
        examples = f"such as {listed(twins, 3)}, in {rows:,} row(s)"
        return cause, f"'{name}' has {cause}, {examples}: unify them, {confirm}"
    return None


def respellings(labels: Sequence[str], counts: np.ndarray) -> tuple[list[str], int]:
    """The commonest labels that differ only in case or punctuation, and all rows of rarer forms."""
    alike = defaultdict(list)
    for at, label in enumerate(labels):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".,;:!").strip(" '\"")
        alike[_BETWEEN_LETTERS.sub("", plain) or label].append(at)
    twins = [each for each in alike.values() if len(each) > 1]
    rarer = [int(counts[each].sum() - counts[each].max()) for each in twins]
    return [labels[at] for at in twins[np.argmax(rarer)]] if twins else [], sum(rarer)


def _keeping(values: pd.Series) -> str:
    cells = Cells(values)
    clock = clock_of(cells)
    flags = keeping_flags(read_seconds(cells, clock) if clock else read_numbers(cells))
    return f"to keep their order pass {flags}" if flags else "correct or empty those cells"


def _units(levels: list[str]) -> set[str]:
    return {match[1] for level in levels if (match := _WITH_UNIT.fullmatch(level))}


def _are_amounts(levels: list[str]) -> bool:
    if len(levels) <= 12 and not any(re.fullmatch(r"\d+[.,]\d+ \D{1,8}", each) for each in levels):
        return False
    units = [match[1] for level in levels if (match := _WITH_UNIT.fullmatch(level))]
    plain = sum(bool(re.fullmatch(r"[-+]?[\d.,]+", level)) for level in levels)
    return 2 * (plain + (len(units) if len(set(units)) <= 3 else 0)) > len(levels)
