"""Text that was probably meant as numbers, as one level, or with other letters."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import codes_of, listed
from hetk_cli.data.columns.inference import DECLARED, LISTS, MIXED
from hetk_cli.data.table import Column

_SAMPLE_LEVELS = 5000
_FEW_LEVELS = 50
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,+-][^\s+-]{0,7})")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[-\s_.,'’]+(?=[^\W\d_])")
_SECOND_BYTES = bytes(range(0x80, 0xC0)).decode("cp1252", "ignore")
_GARBLED = re.compile(f"[ÂÃ][{_SECOND_BYTES}]|â€|ï»¿")  # UTF-8 read as Windows-1252


def warnings(column: Column, values: pd.Series) -> Iterator[str]:
    if column.reason in (DECLARED, "--categorical"):
        return
    name, levels = column.name, values.cat.categories.tolist()
    confirm = f"or confirm with --categorical {shlex.quote(name)}."
    so_many = f"so it is {len(levels):,} categories"
    if column.reason.startswith(MIXED):
        yield f"'{name}' has {column.reason}, {so_many}: correct those cells, {confirm}"
    elif column.reason.startswith(LISTS):
        yield f"'{name}' has {column.reason}, {so_many}: pass --numeric for fractions, {confirm}"
    elif column.reason.startswith("text") and _are_amounts(levels[:_SAMPLE_LEVELS]):
        yield (
            f"'{name}' has numbers with {column.reason}, {so_many}: "
            f"keep only the numbers, {confirm}"
        )
    else:
        counts = np.bincount(codes_of(values), minlength=len(levels) + 1)[1:]
        long = [at for at, level in enumerate(levels[:_SAMPLE_LEVELS]) if len(level) > 1]
        twins, rows = respellings([levels[at] for at in long], counts[long])
        # Among many levels, a few rows under a second spelling change nothing.
        if twins and (len(levels) <= _FEW_LEVELS or rows >= 0.01 * len(values)):
            yield (
                f"'{name}' has levels that differ only in spelling, such as {listed(twins, 3)}, "
                f"in {rows:,} row(s): unify them, {confirm}"
            )


def respellings(labels: Sequence[str], counts: np.ndarray) -> tuple[list[str], int]:
    """The commonest labels that differ only in case or punctuation, and all rows of rarer forms."""
    alike = defaultdict(list)
    for at, label in enumerate(labels):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".,;:!").strip(" '\"")
        alike[_BETWEEN_LETTERS.sub("", plain) or label].append(at)
    twins = [each for each in alike.values() if len(each) > 1]
    rarer = [int(counts[each].sum() - counts[each].max()) for each in twins]
    return [labels[at] for at in twins[np.argmax(rarer)]] if twins else [], sum(rarer)


def about_accents(features: pd.DataFrame) -> Iterator[str]:
    for name, values in features.items():
        levels = values.cat.categories[:_SAMPLE_LEVELS] if values.dtype == "category" else []
        if garbled := next(filter(_GARBLED.search, chain([name], levels)), None):
            yield (
                f"'{name}' has garbled letters, as in {garbled[:40]!r}: the file may be UTF-8 with "
                "a stray byte. --charset utf-8 shows where, so that you can correct it."
            )
            return


def _are_amounts(levels: list[str]) -> bool:
    if len(levels) <= 12 and not any(re.fullmatch(r"\d+[.,]\d+ \D{1,8}", each) for each in levels):
        return False
    units = [match[1] for level in levels if (match := _WITH_UNIT.fullmatch(level))]
    plain = sum(bool(re.fullmatch(r"[-+]?[\d.,]+", level)) for level in levels)
    return 2 * (plain + (len(units) if len(set(units)) <= 3 else 0)) > len(levels)
