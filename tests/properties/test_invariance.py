"""The order of the rows, the units and the names of the levels change a model only by noise.

Each test fits a model on a table and on a changed copy, and compares their answers for new rows.
Folds and samples are drawn by position, so a new order acts as a new seed: the two models must then
be about equally far from the truth. A new unit leaves the draws alone, and is held more tightly.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy

import hetk_cli
from hetk_cli.auto.tuning import TUNING
from hetk_cli.parts import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")

NEW_ROWS = 400
SHOPS = [f"shop{number:02}" for number in range(12)]


class Case(NamedTuple):
    model: str
    target: str
    rows: int = 400

    def __str__(self):
        return f"{self.model}-{self.target}-{self.rows}"


@dataclass(frozen=True)
class Table:
    """`truth` is each row's mean; for classes, the probability of the class that sorts last."""

    X: pd.DataFrame
    y: np.ndarray
    truth: np.ndarray

    def __getitem__(self, rows):
        return Table(self.X.iloc[rows].reset_index(drop=True), self.y[rows], self.truth[rows])


def generated(target, rows, seed):
    """`shift` alternates, as in a panel that is sorted by date, and matters most."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(len(SHOPS), size=rows)
    X = pd.DataFrame(
        {
            "shift": np.arange(rows) % 2,
            "load": rng.normal(size=rows),
            "noise": rng.normal(size=rows),
            "shop": np.array(SHOPS)[shop],
        }
    )
    effect = (1.6 * X["shift"] - 0.8 + 0.6 * np.sin(X["load"]) + 0.3 * np.cos(shop)).to_numpy()
    X.loc[rng.random(rows) < 0.05, "noise"] = np.nan
    if target == "two classes":
        chance = scipy.special.expit(2 * effect)
        return Table(X, np.where(rng.random(rows) < chance, "yes", "no"), chance)
    if target == "three classes":
        logits = np.outer(effect, [-2, 0, 2])
        drawn = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        return Table(X, np.array(["a", "b", "c"])[drawn], scipy.special.softmax(logits, 1)[:, -1])
    if target in ("gaussian", "student"):
        return Table(X, effect + 0.3 * rng.normal(size=rows), effect)
    mean = 3 * np.exp(effect)
    counts = rng.poisson(mean)
    amounts = rng.gamma(shape=2 * counts, scale=0.5)
    return Table(X, amounts if target == "tweedie" else counts.astype(float), mean)


def estimator(case):
    has_classes = "classes" in case.target
    if case.model == "auto":
        # Few steps keep a long table quick. Its samples and cells are what is under test.
        steps = 12 if case.rows <= TUNING.most_exact + 500 else 6
        if has_classes:
            return hetk_cli.AutoKernelClassifier(metric_steps=steps)
        return hetk_cli.AutoKernelRegressor(metric_steps=steps, likelihood=case.target)
    if has_classes:
        return {
            "svm": hetk_cli.KernelSVC(calibrate=True),
            "ridge": hetk_cli.KernelRidgeClassifier(calibrate=True),
            "logistic": hetk_cli.KernelLogisticRegression(C=3),
            "knn": hetk_cli.KernelKNeighborsClassifier(),
        }[case.model]
    return {
        "svm": hetk_cli.KernelSVR(),
        "ridge": hetk_cli.KernelRidge(),
        "knn": hetk_cli.KernelKNeighborsRegressor(),
    }[case.model]


def answers(model, X):
    return model.predict_proba(X)[:, -1] if hasattr(model, "classes_") else model.predict(X)


def root_mean_square(values):
    return float(np.sqrt(np.mean(np.square(values))))


@cache
def baseline(case):
    """The training table, the new rows, and the model that is fitted with nothing changed."""
    training = generated(case.target, case.rows, seed=0)
    new = generated(case.target, NEW_ROWS, seed=1)
    return training, new, estimator(case).fit(training.X, training.y)


TARGETS = "two classes", "three classes", "gaussian", "student", "poisson", "tweedie"
PLAIN = [
    Case(model, target)
    for model in ("svm", "ridge", "logistic", "knn")
    for target in TARGETS[:3]
    if (model, target) != ("logistic", "gaussian")
]
SMALL = [*PLAIN, *(Case("auto", target) for target in TARGETS)]
# `auto` gains members at `fewest_rows`, loses one past `few_labelled_rows`, and has cells past
# `most_exact`. The exact models sample rows for their spread and their checks past a few thousand.
AROUND_THRESHOLDS = [
    Case("auto", "gaussian", TUNING.fewest_rows - 2),
    Case("auto", "gaussian", TUNING.fewest_rows + 2),
    Case("auto", "two classes", TUNING.few_labelled_rows + 2),
    Case("auto", "gaussian", TUNING.most_exact - 2000),
    Case("auto", "gaussian", TUNING.most_exact + 200),
    *(
        pytest.param(Case("auto", target, TUNING.most_exact + 200), marks=pytest.mark.slow)
        for target in TARGETS
        if target != "gaussian"
    ),
    Case("svm", "gaussian", 6000),
    Case("knn", "two classes", 12_000),
]
# Past `pool_rows` the kernels learn from a sample, and past `many_rows` so does everything else.
VERY_LONG = [Case("auto", "gaussian", 60_000), Case("auto", "poisson", 120_000)]


def test_every_learner_with_an_estimator_is_among_the_cases():
    assert {case.model for case in SMALL} == set(LEARNERS) - {"boosting"}


@pytest.mark.parametrize("order", ["shuffled", "sorted by target"])
@pytest.mark.parametrize("case", SMALL, ids=str)
@pytest.mark.slow
def test_the_order_of_the_rows_changes_only_noise(case, order):
    assert_order_changes_only_noise(case, order)


@pytest.mark.parametrize("case", AROUND_THRESHOLDS, ids=str)
@pytest.mark.slow
def test_nor_does_it_on_either_side_of_a_size_threshold(case):
    assert_order_changes_only_noise(case, "sorted by target")


def assert_order_changes_only_noise(case, order):
    training, new, model = baseline(case)
    if order == "shuffled":
        reordered = training[np.random.default_rng(2).permutation(case.rows)]
    else:
        reordered = training[np.argsort(training.y, kind="stable")]
    other = estimator(case).fit(reordered.X, reordered.y)

    errors = [root_mean_square(answers(each, new.X) - new.truth) for each in (model, other)]
    assert max(errors) < 0.45 * new.truth.std()
    assert max(errors) < 1.35 * min(errors) + 0.02 * new.truth.std()


@pytest.mark.parametrize("case", VERY_LONG, ids=str)
@pytest.mark.slow
def test_a_column_that_alternates_is_learnt_from_a_very_long_table(case):
    training = generated(case.target, case.rows, seed=0)
    new = generated(case.target, NEW_ROWS, seed=1)
    predicted = estimator(case).fit(training.X, training.y).predict(new.X)
    assert root_mean_square(predicted - new.truth) < 0.1 * new.truth.std()
    assert predicted.mean() == pytest.approx(new.truth.mean(), abs=0.03 * new.truth.std())


@pytest.mark.parametrize("case", SMALL, ids=str)
def test_the_unit_of_a_column_changes_nothing(case):
    training, new, model = baseline(case)

    def converted(X):
        return X.assign(load=X["load"] * 2.0**-40, noise=X["noise"] * 1.8e6 + 32)

    other = estimator(case).fit(converted(training.X), training.y)
    moved = answers(other, converted(new.X)) - answers(model, new.X)
    assert root_mean_square(moved) < 0.03 * new.truth.std()


@pytest.mark.parametrize("unit", [1e-12, 1e12])
@pytest.mark.parametrize(
    "case", [case for case in SMALL if case.target in ("gaussian", "student", "tweedie")], ids=str
)
def test_the_unit_of_the_target_only_rescales_predictions_and_intervals(case, unit):
    training, new, model = baseline(case)
    other = estimator(case).fit(training.X, unit * training.y)

    moved = other.predict(new.X) / unit - model.predict(new.X)
    assert root_mean_square(moved) < 0.03 * new.truth.std()
    width = np.diff(model.predict_interval(new.X)).mean()
    assert np.diff(other.predict_interval(new.X)).mean() / unit == pytest.approx(width, rel=0.05)


@pytest.mark.parametrize("case", SMALL, ids=str)
@pytest.mark.slow
def test_the_names_of_the_levels_change_only_noise(case):
    training, new, model = baseline(case)
    names = dict(
        zip(SHOPS, np.random.default_rng(3).permutation(list("ABCDEFGHIJKL")), strict=True)
    )

    def renamed(table):
        return replace(table, X=table.X.assign(shop=table.X["shop"].map(names)))

    other = estimator(case).fit(renamed(training).X, training.y)
    moved = answers(other, renamed(new).X) - answers(model, new.X)
    # A network's first weights are drawn in the order of the levels. Other models have none.
    assert root_mean_square(moved) < (0.1 if case.model == "auto" else 0.01) * new.truth.std()
