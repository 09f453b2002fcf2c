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
    with _open_bytes(path) as file:
        start, line_end = file.read(8 * _BLOCK), file.readline(_BLOCK)
        start += line_end[: len(line_end) // 2 * 2]  # whole characters, of one byte or of two
        file.seek(0)
        if usual_charset and b"\0" in "\n".encode(usual_charset) and b"\0" not in start:
            usual_charset = None  # training was UTF-16 or UTF-32, and this cannot be
        if start.isascii():  # which shows nothing
            charset = charset or usual_charset or "utf-8"
        if not (used := charset or _unicode_form(start) or usual_charset):
            used = "cp1252"
            log.info(
                f"{path.name} is not UTF-8, so it was read as cp1252. "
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


def _unicode_form(start: bytes) -> str | None:
    """UTF-16 and UTF-32 count only with a byte-order mark, so at most one form fits."""
    from charset_normalizer import from_bytes

    forms = ["utf_8", "utf_16", "utf_32"]
    fit = from_bytes(start, 1, threshold=math.inf, cp_isolation=forms, preemptive_behaviour=False)
    return fit[0].encoding.replace("_", "-") if fit else None


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError("The gzip file is damaged or cut short. Get a new copy.") from error
