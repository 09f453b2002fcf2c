"""Comment lines above a table, as instruments and simulations write them.

A header may begin like a comment too, as `# x,y` and `#,name` do, and so may a cell, as `#ff0000`.
"""

import logging
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from hetk_cli.data.readers.body import is_empty
from hetk_cli.data.readers.raw import Row
from hetk_cli.data.readers.row_samples import SAMPLE_ROWS, are_names, extent, peek

log = logging.getLogger(__name__)

_MARKER = re.compile(r'\s*"?(#|//|%|!)')
_PROSE = re.compile(r"\s*(#|//|%|!)(#*(\s|$)|[-=*]{2})")  # no cell of data begins like this
MOST_COMMENTS = 20_000


def is_comment(line: str) -> bool:
    return bool(_MARKER.match(line))


def is_prose(line: str) -> bool:
    return bool(_PROSE.match(line))


def without_comments(rows: Iterator[Row], has_header: bool) -> Iterator[Row]:
    """`rows` without the comments at their start. A file that has those may have more below."""
    block: list[Row] = []
    for row in rows:
        if len(block) == MOST_COMMENTS or not (is_empty(row[1]) or _begins(_MARKER, row[1])):
            rows = chain([row], rows)
            break
        block.append(row)
    else:
        return iter(block)
    commented = [row for row in block if not is_empty(row[1])]
    if not commented or len(block) == MOST_COMMENTS:
        return chain(block, rows)

    below, rows = peek(rows, SAMPLE_ROWS)
    kept = _rows_of_the_table(commented, below, has_header)
    if kept == commented:
        return chain(block, rows)
    if skipped := len(commented) - len(kept):
        log.info(f"Skipped {skipped:,} comment line(s) above the table.")
    return chain(kept, _uncommented(rows))


def _rows_of_the_table(commented: list[Row], below: list[list[str]], has_header: bool) -> list[Row]:
    """Those of the `commented` rows that are the header or data, going by the rows `below`."""
    if has_header and are_names(below[0], below[1:]):
        return []
    width = max(map(extent, below))
    as_wide = [row for row in commented if len(row[1]) >= width and not is_empty(row[1][1:width])]
    for row in as_wide:
        if not _begins(_PROSE, row[1]):
            start = commented.index(row)
            is_under_header = start > 0 and commented[start - 1][1][0] == "#"
            return commented[start - is_under_header :]
    if not has_header:
        return []
    if width == 1 and len(commented) == 1:
        return commented
    fields = max(map(len, below))
    for number, cells in reversed(as_wide):
        if is_empty(cells[fields:]):
            return [(number, cells)]
        if cells[0] == "#" and len(cells) == fields + 1:  # as numpy writes names between spaces
            return [(number, cells[1:])]
    return []


def _uncommented(rows: Iterator[Row]) -> Iterator[Row]:
    skipped = 0
    for row in rows:
        if row[1] and _begins(_PROSE, row[1]):
            skipped += 1
        else:
            yield row
    if skipped:
        log.info(f"Skipped {skipped:,} comment line(s) among the rows.")


def _begins(pattern: re.Pattern[str], cells: list[Any]) -> bool:
    return isinstance(cells[0], str) and bool(pattern.match(cells[0]))
