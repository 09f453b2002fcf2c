"""A file becomes a table of cells. Its format is told by its content, not by its name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd

from hetk_cli.data.limits import check_size
from hetk_cli.data.readers import arff, delimited, parquet, text, workbook
from hetk_cli.data.readers.raw import RawTable
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

__all__ = ["RawTable", "read_file", "stream_file"]

_BY_SIGNATURE = {b"PAR1": parquet, b"PK\x03\x04": workbook, b"\xd0\xcf\x11\xe0": workbook}
_HEAD = 2**16  # characters that are looked at to find the format and the separator


def read_file(path: Path, options: ReadOptions) -> RawTable:
    """All of a file that is within the limits."""
    batches = list(stream_file(path, options, limited=True))
    return replace(batches[0], cells=pd.concat([batch.cells for batch in batches]))


def stream_file(
    path: Path, options: ReadOptions, rows: int = 20_000, *, limited: bool = False
) -> Iterator[RawTable]:
    """A file in one or more batches of up to `rows` rows."""
    with _naming(path):
        if not path.is_file():
            raise InputError("Not a file. Check the path." if path.exists() else "No such file.")
        with path.open("rb") as file:
            reader = _BY_SIGNATURE.get(file.read(4))
        expected = (reader or text).measure(path) if limited and reader is not workbook else 0
        batches = reader.read(path, options, rows) if reader else _read_text(path, options, rows)
        seen = size = 0
        for batch in batches:
            seen += len(batch.cells)
            if limited:
                if reader is parquet:  # its own sizes count each distinct text only once
                    size += batch.cells.memory_usage().sum()
                check_size(size=size, rows=max(seen, expected), columns=batch.cells.shape[1])
            yield batch
        if not seen:
            raise InputError("The file has no rows of data. Check that it was saved in full.")


def _read_text(path: Path, options: ReadOptions, rows: int) -> Iterator[RawTable]:
    with closing(text.read_lines(path, options.charset)) as rest:
        head: list[str] = []
        length = 0
        while (length < _HEAD or len(head) < 10) and (line := next(rest, "")):
            head.append(line)
            length += len(line)
        lines = chain(head, rest)
        if arff.begins(head):
            yield from arff.read(lines, rows)
        else:
            yield from delimited.read(head, lines, options, rows, path)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}. Check its permissions.") from error
