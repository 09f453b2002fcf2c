"""A text file, gzipped or not, as lines."""

import gzip
import io
import logging
import math
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hetk_cli.data.limits import MAX_LINE, check_size
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

CHARSET_ADVICE = (
    "Pass its character set with --charset (such as cp1252, cp1250 or utf-16-le), "
    "or save it as UTF-8 CSV, ARFF, Parquet or xlsx."
)
_BLOCK = 2**20
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_WINDOWS = "cp1252"


def measure(path: Path) -> int:
    """Count the lines, and stop as soon as the file is over a limit."""
    size = feeds = returns = 0
    with _open_bytes(path) as file:
        while block := file.read(_BLOCK):
            size += len(block)
            feeds += block.count(b"\n")
            returns += 0 if feeds else block.count(b"\r")
            check_size(size=size, rows=(feeds or returns) - 1)
    return (feeds or returns) - 1


def read_lines(
    path: Path, charset: str | None, usual_charset: str | None = None
) -> Generator[str, None, None]:
    """The file's lines, in `charset` if one is given. `usual_charset` replaces Windows-1252."""
    with _open_bytes(path) as file:
        used = charset or _charset_of(_start_of(file), usual_charset or _WINDOWS)
        if used == _WINDOWS and not (charset or usual_charset):
            log.info(
                f"{path.name} is not UTF-8, so it was read as {used}. "
                "If its letters look wrong, set --charset."
            )
        try:
            stream = io.TextIOWrapper(file, used)
            while line := stream.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise InputError(
                        f"A line is over the limit of {MAX_LINE:,} characters. Is this a table?"
                    )
                yield line.removeprefix("\ufeff")
        except LookupError as error:
            raise InputError(f"There is no character set '{used}'. {CHARSET_ADVICE}") from error
        except UnicodeError as error:
            where = ""
            if isinstance(error, UnicodeDecodeError):
                where = f", as in {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
            raise InputError(f"The file is not all {used}{where}. {CHARSET_ADVICE}") from error


def _start_of(file: Any) -> bytes:
    """The first lines, with no character cut in two. The file is left at its start."""
    start = file.read(8 * _BLOCK)
    line_end = file.readline(_BLOCK)
    file.seek(0)
    return start + line_end[: len(line_end) // 2 * 2]


def _charset_of(start: bytes, legacy: str) -> str:
    """The form of Unicode in which the bytes are text, or else the `legacy` character set.

    UTF-16 and UTF-32 count only with a byte-order mark, so at most one form fits.
    """
    from charset_normalizer import from_bytes

    fits = from_bytes(
        start, steps=1, cp_isolation=_UNICODE, threshold=math.inf, preemptive_behaviour=False
    )
    return next((fit.encoding.replace("_", "-") for fit in fits if "\0" not in str(fit)), legacy)


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("The gzip file is damaged or cut short. Get a new copy.") from error
