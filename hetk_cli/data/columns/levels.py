"""The one spelling of a level, whatever dtype or file it came in."""

from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hetk_cli.errors import InputError


def level_text(values: pd.Series) -> pd.Series:
    """`values` as a category of text with sorted levels: 1 and 1.0 are "1"; text stays as it is."""
    return pd.Series(as_category(*factorize_text(values)), values.index, name=values.name)


def factorize_text(values: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Codes, -1 where missing, and the text of each code. Two codes may have the same text."""
    try:
        return _factorized(values.array)
    except (TypeError, NotImplementedError) as error:
        message = f"Column '{values.name}' holds lists or records, not values. Drop it."
        raise InputError(message) from error


def _factorized(cells: Any) -> tuple[np.ndarray, pa.Array]:
    """On bare arrays: making a few Series takes longer than fitting a small table."""
    if isinstance(cells.dtype, pd.StringDtype):
        text = to_arrow(cells).cast(pa.large_string()).dictionary_encode()
        return _codes(text.indices), text.dictionary
    if isinstance(cells.dtype, pd.CategoricalDtype):
        categories = cells.categories.array
        places = cells.codes + np.intp(1)  # where 0 is for a missing cell
        used = np.flatnonzero(np.bincount(places)[1:])
        codes = np.full(1 + len(categories), -1)
        codes[1 + used], text = _factorized(categories[used])
        return codes.take(places), text
    if isinstance(cells, pd.arrays.NumpyExtensionArray):
        cells = np.asarray(cells)
        if pd.api.types.infer_dtype(cells).startswith("mixed"):
            if any(map(pd.api.types.is_list_like, cells)):
                raise TypeError("a cell is no scalar")
            cells = pd.Series(cells).map(spell, na_action="ignore")  # or True and 1 would be one
    codes, distinct = pd.factorize(cells)
    scalars = np.asarray(distinct) if distinct.dtype.kind in "fiuO" else distinct
    return codes, pa.array([spell(each) for each in scalars], pa.large_string())


def as_category(codes: np.ndarray, text: pa.Array) -> pd.Categorical:
    """`text[codes]`, with equal texts merged and null ones missing."""
    levels = text.drop_null().unique().sort()
    merged = np.append(_codes(pc.index_in(text, levels)), -1)
    dtype = pd.CategoricalDtype(pd.Index(levels.to_numpy(zero_copy_only=False), dtype=object))
    return pd.Categorical.from_codes(merged[codes], dtype=dtype, validate=False)


def spell(value: object) -> str:
    """One value that is not missing, as text."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def to_arrow(values: Any) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _codes(indices: pa.Array) -> np.ndarray:
    return (indices.fill_null(-1) if indices.null_count else indices).to_numpy()
