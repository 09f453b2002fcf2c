"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hetk_cli.data.limits import MAX_LINE
from hetk_cli.data.readers.layout import find_table
from hetk_cli.data.readers.raw import RawTable, Row, batched, text_frame, tidy
from hetk_cli.data.readers.text import CHARSET_ADVICE
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

_NAMED = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def read(
    head: list[str], lines: Iterator[str], options: ReadOptions, rows: int, path: Path
) -> Iterator[RawTable]:
    csv.field_size_limit(MAX_LINE)
    if (start := "".join(head[:2])).count("\0") * 3 > len(start) or "\0\1" in start:
        raise InputError(f"The file is not text. {CHARSET_ADVICE}")
    if head and re.match(r'\s*(<[?!a-zA-Z]|\[?\s*\{\s*"|[\[{]\s*$)', head[0]):
        raise InputError("This is JSON, XML or a web page. Save the table as CSV.")
    announced = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None  # a hint for Excel
    separator = options.separator or (announced[1] if announced else _guess(head, path))
    separator = _NAMED.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {separator!r}.")
    records = islice(_records(lines, separator), 1 if announced else 0, None)
    names, body = find_table(records, options.header_row)
    for numbers, cells in batched(body, rows, len(names)):
        frame = text_frame(tidy(cells), names, numbers)
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        yield RawTable(frame, decimal=None if separator == ";" else ".")


def _guess(head: list[str], path: Path) -> str:
    """The separator that splits the most rows into the same number of fields."""
    head = [line[: 2**20] for line in head]

    def regularity(separator: str) -> tuple[int, bool, int]:
        widths: Counter[int] = Counter()
        with suppress(InputError):  # the head may end inside quotes
            widths.update(len(cells) for _, cells in islice(_records(head, separator), 100))
        fits = [(n, width) for width, n in widths.items() if width > 1 and 4 * n > widths[1]]
        rows, width = max(fits, default=(0, 0))
        return rows, rows > 0 and separator in "\t;", width  # in a tie, commas are decimal

    best = max(",\t;|", key=regularity)
    spaced = not regularity(best)[0] and not {".csv", ".tsv"} & {s.lower() for s in path.suffixes}
    return " " if spaced and regularity(" ")[0] else best


def _records(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    else:  # strict parsing finds a quote that is never closed, but allows no space after one
        padding = re.compile(f'" +(?={re.escape(separator)}|$)')
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Row {number} has a stray or unclosed quote ({error}). "
            'Inside a quoted field, write a quote as "". Or check --separator.'
        ) from error
