"""Awkward tables of the kinds that users report, and fits that must end."""

import itertools
import signal
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from references import DECISION, DIRECT, assert_close, labels, mixed_frame, response
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from hetk_cli import (
    HeterogeneousKernel,
    KernelKNeighborsRegressor,
    KernelLogisticRegression,
    KernelRidge,
    KernelRidgeClassifier,
    KernelSVC,
    KernelSVR,
)
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import InputError
from hetk_cli.estimators.kernel_models import ESTIMATORS
from hetk_cli.models.learners.base import FitRequest
from hetk_cli.parts import LEARNERS
from hetk_cli.runtime.limits import Limits
from hetk_cli.targets.metrics import evaluate
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets

pytestmark = pytest.mark.filterwarnings("error", "ignore::hetk_cli.errors.DataWarning")
every_encoding = pytest.mark.parametrize("encoding", ["hetero", "ohe", "target"])

TRAIN, NEW = mixed_frame(80), mixed_frame(20, seed=1)
REGRESSORS = [KernelSVR, KernelRidge, KernelKNeighborsRegressor]
EXPANSIONS = {
    "svc": KernelSVC(),
    "svr": KernelSVR(),
    "ridge": KernelRidge(),
    "ridge on centres": KernelRidge(centres=10),
    "logistic": KernelLogisticRegression(),
    "logistic on centres": KernelLogisticRegression(centres=10),
}


def scores(model, rows):
    return model.decision_function(rows) if is_classifier(model) else model.predict(rows)


def variant(model, **changes):
    return type(model)(**model.get_params() | changes)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_every_spelling_of_missing_is_one_more_level(dtype, missing):
    frame = pd.DataFrame({"c": pd.Series(["A", "B", missing, missing], dtype=dtype)})
    kernel = HeterogeneousKernel(kernel="linear").fit(pd.DataFrame({"c": ["A", "B", None]}))
    assert_close(kernel.transform(frame), np.eye(3)[[0, 1, 2, 2]])
    assert_close(kernel.fit_transform(frame)[:, :3], np.eye(3)[[0, 1, 2, 2]])


def test_rows_are_matched_by_position_not_by_index():
    frame = pd.DataFrame({"c": list("abcd"), "x": [1.0, 2, 3, 4]}, index=[101, 105, 42, 76])
    y = pd.Series([10.0, 20, 30, 40], index=[42, 76, 101, 105])
    assert_close(KernelKNeighborsRegressor(n_neighbors=1).fit(frame, y).predict(frame), y)


@every_encoding
@pytest.mark.parametrize("kind", ESTIMATORS.values())
def test_a_prediction_depends_on_its_own_row_alone(kind, encoding):
    model = kind(encoding=encoding).fit(TRAIN, labels(TRAIN, 3))
    expected, kept = scores(model, NEW), (NEW["c0"] != "v0").to_numpy()
    reshaped = NEW[kept].iloc[:, ::-1].assign(extra=1).astype({"c0": "category"})
    assert_close(scores(model, reshaped), expected[kept])
    outlier = pd.DataFrame({"n0": [1e9], "n1": [-1e9], "c0": ["new"], "c1": [None]})
    assert_close(scores(model, NEW[:1]), expected[:1])
    assert_close(scores(model, pd.concat([NEW[:1], outlier]))[:1], expected[:1])
    with pytest.raises(InputError, match="'n1', used in training, is missing"):
        model.predict(NEW.drop(columns="n1"))


@pytest.mark.parametrize("encoding", ["hetero", "ohe"])
def test_unseen_levels_lie_at_squared_distance_two_and_case_is_kept(encoding):
    kernel = HeterogeneousKernel(gamma=1, encoding=encoding).fit(pd.DataFrame({"c": list("abs")}))
    values = kernel.transform(pd.DataFrame({"c": ["z", "S", None, "s"]}))
    assert_close(values, np.exp(-np.array([[2, 2, 2]] * 3 + [[2, 2, 0]])))


@pytest.mark.parametrize("new", [[1, 2, np.nan], pd.array([1, 2, None]), ["1", "2", None]])
def test_types_come_from_the_model(new):
    kernel = HeterogeneousKernel(kernel="linear").fit(pd.DataFrame({"c": ["1", "2", "x"]}))
    assert_close(kernel.transform(pd.DataFrame({"c": new})), np.diag([1, 1, 0]))


DEGENERATE = {
    "all categorical": TRAIN[["c0", "c1"]],
    "all numeric": TRAIN[["n0", "n1"]],
    "constant and empty columns": TRAIN.assign(one=0.1, same="a", no_number=np.nan, no_text=None),
}


@every_encoding
@pytest.mark.parametrize("frame", DEGENERATE.values(), ids=DEGENERATE)
def test_lopsided_tables_give_a_result(frame, encoding):
    y = labels(TRAIN) if "n0" in frame else 1 * (frame["c0"] == "v0")
    for kind in ESTIMATORS.values():
        model = kind(encoding=encoding).fit(frame, y)
        assert roc_auc_score(y, scores(model, frame)) > 0.75, kind


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("model", EXPANSIONS.values(), ids=EXPANSIONS)
def test_a_table_that_says_nothing_gives_a_constant(model, kernel):
    frame, y = pd.DataFrame({"x": np.full(40, 0.1)}), np.arange(40) % 4 > 0
    predicted = variant(model, kernel=kernel).fit(frame, y).predict(frame[:3])
    assert_close(1.0 * predicted, np.ones(3), 0.26)  # the mean is 0.75; the majority is 1


