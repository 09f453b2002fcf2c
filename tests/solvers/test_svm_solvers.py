"""Every route solves every problem, judged on an independent Gram matrix and against LIBSVM."""

from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from references import (
    DECISION,
    DIRECT,
    PRECISION,
    STOPPING,
    assert_close,
    encoded,
    gram,
    mixed_frame,
    response,
)
from sklearn.svm import SVC, SVR

from hetk_cli.kernels.specs import from_spec
from hetk_cli.runtime.limits import Deadline, Limits
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.solvers.gram import CachedGram, Gram, StoredGram
from hetk_cli.solvers.svm.decomposition import Decomposition
from hetk_cli.solvers.svm.dual import Dual
from hetk_cli.solvers.svm.interior_point import interior_point
from hetk_cli.solvers.svm.paths import svc_path, svr_path
from hetk_cli.solvers.systems import DenseSystem, FeatureSystem

LINEAR = {"kernel": "linear"}
POLY = {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1}
RBF = {"kernel": "rbf", "gamma": 0.2}
SUM = {"sum": [{"kernel": "laplace", "gamma": 0.2}, {"kernel": "delta", "columns": ["c0"]}]}
SECONDS = 20


@dataclass(frozen=True)
class Case:
    spec: dict = field(hash=False)
    C: float = 1.0
    rows: int = 150
    positive_share: float = 0.5
    positive_weight: float = 1.0
    copies: int = 1  # of each row, with their own noisy targets
    levels: tuple = (3, 8)
    epsilon: float | None = None  # regression, if given


CASES = {
    "rbf": Case(RBF),
    "rbf, tiny C": Case(RBF, C=1e-6, positive_share=0.4),
    "rbf, huge C": Case(RBF, C=1e6),
    "rbf, duplicates": Case(RBF, C=100, copies=5),
    "rbf, imbalance": Case(RBF, C=10, rows=300, positive_share=0.01),
    "rbf, class weights": Case(RBF, positive_share=0.2, positive_weight=7),
    "rbf, many working sets": Case(RBF, C=10, rows=1300),
    "rbf, two rows": Case(RBF, C=10, rows=2),
    "rbf, regression": Case(RBF, C=10, epsilon=0.1),
    "rbf, regression without a tube": Case(RBF, epsilon=0, copies=2),
    "poly": Case(POLY, C=10),
    "sum": Case(SUM, C=10),
    "linear": Case(LINEAR),
    "linear, tiny C": Case(LINEAR, C=1e-6, positive_share=0.4),
    "linear, large C": Case(LINEAR, C=100),
    "linear, duplicates": Case(LINEAR, copies=5),
    "linear, imbalance": Case(LINEAR, rows=300, positive_share=0.01),
    "linear, class weights": Case(LINEAR, positive_share=0.2, positive_weight=7),
    "linear, many working sets and levels": Case(LINEAR, rows=1300, levels=(3, 200)),
    "linear, regression": Case(LINEAR, epsilon=0.1),
}


