"""The estimators inside scikit-learn's ensembles, SHAP and MLflow."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.svm import SVC

from hetk_cli import (
    AutoKernelClassifier,
    KernelKNeighborsClassifier,
    KernelLogisticRegression,
    KernelRidge,
    KernelSVC,
    load_model,
    save_model,
)
from hetk_cli.errors import InputError

X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
MIXED = X.assign(town=["Arden", "Brill", "Dunn"] * 30)
TWO, THREE = np.where(X.a > 0.3, "default", "repaid"), np.digitize(X.a, [-0.5, 0.5])


@pytest.mark.parametrize(
    "model",
    [
        KernelLogisticRegression(class_weight="balanced"),
        KernelKNeighborsClassifier(),
        AutoKernelClassifier(metric_steps=2),
    ],
    ids=lambda model: model.model,
)
def test_a_class_of_no_weight_keeps_its_place(model, tmp_path):
    is_kept = THREE != 1
    without = copy.copy(model).fit(X[is_kept], THREE[is_kept])
    save_model(model.fit(X, THREE, sample_weight=is_kept), tmp_path / "m.hetk")
    model = load_model(tmp_path / "m.hetk")
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.predict_proba(X)[:, 1] == pytest.approx(0, abs=1e-6)
    assert model.predict_proba(X)[:, ::2] == pytest.approx(without.predict_proba(X), abs=1e-6)


def test_a_regression_ignores_the_target_of_a_row_of_no_weight():
    """Such as claims per year, in no years."""
    model = KernelRidge().fit(X, np.r_[np.inf, X.a[1:]], sample_weight=np.arange(90) > 0)
    assert model.predict(X) == pytest.approx(KernelRidge().fit(X[1:], X.a[1:]).predict(X))


def test_bagging_survives_samples_that_miss_a_class():
    y = np.r_[2, X.a[1:] > 0]
    bag = BaggingClassifier(KernelLogisticRegression(), 6, max_samples=30, random_state=0).fit(X, y)
    assert any(0 not in rows for rows in bag.estimators_samples_)
    assert bag.predict_proba(X).shape == (90, 3) and bag.score(X, y) > 0.9


def test_one_weight_for_all_and_a_weight_for_an_absent_class_mean_what_they_do_to_svc():
    given = {"gamma": 0.5, "class_weight": {"default": 3, "repaid": 1, "absent": 9}}
    ours = KernelSVC(scaling="none", **given).fit(X, TWO, sample_weight=2)
    theirs = SVC(tol=1e-6, **given).fit(X, TWO, sample_weight=np.full(90, 2))
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=5e-3)
    with pytest.raises(InputError, match="Did you mean 'default'"):
        KernelSVC(class_weight={"defualt": 3}).fit(X, TWO)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda own: StackingClassifier([("k", own)], cv=2),
        lambda own: CalibratedClassifierCV(own, cv=2),
    ],
    ids=["stacking", "calibration"],
)
def test_a_positive_label_survives_ensembles_that_recode_labels(wrap):
    named, plain = (wrap(KernelSVC(positive=each)).fit(X, TWO) for each in ("default", None))
    assert named.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=1e-3)


def test_a_threshold_for_a_recoded_label_is_never_guessed():
    vote = VotingClassifier([("k", KernelSVC(positive="default", threshold=0.2))]).fit(X, TWO)
    with pytest.raises(InputError, match="give positive as 0 or 1"):
        vote.predict(X)


def test_arrays_are_read_after_the_feature_names_are_cleared():
    """SHAP does so to a copy of the model."""
    model = KernelRidge().fit(MIXED, X.a)
    cleared = copy.deepcopy(model)
    cleared.feature_names_in_ = None
    assert cleared.predict(MIXED.to_numpy()) == pytest.approx(model.predict(MIXED))


def test_shap_finds_a_linear_models_slopes():
    import shap

    model = KernelRidge(kernel="linear", alpha=1e-6).fit(MIXED, 3 * X.a - X.b)
    found = shap.KernelExplainer(model.predict, MIXED[:20]).shap_values(MIXED[20:22], silent=True)
    expected = ((X[20:22] - X[:20].mean()) * [3, -1]).assign(town=0)
    assert found == pytest.approx(expected.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("model", [KernelRidge(), AutoKernelClassifier(metric_steps=2)], ids=repr)
def test_mlflow_saves_and_serves_a_model(model, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    import mlflow.sklearn

    model.fit(MIXED, THREE)
    mlflow.sklearn.save_model(model, "m", serialization_format="cloudpickle", pip_requirements=[])
    assert mlflow.pyfunc.load_model("m").predict(MIXED) == pytest.approx(model.predict(MIXED))
