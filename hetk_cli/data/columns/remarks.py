"""Numbers with something written beside them: <20, 41.5 approx, 12 kg."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hetk_cli.data.columns.cells import Cells, matches

REMARKS, ANY_WORDS = "remarks", "words"

_NUMBER = r"([-+−]?[$€£¥₹]?(?:\d[\d.,'’ ]*\d|\d|[.,]\d+)(?:e[-+]?\d+)?(?: ?[%$€£¥₹])?)"
_ROUGHLY = "about|approx|approximately|around|ca|circa|est|estimate|estimated|roughly"
_BOUNDS = "over|under|above|below|up to|at least|at most|(?:less|more|greater) than|max"
_BEFORE = rf"(?:[<>]=?|[≤≥~≈]) ?|(?:{_ROUGHLY}|{_BOUNDS}|min|c)(?:\. ?| )"
_AFTER = rf" ?[+*?†]+| ?\(\D+\)| (?:{_ROUGHLY}|max|(?:or|and) (?:more|less|{_BOUNDS}))\.?"
_PATTERNS = {
    # These leave a number's scale alone. Any other word may be a unit, as the k of 1.5k is.
    REMARKS: f"(?i)(?:{_BEFORE}){_NUMBER}(?:{_AFTER})?|{_NUMBER}(?:{_AFTER})",
    ANY_WORDS: rf"(?i)\D*?{_NUMBER}\D*\pL(?:[23]|\D*)|\D*?{_NUMBER}\D*",
}


class Bare(NamedTuple):
    """A column without its remarks, and the rows that had one."""

    cells: Cells
    rows: np.ndarray


def without_remarks(cells: Cells, unreadable: np.ndarray, which: str) -> Bare:
    """Only the `unreadable` rows are changed."""
    if not unreadable.any():
        return Bare(cells, unreadable)
    pattern = _PATTERNS[which]
    if not (rows := unreadable & cells.by_row(matches(cells.text, pattern))).any():
        return Bare(cells, rows)
    numbers = pc.replace_substring_regex(cells.text, f"^(?:{pattern})$", r"\1\2")
    values = cells.series.to_numpy(object, copy=True)
    values[rows] = cells.by_row(numbers.to_numpy(zero_copy_only=False), None)[rows]
    return Bare(Cells(pd.Series(values, cells.series.index, object, cells.series.name)), rows)
