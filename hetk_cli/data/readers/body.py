"""The rows under a header, without the empty rows, repeated headers and total among them."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from hetk_cli.data.columns.levels import spell
from hetk_cli.data.readers.raw import Row
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

_TOTALS = {"total", "total:", "totals", "totals:", "grand total", "sum"}
_CODE_FENCE = ["```"]  # copied with a table from a chat or a README
_A_HABIT = 3  # fewer short rows than this are more likely damage than the writer's way


class Unended(list[str]):
    """The fields of a last line that has no line end."""


def is_empty(cells: list[Any]) -> bool:
    for cell in cells:  # noqa: SIM110 (a generator would cost more than parsing the row)
        if not isinstance(cell, str) or cell.strip():
            return False
    return True


def data_rows(
    rows: Iterator[Row], width: int, header: list[Any] | None, every_row: bool
) -> Iterator[Row]:
    """Rows of `width` cells. Those that equal `header` are left out."""
    if width == 1:  # a blank line is a missing value
        rows = ((number, cells or [""]) for number, cells in rows)
    else:
        rows = _filled(rows, header, every_row)
    rows = _squared(rows, width)
    return rows if every_row else _above_total(rows)


def _filled(rows: Iterator[Row], header: list[Any] | None, every_row: bool) -> Iterator[Row]:
    skipped = 0
    for row in rows:
        cells = row[1]
        is_blank = is_empty(cells) and (len(cells) < 2 or not every_row)
        if is_blank or cells in (header, _CODE_FENCE):
            skipped += len(cells) > 1
        else:
            yield row
    if skipped:
        log.info(f"Skipped {skipped:,} row(s) that are empty or repeat the header.")


def _squared(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Spreadsheets leave out the empty cells at the end of a row, or add more."""
    short = first_short = 0
    fewest, looks_cut = width, False
    for number, cells in rows:
        looks_cut = False
        if len(cells) < width:
            looks_cut = len(cells) < fewest or isinstance(cells, Unended)
            short, first_short, fewest = short + 1, first_short or number, min(fewest, len(cells))
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width:
            if not is_empty(cells[width:]):
                raise InputError(
                    f"Row {number} has {len(cells)} fields, but the table has {width} columns. "
                    "Correct or delete the row, or check --separator and --header-row."
                )
            cells = cells[:width]
        yield number, cells
    if looks_cut:
        log.warning(
            f"Row {number}, the last, looks cut off: it has fewer than {width} fields. "
            "Check that the file was saved in full."
        )
    if short > looks_cut:
        log.log(
            logging.INFO if short >= _A_HABIT else logging.WARNING,
            f"{short:,} row(s) have fewer than {width} fields, first row {first_short}. "
            "The cells at their ends are read as missing.",
        )


def _above_total(rows: Iterator[Row]) -> Iterator[Row]:
    totals = 0
    held: Row | None = None  # a total, if it turns out to be the last row
    for row in rows:
        if held:
            yield held
            held = None
        if isinstance(first := row[1][0], str) and first.strip().lower() in _TOTALS:
            totals += 1
            held = row if totals == 1 and _only_numbers(row[1][1:]) else None
        if not held:
            yield row
    if held:
        log.warning(f"Skipped row {held[0]}, the last: it is a total.")


def _only_numbers(cells: list[Any]) -> bool:
    texts = [spell(cell).strip() for cell in cells]
    return any(texts) and not any(re.search(r"[^\W\d_]{2}", text) for text in texts)
