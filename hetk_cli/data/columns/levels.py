"""The one spelling of a level, whatever dtype or file it came in."""

from datetime import datetime, time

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
    if isinstance(values.dtype, pd.StringDtype):
        text = to_arrow(values).cast(pa.large_string()).dictionary_encode()
        return _codes(text.indices), text.dictionary
    if isinstance(values.dtype, pd.CategoricalDtype):
        own, categories = values.array.codes, values.dtype.categories
        is_used = np.bincount(own + np.intp(1), minlength=len(categories) + 1)[1:] > 0
        codes, text = factorize_text(pd.Series(categories[is_used], name=values.name))
        return np.append(codes, -1)[np.append(is_used.cumsum() - 1, -1)].take(own), text
    if values.dtype == object and pd.api.types.infer_dtype(values).startswith("mixed"):
        if any(map(pd.api.types.is_list_like, values)):
            raise _nested(values)
        values = values.map(spell, na_action="ignore")  # or True and 1 would hash to one level
    try:
        codes, distinct = values.array.factorize()
    except (TypeError, NotImplementedError) as error:
        raise _nested(values) from error
    if isinstance(distinct.dtype, pd.StringDtype):
        return codes, pa.array(np.asarray(distinct), pa.large_string())
    scalars = np.asarray(distinct) if distinct.dtype.kind in "fiu" else distinct
    return codes, pa.array([spell(each) for each in scalars], pa.large_string())


def as_category(codes: np.ndarray, text: pa.Array) -> pd.Categorical:
    """`text[codes]`, with equal texts merged and null ones missing."""
    levels = _distinct(text)
    merged = np.append(_codes(pc.index_in(text, levels)), -1)
    dtype = pd.CategoricalDtype(_index(levels))
    return pd.Categorical.from_codes(merged[codes], dtype=dtype, validate=False)


def levels_of(values: pd.Series) -> pd.Index:
    """The categories of `level_text(values)`."""
    return _index(_distinct(factorize_text(values)[1]))


def spell(value: object) -> str:
    """One value that is not missing, as text."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def to_arrow(values: pd.Series) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _distinct(text: pa.Array) -> pa.Array:
    return text.drop_null().unique().sort()


def _index(text: pa.Array) -> pd.Index:
    return pd.Index(text.to_numpy(zero_copy_only=False), dtype=object)


def _codes(indices: pa.Array) -> np.ndarray:
    return (indices.fill_null(-1) if indices.null_count else indices).to_numpy()


def _nested(values: pd.Series) -> InputError:
    return InputError(f"Column '{values.name}' holds lists or records, not values. Drop it.")
