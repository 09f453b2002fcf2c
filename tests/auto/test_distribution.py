"""Quantiles, spread and trends, held to simulations whose truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy

import hetk_cli
from hetk_cli import AutoKernelRegressor
from hetk_cli.deployment.suggesting import expected_improvement
from hetk_cli.errors import InputError

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def skewed(rows, seed):
    """The noise has a long upper tail, and follows a column on which the mean does not depend."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=["a", "b", "c"])
    mean, scale = (np.sin(X.a) + X.b).to_numpy(), 0.3 * np.exp(X.c / 2).to_numpy()
    quantiles = mean[:, None] + np.outer(scale, scipy.stats.expon.ppf(LEVELS) - 1)
    return X, mean + scale * (rng.exponential(size=rows) - 1), quantiles, scale


@pytest.fixture(scope="module")
def model():
    return AutoKernelRegressor().fit(*skewed(1200, 0)[:2])


def test_quantiles_follow_the_skew_and_the_noise_of_each_row(model):
    X, y, true, scale = skewed(5000, 1)
    found, (_, std) = model.predict_quantiles(X, LEVELS), model.predict(X, return_std=True)
    assert (y[:, None] <= found).mean(axis=0) == pytest.approx(LEVELS, abs=0.035)
    assert np.mean(np.abs(found - true) / scale[:, None]) < 0.3
    assert np.median((found[:, 4] - found[:, 2]) / (found[:, 2] - found[:, 0])) > 1.8
    assert np.corrcoef(std, scale)[0, 1] > 0.85 and np.median(std / scale) == pytest.approx(
        1, abs=0.15
    )
    assert model.predict_interval(X, 0.9) == pytest.approx(found[:, [0, 4]])


@pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
def test_quantiles_never_cross_and_widen_outside_the_training_range(model):
    X, *_ = skewed(1000, 2)
    spreads = []
    for shift in 0, 4, 8, 1e200:
        moved = X.assign(b=X.b + shift)
        found = model.predict_quantiles(moved, np.arange(1, 100) / 100)
        assert np.isfinite(found).all() and (np.diff(found) >= 0).all()
        spreads.append(model.predict(moved, return_std=True)[1].mean())
    assert spreads == sorted(set(spreads))


@pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
@pytest.mark.parametrize("shift", [0, 4, 8])
def test_intervals_hold_outside_the_training_range(model, shift):
    X, y, *_ = skewed(1000, 2)
    lower, upper = model.predict_interval(X.assign(b=X.b + shift), 0.9).T
    assert np.mean((lower <= y + shift) & (y + shift <= upper)) > 0.85


@pytest.mark.parametrize("levels", [[0, 0.5], [1.5], [], "low", [[0.5]], [1e-6]])
def test_levels_that_cannot_be_given_are_refused(model, levels):
    with pytest.raises(InputError, match=r"between 0 and 1|too few"):
        model.predict_quantiles(skewed(3, 0)[0], levels)


def test_predict_and_evaluate_give_the_same_distribution(hetk, model):
    from sklearn.metrics import mean_pinball_loss

    X, y, *_ = skewed(200, 1)
    X.assign(y=y).to_csv("new.csv", index=False)
    hetk_cli.save_model(model, "m")
    for _ in range(2):  # the second time, over its own output
        hetk("predict m new.csv --quantiles 0.05,.25,0.50,0.75,0.95 --std --name p --out p.csv")
    found = pd.read_csv("p.csv")
    assert list(found) == ["p", "q0.05", "q0.25", "q0.5", "q0.75", "q0.95", "std"]
    assert found["std"].to_numpy() == pytest.approx(model.predict(X, return_std=True)[1], rel=1e-4)
    hetk("evaluate m new.csv --target y --out review")
    losses = [mean_pinball_loss(y, found[f"q{level}"], alpha=level) for level in LEVELS]
    metrics = pd.read_csv("review/metrics.csv", index_col="metric")
    assert metrics.value["pinball"] == pytest.approx(np.mean(losses), rel=1e-4)
    assert "by size of prediction" in Path("review/evaluation.html").read_text("utf-8")