@every_encoding
@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_constant_target_is_predicted(kind, encoding):
    model = kind(encoding=encoding).fit(TRAIN, np.full(len(TRAIN), 0.1))
    assert_close(model.predict(NEW), np.full(len(NEW), 0.1))


@every_encoding
def test_a_unique_id_reveals_nothing(encoding):
    frame = pd.DataFrame({"id": [f"row {k}" for k in range(300)]})
    y, folds = np.random.default_rng(0).integers(2, size=300), StratifiedKFold(3)
    areas = cross_val_score(KernelSVC(encoding=encoding), frame, y, cv=folds, scoring="roc_auc")
    assert areas.mean() == pytest.approx(0.5, abs=0.05)


@every_encoding
@pytest.mark.parametrize("kind", REGRESSORS)
def test_shifting_the_target_shifts_the_predictions(kind, encoding):
    y = response(TRAIN)
    plain, shifted = (kind(encoding=encoding).fit(TRAIN, y + c).predict(NEW) for c in (0, 1e6))
    assert_close(shifted - 1e6, plain, DECISION if kind is KernelSVR else DIRECT)


@pytest.mark.parametrize("kind", [KernelSVC, KernelRidgeClassifier, KernelLogisticRegression])
def test_a_class_of_one_row_is_learnt(kind):
    frame, y = pd.DataFrame({"c": ["a"] * 20 + ["b"] * 20 + ["c"]}), [0] * 20 + [1] * 20 + [2]
    assert kind(class_weight="balanced").fit(frame, y).predict(frame).tolist() == y


UNSCALED = {
    "two rows": (np.array([[1.0, 99999], [2, 99999]]), [0, 1]),
    "sixty rows": (np.column_stack([np.arange(60.0) % 7, np.full(60, 99999)]), np.arange(60) % 2),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("poly", [{"degree": 2}, {"degree": 7, "gamma": 4000}], ids=["2", "7"])
@pytest.mark.parametrize(("X", "y"), UNSCALED.values(), ids=UNSCALED)
@pytest.mark.parametrize("model", EXPANSIONS.values(), ids=EXPANSIONS)
def test_a_hopeless_fit_ends_by_itself_and_is_marked(model, X, y, poly, monkeypatch):
    looks = itertools.count()  # solvers look at the clock once an iteration

    def passed(deadline):
        assert next(looks) < 3000, "the fit would have spun until its time cap"
        return False

    monkeypatch.setattr("hetk_cli.runtime.limits.Deadline.passed", property(passed))
    model = variant(model, kernel="poly", scaling="none", **poly)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    assert [each.category for each in caught] == [ConvergenceWarning] * (not model.converged_)
    assert np.isfinite(scores(model, X)).all()
    if model.converged_ and model.solver_ != "nystrom" and len(y) == 2:  # any exact model fits two
        assert np.round(model.predict(X)).tolist() == y


@pytest.mark.parametrize("model", EXPANSIONS.values(), ids=EXPANSIONS)
def test_a_kernel_that_overflows_is_refused(model):
    with pytest.raises(InputError, match=r"overflow\. Scale the numbers"):
        variant(model, kernel="poly", degree=40, scaling="none").fit(*UNSCALED["two rows"])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", [KernelSVC, KernelSVR, KernelLogisticRegression])
def test_a_fit_stopped_by_its_time_cap_warns_and_still_predicts(kind, kernel, classes):
    with pytest.warns(ConvergenceWarning, match="Raise fit_timeout"):
        model = kind(kernel=kernel, fit_timeout=1e-9).fit(TRAIN, labels(TRAIN, classes))
    assert not model.converged_ and np.isfinite(scores(model, NEW)).all()
    assert model.gap_ > 1e-3 if model.model == "svm" else np.isnan(model.gap_)


ENDLESS_FIT = """
import signal, numpy as np
from hetk_cli.estimators.kernel_models import KernelSVC
from hetk_cli.runtime.limits import Deadline

def announce(deadline):
    Deadline.passed = False
    print("solving", flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit it ignored
Deadline.passed = property(announce)
rng = np.random.default_rng(0)
KernelSVC(C=1e6, gamma=1).fit(rng.normal(size=(100_000, 4)), rng.integers(2, size=100_000))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_fit():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FIT], **pipes) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosting_takes_any_number_of_levels_and_gives_every_point_of_its_path(classes):
    frame = mixed_frame(700, levels=(3, 600)).assign(empty=np.nan)
    targets = Targets(labels(frame, classes) if classes else response(frame), kind_of(classes))
    raw = Schema.of(frame).rows(frame)

    def scores_along(path):
        request = FitRequest(
            kernel=None,
            rows=raw[:600],
            targets=targets[:600],
            weights=np.ones(600),
            path=path,
            limits=Limits(),
        )
        return LEARNERS["boosting"](learning_rate=0.3).learn(request).predictor.scores(raw[600:])

    both = scores_along([3, 10])
    assert_close(both[:, :1], scores_along([3]))
    assert evaluate(targets[600:], both)["auc" if classes else "r2"][1] > (0.8 if classes else 0.5)
