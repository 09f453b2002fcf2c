"""A trend goes on along the time column, and along nothing else. The noise has a deviation of 1."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli import AutoKernelRegressor, KernelSVR
from hetk_cli.errors import DataWarning

DAYS_KNOWN = 300
DAYS_AHEAD = 60


def sales(slope=0.1, shops=1, seed=0):
    """The known days, and the days ahead. Each shop has a row on each day."""
    rng = np.random.default_rng(seed)
    day = np.arange(DAYS_KNOWN + DAYS_AHEAD).repeat(shops)
    shop = np.arange(len(day)) % shops
    price = rng.normal(size=len(day))
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"),
            "shop": [f"s{number}" for number in shop],
            "price": price.round(3),
            "y": 50 + slope * day + 3 * shop + 2 * price + rng.normal(size=len(day)),
        }
    )
    table = table if shops > 1 else table.drop(columns="shop")
    return table[day < DAYS_KNOWN].copy(), table[day >= DAYS_KNOWN].copy()


@pytest.fixture
def forecast(hetk):
    """Fit and predict by the commands. The result has their `notices`, `rmse` and `coverage`."""

    def run(known, ahead, flags):
        known.to_csv("known.csv", index=False)
        ahead.to_csv("ahead.csv", index=False)
        result = hetk(f"fit known.csv --target y --out m.hetk {flags}")
        hetk("predict m.hetk ahead.csv --interval 0.9 --keep y --out found.csv")
        found = pd.read_csv("found.csv")
        result.notices = result.stderr
        result.rmse = np.sqrt(np.square(found.y - found.prediction).mean())
        result.coverage = found.y.between(found.lower, found.upper).mean()
        return result

    return run


@pytest.mark.parametrize("flags", ["--time day", "--time day --numeric line"])
@pytest.mark.slow
def test_a_line_number_that_starts_again_does_not_take_the_trend(forecast, flags):
    known, ahead = sales()
    for table in known, ahead:
        table.insert(0, "line", np.arange(len(table)) + 1)
    result = forecast(known, ahead, flags)
    assert result.rmse < 1.3
    assert result.coverage > 0.8


@pytest.mark.parametrize("year", [2202, 2002])
@pytest.mark.slow
def test_a_mistyped_year_is_left_out_and_named(forecast, year):
    known, ahead = sales()
    known.loc[100, "day"] = known.day[100].replace(year=year)
    result = forecast(known, ahead, "--time day")
    assert f"row 102 has {year}-04-11" in result.notices
    assert result.rmse < 1.3
    assert result.coverage > 0.8


def test_python_leaves_it_out_too():
    known, ahead = sales()
    known.loc[100, "day"] = known.day[100].replace(year=2202)
    with pytest.warns(DataWarning, match="row 100 has 2202-04-11"):
        model = AutoKernelRegressor(time="day").fit(known.drop(columns="y"), known.y)
    assert np.sqrt(np.square(model.predict(ahead) - ahead.y).mean()) < 1.3


def test_a_pause_between_two_seasons_is_no_slip(forecast):
    known, ahead = sales()
    result = forecast(known.drop(index=range(40, 220)), ahead, "--time day")
    assert "Left out" not in result.notices
    assert result.rmse < 1.3


def test_shops_that_run_through_all_periods_are_held_out_by_time(forecast):
    result = forecast(*sales(shops=4), "--time day --group shop")
    assert result.rmse < 1.3
    assert 0.8 < result.coverage < 0.99


@pytest.mark.parametrize("model", ["svm", "ridge", "knn"])
def test_a_model_that_would_level_off_is_refused_and_auto_is_named(hetk, model):
    sales()[0].to_csv("known.csv", index=False)
    refusal = hetk(f"fit known.csv --target y --time day --model {model} --out m.hetk", 2)
    assert "keeps rising with 'day'" in refusal.stderr
    assert "--model auto" in refusal.stderr


@pytest.mark.parametrize(
    ("slope", "flags"), [(0, "--model svm"), (0.1, "--model ridge --kernel linear")]
)
def test_it_is_spared_without_a_trend_or_where_it_carries_one(forecast, slope, flags):
    assert forecast(*sales(slope), f"--time day {flags}").rmse < 1.5


def test_auto_carries_a_steady_trend_on_without_being_told_the_time_column(forecast):
    result = forecast(*sales(), "")
    assert "steady trend along 'day'" in result.notices
    assert result.rmse < 1.3
    assert result.coverage > 0.8


def test_auto_invents_no_trend(forecast):
    result = forecast(*sales(slope=0), "")
    assert "trend" not in result.notices
    assert result.rmse < 1.3


@pytest.mark.filterwarnings("error::hetk_cli.errors.DataWarning")
def test_a_model_that_levels_off_says_so_and_widens_its_intervals():
    known, ahead = sales()
    model = KernelSVR().fit(known.drop(columns="y"), known.y)
    for rows in ahead, ahead.iloc[30].drop("y").to_dict():
        with pytest.warns(DataWarning, match="past its training range"):
            model.predict(rows)
    with pytest.warns(DataWarning):
        lower, upper = model.predict_interval(ahead).T
    assert ahead.y.between(lower, upper).mean() > 0.8

    known, ahead = sales(slope=0)
    KernelSVR().fit(known.drop(columns="y"), known.y).predict(ahead)


@pytest.mark.parametrize("likelihood", ["gaussian", "poisson", "tweedie"])
@pytest.mark.slow
def test_the_spread_grows_with_the_horizon_once_and_not_twice(likelihood):
    """Nothing drifts here, so the first days ahead are no less sure than any held-out day."""
    coverages = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"day": np.arange(900) // 3, "x": rng.normal(size=900)})
        y = rng.poisson(20 * np.exp(0.3 * X.x)).astype(float)
        model = AutoKernelRegressor(time="day", likelihood=likelihood, metric_steps=10)
        lower, upper = model.fit(X[:780], y[:780]).predict_interval(X[780:], 0.8).T
        coverages.append(np.mean((lower <= y[780:]) & (y[780:] <= upper)))
    assert 0.74 < np.mean(coverages) < 0.9
