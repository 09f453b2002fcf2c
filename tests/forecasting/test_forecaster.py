"""auto on regular series: what it learns, what it may not see, and whether its intervals hold."""

import pickle

import numpy as np
import pandas as pd
import pytest
from series_tables import cut, fitted, relative_error, shops

from hetk_cli import evaluate, explain, load_model, save_model
from hetk_cli.auto.forecast import lags
from hetk_cli.auto.forecast.stacking import ForecastStacking, Learners
from hetk_cli.auto.trees.member import BoostedTrees
from hetk_cli.errors import DataWarning, InputError
from hetk_cli.models.learners.base import FitRequest
from hetk_cli.runtime.limits import Limits

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
NOISE = 0.04


@pytest.fixture(scope="module")
def chain():
    past, future = cut(shops(), days=14)
    return fitted(past, series="shop"), past, future


def test_each_series_gets_its_own_level_and_the_shared_season(chain):
    model, _, future = chain
    assert relative_error(model, future) < 1.2 * NOISE


def test_the_series_are_found_without_being_named_and_in_any_order(chain):
    model, past, future = chain
    found = fitted(past.sample(frac=1, random_state=0))
    np.testing.assert_allclose(found.predict(future), model.predict(future), rtol=1e-6)


def test_forecast_gives_what_predict_gives_and_so_does_a_saved_model(chain, tmp_path):
    model, _, future = chain
    table = model.forecast(14, interval=0.9, quantiles=[0.5])
    assert list(table) == ["shop", "date", "prediction", "lower", "upper", "q0.5"]
    assert table.date.tolist() == future.date.tolist()
    np.testing.assert_allclose(table.prediction, model.predict(future))
    np.testing.assert_allclose(table[["lower", "upper"]], model.predict_interval(future))
    save_model(model, tmp_path / "chain.hetk")
    for copy in load_model(tmp_path / "chain.hetk"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(copy.forecast(14, interval=0.9, quantiles=[0.5]), table)


def test_intervals_widen_with_the_horizon(chain):
    table = chain[0].forecast(350, interval=0.9).query("shop == 'shop 2'")
    widths = ((table.upper - table.lower) / table.prediction).to_numpy()
    assert widths[-7:].mean() > 1.3 * widths[:7].mean()


def test_mase_is_the_error_over_each_series_own_seasonal_change(chain):
    model, past, future = chain
    units = past.sales.groupby(past.shop).apply(lambda sales: sales.diff(7).abs().mean())
    errors = (future.sales - model.predict(future)).abs() / future.shop.map(units)
    result = evaluate(model, future, future.sales)
    assert result.metrics.set_index("metric").value["mase"] == pytest.approx(errors.mean())
    assert "A seasonal naive forecast has a MASE" in str(result)
    assert explain(model, future, future.sales, rows=0).importance.column[0] == "shop"


def validation_forecasts(model, change):
    """The members' held-out forecasts, and their origins, once the targets are changed."""
    training = model._deferred._final_fit.training
    steps = training.targets.timeline.steps(training.raw.column("date")[0])
    targets = training.targets
    values = change(targets.values, steps - steps.max())
    request = FitRequest(
        kernel=None,
        rows=training.raw,
        targets=type(targets)(**{**vars(targets[:]), "values": values}),
        weights=targets.row_weights,
        path=[1],
        limits=Limits(),
    )
    stacking = ForecastStacking(request, Learners(of_lags=[BoostedTrees()], of_columns=[]), steps=3)
    validation = stacking.validate()
    judged = stacking.origins.judged
    table = validation.corrections[0].view.lags.table(
        training.raw[np.zeros(len(judged.steps), int)], judged, validation.forecasts[0]
    )
    known = np.vstack([validation.forecasts[:-1], table.numbers.T])
    return np.nan_to_num(known), judged.origins - steps.max()


@pytest.mark.parametrize("has_leak", [False, True])
def test_no_forecast_or_lag_sees_past_its_origin(chain, monkeypatch, has_leak):
    if has_leak:  # the control: a lag that reads the step after the origin must be caught
        honest = lags.Lags._mean_until

        def leaky(self, queries, ends, *more, **keywords):
            ahead = queries._replace(origins=queries.origins + 1)
            return honest(self, ahead, ends + 1, *more, **keywords)

        monkeypatch.setattr(lags.Lags, "_mean_until", leaky)
    before, origins = validation_forecasts(chain[0], lambda values, _: values)
    after, _ = validation_forecasts(
        chain[0], lambda values, back: values * np.where(back > -20, 5, 1)
    )
    is_changed = ~np.isclose(before, after, rtol=1e-9, atol=1e-9).all(axis=0)
    assert is_changed[origins > -20].all()
    assert is_changed[origins <= -20].any() == has_leak


def test_short_new_and_ended_series():
    frame = shops(count=8, days=120)
    past, future = cut(frame, days=7)
    is_short = (past.shop == "shop 3") & (past.date < past.date.max() - pd.Timedelta(days=2))
    has_ended = (past.shop == "shop 5") & (past.date > "2022-02-15")
    model = fitted(past[~is_short & ~has_ended & (past.shop != "shop 4")], series="shop")

    # Three days show nothing of a week, so its season is borrowed.
    assert relative_error(model, future[future.shop == "shop 3"]) < 2 * NOISE
    new = future[future.shop == "shop 4"]
    assert np.corrcoef(model.predict(new), new.sales)[0, 1] > 0.95
    lower, upper = model.predict_interval(new).T
    assert ((lower < new.sales) & (new.sales < upper)).all()
    with pytest.warns(DataWarning, match="ended long before the others: 'shop 5'"):
        assert model.forecast(2).shop.nunique() == 6


def test_a_price_is_used_and_asked_for_and_a_region_is_remembered():
    frame = shops()
    price = np.random.default_rng(1).choice([0.8, 0.9, 1.0], len(frame))
    frame = frame.assign(price=price, sales=frame.sales * price**-2, region=frame.shop < "shop 2")
    past, future = cut(frame, days=7)
    model = fitted(past, series="shop")
    assert relative_error(model, future) < 1.3 * NOISE

    with pytest.raises(InputError, match="reads 'price', which only you can know"):
        model.forecast(7)
    plan = frame[["shop", "date", "price"]].sample(frac=1, random_state=0)
    with pytest.warns(DataWarning, match="lie within the history"):
        table = model.forecast(7, plan).sort_values(["shop", "date"])
    np.testing.assert_allclose(table.prediction, model.predict(future))
    with pytest.raises(InputError, match=r"no row for shop \d, 2022-07-22, which is period 8 of 8"):
        model.forecast(8, plan)


@pytest.mark.parametrize("place", [None, "US"])
def test_holidays_are_learnt_from_their_years_or_from_the_list(place):
    frame = shops(count=2, days=1090 if place is None else 360)
    closed = "01-17 02-21 05-30 06-20 07-04 09-05 10-10 11-11 11-24 12-26" if place else "12-25"
    is_low = frame.date.dt.strftime("%m-%d").isin(closed.split())
    frame.loc[is_low, "sales"] *= 0.3
    past, future = cut(frame.assign(is_low=is_low), days=14)
    model = fitted(past.drop(columns="is_low"), holidays=place)
    assert relative_error(model, future[future.is_low]) < 0.4  # an ordinary day's is 2.3
    assert relative_error(model, future[~future.is_low]) < 1.5 * NOISE


def test_counts_with_an_exposure_and_long_runs_of_zeros():
    frame = shops(count=6, days=250)
    rng = np.random.default_rng(2)
    hours = rng.uniform(4, 12, len(frame))
    means = frame.sales / 2000 * hours * (frame.shop != "shop 0")
    frame = frame.assign(hours=hours, sales=rng.poisson(means), mean=means)
    past, future = cut(frame, days=28)
    model = fitted(past.drop(columns="mean"), series="shop", exposure="hours")
    predicted = model.predict(future)
    assert predicted.sum() == pytest.approx(future["mean"].sum(), rel=0.1)
    assert predicted[future.shop == "shop 0"].max() < 0.1
    np.testing.assert_allclose(model.predict(future.assign(hours=2 * future.hours)), 2 * predicted)
    lower, upper = model.predict_interval(future).T
    assert ((lower <= future.sales) & (future.sales <= upper)).mean() > 0.88


@pytest.mark.parametrize("keeps_zone", [False, True])
def test_hours_go_on_through_a_change_of_clocks(keeps_zone):
    times = pd.date_range("2023-10-01", "2023-11-20", freq="h", tz="America/New_York")[:-1]
    load = (
        10
        + 3 * np.sin(times.hour / 24 * 2 * np.pi)
        + np.random.default_rng(0).normal(0, 0.1, len(times))
    )
    frame = pd.DataFrame({"date": times if keeps_zone else times.tz_localize(None), "load": load})
    table = fitted(frame[:-24], target="load").forecast(24)
    assert table.date.tolist() == frame.date[-24:].tolist()
    assert np.abs(table.prediction - frame.load[-24:].to_numpy()).mean() < 0.2


def test_a_season_is_found_where_the_time_is_a_plain_number():
    steps = np.arange(130)
    y = np.take([3, 9, 4, 1, 1, 7], steps % 6) + np.random.default_rng(0).normal(0, 0.3, len(steps))
    table = fitted(pd.DataFrame({"date": steps, "y": y})[:120], target="y").forecast(10)
    assert table.date.tolist() == list(range(120, 130))
    assert np.abs(table.prediction - y[120:]).mean() < 0.5


@pytest.mark.parametrize("values", [[3, 5], [1, 2, 4, 3, 5], [7] * 40 + [8], [-1e9, 1e9] * 20])
def test_tiny_and_odd_series_get_finite_forecasts_inside_their_intervals(values):
    dates = pd.date_range("2020-01-31", periods=len(values), freq="ME")
    model = fitted(pd.DataFrame({"date": dates, "y": values}), target="y", horizon=1, numeric="y")
    table = model.forecast(3, interval=0.9)
    assert ((table.lower <= table.prediction) & (table.prediction <= table.upper)).all()
    assert table.date.dt.is_month_end.all()


def test_a_table_with_other_columns_and_no_season_is_left_to_the_usual_members():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"date": pd.date_range("2020-01-01", periods=80), "x": rng.normal(size=80)}
    )
    frame["y"] = np.sin(frame.x) + rng.normal(0, 0.1, 80)
    model = fitted(frame, target="y", metric_steps=1)
    assert model.solver_ == "cholesky"
    assert len(model.forecast(1, {"date": "2020-03-21", "x": 0.5})) == 1
    assert fitted(frame.assign(y=frame.y + frame.index % 7), target="y").solver_ == "kalman"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"series": "shop", "compact": True}, "does not keep"),
        ({"holidays": "US", "compact": True}, "no compact model"),
        ({"series": "shoe"}, "Did you mean 'shop'"),
    ],
)
def test_what_cannot_work_is_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        fitted(shops(days=30), **parameters)


@pytest.mark.slow
@pytest.mark.parametrize("months", [30, 120])
@pytest.mark.parametrize("truth", ["noise", "walk", "bending"])
def test_intervals_hold_in_a_simulation(truth, months):
    held = []
    widths = []
    errors = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        pushes = rng.normal(size=months + 12)
        level = {"noise": 0, "walk": pushes.cumsum(), "bending": 0.1 * pushes.cumsum().cumsum()}
        y = (
            100
            + level[truth]
            + np.resize(rng.normal(0, 3, 12), len(pushes))
            + rng.normal(size=len(pushes))
        )
        frame = pd.DataFrame({"date": pd.date_range("2000", periods=len(y), freq="MS"), "y": y})
        table = fitted(frame[:months], target="y").forecast(12, interval=0.9)
        held.append(((table.lower <= y[months:]) & (y[months:] <= table.upper)).mean())
        widths.append((table.upper - table.lower).to_numpy())
        errors.append((y[months:] - table.prediction).to_numpy())
    assert np.mean(held) >= 0.87
    assert np.mean(widths) < 1.6 * 2 * np.quantile(np.abs(errors), 0.9)
