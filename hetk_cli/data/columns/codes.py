"""Codes that are written like decimal numbers: diagnoses such as 038.10, versions such as 3.10.

As numbers, 3.1 and 3.10 would merge. But measurements are padded with zeros too: all to one
length, or unevenly where a table has two sources. So padding alone does not make a code.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hetk_cli.data.columns.cells import Cells, matches
from hetk_cli.data.columns.names import names_a_quantity

_PADDED = r"\d+\.\d{1,2}0"
_ROWS_PER_CODE = 3
_FIRST_TENS = (10, 20, 30)  # of minor versions
_SPARSE = 0.3  # the share of whole numbers in use, within a column's range


def decimal_code(cells: Cells) -> str | None:
    """A cell that shows the column to hold codes, or None if it holds numbers."""
    if cells.series.dtype.kind != "O":
        return None
    if not matches(cells.text, rf"{_PADDED}|0\d+\.\d+").any():
        return None
    pointed = matches(cells.text, r"\d+\.\d{1,3}")
    if matches(cells.text, r"-.+|.*\.\d{4,}").any() or names_a_quantity(str(cells.series.name)):
        return None
    if any(matches(cells.text, rf"\d+\.\d{{{n}}}")[pointed].all() for n in (1, 2, 3)):
        return None

    spellings = _Spellings.of(cells, pointed)
    recur = spellings.rows.sum() >= _ROWS_PER_CODE * len(spellings.rows)
    zero_first = spellings.whole.str.match(r"0\d")
    padded = spellings.padded_beside_shorter()
    if zero_first.any() and (recur or padded.any()):
        return spellings.commonest(zero_first)
    if spellings.rows[padded].sum() < _ROWS_PER_CODE:
        return None
    if _are_versions(spellings, padded) or (recur and _are_in_families(spellings)):
        return spellings.commonest(padded)
    return None


@dataclass(frozen=True, eq=False)
class _Spellings:
    """A column's distinct cells that have a point: the digits on each side, and their rows."""

    whole: pd.Series
    fraction: pd.Series
    rows: pd.Series

    @classmethod
    def of(cls, cells: Cells, pointed: np.ndarray) -> "_Spellings":
        parts = pc.extract_regex(cells.text.filter(pointed), r"(?P<whole>\d+)\.(?P<fraction>\d+)")
        text_of_row = cells.by_row(np.arange(1, len(pointed) + 1), 0)
        rows = np.bincount(text_of_row, minlength=len(pointed) + 1)[1:]
        return cls(
            whole=parts.field("whole").to_pandas(),
            fraction=parts.field("fraction").to_pandas(),
            rows=pd.Series(rows[pointed]),
        )

    def padded_beside_shorter(self) -> pd.Series:
        """Which end in a zero that a number would not need, as 3.10 does beside 3.9."""
        length = self.fraction.str.len()
        shortest = length.groupby(self.whole).transform("min")
        return self.fraction.str.endswith("0") & (length > shortest)

    def commonest(self, among: pd.Series) -> str:
        at = self.rows[among].idxmax()
        return f"{self.whole[at]}.{self.fraction[at]}"


def _are_versions(spellings: _Spellings, padded: pd.Series) -> bool:
    """Whether the fractions count upwards, 8, 9, 10, 11. A count has no 05, and 40 follows 39."""
    if spellings.fraction.str.match(r"0\d").any():
        return False
    minors = spellings.fraction.astype(int)
    tens = minors[padded]
    return bool((tens.isin(_FIRST_TENS) | (tens - 1).isin(minors[minors > 9])).all())


def _are_in_families(spellings: _Spellings) -> bool:
    """Whether a few scattered whole numbers have several fractions each, as 250.1 and 250.2 do.

    Measurements fill their range, and a price list has about one price to a whole number.
    """
    wholes = np.unique(spellings.whole.astype(float))
    values = np.unique((spellings.whole + "." + spellings.fraction).astype(float))
    if len(wholes) < 2:
        return False
    are_scattered = np.mean(np.diff(wholes) == 1) <= 0.5 and len(wholes) < _SPARSE * np.ptp(wholes)
    return bool(are_scattered and len(values) >= 1.5 * len(wholes))