def sales(slope, seed=0):
    rng, days = np.random.default_rng(seed), np.arange(700)
    X = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=700), "x": rng.normal(size=700)})
    mean = 100 + slope(days) + 5 * (days % 7 > 4) + 2 * X.x.to_numpy()
    return X, mean + rng.normal(0, 2, 700), mean


@pytest.mark.parametrize("compact", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_trend_goes_on_and_intervals_widen_with_the_horizon(compact):
    X, y, mean = sales(lambda days: 0.25 * days)
    model = AutoKernelRegressor(time="day", compact=compact).fit(X[:560], y[:560])
    assert np.sqrt(np.mean((model.predict(X[560:]) - mean[560:]) ** 2)) < 1.5 + compact
    lower, upper = model.predict_interval(X[560:]).T
    assert np.mean((lower <= y[560:]) & (y[560:] <= upper)) > 0.85
    assert (upper - lower)[-35:].mean() > 1.05 * (upper - lower)[:35].mean()


def test_a_trend_that_has_ended_does_not_go_on():
    X, y, mean = sales(lambda days: 0.25 * np.minimum(days, 200))
    model = AutoKernelRegressor(time="day").fit(X[:560], y[:560])
    assert abs((model.predict(X[560:]) - mean[560:])[-35:].mean()) < 5  # and not the slope's 35


def test_expected_improvement_equals_a_simulation():
    means, deviations = np.array([0.0, 2, -3, 1.5]), np.array([1, 0.5, 2, 0])
    draws = np.random.default_rng(0).normal(means, deviations, (10**6, 4))
    expected = np.maximum(draws - 1, 0).mean(axis=0)
    assert expected_improvement(means, deviations, 1) == pytest.approx(expected, abs=2e-3)


@pytest.fixture
def alloys(hetk):
    grid = pd.MultiIndex.from_product([np.arange(21) / 20] * 2, names=["a", "b"]).to_frame(
        index=False
    )
    grid.insert(0, "id", [f"{k:04}" for k in range(len(grid))])
    grid.to_csv("all.csv", index=False)
    return grid.assign(y=-np.hypot(grid.a - 0.7, grid.b - 0.25))


@pytest.mark.parametrize(("way", "sign"), [("maximise", 1), ("minimise", -1)])
def test_suggest_closes_in_from_ten_rows_with_varied_batches(hetk, alloys, way, sign):
    tried = alloys.sample(10, random_state=0)
    for _ in range(2):
        tried.assign(y=sign * tried.y).to_csv("t.csv", index=False)
        hetk("fit t.csv --target y --drop id --model auto --out m")
        hetk(f"suggest m all.csv --{way} --count 4 --out next.csv")
        chosen = pd.read_csv("next.csv", dtype={"id": str})
        assert list(chosen) == ["id", "a", "b", "prediction", "std", "expected_improvement"]
        assert chosen.expected_improvement.is_monotonic_decreasing and chosen["std"].min() > 0
        assert scipy.spatial.distance.pdist(chosen[["a", "b"]]).min() > 0.06  # none adjoin
        tried = pd.concat([tried, alloys[alloys.id.isin(chosen.id)]])
    assert tried.id.is_unique and len(tried) == 18
    assert tried.y.max() > -0.08 > tried.y[:10].max()


@pytest.mark.slow
def test_suggest_refuses_what_it_cannot_rank(hetk, alloys):
    alloys[::20].assign(good=lambda rows: rows.y > -0.4).to_csv("t.csv", index=False)
    for fit, suggest, message in [
        ("--target good", "all.csv --maximise", "not one of classes"),
        ("--target y --drop good --model svm", "all.csv --maximise", "--model auto"),
        ("--target y --drop good --compact", "all.csv --maximise", "without --compact"),
        ("--target y --drop good --model auto", "all.csv", "--maximise and --minimise"),
        ("--target y --drop good --model auto", "t.csv --maximise", "Every candidate"),
    ]:
        hetk(f"fit t.csv --drop id --out m {fit}" + " --drop y" * ("good" in fit.split()[1]))
        assert message in hetk(f"suggest m {suggest}", 2).stderr
