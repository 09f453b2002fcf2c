"""A look at a file's first rows, as text, to tell names from data."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from hetk_cli.data.columns.cells import BLANKS, PLACEHOLDERS
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.raw import Row

Texts = list[list[str]]

SAMPLE_ROWS = 100
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def peek(rows: Iterator[Row], count: int) -> tuple[Texts, Iterator[Row]]:
    """The first rows as text, and all the rows."""
    sample = []
    for row in islice(rows, count):
        check_size(columns=len(row[1]))
        sample.append(row)
    return [[spell(cell).strip() for cell in cells] for _, cells in sample], chain(sample, rows)


def extent(text: list[str]) -> int:
    """The count of a row's cells, up to the last that is filled."""
    return max((at for at, cell in enumerate(text, 1) if cell), default=0)


def columns_of(texts: Texts) -> list[list[str]]:
    """The cells of each column that are not blank."""
    return [[c for c in cells if c not in BLANKS] for cells in zip_longest(*texts, fillvalue="")]


def is_missing(cell: str) -> bool:
    return cell in BLANKS or cell.lower() in PLACEHOLDERS


def are_numbers(cells: list[str]) -> bool:
    return any(map(NUMBER.fullmatch, cells)) and all(
        NUMBER.fullmatch(cell) or is_missing(cell) for cell in cells
    )


def are_names(row: list[str], below: Texts) -> bool:
    """Whether `row` shows itself to be a header: words above numbers, and above other words."""
    unlike = []
    for name, cells in zip(row, columns_of(below), strict=False):
        if is_missing(name):
            continue
        if are_numbers(cells):
            unlike.append(name[0].isalpha() or not NUMBER.search(name))
        elif 2 * len(set(cells)) < len(cells):
            unlike.append(name not in cells)
    return bool(unlike) and all(unlike)
