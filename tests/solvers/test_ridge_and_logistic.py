import numpy as np
import pandas as pd
import pytest
from references import (
    DECISION,
    DIRECT,
    ITERATIVE,
    STOPPING,
    assert_close,
    encoded,
    feature_map,
    gram,
    labels,
    mixed_frame,
    response,
)
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from hetk_cli import RBF, Linear
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.specs import from_spec
from hetk_cli.runtime.limits import Limits
from hetk_cli.solvers.logistic import logistic_path
from hetk_cli.solvers.nystrom import Nystrom
from hetk_cli.solvers.ridge import ridge_path
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets

LINEAR = {"kernel": "linear"}
POLY = {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1}
SMOOTH = {"kernel": "rbf", "gamma": 0.2}
ROUGH = {"kernel": "laplace", "gamma": 0.2}
AMPLE, TINY = Limits(1e9, 20), Limits(1e4, 20)
FEW, MANY = [1e-3, 1, 1e3], np.logspace(-3, 3, 10)
TRAIN, NEW = mixed_frame(320), mixed_frame(40, levels=(4, 10), seed=1)


def scores(solution, kernel, rows):
    matrix = kernel.block(rows, solution.basis)
    return np.tensordot(matrix, solution.coefficients, 1) + solution.bias


def row_weights(count, are_equal):
    return np.ones(count) if are_equal else np.random.default_rng(0).uniform(0.2, 5, count)


def nystrom_features(spec, train, index, *frames):
    centres = train.iloc[index]
    whitening = np.linalg.pinv(feature_map(gram(spec, train, centres, centres))).T
    return [gram(spec, train, frame, centres) @ whitening for frame in frames]


@pytest.mark.parametrize("are_equal", [True, False], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    ("solver", "spec", "alphas", "limits"),
    [
        ("cholesky", SMOOTH, FEW, AMPLE),
        ("cholesky", POLY, FEW, AMPLE),
        ("tridiagonal", SMOOTH, MANY, AMPLE),
        ("tridiagonal", POLY, MANY, AMPLE),
        ("eigen", ROUGH, [1e-9, 1], AMPLE),
        ("features", LINEAR, MANY, AMPLE),
        ("features", POLY | {"degree": 1}, FEW, AMPLE),
        ("conjugate-gradients", SMOOTH, FEW, Limits(1e6, 20)),
        ("conjugate-gradients", ROUGH, [0.1, 1], TINY),
        ("conjugate-gradients", POLY, [0.1, 1], TINY),
        ("nystrom", ROUGH, FEW, AMPLE),  # on all rows, and so exact
    ],
)
def test_ridge_equals_a_direct_solve_and_scikit_learn(solver, spec, alphas, limits, are_equal):
    kernel, (rows, new_rows) = from_spec(spec), encoded(TRAIN, NEW)
    y = np.column_stack([response(TRAIN), labels(TRAIN), np.zeros(len(TRAIN))])
    weights = row_weights(len(y), are_equal)
    nystrom = Nystrom(kernel, rows, len(y)) if solver == "nystrom" else None
    solution = ridge_path(kernel, rows, y, weights, alphas, limits, nystrom)
    assert {report[:2] for report in solution.reports} == {(solver, True)}

    matrix, across = gram(spec, TRAIN), gram(spec, TRAIN, NEW)
    ours = scores(solution, kernel, new_rows)
    tolerance = ITERATIVE if solver == "conjugate-gradients" else DIRECT
    for point, alpha in enumerate(alphas):
        direct = np.linalg.solve(matrix + np.diag(alpha / weights), y)
        theirs = KernelRidge(alpha, kernel="precomputed").fit(matrix, y, weights)
        assert_close(solution.fitted[:, point], matrix @ direct, tolerance)
        assert_close(ours[:, point], theirs.predict(across), tolerance)


@pytest.mark.parametrize("spec", [SMOOTH, LINEAR], ids=["rbf", "singular centres"])
def test_ridge_on_centres_equals_ridge_on_nystrom_features(spec):
    kernel, (rows, new_rows) = from_spec(spec), encoded(TRAIN, NEW)
    y, weights, nystrom = (
        response(TRAIN)[:, None],
        row_weights(320, False),
        Nystrom(kernel, rows, 40),
    )
    solution = ridge_path(kernel, rows, y, weights, [0.5], AMPLE, nystrom)
    features, new_features = nystrom_features(spec, TRAIN, nystrom.index, TRAIN, NEW)
    theirs = Ridge(0.5, fit_intercept=False).fit(features, y[:, 0], weights)
    assert len(solution.basis) == 40
    assert_close(solution.fitted.ravel(), theirs.predict(features), DIRECT)
    assert_close(scores(solution, kernel, new_rows).ravel(), theirs.predict(new_features), DIRECT)


