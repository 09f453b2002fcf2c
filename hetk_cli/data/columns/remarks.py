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
_ASIDE = r" ?(?:±|\+/?-) ?\d[\d.,]*| ?\[\w+\]| \([^()]+\)"  # a margin, a footnote or a note
_AFTER = rf"{_ASIDE}| ?[+*?†]+|\(\D+\)| (?:{_ROUGHLY}|max|(?:or|and) (?:more|less|{_BOUNDS}))\.?"
_UPPER_END = r"(?: ?[-–] ?| to )\d[\d.,]*"
_PATTERNS = {
    # These leave a number's scale alone. Any other word may be a unit, as the k of 1.5k is.
    REMARKS: f"(?i)(?:{_BEFORE}){_NUMBER}(?:{_AFTER})?|{_NUMBER}(?:{_AFTER})",
    ANY_WORDS: rf"(?i)\D*?{_NUMBER}\D*\pL(?:[23]|\D*)|\D*?{_NUMBER}(?:{_ASIDE}|{_UPPER_END}|\D*)",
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


def words_beside(cells: Cells, rows: np.ndarray) -> pd.Series:
    """For each of those rows that has more than a remark, its text with # for the number."""
    rows = rows & ~cells.by_row(matches(cells.text, _PATTERNS[REMARKS]))
    words = pc.replace_substring_regex(
        pc.utf8_lower(cells.text), f" ?{_NUMBER} ?", "#", max_replacements=1
    )
    words = pc.replace_substring_regex(words, r"#(?:[-–]|to) ?\d[\d.,]*$", "# to #")
    at = np.flatnonzero(rows)
    return pd.Series(cells.by_row(words.to_numpy(zero_copy_only=False), None)[at], at, object)


def usual_unit(words: pd.Series) -> str:
    """Words in fewer than five rows are not kept, since a compact model must not quote them."""
    counts = words.value_counts()
    return str(counts.index[0]) if len(counts) and counts.iloc[0] >= 5 else ""
