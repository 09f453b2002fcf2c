import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def customers():
    """Makes a frame with gaps, dates and rare levels, and a number that depends on it."""

    def make(rows=400, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "tenure": rng.uniform(0, 20, rows),
                "plan": rng.choice(["basic", "plus", "größte"], rows).astype(object),
                "income": rng.lognormal(10, 0.5, rows),
                "joined": pd.Timestamp("2019-01-01")
                + pd.to_timedelta(rng.integers(0, 1500 * 24, rows), "h"),
                "shop": [f"s{k}" for k in rng.zipf(1.5, rows) % 200],
            }
        )
        y = np.sin(X.tenure / 2) - X.tenure / 10 + np.log(X.income) + (X.plan == "plus")
        y += X.joined.dt.month / 12 + 0.2 * rng.normal(size=rows)
        X.loc[::11, "income"], X.loc[::14, "plan"], X.loc[::19, "joined"] = np.nan, None, pd.NaT
        return X, y.to_numpy()

    return make
