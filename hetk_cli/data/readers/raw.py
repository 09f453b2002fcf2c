"""What every reader yields, and how rows of cells are gathered into it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.limits import check_size
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

Kind = Literal["numeric", "categorical", "date"]
Row = tuple[int, list[Any]]  # its number, as an editor or a spreadsheet shows it, and its cells

PADDING = " \t\n\r\0\u00a0\u200b\u3000\ufeff"
_BATCH_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class RawTable:
    """Cells as text or already typed, under an index that numbers the rows for messages.

    `declared` holds the types that the file states. `decimal` is the mark that its format
    implies, to be used where no number shows one. `subheads` holds what `--skip-rows` skipped in
    each column, and `target` the column that the format sets aside as the target.
    """

    cells: pd.DataFrame
    declared: Mapping[str, Kind] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    subheads: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    target: str | None = None
    omits_zeros: bool = False  # a column that holds only zeros may be absent


@dataclass(frozen=True)
class Request:
    """What a reader is asked for."""

    options: ReadOptions
    rows: int  # at most, in one batch
    limited: bool  # the batches are kept, so the limits apply to their sum
    every_row: bool  # each row wants a prediction, even if it is empty or looks like a total
    usual_charset: str | None = None  # for a file that does not show itself to be Unicode

    def check_size(self, **amounts: int) -> None:
        if self.limited:
            check_size(**amounts)


def column_names(header: Sequence[str]) -> list[str]:
    """Trimmed and distinct. A column with no name is called by its position: column_1."""
    check_size(columns=len(header))
    names = [" ".join(name.split()) or f"column_{at}" for at, name in enumerate(header, 1)]
    if twins := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"More than one column is named '{twins[0]}'. Rename one, or if these are not the "
            "names, give their row with --header-row (0 if there is none)."
        )
    return names


def batch_rows(rows: int, width: int) -> int:
    """Fewer rows of a wide table, so that a batch's memory is bounded."""
    return max(1, min(rows, _BATCH_CELLS // max(width, 1)))


def batched(rows: Iterable[Row], size: int, width: int) -> Iterator[tuple[pd.Index, list[Any]]]:
    """The numbers of some rows, and their cells in one flat list."""
    rows = iter(rows)
    while True:
        numbers: list[int] = []
        cells: list[Any] = []
        for number, row in islice(rows, batch_rows(size, width)):
            numbers.append(number)
            cells += row
        if not numbers:
            return
        yield pd.Index(np.array(numbers)), cells


def text_frame(cells: pa.Array, names: Sequence[str], numbers: pd.Index) -> pd.DataFrame:
    """A frame from its cells, row after row."""
    starts = np.arange(len(numbers)) * len(names)
    columns = {
        name: pd.arrays.ArrowStringArray(cells.take(starts + at)) for at, name in enumerate(names)
    }
    return pd.DataFrame(columns, index=numbers, copy=False)


def tidy(cells: list[str]) -> pa.Array:
    """Text without padding, and with accents composed, so that what looks equal is equal."""
    text = pa.array(cells, pa.large_string())
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pa.array([normalize("NFC", cell) for cell in cells], pa.large_string())
    return pc.utf8_trim(text, PADDING)
