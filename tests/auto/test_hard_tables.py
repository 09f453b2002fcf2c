"""Ordinary tables on which a model could be confidently wrong, held to their known truth."""

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, KernelRidge
from hetk_cli.auto.gp import member as gaussian_process
from hetk_cli.errors import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")


def coverage(model, X, y):
    lower, upper = model.predict_interval(X, 0.9).T
    return np.mean((lower <= y) & (y <= upper))


def labelled(rows, strength, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    chance = scipy.special.expit(strength * (X[:, 0] + X[:, 1] / 2))
    return X, (rng.random(rows) < chance).astype(int)


def log_losses(rows, strength):
    """Of `auto` and of logistic regression on new rows, with a line for each draw."""
    new, truth = labelled(4000, strength, seed=99)
    return np.array(
        [
            [
                log_loss(truth, model.fit(*labelled(rows, strength, seed)).predict_proba(new))
                for model in (AutoKernelClassifier(metric_steps=20), LogisticRegression())
            ]
            for seed in range(1000 // rows)  # one draw of few rows says little
        ]
    )


@pytest.mark.parametrize("rows", [60, 200])
@pytest.mark.slow
def test_a_weak_signal_on_few_rows_is_kept(rows):
    ours, logistic = log_losses(rows, strength=0.9).mean(axis=0)
    assert ours < logistic + 0.02
    assert ours < np.log(2) - 0.02


@pytest.mark.parametrize("rows", [60, 200])
@pytest.mark.slow
def test_noise_on_few_rows_gets_no_confidence(rows):
    assert log_losses(rows, strength=0)[:, 0].mean() < 0.72


def measurements(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return X, (3 * X.a + np.sin(2 * X.b) + rng.normal(size=rows)).to_numpy()


@pytest.mark.parametrize("kind", [AutoKernelRegressor, KernelRidge])
def test_copies_of_rows_do_not_narrow_the_intervals(kind):
    X, y = measurements(250, seed=0)
    thrice = np.random.default_rng(0).permutation(np.arange(250).repeat(3))
    with pytest.warns(DataWarning, match="group_copies=False"):
        model = kind().fit(X.iloc[thrice], y[thrice])
    assert 0.85 < coverage(model, *measurements(2000, seed=1)) < 0.95


def test_a_new_row_that_repeats_an_old_one_gets_its_target():
    X, y = measurements(250, seed=0)
    thrice = np.arange(250).repeat(3)
    model = AutoKernelRegressor().fit(X.iloc[thrice], y[thrice])
    assert np.abs(model.predict(X) - y).mean() < 0.1


def test_equal_rows_with_targets_of_their_own_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(1600, 3)), columns=["a", "b", "c"])
    y = (X.a + rng.normal(size=1600)).to_numpy()
    model = AutoKernelRegressor().fit(X[:600], y[:600])
    assert np.sqrt(np.square(model.predict(X[600:]) - X.a[600:]).mean()) < 0.2
    assert 0.85 < coverage(model, X[600:], y[600:]) < 0.95


@pytest.mark.parametrize("kind", [AutoKernelRegressor, KernelRidge])
def test_a_column_that_is_newly_empty_widens_the_intervals_by_what_it_told(kind):
    model = kind().fit(*measurements(600, seed=0))
    X, y = measurements(2000, seed=1)
    assert 0.85 < coverage(model, X.assign(a=np.nan), y) < 0.96

    usual_width = np.diff(model.predict_interval(X)).mean()
    without_a_useless_column = np.diff(model.predict_interval(X.assign(c=np.nan))).mean()
    assert without_a_useless_column < 1.1 * usual_width


def test_peaks_on_days_of_the_month_are_learnt():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(1200), "D")
    is_payday = days.day.isin([1, 15]) | days.is_month_end
    X = pd.DataFrame({"day": days, "other": rng.normal(size=1200)})
    y = 10 * is_payday + 0.5 * rng.normal(size=1200)
    assert AutoKernelRegressor().fit(X[:900], y[:900]).score(X[900:], y[900:]) > 0.9


def test_a_counts_dispersion_stays_as_it_was_when_the_kernel_was_tuned(monkeypatch):
    sweep = gaussian_process._sweep
    changes = []

    def watched(job, kernel, likelihood, *rest):
        before = likelihood.dispersion
        sweep(job, kernel, likelihood, *rest)
        changes.append(likelihood.dispersion - before)

    monkeypatch.setattr(gaussian_process, "_sweep", watched)
    X, y = measurements(1500, seed=0)
    counts = np.random.default_rng(0).poisson(np.exp(y / 4))
    AutoKernelRegressor(likelihood="poisson", metric_steps=2).fit(X, counts)
    assert changes
    assert not any(changes)
