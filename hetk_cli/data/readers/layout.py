"""Find the table in a sheet or CSV file: below titles, around empty rows, above a total."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, pairwise
from statistics import median_high
from typing import Any

from hetk_cli.data.columns.levels import spell
from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.raw import Row, column_names
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_TOTALS = {"total", "total:", "totals", "totals:", "grand total", "sum"}


def find_table(rows: Iterator[Row], header_row: int | None) -> tuple[list[str], Iterator[Row]]:
    """The column names, and the rows of data, each with one cell for each name."""
    rows = dropwhile(lambda row: row[0] < (header_row or 0) or _is_empty(row[1]), rows)
    sample = []
    for row in islice(rows, _SAMPLE_ROWS):
        check_size(columns=len(row[1]))
        sample.append(row)
    if not sample:
        where = f" from row {header_row} on. Check --header-row" if header_row else ""
        raise InputError(f"The file is empty{where}.")
    texts = [[spell(cell).strip() for cell in cells] for _, cells in sample]
    if header_row == 0:
        width = max(_extent(text) for text in texts)
        return column_names([""] * width), _body(chain(sample, rows), width, header=None)

    at = 0 if header_row else _header_position(texts)
    number, header = sample[at]
    if header_row is None and _looks_like_data(texts[at], texts[at + 1 :]):
        raise InputError(
            f"Row {number} looks like data, not like column names. Pass --header-row 0 if the "
            f"file has no names, or the number of their row, such as --header-row {number}."
        )
    if at:
        log.info(f"Took row {number} as the header, below {at} other(s). --header-row overrides.")
    width = min(len(header), max(_extent(text) for text in texts[at:]))
    return column_names(texts[at][:width]), _body(chain(sample[at + 1 :], rows), width, header)


def _is_empty(cells: list[Any]) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else True for cell in cells)


def _extent(text: list[str]) -> int:
    return max((at for at, cell in enumerate(text, 1) if cell), default=0)


def _header_position(texts: list[list[str]]) -> int:
    """The first row that is about as full as the table. The corner cell may be empty."""
    filled = {at: count for at, text in enumerate(texts) if (count := sum(map(bool, text)))}
    width = median_high(len(texts[at]) for at in filled)
    fullest = max(count for at, count in filled.items() if len(texts[at]) == width)
    needed = max(0.75 * median_high(filled.values()), fullest / 2 + 0.5)
    corner = [len(text) > 1 and not text[0] and bool(text[1]) for text in texts]
    return next(at for at, count in filled.items() if count + corner[at] >= needed)


def _looks_like_data(header: list[str], below: list[list[str]]) -> bool:
    """Whether every column of numbers has a number at its head, and not one of a series."""
    heads, words_recur = [], False
    for at, name in enumerate(header):
        column = {row[at] for row in below if at < len(row)} - {"", "?"}
        if name not in ("", "?") and column and all(map(_NUMBER.fullmatch, column)):
            heads.append(name)
        else:
            words_recur |= name in column
    if not heads or not all(map(_NUMBER.fullmatch, heads)):
        return False
    if words_recur or not all(map(str.isdigit, heads)):
        return True
    steps = {float(b) - float(a) for a, b in pairwise(heads)}  # 0, 1, 2 or 2010, 2015, 2020
    return len(steps) > 1 or min(steps, default=1) <= 0


def _body(rows: Iterator[Row], width: int, header: list[Any] | None) -> Iterator[Row]:
    if width == 1 or max(len(spell(name)) for name in header or [""]) <= 3:
        header = None  # a row of data could equal such names by chance
    skipped = totals = 0
    held: Row | None = None  # a total, if it turns out to be the last row
    for number, cells in rows:
        cells = cells or [""]  # in a table of one column, a blank line is a missing value
        first = cells[0].strip() if isinstance(cells[0], str) else None
        if cells == header or (first == "" and width > 1 and _is_empty(cells)):
            skipped += 1 if len(cells) > 1 else 0
            continue
        if len(cells) != width:
            if len(cells) < width or not _is_empty(cells[width:]):
                raise InputError(
                    f"Row {number} has {len(cells)} field(s), but the table has {width} columns. "
                    "Correct or delete the row, or check --separator and --header-row."
                )
            cells = cells[:width]
        if held:
            yield held
            held = None
        if first and first.lower() in _TOTALS:
            totals += 1
            held = (number, cells) if totals == 1 and _only_numbers(cells[1:]) else None
        if not held:
            yield number, cells
    if held:
        log.warning(f"Skipped row {held[0]}, the last: it is a total.")
    if skipped:
        log.info(f"Skipped {skipped:,} row(s) that are empty or repeat the header.")


def _only_numbers(cells: list[Any]) -> bool:
    texts = [spell(cell).strip() for cell in cells]
    return any(texts) and not any(re.search(r"[^\W\d_]{2}", text) for text in texts)
