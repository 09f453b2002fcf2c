import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.metrics import f1_score, precision_recall_curve, recall_score

from hetk_cli import (
    AutoKernelClassifier,
    KernelKNeighborsClassifier,
    KernelLogisticRegression,
    KernelRidgeClassifier,
    KernelSVC,
    load_model,
    save_model,
)
from hetk_cli.errors import InputError
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty.calibration import calibrate
from hetk_cli.uncertainty.threshold import by_rule


def rare_events(rows, seed):
    """X, y and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    p = expit(1.5 * X[:, 0] - X[:, 1] - 2.5)
    return X, (rng.random(rows) < p).astype(int), p


X, Y, _ = rare_events(600, 0)
NEW, NEW_Y, NEW_P = rare_events(3000, 1)


def test_the_curve_bends_to_scores_that_no_sigmoid_suits():
    rng = np.random.default_rng(0)
    p = rng.beta(0.5, 1.5, 20_000)
    scores, y = 2 * p[:, None] - 1, (rng.random(len(p)) < p).astype(int)
    found = calibrate(scores[None], Targets(y, TwoClasses()))[0](scores)[:, 0]
    assert abs(expit(found) - p).mean() < 0.012  # the best sigmoid is 0.037 away
    assert (np.diff(found[np.argsort(p)]) >= 0).all()


def test_several_classes_lose_their_temperature_and_their_bias():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(5000, 4)) - [0, 0, 1, 2]
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    scores = 7 * logits + [0, 0, 5, 9]
    found = probabilities(calibrate(scores[None], Targets(y, kind_of(4)))[0](scores))
    assert abs(found - softmax(logits, axis=1)).mean() < 0.01


def test_row_weights_set_the_class_shares():
    y = np.arange(1000) % 2
    found = calibrate(np.zeros((1, 1000, 1)), Targets(y, TwoClasses(), weights=1.0 + 3 * y))[0](
        np.zeros((1, 1))
    )
    assert expit(found) == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize(
    "kind", [KernelSVC, KernelRidgeClassifier, KernelLogisticRegression, KernelKNeighborsClassifier]
)
def test_probabilities_keep_the_true_shares_under_class_weights(kind):
    model = kind(class_weight="balanced", calibrate=True, gamma=0.05).fit(X, Y)
    p = model.predict_proba(NEW)[:, 1]
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(Y.mean(), abs=0.02)
    assert abs(p - NEW_P).mean() < 0.07
    assert_array_equal(model.predict(NEW), p > 0.5)


@pytest.mark.parametrize("classes", [2, 3])
def test_auto_keeps_true_shares_while_class_weights_tilt_its_choice(classes, tmp_path):
    y = (Y + (classes - 2) * Y * (X[:, 2] > 0))[:300]
    model = AutoKernelClassifier(class_weight="balanced", metric_steps=5).fit(X[:300], y)
    save_model(model, tmp_path / "m.hetk")
    p, shares = model.predict_proba(X), np.bincount(y) / len(y)
    assert_allclose(p.mean(axis=0), shares, atol=0.04)
    assert_array_equal(load_model(tmp_path / "m.hetk").predict(X), (p / shares).argmax(axis=1))
    model.set_params(calibrate=True).fit(X[:300], y)
    assert_array_equal(model.predict(X), p.argmax(axis=1))


def test_groups_keep_copies_of_a_row_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    noise, y, groups = rng.normal(size=(60, 8)), np.arange(60) % 2, np.arange(60).repeat(5)
    model, new = KernelSVC(C=100, calibrate=True, group_copies=False), rng.normal(size=(200, 8))
    apart = model.fit(noise[groups], y[groups]).predict_proba(new).max(axis=1)
    together = model.fit(noise[groups], y[groups], groups=groups).predict_proba(new).max(axis=1)
    assert apart.mean() > 0.85 and together.mean() < 0.65


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 0, 1, 2], [0, 1, 2, 3, 3, 3]], ids=str)
@pytest.mark.parametrize("model", [KernelSVC(), KernelKNeighborsClassifier(n_neighbors=1)], ids=str)
def test_tiny_classes_get_probabilities_or_a_reason(model, y):
    try:
        p = model.set_params(calibrate=True).fit(X[: len(y)], y).predict_proba(NEW[:9])
    except InputError as error:
        assert "rare class" in str(error) and max(y) == 1
    else:
        assert_allclose(p.sum(axis=1), 1)


def test_rules_agree_with_scikit_learns_curve():
    scores, w = (NEW[:, :1] - 2).round(1), 1.0 + np.arange(len(NEW)) % 3
    precision, recall, cuts = precision_recall_curve(NEW_Y, scores, sample_weight=w)

    def called(rule):
        return expit(scores[:, 0]) > by_rule(rule, scores, Targets(NEW_Y, TwoClasses(), weights=w))

    best = np.nanmax(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    assert f1_score(NEW_Y, called("f1"), sample_weight=w) == pytest.approx(best)
    assert_array_equal(called("recall=0.8"), scores[:, 0] >= cuts[recall[:-1] >= 0.8].max())
    assert called("recall=1")[NEW_Y == 1].all()


def test_thresholds_hold_on_new_rows_even_for_a_model_that_memorises():
    model = KernelSVC(C=1000, gamma=1, threshold="recall=0.8").fit(X, Y)
    assert recall_score(NEW_Y, model.predict(NEW)) == pytest.approx(0.8, abs=0.08)

    def cost(called):
        return np.mean(5 * (called < NEW_Y) + (called > NEW_Y))

    model = KernelRidgeClassifier(alpha=3, threshold="cost=5").fit(X, Y)
    assert cost(model.predict(NEW)) < 1.1 * cost(NEW_P > 1 / 6) < cost(NEW_P > 0.5)


def test_a_number_cuts_a_models_own_probabilities():
    plain, cut = (KernelLogisticRegression(threshold=each).fit(X, Y) for each in (None, 0.2))
    assert_allclose(cut.predict_proba(NEW), plain.predict_proba(NEW))
    assert_array_equal(cut.predict(NEW), plain.predict_proba(NEW)[:, 1] > 0.2)


def test_the_positive_class_takes_the_threshold_and_classes_stay_sorted(tmp_path):
    labels = pd.Series(Y).map({1: "fraud", 0: "ok"})
    model = KernelSVC(positive="fraud", threshold=0.2).fit(X, labels)
    save_model(model, tmp_path / "m.hetk")
    for each in (model, load_model(tmp_path / "m.hetk")):
        assert each.classes_.tolist() == ["fraud", "ok"]
        assert_allclose(each.predict_proba(NEW)[:, 1], expit(model.decision_function(NEW)))
        assert_array_equal(each.predict(NEW) == "fraud", model.predict_proba(NEW)[:, 0] > 0.2)
    assert model.predict_proba(NEW)[:, 0].mean() == pytest.approx(NEW_P.mean(), abs=0.03)


@pytest.mark.parametrize("bad", [0, 1.5, "recall=80", "cost=-1", "best", "f1=2", True, [0.2]])
def test_a_bad_threshold_gets_the_choices(bad):
    with pytest.raises(InputError, match="one of f1"):
        KernelSVC(threshold=bad).fit(X, Y)
