"""Find the header in a sheet or CSV file: below titles, and above any further headings."""

import logging
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, pairwise, zip_longest
from statistics import median_high

from hetk_cli.data.columns.cells import BLANKS
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.readers.body import data_rows, is_empty
from hetk_cli.data.readers.comments import without_comments
from hetk_cli.data.readers.raw import Request, Row, column_names
from hetk_cli.data.readers.row_samples import (
    NUMBER,
    SAMPLE_ROWS,
    Texts,
    are_names,
    are_numbers,
    columns_of,
    extent,
    is_missing,
    peek,
)
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

Heading = dict[str, tuple[str, ...]]  # each column's name, and its cells in the skipped rows

_MOST_SUBHEADS = 10


def find_table(rows: Iterator[Row], request: Request) -> tuple[Heading, Iterator[Row]]:
    """The columns, and the rows of data, each with one cell for each column."""
    header_row, skip_rows = request.options.header_row, request.options.skip_rows
    if not header_row:
        rows = without_comments(rows, has_header=header_row is None)
    rows = dropwhile(lambda row: row[0] < (header_row or 0) or is_empty(row[1]), rows)
    texts, rows = peek(rows, SAMPLE_ROWS)
    if not texts:
        where = f" from row {header_row} on. Check --header-row" if header_row else ""
        raise InputError(f"The file is empty{where}.")

    at = 0 if header_row is not None else _header_position(texts)
    number, header = (0, []) if header_row == 0 else next(islice(rows, at, None))
    names = texts[at] if header else []
    if header and _has_row_names(names, texts[at + 1 :]):
        log.info("The header is one field short, so each row's first field is its name: left out.")
        rows = ((number, cells[1:]) for number, cells in rows)
    subheads, rows = peek(rows, min(skip_rows or 0, _MOST_SUBHEADS))
    below, rows = peek(islice(rows, skip_rows, None), SAMPLE_ROWS)

    is_data = bool(header) and _looks_like_data(names, below)
    if header_row is None:
        is_numbers = skip_rows is None and are_numbers(names)
        later = _later_names(below) if is_data or is_numbers else None
        if later is not None:
            later_number, _ = next(islice(rows, later, None))
            raise InputError(
                f"Row {number} looks like data, and row {later_number} like column names. "
                f"Pass --header-row {later_number}."
            )
        if is_data:
            raise InputError(_about_missing_names(number, names, titles=at))
    if at:
        log.info(f"Took row {number} as the header, below {at} other(s). --header-row overrides.")
    if header and skip_rows is None and not request.every_row:
        _question_subheads([[] if row == texts[at] else row for row in below])

    width = max(map(extent, [names, *below]))
    names = column_names(names[:width] if header else [""] * width)
    columns = chain(zip_longest(*subheads, fillvalue=""), [()] * len(names))
    by_chance = is_data or max((len(spell(name)) for name in header), default=0) <= 3
    body = data_rows(rows, len(names), None if by_chance else header, request.every_row)
    return dict(zip(names, columns, strict=False)), body


def _about_missing_names(number: int, cells: list[str], titles: int) -> str:
    """For row `number`, which looks like data and lies below so many `titles`."""
    skip = f" --skip-rows {titles}" if titles else ""
    message = (
        f"Row {number} looks like data, not like column names. "
        f"If the file has no names, pass --header-row 0{skip}."
    )
    if _are_distinct(cells):
        message += f" If these are the names, pass --header-row {number}."
    return message


def _later_names(below: Texts) -> int | None:
    """The position of the first row that could be the header."""
    return next((at for at, row in enumerate(below) if _heads_numbers(row, below[at + 1 :])), None)


def _are_distinct(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(set(filled)) == len(filled)


def _heads_numbers(row: list[str], below: Texts) -> bool:
    """Whether `row` is a full row of words, above a table with numbers in it."""
    if not any(row) or any(map(NUMBER.fullmatch, row)) or not _are_distinct(row):
        return False
    columns = columns_of(below)
    is_full = extent(row) >= max(map(extent, below), default=0)
    return is_full and any(map(are_numbers, columns)) and are_names(row, below)


def _header_position(texts: Texts) -> int:
    """The first row that is about as full as the table. The corner cell may be empty."""
    if len(texts[0]) > 1 and _has_row_names(texts[0], texts[1:]) and texts[1][0].isdigit():
        return 0
    filled = {at: count for at, text in enumerate(texts) if (count := sum(map(bool, text)))}
    width = median_high(len(texts[at]) for at in filled)
    fullest = max(count for at, count in filled.items() if len(texts[at]) == width)
    needed = max(0.75 * median_high(filled.values()), fullest / 2 + 0.5)
    corner = [len(text) > 1 and not text[0] and bool(text[1]) for text in texts]
    first = next(at for at, count in filled.items() if count + corner[at] >= needed)
    # A long preamble can outnumber the table's rows here. The table is wider, and has its names.
    wider = next(
        (at for at in filled if at > first and extent(texts[at]) > len(texts[first])), None
    )
    if wider is not None and _heads_numbers(texts[wider], texts[wider + 1 :]):
        is_table = all(len(text) > len(texts[first]) for text in texts[wider:] if any(text))
        return wider if is_table else first
    return first


def _has_row_names(header: list[str], below: Texts) -> bool:
    """As R writes a table: each row has one more field than the header, and a name of its own."""
    below = [row for row in below if any(row)]
    if {len(row) for row in below} != {len(header) + 1} or not any(row[-1] for row in below):
        return False
    names = {row[0] for row in below if row[0].isdigit() or not NUMBER.fullmatch(row[0])}
    return len(header) > 1 and len(names) == len(below)


def _looks_like_data(header: list[str], below: Texts) -> bool:
    """Whether numbers head the columns of numbers, or words the columns in which they recur."""
    heads, recurring, varied = [], [], 0
    for name, cells in zip(
        header, columns_of([row for row in below if row != header]), strict=False
    ):
        if name not in BLANKS and cells and all(map(NUMBER.fullmatch, cells)):
            heads.append(name)
        elif name in cells or len(set(cells)) < len(cells) / 2:
            recurring.append(name in cells)
            varied += name in cells and len(set(cells)) > 1  # a shopping basket repeats its names
    if not heads:
        return varied > max(1, len(recurring) / 2)
    if not all(map(NUMBER.fullmatch, heads)):
        return False
    if any(recurring) or not all(map(str.isdigit, heads)):
        return True
    steps = {float(b) - float(a) for a, b in pairwise(heads)}  # 0, 1, 2 or 2010, 2015, 2020
    return len(steps) > 1 or min(steps, default=1) <= 0


def _question_subheads(below: Texts) -> None:
    """Questions, units or types under the header are unlike all the cells beneath them."""
    rest = columns_of(below[_MOST_SUBHEADS // 2 :])
    numeric = {at for at, cells in enumerate(rest) if len(cells) >= 5 and are_numbers(cells)}
    levels = {at: set(cells) for at, cells in enumerate(rest) if 5 * len(set(cells)) < len(cells)}
    count, certain = 0, False
    for position, row in enumerate(below[: _MOST_SUBHEADS // 2], 1):
        cells = {at: cell for at, cell in enumerate(row) if not is_missing(cell)}
        words = [not NUMBER.search(cells[at][:2]) for at in numeric & cells.keys()]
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
