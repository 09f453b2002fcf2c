"""Ridge and the smooth process against independent answers, and `auto` beside textbook models."""

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

import hetk_cli
from hetk_cli import AutoKernelRegressor
from hetk_cli.auto.objectives import LogLoss, Squares
from hetk_cli.auto.ridge_problem import RidgeProblem
from hetk_cli.auto.smooth_evidence import Evidence, SmoothKernel
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.targets import Targets

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
SLOPES = np.array([3.0, -2, 1])


def rmse(predicted, truth):
    return np.sqrt(np.mean(np.square(predicted - truth)))


def plane(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 1, (rows, 3)), columns=list("abc"))
    return X, X.to_numpy() @ SLOPES + rng.normal(0, 0.1, rows)


@pytest.fixture(scope="module")
def on_a_plane():
    return AutoKernelRegressor().fit(*plane(70))


def weighted_problem(objective_of, targets, X):
    objective = objective_of(targets)
    return RidgeProblem.of(X, objective, offsets=np.zeros_like(objective.y))


@pytest.mark.parametrize("columns", [4, 60])
def test_ridge_has_scikit_learns_weights_and_leave_one_out_errors(columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, columns))
    weights = rng.uniform(0.5, 2, 30)
    problem = weighted_problem(
        Squares.of, Targets(X[:, 0] + rng.normal(size=30), weights=weights), X
    )
    y = problem.objective.y[0]
    found, bias = problem.on_columns(problem.solve(2.0))
    theirs = Ridge(2.0).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose([*found[:, 0], *bias], [*theirs.coef_, theirs.intercept_], atol=1e-5)

    def left_out(row):
        others = np.arange(30) != row
        model = Ridge(2.0).fit(X[others], y[others], sample_weight=weights[others])
        return y[row] - model.predict(X[[row]])[0]

    residuals = problem.left_out_residuals(np.array([2.0]))[:, 0]
    np.testing.assert_allclose(residuals, [left_out(row) for row in range(30)], atol=1e-4)


def test_logistic_ridge_reaches_scikit_learns_loss():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 8))
    y = (10 * (X[:, 0] - X[:, 1]) + rng.logistic(size=200) > 0.5).astype(int)
    problem = weighted_problem(LogLoss.of, Targets(y, TwoClasses()), X)
    weights, bias = problem.on_columns(problem.solve(0.05))
    theirs = LogisticRegression(C=20, tol=1e-10, max_iter=1000).fit(X, y)

    def loss(logits, weights):
        return np.logaddexp(0, (1 - 2 * y) * logits).sum() + 0.05 * np.square(weights).sum() / 2

    ours = loss((X @ weights + bias + problem.objective.link.centre)[:, 0], weights)
    assert ours == pytest.approx(loss(theirs.decision_function(X), theirs.coef_), abs=0.05)


def test_the_smooth_kernel_is_scikit_learns():
    a, b = np.random.default_rng(0).normal(size=(2, 9, 3))
    scales = np.array([0.5, 1, 2])
    expected = 1 + 2 * Matern(1 / scales, nu=2.5)(a, b) + 3 * RBF(1 / scales)(a, b) + 0.5 * a @ b.T
    kernel = SmoothKernel(matern=2, rbf=3, linear=0.5, scales=scales)
    np.testing.assert_allclose(kernel(a, b), expected)


def test_the_gradient_of_the_evidence_matches_finite_differences():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(25, 4))
    evidence = Evidence(X, np.sin(X[:, 0]), rng.uniform(0.5, 2, 25), owners=np.array([0, 1, 2, 2]))
    point = rng.normal(size=8)
    measured = scipy.optimize.approx_fprime(point, lambda at: evidence.loss(at)[0], 1e-6)
    np.testing.assert_allclose(evidence.loss(point)[1], measured, atol=1e-4)


def test_a_plane_is_learnt_about_as_well_as_by_ridge(on_a_plane):
    new, truth = plane(2000, seed=1)
    theirs = RidgeCV(np.logspace(-4, 1, 6)).fit(*plane(70))
    assert rmse(on_a_plane.predict(new), truth) < 1.1 * rmse(theirs.predict(new), truth)


def test_a_straight_effect_goes_on_with_a_growing_interval(on_a_plane, tmp_path):
    hetk_cli.save_model(on_a_plane, tmp_path / "m.hetk")
    new = pd.DataFrame({"a": [0.5, 2, 4, -3], "b": 0.5, "c": 0.5})
    truth = new.to_numpy() @ SLOPES
    for model in on_a_plane, hetk_cli.load_model(tmp_path / "m.hetk"):
        np.testing.assert_allclose(model.predict(new), truth, atol=0.6)
        lower, upper = model.predict_interval(new).T
        assert ((lower < truth) & (truth < upper)).all()
        assert (np.diff((upper - lower)[:3]) > 0).all()


def test_a_curved_effect_does_not_go_on():
    X, _ = plane(150)
    y = np.tanh(8 * (X.a - 0.5)) + np.random.default_rng(1).normal(0, 0.1, 150)
    far = pd.DataFrame({"a": [5.0, -4], "b": 0.5, "c": 0.5})
    assert np.abs(AutoKernelRegressor().fit(X, y).predict(far)).max() < 1.6


def test_a_wild_cell_in_a_new_row_counts_as_the_end_of_the_range(on_a_plane):
    new = pd.DataFrame({"a": [1.0, 1e3, 1e300], "b": 0.5, "c": 0.5})
    np.testing.assert_allclose(on_a_plane.predict(new), 2.5, atol=0.15)


def test_a_wild_cell_in_training_does_not_bend_the_plane():
    X, y = plane(70)
    X.loc[X.a.idxmax(), "a"] = 12_345.6
    new, truth = plane(2000, seed=1)
    assert rmse(AutoKernelRegressor().fit(X, y).predict(new), truth) < 0.13


def test_a_smooth_surface_with_little_noise_is_learnt_closely():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1080, 3))
    truth = np.sin(2 * X[:, 0]) * X[:, 1]
    model = AutoKernelRegressor().fit(X[:80], truth[:80] + rng.normal(0, 0.005, 80))
    assert rmse(model.predict(X[80:]), truth[80:]) < 0.012
    assert model.fitted_.predictor.shares()["smooth process"] > 0.7


def test_the_small_differences_of_a_spectrum_are_learnt():
    rng = np.random.default_rng(0)
    grid = np.linspace(0, 1, 45)
    y = rng.normal(size=500)
    baselines = rng.normal(size=(500, 3)) @ [grid**0, grid, grid**2]
    X = baselines + 0.01 * y[:, None] * np.sin(20 * grid) + 0.003 * rng.normal(size=(500, 45))
    model = AutoKernelRegressor(metric_steps=3).fit(X[:100], y[:100])
    theirs = RidgeCV(np.logspace(-6, 1, 15)).fit(X[:100], y[:100])
    assert rmse(model.predict(X[100:]), y[100:]) < 1.15 * rmse(theirs.predict(X[100:]), y[100:])


@pytest.mark.slow
def test_the_benchmark_of_shapes_sets_auto_beside_the_best_textbook_model(hetk, loans):
    loans[:60].to_csv("few.csv", index=False)
    table = "--dataset few.csv --target default"
    hetk(f"bench accuracy --job shapes {table} --splits 1 --out run")
    (found,) = pd.read_csv("run/jobs-tables.csv").itertuples()
    assert found.ratio == pytest.approx(found.hetk / min(found.linear, found.forest))
    assert len(pd.read_csv("run/jobs.csv")) == 3 * 5
