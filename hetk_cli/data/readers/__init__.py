"""A file becomes a table of cells. Its format is told by its content, not by its name."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd

from hetk_cli.data.readers import arff, delimited, libsvm, parquet, text, workbook
from hetk_cli.data.readers.comments import is_comment
from hetk_cli.data.readers.containers import STANDARD_INPUT, unwrapped
from hetk_cli.data.readers.raw import RawTable, Request
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

__all__ = ["RawTable", "read_file", "stream_file"]

_HEAD = 2**16  # characters that are looked at to find the format and the separator
_LONGEST_PREAMBLE = 2**22
_CONVERT = "Convert it in Python: pandas.{}(FILE).to_parquet('table.parquet')."
_NOT_READ = {  # how a file begins: what it is, and the way out
    rb"\$FL[23]": ("an SPSS file", _CONVERT.format("read_spss")),
    rb"<stata_dta>|[h-s][\x01\x02]\x01\0": ("a Stata file", _CONVERT.format("read_stata")),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", _CONVERT.format("read_sas")),
    rb"ARROW1\0|FEA1": ("a Feather file", _CONVERT.format("read_feather")),
    rb"SQLite format 3\0": ("an SQLite database", "Export the table as CSV."),
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": (
        "a bzip2, xz, zstd, 7z or rar archive",
        "Unpack it.",
    ),
}


def read_file(path: Path, options: ReadOptions) -> RawTable:
    """All of a file that is within the limits."""
    batches = list(stream_file(path, options, limited=True))
    return replace(batches[0], cells=pd.concat([batch.cells for batch in batches]))


def stream_file(
    path: Path,
    options: ReadOptions,
    rows: int = 20_000,
    *,
    limited: bool = False,
    every_row: bool = False,
    usual_charset: str | None = None,
) -> Iterator[RawTable]:
    """A file in one or more batches of up to `rows` rows. `Request` explains the switches."""
    with _naming(path), unwrapped(path, limited) as file:
        batches = _read(file, Request(options, rows, limited, every_row, usual_charset))
        if (first := next(batches, None)) is None:
            raise InputError("The file has no rows of data. Check that it was saved in full.")
        yield from chain([first], batches)


def _read(path: Path, request: Request) -> Iterator[RawTable]:
    if path.is_dir():
        return parquet.read_folder(path, request)
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(parquet.SIGNATURE):
        return parquet.read({path: {}}, request)
    if start.startswith(workbook.SIGNATURES):
        return workbook.read(path, request)
    for signature, (kind, way_out) in _NOT_READ.items():
        if re.match(signature, start):
            raise InputError(f"This is {kind}, which hetk does not read. {way_out}")
    return _read_text(path, request)


def _read_text(path: Path, request: Request) -> Iterator[RawTable]:
    length = text.measure(path) if request.limited else 0
    with closing(text.read_lines(path, request.options.charset, request.usual_charset)) as rest:
        head = _head(rest, request.options.header_row)
        if arff.begins(head):
            batches = arff.read(chain(head, rest), request.rows)
        elif libsvm.begins(head, request.options):
            batches = libsvm.read(chain(head, rest), request)
        else:
            batches = delimited.read(head, chain(head, rest), request, path)
        for batch in batches:
            request.check_size(rows=length, columns=batch.cells.shape[1])
            yield batch


def _head(lines: Iterator[str], header_row: int | None) -> list[str]:
    """The first lines, with enough of the table below any comments to tell how it is written."""
    head: list[str] = []
    size = 0
    table_size = 0
    table_lines = 0
    for line in lines:
        head.append(line)
        size += len(line)
        if table_lines or (
            len(head) >= (header_row or 0) and not is_comment(line) and line.strip()
        ):
            table_size += len(line)
            table_lines += 1
        if table_size >= _HEAD and table_lines >= 10:
            break
        if size - table_size >= _LONGEST_PREAMBLE:
            break
    return head


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    name = "Standard input" if path == STANDARD_INPUT else path
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{name}: {error.strerror}. Check its permissions.") from error
