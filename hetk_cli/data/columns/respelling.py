"""Levels that another program has respelt: pandas reads 02002 as 2002, and keeps stray spaces."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.clock import clock_of, read_seconds
from hetk_cli.data.columns.dates import read_dates
from hetk_cli.data.columns.levels import factorize_text, spell
from hetk_cli.errors import InputError

_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d+)?")
_WHOLE = re.compile(r"[-+]?\d{1,15}(\.0)?")


def respelt(values: pd.Series, levels: Sequence[str], by_value: bool = False) -> pd.Series:
    """`values`, with each text that can stand for only one of `levels` spelt as that level.

    1.5 stands for 1.50 only `by_value`: as text, they may be two versions of a program.
    """
    if by_value:
        require_one_level(values, levels)
    codes, texts = factorize_text(values)
    meanings = {level: meaning(level, by_value) for level in levels}
    if by_value and (typed := _typed(levels)) is not None:
        meanings = dict(zip(levels, map(spell, pd.Series(typed)), strict=True))
    counts = Counter(meanings.values())
    meant = {key: level for level, key in meanings.items() if counts[key] == 1}
    spelt = [meant.get(meaning(text, by_value), text) for text in texts.to_pylist()]
    if spelt == texts.to_pylist():
        return values
    return pd.Series(np.array([*spelt, None], object)[codes], values.index, object, values.name)


def require_one_level(values: pd.Series, levels: Sequence[str]) -> None:
    """Raises if `values` are floats, and one could be either of two levels, like 3.1 and 3.10."""
    if values.dtype.kind != "f":
        return
    alike = defaultdict(list)
    for level in levels:
        if "." in level and _NUMBER.fullmatch(level):
            alike[float(level)].append(level)
    for value in values.unique():
        if len(twins := alike.get(value, [])) > 1:
            raise InputError(
                f"Column '{values.name}' holds codes, and the number {value} may be "
                f"{' or '.join(map(repr, twins))}. Give the column as text: read the file with "
                "hetk_cli.read_table, or with dtype=str."
            )


def _typed(levels: Sequence[str]) -> np.ndarray | None:
    """What `read_table` gives for the times or dates that a model has as levels."""
    if all(map(_NUMBER.fullmatch, levels)):  # the usual case, which need not wait for the readers
        return None
    if clock := clock_of(cells := Cells(pd.Series(levels))):
        return read_seconds(cells, clock).values["."]
    dates = read_dates(cells)
    if dates.strays.any() or dates.ambiguous.any():
        return None
    return dates.values[dates.proven or "dmy"]


def meaning(text: str, by_value: bool) -> str:
    text = unicodedata.normalize("NFC", text).strip()
    if (_NUMBER if by_value else _WHOLE).fullmatch(text):
        return spell(float(text))
    return text.lower() if text.lower() in ("true", "false") else text
