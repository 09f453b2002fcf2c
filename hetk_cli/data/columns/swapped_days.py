"""Undo what a spreadsheet does to dates in the other country's order.

Excel in the United States opens 03/04/2024, the 3rd of April, as the 4th of March. It cannot read
13/04/2024, and leaves that as text. So every converted cell has a day of 12 or less, and every
cell of text has a later one. The converted cells are known by their spelling, 2024-03-04.
"""

import logging

import pandas as pd
import pyarrow.compute as pc

from hetk_cli.data.columns.cells import Cells, matches

log = logging.getLogger(__name__)

_EARLY = r"(0?[1-9]|1[0-2])"
_LATE = r"(1[3-9]|2\d|3[01])"
_REST = r"[-/.]\d\d(\d\d)?([ T,].*)?"
_CONVERTED = r"\d{4}-\d\d-\d\d([ T].*)?"
_CONVERTED_EARLY = rf"\d{{4}}-\d\d-{_EARLY}([ T].*)?"
_SAME_EITHER_WAY = "|".join(rf"\d{{4}}-{each:02}-{each:02}.*" for each in range(1, 13))
_LEFT_AS_TEXT = rf"({_LATE}[-/.]{_EARLY}|{_EARLY}[-/.]{_LATE}){_REST}"
_ANY_TEXT = rf"\d\d?[-/.]\d\d?{_REST}"

_EARLY_SHARE = 12 / 30.4  # of the days in a month
_LEAST_TEXT = 0.1  # less is a few typed cells, as among dates that are all on the 1st
_BY_CHANCE = 0.01


def unswapped(cells: Cells) -> Cells:
    """`cells`, with day and month changed back where a spreadsheet has swapped them."""
    if cells.series.dtype.kind != "O":
        return cells
    converted = matches(cells.text, _CONVERTED)
    if not converted.any() or converted.all():
        return cells
    left = matches(cells.text, _ANY_TEXT)
    if cells.by_row(left).sum() < _LEAST_TEXT * cells.by_row(left | converted).sum():
        return cells
    is_parted_at_12 = (
        matches(cells.text, _CONVERTED_EARLY)[converted].all()
        and matches(cells.text, _LEFT_AS_TEXT)[left].all()
    )
    if not is_parted_at_12:
        return cells

    rows = cells.by_row(converted & ~matches(cells.text, _SAME_EITHER_WAY))
    if not rows.any():
        return cells
    chance = _EARLY_SHARE ** converted.sum() * (1 - _EARLY_SHARE) ** left.sum()
    if chance > _BY_CHANCE:
        raise cells.error(
            rows,
            f"stands beside {cells.first(cells.by_row(left))}, so a spreadsheet may have swapped "
            "its day and month. Check it, and write all of the column's dates in one way.",
        )
    log.warning(
        f"A spreadsheet had swapped the day and the month in {rows.sum():,} row(s) of "
        f"'{cells.series.name}', such as {cells.first(rows)}: they were swapped back."
    )
    # With slashes, a cell no longer passes for converted, and is never swapped twice.
    swapped = pc.replace_substring_regex(cells.text, r"^(\d{4})-(\d\d)-(\d\d)", r"\1/\3/\2")
    values = cells.series.to_numpy(object, copy=True)
    values[rows] = cells.by_row(swapped.to_numpy(zero_copy_only=False), None)[rows]
    return Cells(pd.Series(values, index=cells.series.index, dtype=object, name=cells.series.name))
