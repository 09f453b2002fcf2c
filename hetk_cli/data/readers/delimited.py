"""CSV, TSV and their relatives.

`csv.Sniffer` gives up on titles and short rows, Arrow takes the rest of a file as one cell after an
unclosed quote, and pandas drops stray quotes without a word. So the separator is chosen here, and
`csv` splits the fields.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

from hetk_cli.data.limits import MAX_LINE
from hetk_cli.data.readers.body import Unended
from hetk_cli.data.readers.comments import MOST_COMMENTS, is_comment, is_prose
from hetk_cli.data.readers.layout import find_table
from hetk_cli.data.readers.raw import RawTable, Request, Row, batched, text_frame, tidy
from hetk_cli.data.readers.text import CHARSET_ADVICE
from hetk_cli.errors import InputError

_NAMED = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_JSON_OR_MARKUP = re.compile(r'\s*(<[?!]|<\w.*(</\w+|/)>|\[?\s*\{\s*"|[\[{] *\n)', re.DOTALL)


def read(head: list[str], lines: Iterator[str], request: Request, path: Path) -> Iterator[RawTable]:
    csv.field_size_limit(MAX_LINE)
    if (start := "".join(head[:2])).count("\0") * 3 > len(start) or "\0\1" in start:
        raise InputError(f"The file is not text. {CHARSET_ADVICE}")
    if _JSON_OR_MARKUP.match("".join(head)):
        raise InputError("This is JSON, XML or a web page. Save the table as CSV.")
    announced = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None  # a hint for Excel
    above = max((request.options.header_row or 0) - 1, 0)
    table = list(dropwhile(_is_preamble, head[above:])) or head
    separator = request.options.separator or (announced[1] if announced else _guess(table, path))
    separator = _NAMED.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {separator!r}.")
    lines = _with_harmless_preamble(lines, above, separator)
    records = islice(_records(lines, separator), 1 if announced else 0, None)
    heading, body = find_table(records, request)
    for numbers, cells in batched(body, request.rows, len(heading)):
        frame = text_frame(tidy(cells), list(heading), numbers)
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        yield RawTable(frame, decimal=None if separator == ";" else ".", subheads=heading)


def _is_preamble(line: str) -> bool:
    return is_comment(line) or not line.strip()


def _with_harmless_preamble(lines: Iterator[str], above: int, separator: str) -> Iterator[str]:
    """The lines `above` a header become blank, and a comment loses quotes that do not pair up.

    Free text is not CSV, and a quote in it must neither stop the reading nor swallow rows.
    """
    preamble = ["\n" for _ in islice(lines, above)]
    for line in lines:
        if not _is_preamble(line) or len(preamble) >= above + MOST_COMMENTS:
            return chain(preamble, [line], lines)
        is_free_text = '"' in line and is_prose(line) and not _widths([line], separator)
        preamble.append(line.replace('"', "") if is_free_text else line)
    return iter(preamble)


def _guess(head: list[str], path: Path) -> str:
    """The separator that splits the most rows into the same number of fields."""
    head = [line[: 2**20] for line in head]
    fits = {separator: _fit(head, separator) for separator in ",\t;|"}
    best = max(fits, key=fits.__getitem__)
    if fits[best][0] and best != "\t":
        return best
    spaced = _widths(head, " ")
    aligned = len(spaced) == 1 and min(spaced) > 1
    if fits[best][0]:  # uneven runs of tabs may be there to line the columns up
        uneven = len(_widths(dropwhile(lambda line: "\t" not in line, head), "\t")) > 1
        return " " if aligned and uneven else best
    if {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes}:  # one column of phrases?
        return " " if aligned and (min(spaced) > 2 or "  " in "".join(head)) else best
    return " " if _fit(head, " ")[0] else best


def _fit(head: list[str], separator: str) -> tuple[int, bool, int]:
    """The rows that fit one width; whether the separator wins a tie; and that width."""
    widths = _widths(head, separator)
    fits = [(n, width) for width, n in widths.items() if width > 1 and 4 * n > widths[1]]
    rows, width = max(fits, default=(0, 0))
    if rows and next(iter(widths)) == max(widths):  # under a header, rows may end early
        rows, width = widths.total() - widths[1], max(widths)
    return rows, rows > 0 and separator in "\t;", width  # in a tie, commas are decimal


def _widths(head: Iterable[str], separator: str) -> Counter[int]:
    """How many of the first rows have each number of fields, with the first row's first."""
    widths: Counter[int] = Counter()
    with suppress(InputError):  # the head may end inside quotes
        widths.update(len(cells) for _, cells in islice(_records(head, separator), 100) if cells)
    return widths


def _records(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Standard CSV for as long as it parses, so that a repair never alters a sound file."""
    lines = map(_single_spaced, lines) if separator == " " else iter(lines)
    edge = re.escape(separator)
    # Spaces after a closing quote, which is the last of an odd run or of an empty field.
    padding = re.compile(rf'((?<!")(?:"")*"|(?:^|(?<={edge})) *"") +(?={edge}|$)')

    def unpadded(line: str) -> str:
        return padding.sub(r"\1", line) if '" ' in line else line

    def unescaped(line: str) -> str:
        return unpadded(re.sub(r'(\\\\)|\\"', lambda match: match[1] or '""', line))

    number = 1
    pending: list[str] = []  # the lines of the record that is being parsed
    for repair in str, unpadded, unescaped:
        lines, pending = chain(pending, lines), []
        source = _noting(lines, pending, repair)
        try:
            for cells in csv.reader(
                source, delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield number, cells if pending[-1].endswith("\n") else Unended(cells)
                number += len(pending)
                pending.clear()
            return
        except csv.Error as error:
            fault = error
    raise InputError(
        f"Row {number} has a stray or unclosed quote ({fault}). "
        'Inside a quoted field, write a quote as "". Or check --separator, '
        "or pass --header-row if the table begins further down."
    )


def _noting(lines: Iterator[str], seen: list[str], repair: Callable[[str], str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield repair(line)


def _single_spaced(line: str) -> str:
    if "\t" in line:
        line = re.sub(r'("[^"]*")|\t', lambda match: match[1] or " ", line)
    return line.strip() + ("\n" if line.endswith("\n") else "")
