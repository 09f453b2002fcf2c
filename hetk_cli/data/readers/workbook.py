"""Spreadsheets: xlsx, and also xls and ods. A sheet is held in memory whole."""

import logging
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.names import loose
from hetk_cli.data.columns.swapped_days import unswapped
from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.layout import find_table
from hetk_cli.data.readers.raw import PADDING, RawTable, Request, Row, batched
from hetk_cli.data.readers.workbook_size import check_workbook
from hetk_cli.errors import InputError, suggestion

log = logging.getLogger(__name__)

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(path: Path, request: Request) -> Iterator[RawTable]:
    with _open(path) as book:
        sheet = _sheet(book, request.options.sheet)
        if not sheet.height:
            raise InputError(f"Sheet '{sheet.name}' is empty. Choose another with --sheet.")
        check_size(rows=sheet.height, columns=sheet.width)
        heading, body = find_table(enumerate(sheet.iter_rows(), 1), request)
        names = list(heading)
        frames = []
        for numbers, cells in batched(_unmerged(body, sheet), request.rows, len(names)):
            grid = np.array([_plain(cell) for cell in cells], object).reshape(-1, len(names))
            frames.append(pd.DataFrame(grid, numbers, names, dtype=object))
    if len(frames) > 1:
        _unswap_dates(frames)
    for frame in frames:
        yield RawTable(frame, subheads=heading)


def _unswap_dates(frames: list[pd.DataFrame]) -> None:
    """Swapped days and months show only in a whole column, which no one batch has."""
    for name in frames[0]:
        column = pd.concat([frame[name] for frame in frames])
        if any(isinstance(cell, date) for cell in column):
            mended = unswapped(Cells(column)).series
            for frame in frames:
                frame[name] = mended.loc[frame.index]


def _unmerged(body: Iterator[Row], sheet: CalamineSheet) -> Iterator[Row]:
    """A merged cell's value stands in each cell that it covers, unless it heads a section."""
    margin = sheet.start[1] if sheet.start else 0
    starting = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        starting[top + 1].append((bottom + 1, left - margin, right - margin + 1))
    covering: list[tuple[int, int, int, Any]] = []
    for number, cells in body:
        covering = [each for each in covering if each[0] >= number]
        for bottom, left, right in starting.get(number, ()):
            is_heading = right - left > 1 and sum(cell != "" for cell in cells) == 1
            if 0 <= left < len(cells) and not is_heading:
                covering.append((bottom, left, min(right, len(cells)), cells[left]))
        for _, left, right, value in covering:
            cells[left:right] = [value] * (right - left)
        yield number, cells


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        return normalize("NFC", cell).strip(PADDING) or None
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def _sheet(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet of that name or number, or else the first visible one that could be a table."""
    names = book.sheet_names
    if wanted is not None:
        choices = {str(at): name for at, name in enumerate(names, 1)}
        choices |= {loose(name): name for name in names}
        if loose(wanted) not in choices:
            raise InputError(f"There is no sheet '{wanted}'. {suggestion(wanted, names)}")
        return book.get_sheet_by_name(choices[loose(wanted)])
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    visible = visible or names
    sheets = map(book.get_sheet_by_name, visible)
    sheet = next((each for each in sheets if min(each.height, each.width) > 1), None)
    sheet = sheet or book.get_sheet_by_name(visible[0])
    if len(visible) > 1:
        log.warning(f"Reading sheet '{sheet.name}' of {', '.join(visible)}. --sheet overrides.")
    return sheet


@contextmanager
def _open(path: Path) -> Iterator[CalamineWorkbook]:
    check_size(size=path.stat().st_size)
    if zipfile.is_zipfile(path):
        check_workbook(path)
    try:
        with path.open("rb") as file:
            yield CalamineWorkbook.from_filelike(file)
    except CalamineError as error:
        raise InputError(
            f"Cannot read it as a workbook ({error}). Save it again as xlsx, with no password."
        ) from error
