"""Write tables atomically, and so that a spreadsheet runs none of their cells."""

import gzip
import logging
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.columns.levels import to_arrow
from hetk_cli.errors import InputError
from hetk_cli.files import replacing

log = logging.getLogger(__name__)

_FORMULA = r"^[\t\r]|^\s*[-+=@]"
_HARMLESS = r"^\s*([-+]+|[-+]([\d.,]+([eE][-+]?\d+)?%?|inf))$"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        _write_text([frame], scratch, path)


def write_batches(frames: Iterable[pd.DataFrame], path: Path) -> int:
    """Write CSV, TSV (either may be gzipped) or Parquet, by the suffix. Returns the row count."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".arff", ".json", ".zip"):
        raise InputError(f"Cannot write {suffix} files. Use .csv, .tsv, .csv.gz or .parquet.")
    write = _write_parquet if suffix in (".parquet", ".pq") else _write_text
    with replacing(path) as scratch:
        return write(frames, scratch, path)


def _write_parquet(frames: Iterable[pd.DataFrame], scratch: Path, path: Path) -> int:
    import pyarrow.parquet as pq

    tables = (pa.table(_arrays(frame), names=[*map(str, frame.columns)]) for frame in frames)
    first, rows = next(tables, pa.table({})), 0
    with pq.ParquetWriter(scratch, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
            rows += len(table)
    return rows


def _write_text(frames: Iterable[pd.DataFrame], scratch: Path, path: Path) -> int:
    name = path.name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    rows = defused = 0
    with gzip.open(scratch, "wb", 6) if name.endswith(".gz") else scratch.open("wb") as file:
        for at, frame in enumerate(frames):
            header = [pa.array([str(each)]) for each in frame.columns]
            for arrays in [_arrays(frame)] if at else [header, _arrays(frame)]:
                fields = [_fields(array, separator) for array in arrays]
                defused += sum(count for _, count in fields)
                lines = pc.binary_join_element_wise(*(text for text, _ in fields), separator)
                # A line with one empty field must not look like a blank line.
                file.write("".join((line or '""') + "\n" for line in lines.to_pylist()).encode())
            rows += len(frame)
    if defused:
        log.warning(
            f"{path}: put an apostrophe before {defused:,} cell(s) that a spreadsheet would run "
            "as a formula. Parquet output is exact."
        )
    return rows


def _arrays(frame: pd.DataFrame) -> list[pa.Array]:
    return [_array(values) for _, values in frame.items()]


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


def _fields(array: pa.Array, separator: str) -> tuple[pa.Array, int]:
    """Each cell as it stands in the file, and how many were defused."""
    encoded = array.dictionary_encode()
    text, defused = encoded.dictionary.cast(pa.string()), 0
    if pa.types.is_boolean(array.type):
        text = pc.utf8_capitalize(text)
    elif pa.types.is_floating(array.type):
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))  # 1.0 must read back as a float
        text = pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text)
    elif pa.types.is_string(array.type):
        runs = pc.and_not(
            pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
        )
        defused = runs.take(encoded.indices).true_count
        text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
        text = pc.replace_substring(text, '"', '""')
        text = pc.replace_substring_regex(text, f'(?s)^.*[{separator};"\r\n].*$', r'"\0"')
    return text.take(encoded.indices).fill_null(""), defused
