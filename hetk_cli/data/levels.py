"""The one spelling of a level, whatever dtype or file it came in."""

from datetime import datetime, time

import numpy as np
import pandas as pd

from hetk_cli.errors import InputError


def level_text(values: pd.Series) -> pd.Series:
    """`values` as a category of text with sorted levels: 1 and 1.0 are "1"; text stays as it is."""
    codes, levels = factorize_text(values)
    return as_category(codes, levels, like=values)


def factorize_text(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes, -1 where missing, and the text of each code. Two codes may have the same text."""
    if values.dtype == object and pd.api.types.infer_dtype(values).startswith("mixed"):
        values = values.map(spell, na_action="ignore")  # or True and 1 would hash to one level
    try:
        codes, distinct = pd.factorize(values.array)
    except (TypeError, NotImplementedError) as error:
        raise InputError(f"Column '{values.name}' holds nested values. Drop it.") from error
    if isinstance(distinct, pd.Categorical):
        distinct = distinct.categories.array[distinct.codes]
    if isinstance(distinct.dtype, pd.StringDtype):
        return codes, pd.Index(distinct)
    scalars = np.asarray(distinct) if distinct.dtype.kind in "fiu" else distinct
    return codes, pd.Index([spell(each) for each in scalars], dtype=str)


def as_category(codes: np.ndarray, levels: pd.Index, like: pd.Series) -> pd.Series:
    """The category `levels[codes]`, with equal levels merged and missing ones left out."""
    merged, categories = levels.factorize(sort=True)
    values = pd.Categorical.from_codes(
        np.append(merged, -1)[codes], categories.astype(str), validate=False
    )
    return pd.Series(values, index=like.index, name=like.name, copy=False)


def spell(value: object) -> str:
    """One value that is not missing, as text."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
