"""Whatever a scikit-learn user passes as X becomes a frame with named columns, and y a vector."""

import warnings
from collections import Counter
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.columns.zones import with_zones
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import DataWarning, InputError, suggestion
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.fitting.validation.drift import TrainingStatistics
from hetk_cli.fitting.validation.frame_typing import typed_for_training


def has_names(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return any(isinstance(name, str) for name in X.columns)
    return _is_foreign_frame(X) or bool(records_in(X))


def records_in(X: Any) -> Sequence[dict[str, Any]]:
    """The rows of a dict, or of a list of dicts. Anything else has none."""
    if isinstance(X, dict) and not hasattr(X, "shape"):  # a sparse matrix may be a dict too
        return [X]
    return X if isinstance(X, list | tuple) and X and isinstance(X[0], dict) else ()


def number_labels(X: Any) -> tuple[int, ...]:
    """The labels of a frame whose columns go by distinct whole numbers."""
    labels = X.columns.tolist() if isinstance(X, pd.DataFrame) and X.columns.is_unique else []
    return tuple(map(int, labels)) if all(isinstance(each, Integral) for each in labels) else ()


def as_frame(X: Any, labels: Sequence[int] = ()) -> pd.DataFrame:
    """Columns without names are called `x0, x1, …`: in the order of `labels`, if X has those."""
    if _is_foreign_frame(X):
        X = X.to_pandas()
    elif records := records_in(X):
        X = _of_records(records)
    if labels and set(labels) <= set(number_labels(X)):
        X = X[list(labels)]
    frame = X if isinstance(X, pd.DataFrame) else _typed_by_value(X)
    if frame.empty:
        raise InputError(f"Expected at least one row and one column, got shape {frame.shape}.")
    given = frame.columns.tolist()
    names = list(map(str, given)) if has_names(X) else [f"x{k}" for k in range(len(given))]
    if len(set(names)) < len(names):
        twice = next(name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"Two columns are called '{twice}'. Rename or drop one.")
    if names != given:
        frame = frame.set_axis(names, axis=1)
    return with_zones(frame)


def learn_inputs(
    frame: pd.DataFrame,
    categorical: Any,
    text: Any,
    target: object,
    labels: tuple[int, ...],
    *,
    date: Any = None,
    numeric: Any = None,
) -> tuple[Inputs, Rows]:
    """What a model will expect of new rows, from its training rows; and those as raw rows."""
    declared = _declared_kinds(
        frame, categorical=categorical, text=text, date=date, numeric=numeric
    )
    typed = typed_for_training(frame, declared)
    for message in typed.doubts:
        warnings.warn(message, DataWarning, stacklevel=5)
    raw = typed.schema.rows(typed.cells)
    inputs = Inputs(
        schema=typed.schema,
        typed=typed.columns,
        statistics=TrainingStatistics.of(raw),
        target=target if isinstance(target, str) else None,
        labels=labels,
    )
    return inputs, raw


def as_vector(values: Any, name: str, rows: int) -> np.ndarray:
    """One value, not missing, for each row of X."""
    from sklearn.utils.validation import column_or_1d

    values = column_or_1d(values, warn=True)
    if len(values) != rows:
        raise InputError(f"X has {rows} rows but {name} has {len(values)}. They must match.")
    if len(gaps := np.flatnonzero(pd.isna(values))):
        raise InputError(f"{name} is missing at position {gaps[0]} (NaN or None). Drop such rows.")
    return values


def as_weights(given: Any, rows: int) -> np.ndarray | None:
    if given is None:
        return None
    given = np.full(rows, given) if isinstance(given, Real) else given
    weights = pd.to_numeric(as_vector(given, "sample_weight", rows), errors="coerce").astype(float)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(
            "sample_weight takes finite numbers of zero or more, not all of them zero."
        )
    return weights


def column_names(chosen: Any, frame: pd.DataFrame, parameter: str = "categorical") -> list[str]:
    """The names for one name, a list of names or positions, or a mask."""
    picks = [] if chosen is None else [chosen] if np.isscalar(chosen) else list(chosen)
    try:
        if picks and all(isinstance(pick, bool | np.bool_) for pick in picks):
            return list(frame.columns[picks])
        return [pick if isinstance(pick, str) else frame.columns[pick] for pick in picks]
    except IndexError as error:
        raise InputError(
            f"{parameter} takes column names, positions from 0 to {frame.shape[1] - 1}, or a mask "
            f"of {frame.shape[1]} booleans, not {chosen}."
        ) from error


def _declared_kinds(frame: pd.DataFrame, **chosen: Any) -> dict[str, str]:
    """The kind of each column that the user has named. Text is a kind of category."""
    kinds: dict[str, str] = {}
    for kind, picks in chosen.items():
        for name in column_names(picks, frame, parameter=kind):
            if name not in frame.columns:
                raise InputError(f"There is no column '{name}'. {suggestion(name, frame.columns)}")
            if (earlier := kinds.get(name, kind)) != kind and kind != "text":
                raise InputError(f"'{name}' is in both {earlier} and {kind}. Choose one.")
            kinds[name] = kind
    return kinds


def _of_records(records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """A key that only some rows have is taken for a slip, as it would be in one row alone."""
    names = dict.fromkeys(name for each in records for name in each)
    for at, record in enumerate(records):
        if not isinstance(record, dict) or len(record) < len(names):
            lacked = next(name for name in names if name not in record)
            raise InputError(f"The row at position {at} lacks '{lacked}'. If unknown, give None.")
    if nested := [name for name, cell in records[0].items() if pd.api.types.is_list_like(cell)]:
        raise InputError(
            f"A dict is one row, but '{nested[0]}' holds several values. For many rows, pass a "
            "list of dicts, or a DataFrame."
        )
    return pd.DataFrame(list(records))


def _is_foreign_frame(X: Any) -> bool:
    """Those of Polars and Arrow."""
    return hasattr(X, "to_pandas") and hasattr(X, "columns")


def _typed_by_value(X: Any) -> pd.DataFrame:
    from sklearn.utils.validation import check_array

    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.asarray(X, dtype=object)  # or numbers beside text would become text
    cells = check_array(X, dtype=None, ensure_all_finite=False)
    if cells.dtype == object:
        cells = np.where(pd.isna(cells), np.nan, cells)  # or None would make numbers categorical
    return pd.DataFrame(cells).infer_objects()
