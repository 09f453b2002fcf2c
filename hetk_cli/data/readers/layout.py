"""Find the table in a sheet or CSV file: below titles, around empty rows, above a total."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, pairwise
from statistics import median_high
from typing import Any

from hetk_cli.data.levels import spell
from hetk_cli.data.readers.raw import Row, column_names
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")


def find_table(rows: Iterator[Row], header_row: int | None) -> tuple[list[str], Iterator[Row]]:
    """The column names, and the rows of data, each with one cell for each name."""
    rows = dropwhile(lambda row: row[0] < (header_row or 0) or _is_empty(row[1]), rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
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
    filled = [sum(map(bool, text)) for text in texts]
    usual = median_high(count for count in filled if count)
    return next(
        (
            at
            for at, (text, count) in enumerate(zip(texts, filled, strict=True))
            if (named := count + (len(text) > 1 and not text[0] and bool(text[1])))
            and named >= 0.75 * usual
            and 2 * named > max(filled)
        ),
        0,
    )


def _looks_like_data(header: list[str], below: list[list[str]]) -> bool:
    columns = [[row[at] for row in below if at < len(row) and row[at]] for at in range(len(header))]
    recurring = sum(name in column for name, column in zip(header, columns, strict=True))
    over_numbers = [
        name
        for name, column in zip(header, columns, strict=True)
        if name not in ("", "?")
        and column
        and all(_NUMBER.fullmatch(c) or c == "?" for c in column)
    ]
    if not over_numbers:
        return 2 * recurring > len(header) and header not in below
    if not all(map(_NUMBER.fullmatch, over_numbers)):
        return False
    # Numbered columns are names all the same: 0, 1, 2 or 2019, 2020.
    numbered = all(
        a.isdigit() and b.isdigit() and int(a) < int(b) for a, b in pairwise(over_numbers)
    )
    words_recur = any(
        name in column and not _NUMBER.fullmatch(name)
        for name, column in zip(header, columns, strict=True)
    )
    return words_recur or not (numbered and over_numbers[0].isdigit())


def _body(rows: Iterator[Row], width: int, header: list[Any] | None) -> Iterator[Row]:
    skipped = 0
    held: Row | None = None  # a row that is a total, if it turns out to be the last
    totals = 0
    for number, cells in rows:
        if not cells:
            continue
        first = cells[0].strip() if isinstance(cells[0], str) else "0"
        if cells == header or (not first and width > 1 and _is_empty(cells)):
            skipped += len(cells) > 1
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
        if _TOTAL.fullmatch(first) and (totals := totals + 1) == 1 and _only_numbers(cells[1:]):
            held = number, cells
        else:
            yield number, cells
    if held:
        log.warning(f"Skipped row {held[0]}, the last: it is a total.")
    if skipped:
        log.info(f"Skipped {skipped:,} row(s) that are empty or repeat the header.")


def _only_numbers(cells: list[Any]) -> bool:
    texts = [spell(cell).strip() for cell in cells]
    return any(texts) and not any(re.search(r"[^\W\d_]{2}", text) for text in texts)
