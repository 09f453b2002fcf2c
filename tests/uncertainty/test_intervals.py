import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from hetk_cli import KernelKNeighborsRegressor, KernelRidge, KernelSVR, load_model, save_model
from hetk_cli.errors import InputError
from hetk_cli.fitting.training import TrainingSet


def noisier_to_the_right(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 2))
    return X, np.sin(3 * X[:, 0]) + (0.3 + 0.25 * X[:, 1]) * rng.normal(size=rows)


X, Y = noisier_to_the_right(800, 0)
NEW, NEW_Y = noisier_to_the_right(4000, 1)


def covered(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


@pytest.mark.parametrize("kind", [KernelRidge, KernelSVR, KernelKNeighborsRegressor])
def test_intervals_cover_their_share_and_follow_the_noise(kind):
    model = kind().fit(X, Y)
    for level in (0.5, 0.9):
        ends = model.predict_interval(NEW, level)
        error = np.sqrt(level * (1 - level) * (1 / len(X) + 1 / len(NEW)))
        assert covered(ends, NEW_Y).mean() == pytest.approx(level, abs=2.5 * error)
    calm, noisy, width = NEW[:, 1] < -0.6, NEW[:, 1] > 0.6, np.diff(ends)
    assert width[noisy].mean() > 2 * width[calm].mean()
    assert covered(ends, NEW_Y)[noisy].mean() > 0.85


def test_intervals_widen_far_from_the_training_rows():
    near, far = np.diff(KernelRidge().fit(X, Y).predict_interval([[0, 0], [9, 0]]))
    assert far > 2 * near


def test_a_later_date_alone_makes_no_row_strange():
    frame = pd.DataFrame({"x": X[:, 0], "day": pd.date_range("2020", periods=800)})
    new = pd.DataFrame({"x": 0, "day": pd.to_datetime(["2022-03-01", "2032-03-01"])})
    model = KernelRidge(weights={"day": 0}).fit(frame, Y)
    now, later = np.diff(model.predict_interval(new))
    assert later == pytest.approx(now, rel=0.05)


def test_a_model_that_memorises_its_groups_is_not_believed():
    groups = np.arange(200).repeat(4)
    model = KernelRidge(gamma=300, alpha=1e-3, group_copies=False)
    apart = model.fit(X[groups], Y[groups]).predict_interval(X[200:])
    together = model.fit(X[groups], Y[groups], groups=groups).predict_interval(X[200:])
    assert covered(apart, Y[200:]).mean() < 0.7 and covered(together, Y[200:]).mean() > 0.85


def test_coverage_goes_by_weight():
    is_noisy = np.arange(800) % 10 == 0  # and nothing in X shows it
    y = np.random.default_rng(0).normal(size=800) * np.where(is_noisy, 10, 1)
    model = KernelRidge(alpha=1e5).fit(X, y, sample_weight=np.where(is_noisy, 100, 1))
    assert covered(model.predict_interval(X), y)[is_noisy].mean() > 0.85


def test_log_target_is_the_exponential_of_a_model_of_the_logarithm():
    X_ = np.column_stack([X, np.arange(800) % 5])
    parameters = {"encoding": "target", "categorical": [2]}
    logged = KernelRidge(log_target=True, **parameters).fit(X_, np.exp(Y))
    plain = KernelRidge(**parameters).fit(X_, Y)
    assert_allclose(logged.predict(X_), np.exp(plain.predict(X_)))
    assert_allclose(logged.predict_interval(X_), np.exp(plain.predict_interval(X_)))
    with pytest.raises(InputError, match="above 0"):
        logged.fit(X_, Y)


def test_a_target_that_is_never_negative_gets_no_negative_end():
    model = KernelKNeighborsRegressor().fit(X, np.maximum(Y, 0))
    assert model.predict_interval(NEW, 0.99).min() == 0


def test_fit_does_not_pay_for_intervals_and_files_keep_them(monkeypatch, tmp_path):
    fits, fit = [], TrainingSet.fit
    monkeypatch.setattr(TrainingSet, "fit", lambda *args: fits.append(1) or fit(*args))
    model = KernelRidge().fit(X[:100], Y[:100])
    assert len(fits) == 1
    copy = pickle.loads(pickle.dumps(model))
    save_model(model, tmp_path / "m.hetk")
    ends = load_model(tmp_path / "m.hetk").predict_interval(NEW)
    assert_allclose(ends, model.predict_interval(NEW))
    assert len(fits) == 6
    assert_allclose(ends, copy.predict_interval(NEW))


@pytest.mark.parametrize("y", [np.full(30, 4.0), np.arange(30) == 0], ids=["constant", "one hit"])
def test_degenerate_tables_get_finite_intervals(y):
    assert np.isfinite(KernelRidge().fit(np.ones((30, 1)), y).predict_interval([[1], [2]])).all()


@pytest.mark.parametrize(
    ("model", "rows", "level", "message"),
    [
        (KernelRidge(), 20, 90, "between 0 and 1"),
        (KernelRidge(), 20, 0.99, "0.952 or less"),
        (KernelRidge(), 5, 0.5, "at least 10 rows"),
        (KernelRidge(intervals=False), 20, 0.5, "no intervals"),
    ],
)
def test_an_interval_that_cannot_be_given_says_why(model, rows, level, message):
    with pytest.raises(InputError, match=message):
        model.fit(X[:rows], Y[:rows]).predict_interval(NEW, level)


def test_intervals_in_time_order_know_that_the_future_is_harder(hetk):
    day = np.arange(500)
    shares = {"": [], "--time day": []}
    for seed in range(4):
        shocks = np.random.default_rng(seed).normal(size=500)
        wandering = pd.DataFrame({"day": day, "y": lfilter([1], [1, -0.95], shocks)})
        wandering[:400].to_csv("past.csv", index=False)
        for flag, own in shares.items():
            hetk(f"fit past.csv --target y --model knn {flag} --out m.hetk")
            ends = load_model("m.hetk").predict_interval(wandering[400:])
            own.append(covered(ends, wandering.y[400:]).mean())
    assert np.mean(shares[""]) < 0.8
    assert np.mean(shares["--time day"]) > 0.85
