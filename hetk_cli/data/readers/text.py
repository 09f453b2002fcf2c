"""A text file, gzipped or not, as lines."""

import gzip
import io
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from math import inf
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from charset_normalizer import from_bytes

from hetk_cli.data.limits import MAX_LINE, check_size
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

_CHARSETS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 2**20
_HEAD = 2**16  # characters that are looked at to find the format and the layout
_NOT_TEXT = (
    "Pass its character set with --charset (such as cp1252, cp1250 or utf-16-le), "
    "or save it as UTF-8 CSV, ARFF, Parquet or xlsx."
)


def measure(path: Path) -> int:
    """Count the lines, and stop as soon as the file is over a limit."""
    check_size(size=path.stat().st_size)
    size = feeds = returns = 0
    with _open_bytes(path) as file:
        while block := file.read(_BLOCK):
            size += len(block)
            feeds += block.count(b"\n")
            returns += 0 if feeds else block.count(b"\r")
            check_size(size=size, rows=(feeds or returns) - 1)
    return (feeds or returns) - 1


@contextmanager
def open_lines(path: Path, charset: str | None) -> Iterator[tuple[list[str], Iterator[str]]]:
    """The first lines, and an iterator over all of them."""
    with _open_bytes(path) as file:
        if not charset and (charset := _charset(file)) == "cp1252":
            log.info(f"Read {path.name} as Windows-1252. If its letters look wrong, set --charset.")
        try:
            stream = io.TextIOWrapper(file, charset)
        except LookupError as error:
            raise InputError(f"There is no character set '{charset}'. {_NOT_TEXT}") from error
        try:
            lines = _lines(stream)
            head: list[str] = []
            length = 0
            while (length < _HEAD or len(head) < 10) and (line := next(lines, "")):
                head.append(line if head else line.removeprefix("\ufeff"))
                length += len(line)
            if "".join(head[:2]).count("\0") * 3 > len("".join(head[:2])):
                raise InputError(f"The file is not {charset} text. {_NOT_TEXT}")
            yield head, chain(head, lines)
        except UnicodeError as error:
            raise InputError(f"The file is not {charset} text throughout. {_NOT_TEXT}") from error


def _charset(file: BinaryIO) -> str:
    sample = file.read(8 * _BLOCK)
    if rest := file.readline(_BLOCK):  # end on a whole character, of one byte or of two
        sample += rest[: len(rest) // 2 * 2]
    file.seek(0)
    fits = from_bytes(sample, cp_isolation=_CHARSETS, threshold=inf, preemptive_behaviour=False)
    if not fits:
        raise InputError(f"The file is not UTF-8, UTF-16 or Windows-1252 text. {_NOT_TEXT}")
    # Not `best()`, which ranks by likeness to prose, and so garbles some tables in valid UTF-8.
    return min((fit.encoding for fit in fits), key=_CHARSETS.index)


def _lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(
                f"A line is over the limit of {MAX_LINE:,} characters. Check that this is a table."
            )
        yield line


@contextmanager
def _open_bytes(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if zipped else path.open("rb") as content:
            yield cast(BinaryIO, content)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("The gzip file is damaged or cut short. Get a new copy.") from error
