"""Intervals and probabilities hold on new rows. `hetk bench coverage` is the full simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor
from hetk_cli.auto.tuning import TUNING
from hetk_cli.bench.coverage import trial
from hetk_cli.errors import InputError


def mean_of_trials(design, model, **settings):
    draws = 12 if design == "grouped" else 4  # 30 groups make the loss of one draw vary widely
    return pd.DataFrame(trial(design, 750, model, seed, **settings) for seed in range(draws)).mean()


@pytest.mark.parametrize(
    "design",
    [
        "plain",
        "timed",
        pytest.param("grouped", marks=pytest.mark.slow),
        pytest.param("weighted", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_autos_intervals_hold_and_noise_gets_no_confidence(design):
    found = mean_of_trials(design, "auto", metric_steps=4)
    assert 0.86 < found.coverage < 0.94
    assert found.noise_log_loss < 0.72


@pytest.mark.parametrize("design", ["plain", "grouped", "weighted", "timed"])
def test_ridges_intervals_hold(design):
    assert 0.86 < mean_of_trials(design, "ridge").coverage < 0.94


@pytest.mark.slow
def test_they_hold_for_groups_that_span_cells(monkeypatch):
    small_cells = replace(TUNING, most_exact=500, cell_rows=(256, 128))
    monkeypatch.setattr("hetk_cli.auto.gp.approximation.TUNING", small_cells)
    found = pd.DataFrame(trial("grouped", 1500, "auto", s, metric_steps=4) for s in range(3)).mean()
    assert 0.86 < found.coverage < 0.94 and found.noise_log_loss < 0.72


def test_equal_weights_change_nothing():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = X[:, 0] + np.cos(9 * X[:, 1])
    plain, heavy = (
        AutoKernelRegressor(metric_steps=4).fit(X[:30], y[:30], sample_weight=np.full(30, weight))
        for weight in (1, 2)
    )
    np.testing.assert_allclose(heavy.predict_interval(X[30:]), plain.predict_interval(X[30:]))


@pytest.mark.parametrize("likelihood", ["gaussian", "student"])
def test_a_batch_that_rounding_spoils_does_not_end_the_fit(monkeypatch, likelihood):
    monkeypatch.setattr("hetk_cli.auto.gp.prior._JITTER", 1e-7)
    X = np.random.default_rng(0).uniform(-1, 1, (1700, 2))
    y = np.sin(X[:, 0] * X[:, 1])
    model = AutoKernelRegressor(likelihood=likelihood, kernels_only=True).fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.99


def test_a_class_of_five_rows_is_never_ruled_out():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [450, 150, 5])
    X, new = rng.normal(size=(605, 4)) + y[:, None], rng.normal(size=(500, 4)) + 2
    model = AutoKernelClassifier(metric_steps=10).fit(X, y)
    assert model.predict_proba(new)[:, 2].min() > 1e-4


@pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
@pytest.mark.parametrize("extreme", ["weight", "target", "column"])
def test_extreme_sizes_get_finite_answers_or_a_refusal(extreme):
    X, weights = np.random.default_rng(0).normal(size=(60, 2)), np.ones(60)
    y = X[:, 0] * (1e160 if extreme == "target" else 1)
    X[:, 1] *= 1e-310 if extreme == "column" else 1
    weights[0] = 1e-40 if extreme == "weight" else 1
    try:
        model = AutoKernelRegressor(metric_steps=4).fit(X, y, sample_weight=weights)
    except InputError as error:
        assert "change of units" in str(error)
    else:
        assert np.isfinite(model.predict_interval(X)).all()
        assert np.corrcoef(model.predict(X) / y.max(), y / y.max())[0, 1] > 0.9
