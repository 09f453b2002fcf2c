"""Parquet. Numbers, times and categories keep their types; plain text is typed as in CSV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.raw import Kind, RawTable, batch_rows, column_names
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

# Nullable dtypes, or one missing value would round a column of long ids to floats.
_DTYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


def measure(path: Path) -> int:
    with _open(path) as file:
        about = file.metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_size(size=size, rows=about.num_rows, columns=len(file.schema_arrow))
        return about.num_rows


def read(path: Path, options: ReadOptions, rows: int) -> Iterator[RawTable]:
    with _open(path) as file:
        # pandas stores an unnamed index as a column, which its user never saw as one.
        fields = [each for each in file.schema_arrow if not each.name.startswith("__index_level_")]
        names = column_names([each.name for each in fields])
        declared: dict[str, Kind] = {
            name: "categorical"
            for name, each in zip(names, fields, strict=True)
            if pa.types.is_dictionary(each.type) or pa.types.is_boolean(each.type)
        }
        start = 1
        for batch in file.iter_batches(batch_rows(rows, len(names)), use_threads=False):
            table = pa.table([_plain(batch[each.name]) for each in fields], names=names)
            frame = table.to_pandas(types_mapper=_DTYPES.get, date_as_object=False)
            frame.index = pd.RangeIndex(start, start := start + len(frame))
            yield RawTable(frame, declared, decimal=".")


def _plain(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return array.dictionary_decode()
    if pa.types.is_decimal(array.type):
        return array.cast(pa.string())  # exact, be it an amount or a long id
    if pa.types.is_duration(array.type):
        return pa.array(array.to_pandas().dt.total_seconds())
    return array


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged ({error}). Get a new copy.") from error
