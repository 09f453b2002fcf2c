"""Advice for the cells that keep a column from being read as numbers, times or dates."""

import shlex

from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.numbers import NUMBERS, read_numbers
from hetk_cli.data.columns.readings import Readings
from hetk_cli.data.columns.remarks import ANY_WORDS, without_remarks

_MOST_MARKS, _LONGEST_MARK = 12, 40


def way_out(readings: Readings, strict: bool) -> str:
    if not readings.strays.any():
        return ""
    name = shlex.quote(str(readings.cells.series.name))
    flags = keeping_flags(readings, strict)
    remedy = f"keep the other cells with {flags}" if flags else "pass each such text to --missing"
    return f"Correct or empty the cell, or {remedy}. For codes, pass --categorical {name}."


def keeping_flags(readings: Readings, strict: bool = False) -> str:
    """`--numeric` for a number among words, and `--missing` for the rest. Empty if too many."""
    cells, strays, flags = readings.cells, readings.strays, []
    if not strict and readings.notation is NUMBERS:
        bare, rows = without_remarks(cells, strays, ANY_WORDS)
        if (rows := rows & read_numbers(bare).readable).any():
            strays, flags = strays & ~rows, [f"--numeric {shlex.quote(str(cells.series.name))}"]
    marks = [spell(each).strip() for each in cells.series[strays].unique()]
    if len(marks) > _MOST_MARKS or any(len(mark) > _LONGEST_MARK for mark in marks):
        return ""
    return " ".join([*flags, *(f"--missing {shlex.quote(mark)}" for mark in marks)])
