"""Parquet. Numbers, times and categories keep their types; plain text is typed as in CSV.

Arrow copies a shared text into each cell and takes no limit on memory, so the size is judged here.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.raw import Kind, RawTable, Request, batch_rows, column_names
from hetk_cli.errors import InputError

SIGNATURE = b"PAR1"

# Nullable dtypes, or one missing value would round a column of long ids to floats.
_DTYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}

Partition = Mapping[str, str | None]  # the columns that a file's folders name, as in year=2024


def read_folder(folder: Path, request: Request) -> Iterator[RawTable]:
    """One table in many files, as Spark, Dask and pandas write it."""
    files = {}
    for path in sorted(folder.rglob("*"), key=_in_natural_order):
        parts = path.relative_to(folder).parts
        is_hidden = any(part[0] in "._" and "=" not in part for part in parts)
        if path.suffix in (".parquet", ".parq", ".pq") and path.is_file() and not is_hidden:
            pairs = (map(unquote, part.split("=", 1)) for part in parts[:-1] if "=" in part)
            files[path] = {k: None if v == "__HIVE_DEFAULT_PARTITION__" else v for k, v in pairs}
    if not files:
        raise InputError("This folder holds no .parquet files. Name a file in it.")
    return read(files, request)


def read(files: Mapping[Path, Partition], request: Request) -> Iterator[RawTable]:
    _measure(files, request)
    start, expected = 1, None
    for path, partition in files.items():
        with _open(path) as file:
            fields = _fields(file)
            partition = {k: v for k, v in partition.items() if k not in file.schema_arrow.names}
            names = column_names([*(each.name for each in fields), *partition])
            if set(names) != (expected := expected or set(names)):
                raise InputError(f"{path.name} has other columns than the files before it.")
            declared: dict[str, Kind] = {
                name: "categorical"
                for name, each in zip(names, fields, strict=False)
                if pa.types.is_dictionary(each.type) or pa.types.is_boolean(each.type)
            }
            rows, flat = batch_rows(request.rows, len(names)), [f.name for f in _flat_fields(file)]
            for batch in file.iter_batches(rows, columns=flat, use_threads=False):
                columns = [_plain(batch, each) for each in fields]
                columns += [pa.array([v] * len(batch), pa.string()) for v in partition.values()]
                table = pa.table(columns, names=names)
                table.validate(full=True)
                frame = table.to_pandas(types_mapper=_DTYPES.get, date_as_object=False)
                frame.index = pd.RangeIndex(start, start := start + len(frame))
                yield RawTable(frame, declared, decimal=".")


def _measure(paths: Iterable[Path], request: Request) -> None:
    """Refuse files that are over a limit. Their own sizes count each distinct text only once."""
    rows = size = 0
    for path in paths:
        with _open(path) as file:
            rows += file.metadata.num_rows
            request.check_size(rows=rows, columns=len(file.schema_arrow))
            for group in range(file.num_row_groups):
                request.check_size(size=file.metadata.row_group(group).total_byte_size)
                for batch_size in _expanded_sizes(path, file, group, request.rows):
                    size = size + batch_size if request.limited else batch_size
                    check_size(size=size)


def _expanded_sizes(path: Path, file: Any, group: int, rows: int) -> Iterable[int]:
    """The bytes that each batch of a row group will take for its text."""
    texts = [
        each.name
        for each in _flat_fields(file)
        if re.search("string|binary|extension", str(each.type))
    ]
    if not texts:
        return []
    leaves = [leaf for leaf in file.schema if leaf.path in texts]
    if all(leaf.length <= 64 and leaf.logical_type.type != "JSON" for leaf in leaves):
        # Read as a dictionary, each distinct text is held once. Not every encoding allows it.
        with (
            suppress(InputError),
            _open(path, metadata=file.metadata, read_dictionary=texts) as packed,
        ):
            batches = packed.iter_batches(rows, [group], texts, use_threads=False)
            return [sum(map(_expanded_size, batch.columns)) for batch in batches]
    return (batch.nbytes for batch in file.iter_batches(32, [group], texts, use_threads=False))


def _expanded_size(array: pa.Array) -> int:
    if not pa.types.is_dictionary(array.type):
        return array.nbytes
    return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0


def _fields(file: Any) -> list[pa.Field]:
    """pandas stores an unnamed index as a column, which its user never saw as one."""
    return [each for each in file.schema_arrow if not each.name.startswith("__index_level_")]


def _flat_fields(file: Any) -> list[pa.Field]:
    """Those that are read. Lists and records could be of any size, and are no features."""
    return [each for each in _fields(file) if not pa.types.is_nested(each.type)]


def _plain(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
    if pa.types.is_nested(field.type):  # enough to refuse the column, unless it is dropped
        return pa.array([[]] * len(batch), pa.list_(pa.null()))
    array = batch[field.name]
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_duration(array.type):
        return pa.array(array.to_pandas().dt.total_seconds())
    # Text is exact for a decimal, be it an amount or a long id. Impala writes text as bytes.
    if pa.types.is_decimal(array.type) or "binary" in str(array.type):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.string())
    return array


def _in_natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


@contextmanager
def _open(path: Path, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet as pq

    # Nanoseconds would wrap 9999-12-31, the usual "no end", round to 1816.
    options |= {"coerce_int96_timestamp_unit": "us", "buffer_size": 2**20, "pre_buffer": False}
    try:
        with pq.ParquetFile(path, **options) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"The Parquet file is damaged ({error}). Get a new copy.") from error
