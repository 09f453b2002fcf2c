"""Find the header in a sheet or CSV file: below titles, and above any further headings."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, pairwise, zip_longest
from statistics import median_high

from hetk_cli.data.columns.cells import BLANKS, PLACEHOLDERS
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.body import data_rows, is_empty
from hetk_cli.data.readers.raw import Request, Row, column_names
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

Heading = dict[str, tuple[str, ...]]  # each column's name, and its cells in the skipped rows
Texts = list[list[str]]

_SAMPLE_ROWS = 100
_MOST_SUBHEADS = 10
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def find_table(rows: Iterator[Row], request: Request) -> tuple[Heading, Iterator[Row]]:
    """The columns, and the rows of data, each with one cell for each column."""
    header_row, skip_rows = request.options.header_row, request.options.skip_rows
    rows = dropwhile(lambda row: row[0] < (header_row or 0) or is_empty(row[1]), rows)
    texts, rows = _peek(rows, _SAMPLE_ROWS)
    if not texts:
        where = f" from row {header_row} on. Check --header-row" if header_row else ""
        raise InputError(f"The file is empty{where}.")

    at = 0 if header_row is not None else _header_position(texts)
    number, header = (0, []) if header_row == 0 else next(islice(rows, at, None))
    names = texts[at] if header else []
    if header and _has_row_names(names, texts[at + 1 :]):
        log.info("The header is one field short, so each row's first field is its name: left out.")
        rows = ((number, cells[1:]) for number, cells in rows)
    subheads, rows = _peek(rows, min(skip_rows or 0, _MOST_SUBHEADS))
    below, rows = _peek(islice(rows, skip_rows, None), _SAMPLE_ROWS)

    is_data = bool(header) and _looks_like_data(names, below)
    if is_data and header_row is None:
        raise InputError(
            f"Row {number} looks like data, not like column names. Pass --header-row 0 if the "
            f"file has no names, or the number of their row, such as --header-row {number}."
        )
    if at:
        log.info(f"Took row {number} as the header, below {at} other(s). --header-row overrides.")
    if header and skip_rows is None and not request.every_row:
        _question_subheads([[] if row == texts[at] else row for row in below])

    width = max(map(_extent, [names, *below]))
    names = column_names(names[:width] if header else [""] * width)
    columns = chain(zip_longest(*subheads, fillvalue=""), [()] * len(names))
    by_chance = is_data or max((len(spell(name)) for name in header), default=0) <= 3
    body = data_rows(rows, len(names), None if by_chance else header, request.every_row)
    return dict(zip(names, columns, strict=False)), body


def _peek(rows: Iterator[Row], count: int) -> tuple[Texts, Iterator[Row]]:
    """The first rows as text, and all the rows."""
    sample = []
    for row in islice(rows, count):
        check_size(columns=len(row[1]))
        sample.append(row)
    return [[spell(cell).strip() for cell in cells] for _, cells in sample], chain(sample, rows)


def _extent(text: list[str]) -> int:
    return max((at for at, cell in enumerate(text, 1) if cell), default=0)


def _columns(texts: Texts) -> list[list[str]]:
    """The cells of each column that are not blank."""
    return [[c for c in cells if c not in BLANKS] for cells in zip_longest(*texts, fillvalue="")]


def _header_position(texts: Texts) -> int:
    """The first row that is about as full as the table. The corner cell may be empty."""
    if len(texts[0]) > 1 and _has_row_names(texts[0], texts[1:]) and texts[1][0].isdigit():
        return 0
    filled = {at: count for at, text in enumerate(texts) if (count := sum(map(bool, text)))}
    width = median_high(len(texts[at]) for at in filled)
    fullest = max(count for at, count in filled.items() if len(texts[at]) == width)
    needed = max(0.75 * median_high(filled.values()), fullest / 2 + 0.5)
    corner = [len(text) > 1 and not text[0] and bool(text[1]) for text in texts]
    return next(at for at, count in filled.items() if count + corner[at] >= needed)


def _has_row_names(header: list[str], below: Texts) -> bool:
    """As R writes a table: each row has one more field than the header, and a name of its own."""
    below = [row for row in below if any(row)]
    if {len(row) for row in below} != {len(header) + 1} or not any(row[-1] for row in below):
        return False
    names = {row[0] for row in below if row[0].isdigit() or not _NUMBER.fullmatch(row[0])}
    return len(header) > 1 and len(names) == len(below)


def _looks_like_data(header: list[str], below: Texts) -> bool:
    """Whether numbers head the columns of numbers, or words the columns in which they recur."""
    heads, recurring, varied = [], [], 0
    for name, cells in zip(header, _columns([row for row in below if row != header]), strict=False):
        if name not in BLANKS and cells and all(map(_NUMBER.fullmatch, cells)):
            heads.append(name)
        elif name in cells or len(set(cells)) < len(cells) / 2:
            recurring.append(name in cells)
            varied += name in cells and len(set(cells)) > 1  # a shopping basket repeats its names
    if not heads:
        return varied > max(1, len(recurring) / 2)
    if not all(map(_NUMBER.fullmatch, heads)):
        return False
    if any(recurring) or not all(map(str.isdigit, heads)):
        return True
    steps = {float(b) - float(a) for a, b in pairwise(heads)}  # 0, 1, 2 or 2010, 2015, 2020
    return len(steps) > 1 or min(steps, default=1) <= 0


def _question_subheads(below: Texts) -> None:
    """Questions, units or types under the header are unlike all the cells beneath them."""
    rest = _columns(below[_MOST_SUBHEADS // 2 :])
    numeric = {at for at, cells in enumerate(rest) if len(cells) >= 5 and _are_numbers(cells)}
    levels = {at: set(cells) for at, cells in enumerate(rest) if 5 * len(set(cells)) < len(cells)}
    count, certain = 0, False
    for position, row in enumerate(below[: _MOST_SUBHEADS // 2], 1):
        cells = {at: cell for at, cell in enumerate(row) if not _is_missing(cell)}
        words = [not _NUMBER.search(cells[at][:2]) for at in numeric & cells.keys()]
        novel = [cells[at] not in levels[at] for at in levels.keys() & cells.keys()]
        if not all(words + novel) or (cells and not words and len(novel) < 3):
            break
        if cells:
            count, certain = position, certain or len(words) >= 2
    advice = (
        f"The {count} row(s) under the header look like more headings, not like data. "
        f"Pass --skip-rows {count} to leave them out, or --skip-rows 0 to keep them."
    )
    if certain:
        raise InputError(advice)
    if count:
        log.warning(advice)


def _is_missing(cell: str) -> bool:
    return cell in BLANKS or cell.lower() in PLACEHOLDERS


def _are_numbers(cells: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells)) and all(
        _NUMBER.fullmatch(cell) or _is_missing(cell) for cell in cells
    )