@pytest.mark.parametrize("route", ["direct", "iterative", "nystrom"])
@pytest.mark.parametrize("count", [50, 400])
@pytest.mark.parametrize("spec", [LINEAR, POLY, SMOOTH], ids=["linear", "poly", "rbf"])
def test_a_vanishing_alpha_gives_least_squares_or_is_marked(spec, count, route):
    train = mixed_frame(count, 0, (2, 2), missing=0)
    kernel, (rows,) = from_spec(spec), encoded(train)
    y = np.random.default_rng(1).normal(size=(count, 1))
    nystrom = Nystrom(kernel, rows, 30) if route == "nystrom" else None
    limits = Limits(1e3, 20) if route == "iterative" else AMPLE
    solution = ridge_path(kernel, rows, y, np.ones(count), [1e-12], limits, nystrom)
    (report,), ours = solution.reports, scores(solution, kernel, rows)[:, 0]
    assert report.seconds < limits.seconds and np.isfinite(ours).all()
    if route != "iterative" or report.converged:
        features = feature_map(gram(spec, train))
        assert_close(ours, features @ np.linalg.lstsq(features, y)[0], DIRECT)


@pytest.mark.parametrize("count", [100, 400], ids=["eigen", "features"])
def test_ridge_is_marked_where_one_unscaled_column_drowns_the_others(count):
    numbers = np.random.default_rng(0).normal(size=(count, 2))
    problem = Rows.of(numbers * [1e9, 1]), numbers[:, 1:], np.ones(count)
    solution = ridge_path(Linear(), *problem, [1e-2, 1e12], AMPLE)
    assert [report.converged for report in solution.reports] == [False, True]


@pytest.mark.parametrize("solve", [ridge_path, logistic_path])
def test_an_iterative_fit_stops_at_its_time_cap_and_is_marked(solve):
    (rows,) = encoded(TRAIN)
    problem = rows, 1.0 * labels(TRAIN)[:, None], np.ones(len(rows))
    (report,) = solve(RBF(gamma=0.2), *problem, [1], Limits(1e4, 1e-9)).reports
    assert not report.converged


@pytest.mark.parametrize(
    ("alphas", "offset", "solver"),
    [
        pytest.param([0.03, 0.3, 1, 3, 10], 0, "conjugate-gradients", id="float32 products"),
        pytest.param([0.03, 0.3, 1, 3, 10], 1e7, "cholesky", id="beyond float32"),
    ],
)
def test_a_path_on_a_larger_table_meets_the_residual_tolerance(alphas, offset, solver):
    rng, kernel = np.random.default_rng(0), RBF(gamma=0.2)
    numbers, y = offset + rng.normal(size=(1500, 4)), 1e30 * rng.normal(size=(1500, 1))
    solution = ridge_path(kernel, Rows.of(numbers), y, np.ones(1500), alphas, AMPLE)
    assert {report[:2] for report in solution.reports} == {(solver, True)}
    a, matrix = solution.coefficients[..., 0], np.exp(-0.2 * cdist(numbers, numbers, "sqeuclidean"))
    residuals = np.linalg.norm(matrix @ a + alphas * a - y, axis=0)
    assert residuals.max() <= 1e-6 * np.linalg.norm(y)


def test_a_kernel_of_zeros_leaves_only_the_bias():
    y = 1.0 * (np.arange(200) < 50)[:, None]
    problem = Linear(), Rows.of(np.zeros((200, 2))), y, np.ones(200), [1]
    ridge, logistic = ridge_path(*problem, TINY), logistic_path(*problem, AMPLE)
    assert ridge.reports[0].converged and not ridge.fitted.any()
    assert logistic.reports[0].converged and logistic.bias == pytest.approx(np.log(1 / 3), abs=1e-3)


