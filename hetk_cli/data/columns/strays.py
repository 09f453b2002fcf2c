"""Advice for the cells that keep a column from being read as numbers, times or dates."""

import shlex

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.numbers import NUMBERS, read_numbers
from hetk_cli.data.columns.readings import Readings
from hetk_cli.data.columns.remarks import ANY_WORDS, without_remarks, words_beside

_MOST_MARKS, _LONGEST_MARK, _FEW_REMARKS = 12, 40, 0.2
_MULTIPLES = ("#k", "#m", "#mn", "#bn", "#million", "#billion")


def way_out(readings: Readings, strict: bool) -> str:
    if not readings.strays.any():
        return ""
    name = shlex.quote(str(readings.cells.series.name))
    flags = keeping_flags(readings, strict)
    remedy = f", or keep the other cells with {flags}" if flags else ""
    if readings.notation is not NUMBERS and read_numbers(readings.cells).readable.mean() > 0.5:
        return f"Correct or empty the cell{remedy}. For numbers, pass --numeric {name}."
    return f"Correct or empty the cell{remedy}. For codes, pass --categorical {name}."


def keeping_flags(readings: Readings, strict: bool = False) -> str:
    """`--numeric` for a number among words, and `--missing` for the rest. Empty if that harms."""
    cells, strays, flags = readings.cells, readings.strays, []
    if not strict and readings.notation is NUMBERS:
        bare, rows = without_remarks(cells, strays, ANY_WORDS)
        numbers = read_numbers(bare)
        words = words_beside(cells, rows := rows & numbers.readable)
        rows[words.index] = _share_a_scale(readings, numbers, words)
        if rows.any():
            strays, flags = strays & ~rows, [f"--numeric {shlex.quote(str(cells.series.name))}"]
    marks = [spell(each).strip() for each in cells.series[strays].unique()]
    if len(marks) > _MOST_MARKS or any(len(mark) > _LONGEST_MARK for mark in marks):
        return ""
    if read_numbers(Cells(pd.Series(marks, dtype=object))).readable.any():
        return ""  # a mark holds in every column
    return " ".join([*flags, *(f"--missing {shlex.quote(mark)}" for mark in marks)])


def _share_a_scale(plain: Readings, bare: Readings, words: pd.Series) -> bool:
    """Whether each word's numbers are like the plain ones: 1.5k among hundreds is not 1.5.

    Several words are remarks only if they are in few of the rows. Otherwise they are units.
    """
    if words.nunique() > 1 and len(words) > _FEW_REMARKS * plain.filled.sum():
        return False
    if not plain.readable.any():
        return True
    values = np.fmin(*bare.values.values())
    others, own = values[plain.readable], pd.Series(values[words.index], words)
    medians = own.groupby(level=0).median()
    return bool(
        medians.between(others.min(), others.max()).all() and not words.isin(_MULTIPLES).any()
    )
