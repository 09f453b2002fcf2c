"""Made-up series with known parts."""

import numpy as np
import pandas as pd

from hetk_cli import AutoKernelRegressor

WEEK = np.array([1.0, 1.0, 1.05, 1.1, 1.3, 1.6, 0.5])


def shops(count=4, days=200, seed=0, noise=0.04):
    """Daily sales with a weekly season, whose levels differ a hundredfold and wander."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2022-01-03", periods=days)
    parts = []
    for shop, size in enumerate(np.geomspace(20, 2000, count)):
        wander = np.cumsum(rng.normal(0, noise / 8, days))
        sales = size * WEEK[dates.day_of_week] * np.exp(wander + rng.normal(0, noise, days))
        parts.append(pd.DataFrame({"date": dates, "shop": f"shop {shop}", "sales": sales.round(2)}))
    return pd.concat(parts, ignore_index=True)


def cut(frame, days):
    """The earlier rows, and those of the last so many days."""
    is_late = frame.date > frame.date.max() - pd.Timedelta(days=days)
    return frame[~is_late], frame[is_late]


def fitted(frame, target="sales", **parameters):
    model = AutoKernelRegressor(time="date", **parameters)
    return model.fit(frame.drop(columns=target), frame[target])


def relative_error(model, rows, target="sales"):
    return np.abs(model.predict(rows.drop(columns=target)) / rows[target] - 1).mean()
