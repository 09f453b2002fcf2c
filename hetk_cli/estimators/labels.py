"""A y that is more than one column: several targets, or events and their times."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.roles.positive import plain_label
from hetk_cli.errors import InputError

_EVENTS_AND_TIMES = (
    "Give a frame of two columns, or a structured array: first the event, then the time."
)


def has_several(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


def as_targets(y: Any, rows: int, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A column for each target. Given the model's `names`, a frame is matched by those.

    Columns without names are matched by position, and by default called `y0, y1, …`.
    """
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    is_named = isinstance(y, pd.DataFrame) and any(isinstance(name, str) for name in y.columns)
    frame = pd.DataFrame(y.toarray() if hasattr(y, "toarray") else y).infer_objects()
    _require_rows(frame, rows)
    if is_named and (names is None or set(names) & set(frame.columns)):
        frame = frame.rename(columns=str)
        if len(twice := frame.columns[frame.columns.duplicated()]):
            raise InputError(f"Two targets are called '{twice[0]}'. Rename or drop one.")
        return frame if names is None else frame.reindex(columns=names)
    names = names or [f"y{k}" for k in range(frame.shape[1])]
    if len(names) != frame.shape[1]:
        raise InputError(f"The model has {len(names)} targets, and y has {frame.shape[1]}.")
    return frame.set_axis(names, axis=1)


def as_events_and_times(y: Any, rows: int) -> tuple[pd.Series, pd.Series]:
    """The event comes first, as in scikit-survival; unless only the second column can be it."""
    frame = pd.DataFrame(y.to_pandas() if hasattr(y, "to_pandas") else y).infer_objects()
    if frame.shape[1] != 2:
        raise InputError(f"y has {frame.shape[1]} column(s). {_EVENTS_AND_TIMES}")
    _require_rows(frame, rows)
    if len(gaps := np.flatnonzero(frame.isna().any(axis=1))):
        raise InputError(f"y is missing at position {gaps[0]} (NaN or None). Drop such rows.")
    if not all(isinstance(name, str) for name in frame.columns):
        frame.columns = (
            ["event", "time"] if _could_be_times(frame.iloc[:, 1]) else ["time", "event"]
        )
    events, times = frame.iloc[:, 0], frame.iloc[:, 1]
    if _could_be_times(events) and not _could_be_times(times):
        events, times = times, events
    if times.dtype.kind not in "iuf" or not np.isfinite(times).all():
        raise InputError(
            f"The times in y must be finite numbers, such as days. {_EVENTS_AND_TIMES}"
        )
    return events, times.astype(np.float64)


def _could_be_times(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and not {*map(plain_label, values.unique()[:3])} <= {"0", "1"}


def _require_rows(y: pd.DataFrame, rows: int) -> None:
    if len(y) != rows:
        raise InputError(f"X has {rows} rows but y has {len(y)}. They must match.")
