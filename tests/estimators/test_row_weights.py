from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hetk_cli import KernelRidge, KernelRidgeClassifier, load_model
from hetk_cli.data.generated import demo_frame
from hetk_cli.errors import InputError

X = demo_frame(rows=80)
Y = X.pop("outcome")
WEIGHTS = np.arange(80) % 4
REPEATED = np.arange(80).repeat(WEIGHTS)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"kernel": "laplace", "scaling": "minmax", "weights": {"age": 3}},
        {"encoding": "ohe", "class_weight": "balanced"},
        {"encoding": "ohe", "kernel": "poly", "gamma": "scale"},
        {"encoding": "target", "cross_fit": False, "class_weight": {"default": 3}},
    ],
    ids=str,
)
def test_a_weight_of_two_is_the_row_twice(parameters):
    model = KernelRidgeClassifier(**parameters)
    weighted = model.fit(X, Y, sample_weight=WEIGHTS).decision_function(X)
    assert_allclose(
        weighted, model.fit(X.iloc[REPEATED], Y[REPEATED]).decision_function(X), 0, 1e-9
    )
    assert abs(weighted - model.fit(X, Y).decision_function(X)).max() > 0.1


def test_weights_below_one_count_in_target_means():
    model = KernelRidgeClassifier(encoding="target", smoothing=0)
    whole = model.fit(X, Y, sample_weight=WEIGHTS).decision_function(X)
    model.set_params(alpha=0.01).fit(X, Y, sample_weight=WEIGHTS / 100)
    assert_allclose(model.decision_function(X), whole, 0, 1e-9)


def test_a_third_argument_is_not_taken_for_groups_or_for_weights():
    with pytest.raises(TypeError, match="positional"):
        KernelRidgeClassifier().fit(X, Y, WEIGHTS)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_bad_weights_are_refused(bad):
    with pytest.raises(ValueError, match="sample_weight"):
        KernelRidge().fit(X, X.age, sample_weight=np.append(WEIGHTS[1:], bad))
    with pytest.raises(InputError, match="80 rows"):
        KernelRidge().fit(X, X.age, sample_weight=[1, 2])


def test_a_weight_column_is_no_feature_and_repeats_rows(hetk):
    X.assign(y=Y, w=WEIGHTS).to_csv("weighted.csv", index=False)
    X.assign(y=Y).iloc[REPEATED].to_csv("repeated.csv", index=False)
    said = hetk("fit weighted.csv --target y --weight w --model ridge --out a.hetk").stderr
    hetk("fit repeated.csv --target y --model ridge --out b.hetk")
    assert "Dropped 20 rows" in said
    scores = (load_model(name).decision_function(X) for name in ("a.hetk", "b.hetk"))
    assert_allclose(*scores, atol=1e-9)


def test_weights_far_from_one_draw_a_warning(hetk):
    X.assign(y=Y, w=1000 + WEIGHTS).to_csv("survey.csv", index=False)
    result = hetk("inspect survey.csv --target y --weight w")
    assert "weights average 1,002" in result.output


@pytest.mark.parametrize("cell", ["-2", "", "heavy"])
def test_a_bad_weight_is_named_by_its_row(hetk, cell):
    Path("t.csv").write_text(f"x,w,y\n1,1,a\n2,{cell},b\n3,1,a\n4,1,b\n")
    said = hetk("fit t.csv --target y --weight w --out m.hetk", 2).stderr
    assert "Column 'w', row 3" in said and "--weight" in said


def test_a_search_weighs_its_scores_and_fit_carries_the_weights_over(search, hetk, loans):
    loans = loans.assign(w=1 + np.arange(300) % 7)
    loans.to_csv("loans.csv", index=False)
    run = search("--weight w", grid=[{"alpha": 1, "gamma": 0.1}])
    held = pd.read_csv("run/holdout.csv")
    accuracy = np.average(held.truth == held.prediction, weights=loans.w[held.row])
    assert run.best.holdout_accuracy[0] == pytest.approx(accuracy)

    hetk("fit loans.csv --from-run run --out m.hetk")
    features = loans.drop(columns=["default", "w"])
    own = KernelRidgeClassifier(gamma=0.1).fit(features, loans["default"], sample_weight=loans.w)
    assert_allclose(load_model("m.hetk").decision_function(loans), own.decision_function(loans))
