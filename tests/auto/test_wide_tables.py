"""On a wide table the costly members read few numbers, and miss nothing that matters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, load_model, save_model
from hetk_cli.auto.narrowing import OnSomeNumbers
from hetk_cli.auto.objectives import Squares
from hetk_cli.auto.ridge_problem import RidgeProblem
from hetk_cli.targets.targets import Targets


def numbers(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def kept_by_each_fit(model):
    stack = model.fitted_.predictor
    while not hasattr(stack, "members"):
        stack = stack.predictor
    return [set(own.positions) for own in stack.members if isinstance(own, OnSomeNumbers)]


def kernels(kind=AutoKernelRegressor):
    return kind(kernels_only=True, metric_steps=8)


def test_a_slope_a_bowl_and_a_partner_are_kept_among_noise(tmp_path):
    X = numbers(900, 400)
    y = X.x7 + np.square(X.x150) / 2 + X.x7 * X.x333
    model = kernels().fit(X, y)
    kept = kept_by_each_fit(model)
    assert kept and all({7, 150, 333} <= own and len(own) < 100 for own in kept)

    new = numbers(50, 400, seed=1)
    save_model(model, tmp_path / "wide.hetk")
    assert np.array_equal(load_model(tmp_path / "wide.hetk").predict(new), model.predict(new))


def test_near_copies_of_a_strong_number_do_not_crowd_out_a_weak_one():
    X = numbers(500, 300)
    signal = X.x0.copy()
    X.iloc[:, :250] = signal.to_numpy()[:, None] + 0.02 * X.iloc[:, :250]
    kept = kept_by_each_fit(kernels().fit(X, 3 * signal + 0.5 * X.x299))
    assert kept and all(299 in own for own in kept)


def test_a_table_that_is_not_wide_is_read_whole():
    X = numbers(100, 128)
    assert not kept_by_each_fit(kernels().fit(X, X.x0))


def test_choosing_among_many_numbers_finds_no_skill_in_noise():
    """Chosen on all rows, the numbers would seem to predict those that are held out."""
    X, y = numbers(160, 1500), np.arange(160) % 2
    model = kernels(AutoKernelClassifier).fit(X, y)
    held_out = model.fitted_.held_out[:, 0]
    assert held_out[y == 1].mean() - held_out[y == 0].mean() < 0.05  # in logits
    assert np.abs(model.predict_proba(numbers(200, 1500, seed=1)) - 0.5).max() < 0.15


def test_ridge_in_the_span_of_the_rows_is_scikit_learns():
    rng = np.random.default_rng(0)
    matrix, weights = rng.normal(size=(30, 200)), rng.uniform(0.5, 1.5, 30)
    objective = Squares.of(Targets(matrix[:, 0] + rng.normal(size=30), weights=weights))
    problem = RidgeProblem.of(matrix, objective, offsets=np.zeros((1, 30)))
    slopes, bias = problem.on_columns(problem.solve(penalty=5.0))
    theirs = Ridge(alpha=5).fit(matrix, objective.y[0], sample_weight=objective.weights)
    assert slopes[:, 0] == pytest.approx(theirs.coef_, abs=1e-5)
    assert bias[0] == pytest.approx(theirs.intercept_, abs=1e-5)
