"""Whatever a scikit-learn user passes as X becomes a frame with the training columns' names."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from hetk_cli.errors import InputError


def has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)


def as_frame(X: Any) -> pd.DataFrame:
    """Columns without names of their own are called `x0, x1, …`."""
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise InputError(f"Expected at least one row and one column, got shape {X.shape}.")
        if X.columns.has_duplicates:
            twice = X.columns[X.columns.duplicated()][0]
            raise InputError(f"Two columns are called '{twice}'. Rename or drop one.")
    else:
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.asarray(X, dtype=object)  # or numbers beside text would become text
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).infer_objects()
    return X if has_names(X) else X.set_axis([f"x{k}" for k in range(X.shape[1])], axis=1)


def column_names(chosen: Any, frame: pd.DataFrame) -> list[str]:
    """The names for one name, a list of names or positions, or a mask."""
    picks = [] if chosen is None else [chosen] if np.isscalar(chosen) else list(chosen)
    if picks and all(isinstance(pick, bool | np.bool_) for pick in picks):
        return list(frame.columns[picks])
    return [pick if isinstance(pick, str) else frame.columns[pick] for pick in picks]
