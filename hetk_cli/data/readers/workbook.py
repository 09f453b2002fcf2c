"""Spreadsheets: xlsx, and also xls and ods. A sheet is held in memory whole."""

import fnmatch
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import reduce
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from hetk_cli.data.columns.names import loose
from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.layout import find_table
from hetk_cli.data.readers.raw import PADDING, RawTable, batched
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError, suggestion

log = logging.getLogger(__name__)

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[vfi]')


def read(path: Path, options: ReadOptions, rows: int) -> Iterator[RawTable]:
    with _open(path) as book:
        sheet = _sheet(book, options.sheet)
        if not sheet.height:
            raise InputError(f"Sheet '{sheet.name}' is empty. Choose another with --sheet.")
        check_size(rows=sheet.height, columns=sheet.width)
        names, body = find_table(enumerate(sheet.iter_rows(), 1), options.header_row)
        for numbers, cells in batched(body, rows, len(names)):
            grid = np.array([_plain(cell) for cell in cells], object).reshape(-1, len(names))
            yield RawTable(pd.DataFrame(grid, numbers, names, dtype=object))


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
    try:
        check_size(size=path.stat().st_size)
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with path.open("rb") as file:
            yield CalamineWorkbook.from_filelike(file)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"Cannot read it as a workbook ({error}). Unpack it if it is a zip archive, "
            "or else save it again as xlsx, with no password."
        ) from error


def _check_archive(path: Path) -> None:
    """calamine allocates the rectangle around a sheet's values, and aborts if it cannot."""
    with zipfile.ZipFile(path) as archive:
        check_size(size=sum(member.file_size for member in archive.infolist()))
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            rows = columns = 0
            with archive.open(name) as sheet:
                while block := sheet.read(2**20):
                    for letters, row in dict(_FILLED_CELL.findall(block)).items():
                        column = reduce(
                            lambda number, letter: 26 * number + letter - 64, letters, 0
                        )
                        rows, columns = max(rows, int(row)), max(columns, column)
                    check_size(rows=rows, columns=columns)
