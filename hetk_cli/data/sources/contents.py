"""A publisher's bytes become a raw table, checked against what the catalog expects."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.numbers import read_numbers
from hetk_cli.data.readers import RawTable, read_file
from hetk_cli.data.sources.catalog import CatalogEntry, FileLayout
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError, WorkError


def verify(label: str, content: bytes, checksum: str | None) -> None:
    """`checksum` is `algorithm:digest`, or `None` where none is known."""
    if checksum is None:
        return
    algorithm, expected = checksum.lower().split(":", 1)
    actual = hashlib.new(algorithm, content, usedforsecurity=False).hexdigest()
    if actual != expected:
        raise WorkError(
            f"{label} has the wrong checksum ({algorithm} {actual}, not {expected}): "
            "it is damaged or another version. Get the publisher's file again."
        )


def parse(filename: str, content: bytes) -> RawTable:
    """Read a file that names its own columns."""
    with TemporaryDirectory(prefix="hetk-") as scratch:
        path = Path(scratch, filename)
        path.write_bytes(content)
        try:
            return _with_numbers(read_file(path, ReadOptions()))
        except InputError as error:  # the fault is the publisher's, and other tables may be fine
            raise WorkError(str(error).replace(str(path), filename)) from error


def assemble(entry: CatalogEntry, files: Mapping[str, bytes]) -> RawTable:
    """The catalog table that `files` hold, or an error if they hold anything else."""
    for filename, checksum in entry.files.items():
        verify(filename, files[filename], checksum)
    if entry.layout:
        parts = [_headerless(name, files[name], entry.layout) for name in entry.files]
        raw = RawTable(pd.concat(parts, ignore_index=True), decimal=entry.layout.decimal)
    else:
        (filename,) = entry.files
        raw = parse(filename, files[filename])
    return as_catalogued(entry, raw)


def as_catalogued(entry: CatalogEntry, raw: RawTable) -> RawTable:
    """`raw` with the entry's indicators, or an error if it has another shape or other columns."""
    needed = {entry.target, *entry.categorical, *entry.numeric, *entry.drop, *entry.indicators}
    if raw.cells.shape != entry.shape:
        fault = "{} rows and {} columns, not {} and {}".format(*raw.cells.shape, *entry.shape)
    elif absent := needed - set(raw.cells):
        fault = f"no column {', '.join(sorted(map(str, absent)))}"
    else:
        return _with_indicators(raw, entry.indicators)
    raise WorkError(f"{' + '.join(entry.files)} has {fault}. Get the publisher's file again.")


def _headerless(filename: str, content: bytes, layout: FileLayout) -> pd.DataFrame:
    lines = content.decode(layout.charset, errors="replace").splitlines()
    rows = [line.split(layout.separator) for line in lines if line.strip()]
    if any(len(row) != len(layout.columns) for row in rows):
        raise WorkError(
            f"{filename} does not have {len(layout.columns)} fields on every line. "
            "Get the publisher's file again."
        )
    return pd.DataFrame([[cell.strip() for cell in row] for row in rows], columns=layout.columns)


def _with_numbers(raw: RawTable) -> RawTable:
    """Parse declared numbers once, not on every load, wherever a float64 loses nothing."""
    cells = raw.cells.copy()
    for column in (name for name, kind in raw.declared.items() if kind == "numeric"):
        numbers = read_numbers(Cells(cells[column]))
        values = numbers.values[raw.decimal or "."]
        if (abs(values[numbers.filled]) < 2**53).all():
            cells[column] = values
    return replace(raw, cells=cells)


def _with_indicators(raw: RawTable, levels: Mapping[str, str]) -> RawTable:
    cells, declared = raw.cells.copy(), dict(raw.declared)
    for column, level in levels.items():
        text = Cells(cells[column]).category()
        cells[column], declared[column] = text.eq(level).astype(float).mask(text.isna()), "numeric"
    return replace(raw, cells=cells, declared=declared)
