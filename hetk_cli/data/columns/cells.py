"""A column as its distinct texts, so that each is examined once however often it occurs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.columns.levels import as_category, factorize_text
from hetk_cli.errors import InputError

BLANKS = frozenset(["", "?"])
# Missing among numbers and dates, but levels among text: NA is also Namibia.
_WORDS = r"na n/a n.a. nan -nan nat <na> null \n none nil missing - -- – — ."
_SHEET_ERRORS = "#n/a #div/0! #value! #ref! #num! #name? #null!"
PLACEHOLDERS = frozenset(_WORDS.split() + _SHEET_ERRORS.split())


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which of `text` match `pattern` from end to end."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def among(text: pa.Array, choices: Iterable[str]) -> np.ndarray:
    return pc.is_in(text, pa.array(list(choices), text.type)).to_numpy(zero_copy_only=False)


def _usual_spelling(text: pa.Array) -> pa.Array:
    """Undo what programs do to levels that they take for numbers or booleans: 1.0, TRUE."""
    if matches(text, r"(?i)-?\d+\.0|true|false").any():
        text = pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
        for word in "True", "False":
            text = pc.replace_substring_regex(text, f"(?i)^{word}$", word)
    return text


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a raw table. The index of `series` numbers its rows, for messages."""

    series: pd.Series

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, pa.Array]:
        return factorize_text(self.series)

    @cached_property
    def text(self) -> pa.Array:
        """The distinct texts, trimmed."""
        return pc.utf8_trim_whitespace(self._factorized[1])

    @cached_property
    def empty(self) -> np.ndarray:
        """Which of `text` are missing in a column of any type."""
        return among(self.text, BLANKS)

    @cached_property
    def filled(self) -> np.ndarray:
        """Which of `text` are neither empty nor a placeholder such as NA."""
        return ~self.empty & ~among(pc.utf8_lower(self.text), PLACEHOLDERS)

    def by_row(self, by_text: np.ndarray, missing: object = False) -> np.ndarray:
        """Spread one value for each of `text` over the rows."""
        return np.append(by_text, np.array([missing], by_text.dtype))[self._factorized[0]]

    def category(self, *, as_written: bool = False) -> pd.Series:
        codes, text = self._factorized
        if self.empty.any():
            text = pc.if_else(self.empty, None, text)
        values = as_category(codes, text if as_written else _usual_spelling(text))
        return pd.Series(values, self.series.index, name=self.series.name, copy=False)

    def first(self, rows: np.ndarray) -> str:
        """The text of the first of the marked rows, short enough for a message."""
        text = str(self.series.iloc[rows.argmax()])
        return repr(text if len(text) <= 40 else text[:39] + "…")

    def error(self, rows: np.ndarray, complaint: str) -> InputError:
        """Name the first of the marked rows."""
        others = f" (and {rows.sum() - 1:,} more)" if rows.sum() > 1 else ""
        place = f"Column '{self.series.name}', row {self.series.index[rows.argmax()]}{others}"
        return InputError(f"{place}: {self.first(rows)} {complaint}")
