from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hetk_cli import KernelLogisticRegression, KernelSVC, load_model, save_model


@pytest.fixture
def predict(hetk):
    def run(frame, flags="", status=0):
        frame.to_csv("new.csv", index=False)
        result = hetk(f"predict model.hetk new.csv --out out.csv {flags}", status)
        return (pd.read_csv("out.csv") if status == 0 else None), result.stderr

    return run


@pytest.fixture
def fitted(hetk, loans):
    hetk("fit loans.csv --target default --param C=3 --param gamma=1e-1 --out model.hetk")


def test_a_file_goes_to_predictions_with_no_config(hetk, loans, predict):
    hetk("gridsearch --dataset loans.csv --target default --drop branch --folds 2 --out run")
    hetk("fit loans.csv --from-run run --out model.hetk")
    best, model = pd.read_csv("run/best.csv"), load_model("model.hetk")
    winner = best.loc[best.cv_auc.idxmax()]
    assert set(best.encoding) == {"learnt", "hetero", "target"}
    assert (model.model, model.fitted_.recipe.encoding_name) == (winner.model, winner.encoding)
    hetk("fit loans.csv --from-run run --model svm --encoding target --out svm.hetk")
    (row,) = best.query("model == 'svm' and encoding == 'target'").itertuples()
    svm = load_model("svm.hetk")
    assert (svm.encoding, svm.kernel, svm.gamma, svm.C) == ("target", row.kernel, row.gamma, row.C)
    hetk("fit loans.csv --from-run run --model auto --out model.hetk")
    out, _ = predict(loans.drop(columns=["default", "branch"]))
    assert (out.prediction == loans["default"]).mean() > 0.75


def test_the_command_and_the_estimator_agree(fitted, loans, predict):
    features = loans.drop(columns="default")
    estimator = KernelSVC(C=3, gamma=0.1).fit(features, loans["default"])
    out, _ = predict(loans.assign(id=loans.index + 7), "--keep id")
    assert list(out.columns) == ["id", "prediction", "score"]
    assert out.id.tolist() == list(range(7, 307))
    assert out.prediction.tolist() == estimator.predict(features).tolist()
    assert_allclose(out.score, estimator.decision_function(features), atol=1e-9)
    assert_allclose(out.score, load_model("model.hetk").decision_function(loans), atol=1e-12)


def test_columns_are_matched_by_name_and_rows_are_independent(fitted, loans, predict):
    whole, _ = predict(loans)
    some = loans[loans.region != "a"]
    outlier = pd.concat([some, some[:1].assign(income=1e9)])
    out, _ = predict(outlier.iloc[:, ::-1].assign(extra=1))
    assert_allclose(out.score[:-1], whole.score[some.index], atol=1e-12)
    assert_allclose(predict(loans[5:6])[0].score, whole.score[5], atol=1e-12)


def test_unseen_levels_are_counted_and_case_is_kept(fitted, loans, predict):
    out, messages = predict(loans.iloc[[1, 1, 1]].assign(region=["z", "A", "a"]))
    assert "2 in 'region'" in messages
    assert out.score[0] == out.score[1] != out.score[2]


def test_bad_input_is_named_and_leaves_earlier_output_alone(fitted, loans, predict, hetk):
    predict(loans)
    before = Path("out.csv").read_bytes()
    assert "'debt'" in predict(loans.drop(columns="debt"), status=2)[1]
    assert "abc" in predict(loans.assign(debt=[*loans.debt[:-1], "abc"]), status=2)[1]
    assert Path("out.csv").read_bytes() == before
    assert "overwrite" in hetk("predict model.hetk loans.csv --out loans.csv", 2).stderr
    assert "not a hetk model" in hetk("predict loans.csv loans.csv --out x.csv", 2).stderr


def test_a_shifted_target_shifts_the_predictions(hetk, loans, predict):
    outputs = []
    for shift in (0, 1_000_000):
        loans.assign(debt=loans.debt + shift).to_csv("train.csv", index=False)
        hetk("fit train.csv --target debt --model ridge --out model.hetk")
        outputs.append(predict(loans)[0].prediction)
    assert_allclose(outputs[1] - outputs[0], 1_000_000, rtol=0, atol=1e-6)


def test_labels_come_back_as_the_user_wrote_them(hetk, loans, predict):
    loans.assign(default=np.resize([-1, 9, 10], 300)).to_csv("train.csv", index=False)
    hetk("fit train.csv --target default --model logistic --out model.hetk")
    out, _ = predict(loans)
    assert list(out.columns[1:]) == ["probability_-1", "probability_9", "probability_10"]
    assert_allclose(out.iloc[:, 1:].sum(axis=1), 1)
    assert set(out.prediction) == {-1, 9, 10}


def test_a_model_saved_from_python_predicts_on_the_command_line(loans, predict):
    features = loans.drop(columns="default")
    model = KernelLogisticRegression(encoding="target").fit(features, loans["default"])
    save_model(model, "model.hetk")
    assert_allclose(predict(loans)[0].probability_yes, model.predict_proba(features)[:, 1])


@pytest.mark.parametrize(
    "entry",
    [
        {"model": "knn", "k": "all", "weights": {"branch": 0.5}, "kernel": "laplace"},
        {"model": "ridge", "kernel": "poly", "degree": 2, "columns": ["debt"], "centres": 30},
        {"kernel": {"product": ["rbf", {"kernel": "delta", "columns": "region", "factor": 2}]}},
    ],
)
def test_the_fitted_winner_is_the_model_that_the_run_scored(search, hetk, loans, predict, entry):
    run = search(grid=[entry], class_weight={"yes": 3})
    held_out = (run.splits.fold == -1).to_numpy()
    loans[~held_out].to_csv("searched.csv", index=False)
    hetk("fit searched.csv --from-run run --out model.hetk")
    scores = load_model("model.hetk").decision_function(loans[held_out])
    assert_allclose(scores, pd.read_csv("run/holdout.csv").score, atol=1e-9)


def test_flags_narrow_the_choice_from_a_run(search, hetk):
    search(grid=[{"kernel": ["rbf", "linear"], "C": 1e-3}], encodings=["hetero", "target"])
    for encoding, kernel in [("target", "linear"), ("hetero", "rbf")]:
        hetk(f"fit loans.csv --from-run run --encoding {encoding} --kernel {kernel} --out m.hetk")
        assert (load_model("m.hetk").encoding, load_model("m.hetk").kernel) == (encoding, kernel)
    assert "no model 'knn'" in hetk("fit loans.csv --from-run run --model knn --out m", 2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--param gama=1", "Did you mean 'gamma'"),
        ("--param C=-1", "'C' parameter"),
        ("--param C", "NAME=VALUE"),
        ("--model boosting", "--compact"),
        ("--from-run nowhere", "no run.json"),
    ],
)
def test_fit_names_a_bad_request(hetk, loans, flags, message):
    assert message in hetk(f"fit loans.csv --target default --out m.hetk {flags}", 2).stderr


def test_the_column_of_predictions_can_be_named(hetk, loans):
    hetk("fit loans.csv --target default --model svm --out m.hetk")
    for _ in range(2):  # the second time, over its own output
        hetk("predict m.hetk loans.csv --name risk --keep debt --out p.csv")
    assert list(pd.read_csv("p.csv")) == ["debt", "risk", "score"]
    loans.to_csv("mine.csv", index=False)
    for flags in "--name default --out mine.csv", "--name score --out q.csv":
        hetk(f"predict m.hetk loans.csv {flags}", status=2)
