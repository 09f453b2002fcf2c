"""Write tables atomically, and so that a spreadsheet runs none of their cells.

Arrow writes the file, but cannot defuse a formula.
"""

import gzip
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hetk_cli.data.columns.levels import to_arrow
from hetk_cli.errors import InputError
from hetk_cli.files import replacing

log = logging.getLogger(__name__)

_FORMULA = r"^[\t\r]|^\s*[-+=@]"
_HARMLESS = r"^\s*([-+]+|[-+]([\d.,]+([eE][-+]?\d+)?%?|inf))$"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        _write_text([_table(frame)], scratch, path)


def write_batches(frames: Iterable[pd.DataFrame], path: Path) -> int:
    """Write CSV, TSV (either may be gzipped) or Parquet, by the suffix. Returns the row count."""
    with replacing(path) as scratch:
        return write_in_format(frames, scratch, like=path)


def write_in_format(frames: Iterable[pd.DataFrame], scratch: Path, like: Path) -> int:
    """As `write_batches` would write the file `like`, but straight into `scratch`."""
    require_format(like)
    if like.suffix.lower() in (".parquet", ".pq"):
        return _write_parquet(map(_table, frames), scratch)
    return _write_text(map(_table, frames), scratch, like)


def require_format(path: Path) -> None:
    if (suffix := path.suffix.lower()) in (".xlsx", ".xls", ".ods", ".arff", ".json", ".zip"):
        raise InputError(f"Cannot write {suffix} files. Use .csv, .tsv, .csv.gz or .parquet.")


def _write_parquet(tables: Iterator[pa.Table], scratch: Path) -> int:
    import pyarrow.parquet as pq

    first, rows = next(tables, pa.table({})), 0
    with scratch.open("wb") as file, pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
            rows += len(table)
    return rows


def _write_text(tables: Iterable[pa.Table], scratch: Path, path: Path) -> int:
    name = path.name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    rows = defused = 0
    with gzip.open(scratch, "wb", 6) if name.endswith(".gz") else scratch.open("wb") as file:
        for at, table in enumerate(tables):
            if at == 0:  # names are written as cells, since they too may be formulas
                header = [pa.array([each]) for each in table.column_names]
                defused += _write_rows(header, file, separator)
            defused += _write_rows(
                [each.combine_chunks() for each in table.columns], file, separator
            )
            rows += len(table)
    if defused:
        log.warning(
            f"{path}: put an apostrophe before {defused:,} cell(s) that a spreadsheet would run "
            "as a formula. Parquet output is exact."
        )
    return rows


def _write_rows(columns: list[pa.Array], file: IO[bytes] | gzip.GzipFile, separator: str) -> int:
    """Returns how many cells were defused. Text is quoted only if some of it has to be."""
    cells, quoting, defused = [_typed(column) for column in columns], "none", 0
    for at, text in enumerate(cells):
        if text.type != pa.string():
            continue
        holds = partial(pc.match_substring_regex, text)
        if (formulas := holds(_FORMULA)).true_count:
            formulas = pc.and_not(formulas, holds(_HARMLESS))
            cells[at] = pc.if_else(formulas, pc.binary_join_element_wise("'", text, ""), text)
            defused += formulas.true_count
        if holds(f'[{separator};"\r\n]').true_count:
            quoting = "needed"
    if len(cells) == 1 and cells[0].null_count:  # a lone empty field would be a blank line
        cells, quoting = [cells[0].cast(pa.string()).fill_null("")], "needed"
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    csv.write_csv(pa.table(cells, names=[""] * len(cells)), file, options)
    return defused


def _typed(column: pa.Array) -> pa.Array:
    """Arrow would write `true` for True, and `1` for 1.0, which reads back as an integer."""
    if column.type == pa.bool_():
        return pc.if_else(column, "True", "False")
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):  # some number is not whole
            return column.cast(pa.int64()).cast(pa.decimal128(20, 1))
    return column


def _table(frame: pd.DataFrame) -> pa.Table:
    return pa.table([_array(values) for _, values in frame.items()], [*map(str, frame.columns)])


def _array(values: pd.Series) -> pa.Array:
    """Numbers, booleans and times as they are, and all else as text: one type in every batch."""
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # mixed types
        array = to_arrow(values)
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if array.type in (pa.null(), pa.large_string()):
            return array.cast(pa.string())
        if not pa.types.is_nested(array.type):
            return array
    return to_arrow(values.astype(object).map(str, na_action="ignore")).cast(pa.string())
