"""How large a table may be. Each limit is far above what an exact kernel method can train on."""

from hetk_cli.errors import InputError

MAX_BYTES = 2**30  # after decompression
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_LINE = 2**24  # characters
MAX_CLASSES = 500


def check_size(*, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse a file that is known to hold at least this many bytes, rows and columns."""
    for amount, limit, unit, part in (
        (size, MAX_BYTES, "bytes after decompression", "rows"),
        (rows, MAX_ROWS, "rows", "rows"),
        (columns, MAX_COLUMNS, "columns", "columns"),
        (rows * columns, MAX_CELLS, "cells", "rows or columns"),
    ):
        if amount > limit:
            raise InputError(
                f"The file is over the limit of {limit:,} {unit}. Save a copy with fewer {part}."
            )
