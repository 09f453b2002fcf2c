"""The usual ways to forecast. Each is given a frame of `series, step, y`, and other columns.

`y` is NaN in the rows to be forecast, which are the latest steps. Each gives a forecast for those.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_LONGEST_SEASON = 24  # that exponential smoothing takes


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesTask:
    """`frame` has every step of each series, in order. `dates` has each row's, if there are any."""

    frame: pd.DataFrame
    dates: pd.DatetimeIndex | None
    seasons: tuple[int, ...]
    horizon: int
    threads: int
    seed: int

    @property
    def is_future(self) -> np.ndarray:
        return (self.frame.step > self.frame.step.max() - self.horizon).to_numpy()


def seasonal_naive(task: SeriesTask) -> np.ndarray:
    """The latest value at the same point of the longest season."""
    frame = task.frame
    alike = frame.y.groupby([frame.series, frame.step % max(task.seasons, default=1)]).ffill()
    return alike.fillna(frame.y.groupby(frame.series).ffill()).to_numpy()[task.is_future]


def exponential_smoothing(task: SeriesTask) -> np.ndarray:
    """statsforecast's AutoETS for each series, with gaps interpolated."""
    from joblib import Parallel, delayed
    from statsforecast.models import AutoETS

    season = max((each for each in task.seasons if each <= _LONGEST_SEASON), default=1)

    def forecast(rows: pd.DataFrame) -> np.ndarray:
        past = rows.y[~rows.is_future].interpolate().to_numpy()
        ahead = int(rows.is_future.sum())
        if len(past) < 8 or not ahead:
            return np.full(ahead, past[-1] if len(past) else np.nan)
        return AutoETS(season_length=season).forecast(past, h=ahead)["mean"]

    by_series = task.frame.assign(is_future=task.is_future).groupby("series")
    each = Parallel(task.threads, prefer="threads")(
        delayed(forecast)(rows) for _, rows in by_series
    )
    return np.concatenate(each)


def lightgbm_on_lags(task: SeriesTask) -> np.ndarray:
    """One model of 400 trees for all series, each over its own mean, and for all horizons.

    It sees lags and rolling means of at least the horizon, the calendar, and the other columns.
    """
    from lightgbm import LGBMRegressor

    frame = task.frame
    sizes = frame.y.abs().groupby(frame.series).transform("mean").replace(0, 1)
    scaled = frame.y / sizes
    by_series = scaled.groupby(frame.series)
    season = max(task.seasons, default=1)
    first = season * -(-task.horizon // season)
    lags = {task.horizon, task.horizon + 1, *(first + season * k for k in range(3))}
    lags |= {364} if season == 7 and task.horizon <= 364 else set()

    columns = frame.drop(columns=["y", "step"]).astype({"series": "category"})
    columns.columns = [f"column_{k}" for k in range(columns.shape[1])]
    for lag in lags:
        columns[f"lag_{lag}"] = by_series.shift(lag)
    known = by_series.shift(task.horizon).groupby(frame.series)
    for window in max(season, 3), 4 * max(season, 3):
        columns[f"mean_{window}"] = known.rolling(window, min_periods=1).mean().to_numpy()
    columns["point"] = frame.step % season
    if task.dates is not None:
        for part in "hour", "day_of_week", "day", "month", "day_of_year":
            columns[part] = getattr(task.dates, part)

    model = LGBMRegressor(
        n_estimators=400,
        learning_rate=0.04,
        n_jobs=task.threads,
        random_state=task.seed,
        verbose=-1,
    )
    model.fit(columns[scaled.notna()], scaled.dropna())
    return model.predict(columns[task.is_future]) * sizes[task.is_future].to_numpy()