def test_logistic_is_marked_where_rounding_hides_the_gradient():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(600, 4))
    y = 1.0 * (numbers[:, :1] + rng.normal(size=(600, 1)) > 0)
    rows = Rows.of(numbers * [1e3, 1, 1, 1])
    (report,) = logistic_path(Linear(), rows, y, np.ones(600), [1e8], AMPLE).reports
    theirs = LogisticRegression(C=1e8).fit(numbers, y[:, 0])
    least = log_loss(y, theirs.predict_proba(numbers), normalize=False)
    assert report.converged == (report.objective == pytest.approx(least, rel=STOPPING))


def test_many_centres_factored_in_steps_give_nearly_the_same_fit(monkeypatch):
    kernel, (rows,), y = from_spec(ROUGH), encoded(TRAIN), 1.0 * labels(TRAIN)[:, None]

    def fitted():
        problem = kernel, rows, y, np.ones(len(y)), [0.3, 3], AMPLE, Nystrom(kernel, rows, 200)
        return [solve(*problem).fitted for solve in (ridge_path, logistic_path)]

    at_once = fitted()
    for module in ("systems", "nystrom", "ridge"):
        monkeypatch.setattr(f"hetk_cli.solvers.{module}.LARGEST_AT_ONCE", 50)
    assert_close(fitted(), at_once, STOPPING)


def assert_equals_logistic_regression(solution, point, C, ours, features, y, weights):
    """`ours` and `features` cover the training rows, and then new ones."""
    theirs = LogisticRegression(C=C, solver="newton-cg", tol=1e-10, max_iter=1000)
    theirs.fit(features[: len(y)], y, weights)
    expected = theirs.decision_function(features).reshape(len(features), -1)
    ours, fitted = ours[:, point], solution.fitted[:, point]
    np.testing.assert_allclose(fitted, ours[: len(y)], atol=STOPPING / 10)
    if ours.shape[1] > 1:
        ours, expected = log_softmax(ours, axis=1), log_softmax(expected, axis=1)
    np.testing.assert_allclose(ours, expected, atol=DECISION)
    p = theirs.predict_proba(features[: len(y)])
    loss = log_loss(y, p, sample_weight=weights, normalize=False)
    assert solution.reports[point].converged
    objective = loss + np.square(theirs.coef_).sum() / (2 * C)
    assert solution.reports[point].objective == pytest.approx(objective, rel=STOPPING / 10)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("spec", "path", "are_equal", "limits", "copies"),
    [
        pytest.param(SMOOTH, [1e-4, 1, 100], True, AMPLE, 1, id="rbf"),
        pytest.param(LINEAR, [1e-4, 1, 100], True, AMPLE, 1, id="linear"),
        pytest.param(POLY, [3], False, AMPLE, 1, id="weights"),
        pytest.param(SMOOTH, [1e5], True, AMPLE, 1, id="large C"),
        pytest.param(SMOOTH, [1e3], True, AMPLE, 4, id="duplicates"),
        pytest.param(ROUGH, [10], False, TINY, 1, id="tiny memory"),
    ],
)
def test_logistic_equals_scikit_learn_on_features(spec, path, are_equal, limits, copies, classes):
    train = pd.concat([TRAIN[: 160 // copies]] * copies)
    both, y = pd.concat([train, NEW]), labels(train, classes, noise=1)
    kernel, (rows, all_rows) = from_spec(spec), encoded(train, both)
    weights = row_weights(len(y), are_equal)
    solution = logistic_path(
        kernel, rows, Targets(y, kind_of(classes)).columns, weights, path, limits
    )
    features, ours = feature_map(gram(spec, train, both, both)), scores(solution, kernel, all_rows)
    for point, C in enumerate(path):
        assert_equals_logistic_regression(solution, point, C, ours, features, y, weights)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_on_centres_equals_scikit_learn_on_nystrom_features(classes):
    both, y, weights = pd.concat([TRAIN, NEW]), labels(TRAIN, classes), row_weights(320, False)
    kernel, (rows, all_rows) = from_spec(SMOOTH), encoded(TRAIN, both)
    nystrom, columns = Nystrom(kernel, rows, 40), Targets(y, kind_of(classes)).columns
    solution = logistic_path(kernel, rows, columns, weights, [1, 1e3], AMPLE, nystrom)
    (features,) = nystrom_features(SMOOTH, TRAIN, nystrom.index, both)
    assert {report.solver for report in solution.reports} == {"nystrom"}
    for point, C in enumerate([1, 1e3]):
        ours = scores(solution, kernel, all_rows)
        assert_equals_logistic_regression(solution, point, C, ours, features, y, weights)
