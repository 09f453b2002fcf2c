"""Shares, the members that are kept, and the best effort."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

import hetk_cli
from hetk_cli.auto.stack import effort
from hetk_cli.auto.stack.shares import blend_of_numbers
from hetk_cli.auto.stack.stacking import Stacking
from hetk_cli.targets.targets import Targets


def test_many_rows_give_the_weights_of_least_squares_and_few_those_of_the_prior():
    rng, counts = np.random.default_rng(0), np.array([4.0, 4, 2])
    scores = rng.normal(size=(3, 50_000, 1))
    y = 5 + np.array([0.1, 0.7, 0.3]) @ scores[..., 0] + rng.normal(size=50_000)
    exact = np.linalg.lstsq(np.column_stack([*scores, np.ones(len(y))]), y)[0]
    blend = blend_of_numbers(scores, Targets(y), counts)
    assert [*blend.weights, *blend.bias] == pytest.approx(exact, abs=2e-3)
    few = blend_of_numbers(scores[:, :3], Targets(y[:3]), counts).weights
    assert few == pytest.approx(counts / 10, abs=0.12)


def test_an_oblique_kernel_finds_a_difference_of_columns_that_nearly_agree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1600, 1)) + 0.05 * rng.normal(size=(1600, 6))
    y = np.sin(20 * (X[:, 0] - X[:, 1])) + rng.normal(0, 0.1, 1600)
    model = hetk_cli.AutoKernelRegressor().fit(X[:800], y[:800])
    assert model.score(X[800:], y[800:]) > 0.85
    assert model.fitted_.predictor.shares()["oblique kernel"] > 0.5


def test_inspect_shows_the_shares_and_the_file_lacks_members_without_one(hetk):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (1500, 2)), columns=list("ab"))
    frame.assign(y=np.sin(frame.a * frame.b)).to_csv("t.csv", index=False)
    hetk("fit t.csv --target y --model auto --no-intervals --out m")
    stack = hetk_cli.load_model("m").fitted_.predictor
    shown = hetk("inspect m").stdout
    assert all(f"{name} {share:.0%}" in shown for name, share in stack.shares().items())
    assert "trees" not in stack.names and sum(stack.shares().values()) == pytest.approx(1)
    hetk(
        "fit t.csv --target y --model auto --param kernels_only=true --param metric_steps=2 --out m"
    )
    assert "trees" not in hetk("inspect m").stdout


def test_the_best_effort_shows_its_stages_and_keeps_its_setting(hetk, loans):
    said = hetk("fit loans.csv --target debt --effort best --param metric_steps=3 --out m")
    assert "Stage 2 of" in said.stderr and "effort=best" in said.stdout
    model = hetk_cli.load_model("m")
    assert model.effort == "best" and len(model.fitted_.predictor.shares()) > 4
    assert (
        "--model auto"
        in hetk("fit loans.csv --target debt --model knn --effort best --out m", 2).stderr
    )


def test_a_stage_that_would_overrun_the_limit_is_left_out(monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 3))
    grown, grow = [], Stacking.grow
    monkeypatch.setattr(Stacking, "grow", lambda *given: grown.append(grow(*given)))
    monkeypatch.setattr(effort, "_MARGIN", 1e9)
    model = hetk_cli.AutoKernelRegressor(effort="best", metric_steps=10, time_limit=500)
    predicted = model.fit(X[:300], X[:300, 0] ** 2).predict(X[300:])
    assert len(grown) == 1 and model.converged_ and r2_score(X[300:, 0] ** 2, predicted) > 0.8


def test_many_small_effects_are_learnt_as_well_as_by_a_tuned_ridge():
    rng = np.random.default_rng(0)
    X, level = rng.uniform(size=(1400, 80)), rng.integers(5, size=1400)
    y = X @ rng.normal(size=80) + level + rng.normal(size=1400)
    frame, wide = pd.DataFrame(X).assign(level=level.astype(str)), np.hstack([X, np.eye(5)[level]])
    frame.columns = frame.columns.map(str)
    model = hetk_cli.AutoKernelRegressor(metric_steps=3).fit(frame[:400], y[:400])
    theirs = RidgeCV(np.logspace(-2, 2, 9)).fit(wide[:400], y[:400]).score(wide[400:], y[400:])
    assert model.score(frame[400:], y[400:]) > theirs - 0.02
    shares = model.fitted_.predictor.shares()
    assert shares.get("linear", 0) + shares["ridge"] > 0.5


def test_a_long_tail_does_not_push_the_small_predictions_to_zero():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = np.exp(2 * X[:, 0] + 0.7 * rng.normal(size=500))
    predicted = hetk_cli.AutoKernelRegressor().fit(X, y).predict(X)
    assert np.mean(predicted == 0) < 0.1 and 0.5 < np.median(predicted / y) < 3
