"""Times with a zone and times without one, brought onto the clock that training used."""

from collections.abc import Iterable
from datetime import timedelta, timezone
from statistics import mode

import numpy as np
import pandas as pd

from hetk_cli.data.table import Column

_IN_UTC = "in_utc"  # in a frame's `attrs`: for each column that became UTC, its commonest offset
_NO_DATE = np.datetime64("1900-01-02"), np.datetime64("9999-01-01")  # beyond these, it is a mark


def usual_zones(instants: np.ndarray, offsets: np.ndarray) -> tuple[int, ...]:
    """The commonest minutes ahead of UTC in each month, for summer time. Empty if most lack one."""
    zoned = ~np.isnan(offsets) & (real := _are_real(instants))
    if not zoned.any() or 2 * zoned.sum() < real.sum():
        return ()
    months, given = _months(instants[zoned]), offsets[zoned]
    owns = (given[months == month] for month in range(12))
    return tuple(int(pd.Series(own if len(own) else given).mode()[0]) for own in owns)


def on_one_clock(
    values: np.ndarray, offsets: np.ndarray, zones: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The values, each keeping the hour that its cell shows; and the rows that differed in kind.

    Under `zones` the clock is UTC, and a time without a zone is local. Otherwise zones are ignored.
    """
    odd = _are_real(values) & (np.isnan(offsets) == bool(zones))
    if not odd.any():
        return values, odd
    minutes = -np.take(zones, _months(values[odd])) if zones else offsets[odd]
    values = values.copy()
    values[odd] += minutes.astype("m8[m]")
    return values, odd


def marked_utc(frame: pd.DataFrame, columns: Iterable[Column]) -> pd.DataFrame:
    """So that a model does not take the times that became UTC for local ones."""
    if offsets := {column.name: mode(column.zones) for column in columns if column.zones}:
        frame.attrs[_IN_UTC] = offsets
    return frame


def with_zones(frame: pd.DataFrame) -> pd.DataFrame:
    """With its zone given back to each column that `marked_utc` named."""
    zoned = {
        name: frame[name].dt.tz_localize("UTC").dt.tz_convert(timezone(timedelta(minutes=offset)))
        for name, offset in frame.attrs.get(_IN_UTC, {}).items()
        if name in frame and pd.api.types.is_datetime64_dtype(frame[name])
    }
    return frame.assign(**zoned) if zoned else frame


def _are_real(values: np.ndarray) -> np.ndarray:
    return (values > _NO_DATE[0]) & (values < _NO_DATE[1])


def _months(values: np.ndarray) -> np.ndarray:
    return values.astype("M8[M]").astype(np.int64) % 12
