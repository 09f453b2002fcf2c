"""How large an xlsx file is once read, judged before calamine allocates anything.

calamine fills the rectangle around a sheet's values, and copies a shared text into each cell
that uses it. It aborts the process if it runs out of memory.
"""

import re
from array import array
from collections import Counter
from functools import reduce
from pathlib import Path
from typing import IO
from xml.parsers import expat

from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.containers import open_zip

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*+>\s*<(?:\w+:)?[vfi]')
_SHARED_TEXT = re.compile(rb""" t=["']s["'][^>/]*+>\s*<(?:\w+:)?v>(\d{1,9})<""")


def check_workbook(path: Path) -> None:
    with open_zip(path) as archive:
        parts = {name.lower(): name for name in archive.namelist()}
        shared = parts.get("xl/sharedstrings.xml")
        lengths = _text_lengths(archive.open(shared)) if shared else array("q")
        for part, name in parts.items():
            if re.fullmatch(r"xl/worksheets/.*\.xml", part):
                _check_sheet(archive.open(name), lengths)


def _text_lengths(file: IO[bytes]) -> "array[int]":
    """The bytes of each shared text."""
    lengths = array("q")

    def start(tag: str, attributes: object) -> None:
        if tag.rpartition(":")[2] == "si":
            lengths.append(0)

    def add(text: str) -> None:
        if lengths:
            lengths[-1] += len(text.encode())

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = start, add
    parser.ParseFile(file)
    return lengths


def _check_sheet(file: IO[bytes], lengths: "array[int]") -> None:
    size = rows = columns = 0
    rest = b""
    while block := file.read(2**20):
        block, rest = rest + block, block[-200:]  # a cell may straddle two blocks
        for letters, row in dict(_FILLED_CELL.findall(block)).items():
            column = reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
            rows, columns = max(rows, int(row)), max(columns, column)
        uses = Counter(map(int, _SHARED_TEXT.findall(block)))
        size += sum(count * lengths[at] for at, count in uses.items() if at < len(lengths))
        check_size(size=size, rows=rows, columns=columns)
