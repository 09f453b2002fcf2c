"""Times with a zone and times without one, brought onto the clock that training used."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hetk_cli.data.table import Column

_IN_UTC = "in_utc"  # in a frame's `attrs`: the columns whose zones were taken out


def usual_zones(instants: np.ndarray, offsets: np.ndarray) -> tuple[int, ...]:
    """The commonest minutes ahead of UTC in each month, for summer time. Empty if none is given."""
    if not (zoned := ~np.isnan(offsets) & ~np.isnat(instants)).any():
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
    odd = ~np.isnat(values) & (np.isnan(offsets) == bool(zones))
    if not odd.any():
        return values, odd
    minutes = -np.take(zones, _months(values[odd])) if zones else offsets[odd]
    values = values.copy()
    values[odd] += minutes.astype("m8[m]")
    return values, odd


def marked_utc(frame: pd.DataFrame, columns: Iterable[Column]) -> pd.DataFrame:
    """So that a model does not take the times that became UTC for local ones."""
    if names := [column.name for column in columns if column.zones]:
        frame.attrs[_IN_UTC] = names
    return frame


def with_zones(frame: pd.DataFrame) -> pd.DataFrame:
    """With UTC written on the columns that `marked_utc` named."""
    names = (name for name in frame.attrs.get(_IN_UTC, ()) if name in frame)
    plain = [name for name in names if pd.api.types.is_datetime64_dtype(frame[name])]
    return frame.assign(**{n: frame[n].dt.tz_localize("UTC") for n in plain}) if plain else frame


def _months(values: np.ndarray) -> np.ndarray:
    return values.astype("M8[M]").astype(np.int64) % 12
