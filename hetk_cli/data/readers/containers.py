"""Standard input, a pipe or a zip archive becomes a file that can be read more than once."""

import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from hetk_cli.data.limits import check_size
from hetk_cli.errors import InputError

STANDARD_INPUT = Path("-")

_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".data", ".arff", ".libsvm", ".gz", ".parquet", ".xlsx"}


@contextmanager
def unwrapped(path: Path, limited: bool) -> Iterator[Path]:
    """`path` itself, or a temporary copy of what it holds."""
    with ExitStack() as stack:

        def copy(source: IO[bytes], name: str) -> Path:
            file = Path(stack.enter_context(TemporaryDirectory(prefix="hetk-")), name)
            with file.open("wb") as target:
                while block := source.read(2**20):
                    target.write(block)
                    check_size(size=target.tell() if limited else 0)
            return file

        if path == STANDARD_INPUT:
            if sys.stdin.isatty():
                raise InputError("Nothing is piped in. Pipe a table in, or name a file.")
            path = copy(sys.stdin.buffer, "stdin")
        elif path.is_fifo():
            path = copy(stack.enter_context(path.open("rb")), path.name)
        elif not (path.is_file() or path.is_dir()):
            raise InputError("Not a file. Check the path." if path.exists() else "No such file.")
        if _is_zip(path):
            with open_zip(path) as archive:
                if not _WORKBOOK_PARTS.intersection(archive.namelist()):
                    table = _only_table(archive)
                    path = copy(archive.open(table), PurePosixPath(table.filename).name)
        yield path


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """An archive whose members together are within the limit on size."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(size=sum(member.file_size for member in archive.infolist()))
            yield archive
    except InputError:
        raise
    except Exception as error:  # zip and each of its codecs have their own
        raise InputError(
            f"Cannot open it as a zip archive or a workbook ({error}). "
            "Unpack it yourself, or get a new copy."
        ) from error


def _is_zip(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """The one member, or the one named like a table. macOS adds hidden files to archives."""
    members = {PurePosixPath(each.filename): each for each in archive.infolist() if each.file_size}
    files = [file for file in members if file.name[:1] not in ("", ".")]
    tables = [file for file in files if file.suffix.lower() in _TABLE_SUFFIXES] or files
    if len(tables) != 1:
        listed = ", ".join(map(str, tables[:10])) or "no file"
        raise InputError(f"The archive holds {listed}. Unpack it, and name one table.")
    return members[tables[0]]
