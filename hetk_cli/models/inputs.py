"""Whatever a scikit-learn user passes as X becomes a frame with named columns, and y a vector."""

from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.errors import InputError


def has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)


def as_frame(X: Any) -> pd.DataFrame:
    """Columns without names of their own are called `x0, x1, …`."""
    frame = X if isinstance(X, pd.DataFrame) else _typed_by_value(X)
    if frame.empty:
        raise InputError(f"Expected at least one row and one column, got shape {frame.shape}.")
    names = frame.columns if has_names(X) else (f"x{k}" for k in range(frame.shape[1]))
    frame = frame.set_axis([str(name) for name in names], axis=1)
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"Two columns are called '{twice[0]}'. Rename or drop one.")
    return frame


def as_vector(values: Any, name: str, rows: int) -> np.ndarray:
    """One value, not missing, for each row of X."""
    from sklearn.utils.validation import column_or_1d

    values = column_or_1d(values, warn=True)
    if len(values) != rows:
        raise InputError(f"X has {rows} rows but {name} has {len(values)}. They must match.")
    if len(gaps := np.flatnonzero(pd.isna(values))):
        raise InputError(f"{name} is missing at position {gaps[0]} (NaN or None). Drop such rows.")
    return values


def column_names(chosen: Any, frame: pd.DataFrame) -> list[str]:
    """The names for one name, a list of names or positions, or a mask."""
    picks = [] if chosen is None else [chosen] if np.isscalar(chosen) else list(chosen)
    try:
        if picks and all(isinstance(pick, bool | np.bool_) for pick in picks):
            return list(frame.columns[picks])
        return [pick if isinstance(pick, str) else frame.columns[pick] for pick in picks]
    except IndexError as error:
        raise InputError(
            f"categorical takes column names, positions from 0 to {frame.shape[1] - 1}, or a mask "
            f"of {frame.shape[1]} booleans, not {chosen}."
        ) from error


def _typed_by_value(X: Any) -> pd.DataFrame:
    from sklearn.utils.validation import check_array

    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.asarray(X, dtype=object)  # or numbers beside text would become text
    cells = check_array(X, dtype=None, ensure_all_finite=False)
    if cells.dtype == object:
        cells = np.where(pd.isna(cells), np.nan, cells)  # or None would make numbers categorical
    return pd.DataFrame(cells).infer_objects()