class Problem:
    """Minimise ½βᵀKβ − tᵀβ with Σβ = 0 and each β between 0 and C·reach."""

    def __init__(self, case):
        self.case, self.kernel = case, from_spec(case.spec)
        distinct = mixed_frame(case.rows // case.copies, levels=case.levels)
        frame = pd.concat([distinct] * case.copies)
        self.matrix, (self.rows,) = gram(case.spec, frame), encoded(frame)
        self.y, self.index = response(frame), np.arange(len(frame))
        if case.epsilon is None:
            self.y = np.where(self.y > np.quantile(self.y, 1 - case.positive_share), 1.0, -1.0)
            self.targets, self.reach = self.y, np.where(self.y > 0, case.positive_weight, -1.0)
        else:
            self.index, self.reach = np.tile(self.index, 2), np.repeat([1.0, -1.0], len(frame))
            self.targets = self.y[self.index] - case.epsilon * self.reach

    def box(self, C):
        return np.minimum(C * self.reach, 0), np.maximum(C * self.reach, 0)

    def start(self):
        """The residual, β and bounds at β = 0."""
        return self.targets.copy(), np.zeros(len(self.index)), *self.box(self.case.C)

    def merged(self, beta):
        return np.bincount(self.index, beta)

    def objective(self, a):
        return a @ self.matrix @ a / 2 - self.y @ a + (self.case.epsilon or 0) * np.abs(a).sum()

    def assert_optimal(self, a, bias, C):
        """The Karush-Kuhn-Tucker conditions, for one coefficient a row."""
        lower, upper = self.box(C)
        assert (self.merged(lower) <= a).all() and (a <= self.merged(upper)).all()
        assert abs(a.sum()) <= DIRECT * np.abs(a).sum()
        beta = np.clip(a[self.index], lower, upper)
        residual = self.targets - (self.matrix @ a)[self.index]
        highest, lowest = residual[beta < upper].max(), residual[beta > lower].min()
        assert highest - lowest < STOPPING
        assert highest - STOPPING < bias < lowest + STOPPING

    def assert_equals_libsvm(self, a, bias):
        theirs, their_bias = libsvm(self)
        assert self.objective(a) == pytest.approx(self.objective(theirs), rel=STOPPING / 10)
        decisions = self.matrix @ a + bias, self.matrix @ theirs + their_bias
        np.testing.assert_allclose(*decisions, rtol=DECISION, atol=DECISION)


problem_of = cache(Problem)


@cache
def libsvm(problem):
    case, settings = problem.case, {"kernel": "precomputed", "C": problem.case.C, "tol": 1e-5}
    if case.epsilon is None:
        model = SVC(class_weight={1: case.positive_weight}, **settings)
    else:
        model = SVR(epsilon=case.epsilon, **settings)
    model.fit(problem.matrix, problem.y)
    a = np.zeros(len(problem.y))
    a[model.support_] = model.dual_coef_[0]
    return a, model.intercept_[0]


def dual_of(problem, make_gram=Gram):
    residual, beta, lower, upper = problem.start()
    own = make_gram(problem.kernel, problem.rows[problem.index])
    return Dual(own, problem.targets, lower, upper, beta, residual)


def by_decomposition(problem, make_gram=Gram, memory=1e9):
    dual = dual_of(problem, make_gram)
    Decomposition(dual, memory, Deadline(SECONDS)).run()
    return problem.merged(dual.beta), dual.bias


def by_interior_point(problem, on_features):
    rows, dual = problem.rows[problem.index], dual_of(problem)
    if on_features:
        system = FeatureSystem(problem.kernel.features(rows))
    else:
        system = DenseSystem(problem.kernel.block(rows, rows))
    dual.move_to(interior_point(system, *problem.start(), STOPPING / 2, Deadline(SECONDS)))
    return problem.merged(dual.beta), dual.bias


def solve_path(problem, path, memory=1e9):
    start, limits = (problem.kernel, problem.rows, problem.y), Limits(memory, SECONDS)
    if problem.case.epsilon is None:
        return svc_path(*start, np.abs(problem.reach), path, limits)
    return svr_path(*start, np.ones(len(problem.y)), problem.case.epsilon, path, limits)


def by_path(problem, steps, memory=1e9):
    """Holds every point to the optimality conditions, and to what the solver says of it."""
    path = [problem.case.C * step for step in steps]
    solution = solve_path(problem, path, memory)
    for point, (C, report) in enumerate(zip(path, solution.reports, strict=True)):
        a, bias = solution.coefficients[:, point, 0], solution.bias[point, 0]
        problem.assert_optimal(a, bias, C)
        assert report.converged and 0 <= report.gap < STOPPING
        assert report.objective == pytest.approx(problem.objective(a), rel=STOPPING / 10)
        assert_close(solution.fitted[:, point, 0], problem.matrix @ a + bias, STOPPING / 10)
    return a, bias


ROUTES = {
    "computed": by_decomposition,
    "stored": partial(by_decomposition, make_gram=StoredGram),
    "cached": partial(by_decomposition, make_gram=partial(CachedGram, memory=6e6)),
    "small blocks": partial(by_decomposition, memory=2e5),
    "dense interior point": partial(by_interior_point, on_features=False),
    "feature interior point": partial(by_interior_point, on_features=True),
    "one point": partial(by_path, steps=[1]),
    "warm path": partial(by_path, steps=[1e-3, 0.02, 0.5, 1]),
    "warm path, little memory": partial(by_path, steps=[0.1, 1], memory=1e6),
}


@pytest.mark.parametrize(
    ("route", "case"),
    [
        pytest.param(route, case, id=f"{route_name}: {name}")
        for route_name, route in ROUTES.items()
        for name, case in CASES.items()
        if case.spec == LINEAR or not route_name.startswith("feature")
    ],
)
def test_the_solution_is_optimal_and_that_of_libsvm(route, case):
    problem = problem_of(case)
    a, bias = route(problem)
    problem.assert_optimal(a, bias, case.C)
    problem.assert_equals_libsvm(a, bias)


@pytest.mark.parametrize("make_gram", [Gram, StoredGram])
@pytest.mark.parametrize(
    "case",
    [
        Case(LINEAR, C=1e4, rows=400),
        Case(POLY, C=1e3, rows=900),
        Case(RBF | {"gamma": 0.05}, C=1e5, rows=600, copies=3),
        Case(POLY, C=1e3, rows=200, epsilon=0.1),
    ],
    ids=["linear", "poly", "duplicates", "regression"],
)
def test_second_order_rounds_finish_where_libsvm_would_crawl(case, make_gram):
    problem = problem_of(case)
    dual = dual_of(problem, make_gram)
    decomposition = Decomposition(dual, 1e9, Deadline(SECONDS))
    decomposition.run()
    assert decomposition.second_order_rounds
    problem.assert_optimal(problem.merged(dual.beta), dual.bias, case.C)


def test_a_crawl_among_many_free_rows_ends_at_the_optimum(monkeypatch):
    monkeypatch.setattr("hetk_cli.solvers.svm.decomposition._WORKING_SET", (64, 256))
    monkeypatch.setattr(Decomposition, "_second_order_size", lambda *_: 0)
    problem = problem_of(Case(RBF, C=1000, rows=1300))
    problem.assert_optimal(*by_decomposition(problem), 1000)


@pytest.mark.parametrize("epsilon", [None, 0.1])
def test_a_linear_path_reaches_a_huge_c_through_its_features(epsilon):
    problem = problem_of(Case(LINEAR, C=1e6, rows=500, epsilon=epsilon))
    by_path(problem, [1e-8, 1e-4, 1])
    assert solve_path(problem, [1e6]).reports[0].solver == "interior-point"


@pytest.mark.parametrize("rough", [False, True])
def test_a_cache_that_evicts_gives_the_same_values(rough):
    tolerance = PRECISION[np.float32 if rough else np.float64]
    problem, rng = problem_of(CASES["rbf, many working sets"]), np.random.default_rng(0)
    cached, count = CachedGram(problem.kernel, problem.rows, 4e6), len(problem.rows)
    for size in (700, 700, 30, count, 1024, 1, 1100):
        columns, v = rng.permutation(count)[:size], rng.random(size)
        product = cached.product(columns, v, np.arange(count), rough)
        assert_close(product, problem.matrix[:, columns] @ v, tolerance)
        expected = problem.matrix[np.ix_(columns, columns)]
        assert_close(cached.square(columns, rough)[:, :size], expected, tolerance)
        assert_close(cached.product(columns, v), problem.matrix[:, columns] @ v)


def test_a_product_with_many_of_the_columns_equals_the_plain_one():
    (rows,), kernel = encoded(mixed_frame(2300)), from_spec(RBF)
    v, columns = np.random.default_rng(0).random(2100), np.arange(2300)[::-1][:2100]
    assert_close(Gram(kernel, rows).product(columns, v), kernel.block(rows, rows[columns]) @ v)


def test_the_number_of_threads_does_not_change_a_fit():
    problem, fits = problem_of(CASES["rbf, many working sets"]), []
    for count in (1, 3):
        with limit_threads(count):
            fits.append(solve_path(problem, [1], memory=1e7).coefficients)
    np.testing.assert_array_equal(*fits)


class Sloppy(Gram):
    """Its float32 products are out by this share, and it counts the rows that it checks."""

    error, checked = 0.0, 0

    def product(self, columns, v, at=None, rough=False):
        exact = super().product(columns, v, at)
        self.checked += 0 if rough else len(exact)
        wobbles = np.sin(np.arange(len(self)))[slice(None) if at is None else at]
        return exact * (1 + rough * self.error * wobbles)

    def exact_product(self, columns, v, at):
        self.checked += len(at)
        return super().exact_product(columns, v, at)


@pytest.mark.parametrize("error", [1e-7, 1e-4, 1e-2])
def test_float64_checks_few_rows_unless_float32_turns_out_worse_than_it_should_be(error):
    problem = problem_of(Case(RBF, rows=1300))
    dual = dual_of(problem, Sloppy)
    dual.gram.error = error
    Decomposition(dual, 1e9, Deadline(SECONDS)).run()
    problem.assert_optimal(dual.beta, dual.bias, C=1)
    if error < 1e-6:
        assert dual.gram.checked < 1300 / 3
