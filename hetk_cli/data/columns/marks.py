"""What `--missing` and `--skip-rows` take out of a table, in training and again in new rows."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells, among
from hetk_cli.data.columns.dates import read_dates
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.names import Names, loose
from hetk_cli.data.columns.numbers import read_numbers
from hetk_cli.data.readers.raw import RawTable
from hetk_cli.data.table import Column

log = logging.getLogger(__name__)


def unmarked(values: pd.Series, marks: Sequence[str], decimal: str | None) -> pd.Series:
    """`values`, missing where they equal a mark: as text, as a number or as a date."""
    if not marks:
        return values
    cells, marks = Cells(values), [mark.strip() for mark in marks]
    marked = cells.by_row(among(cells.text, marks))
    numbers = [float(mark) for mark in marks if re.fullmatch(r"[-+]?\d+(\.\d+)?", mark)]
    if numbers and values.dtype.kind not in "bM":
        readings = read_numbers(cells)
        marked |= np.isin(readings.values[readings.proven or decimal or ","], numbers)
    if dates := [mark for mark in marks if re.match(r"\d{4}-\d\d-\d\d", mark)]:
        readings, wanted = read_dates(cells), read_dates(Cells(pd.Series(dates)))
        order = readings.proven or "dmy"
        marked |= np.isin(readings.values[order], wanted.values[order][wanted.readable])
    return values.mask(marked)


def as_in_training(batches: Iterator[RawTable], columns: Sequence[Column]) -> Iterator[RawTable]:
    """A new file without the headings that training skipped, and with the zeros that it omits."""
    # By their text and not by their count, so that a file without them loses no row.
    by_row = zip_longest(*(column.subheads for column in columns), fillvalue="")
    subheads = [
        {c.name: text for c, text in zip(columns, row, strict=True) if text} for row in by_row
    ]
    for raw in batches:
        cells, names = raw.cells, Names(raw.cells.columns)
        while subheads and len(cells):
            if _starts_with(cells, subheads.pop(0), names):
                log.info(
                    f"Skipped row {cells.index[0]}, a heading, as --skip-rows did in training."
                )
                cells = cells.iloc[1:]
        if raw.omits_zeros:
            absent = [c.name for c in columns if re.fullmatch(r"feature_\d+", c.name)]
            cells = cells.reindex(columns=cells.columns.union(absent, sort=False), fill_value=0.0)
        if len(cells):
            yield replace(raw, cells=cells)


def _starts_with(cells: pd.DataFrame, heading: dict[str, str], names: Names) -> bool:
    """Whether most of a heading's cells are in the first row: a question may be reworded."""
    first = cells.iloc[0]
    same = sum(
        name in names and loose(spell(first[names.find(name, "a feature")])) == loose(text)
        for name, text in heading.items()
    )
    return 2 * same > len(heading)
