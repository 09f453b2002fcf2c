from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hetk_cli import KernelLogisticRegression, KernelRidge, KernelSVC, evaluate, load_model
from hetk_cli.errors import DataWarning, InputError

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr("hetk_cli.evaluation.scoring._MOST_DRAWS", 200)


@pytest.fixture
def split(hetk, loans):
    loans[:200].to_csv("train.csv", index=False)
    new = loans[200:].assign(w=np.arange(100) % 3)
    new.to_csv("new.csv", index=False)
    return new


def written(folder="out"):
    return pd.read_csv(f"{folder}/metrics.csv", index_col="metric")


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_scores_are_scikit_learns_for_the_predictions(hetk, split, positive):
    hetk("fit train.csv --target default --calibrate --threshold 0.3 --out m.hetk")
    told = hetk(f"evaluate m.hetk new.csv --weight w --positive {positive} --out out").stdout
    hetk("predict m.hetk new.csv --out p.csv")
    predicted, table, by = pd.read_csv("p.csv"), written(), {"sample_weight": split.w}
    truth, chance = split.default == positive, predicted[f"probability_{positive}"]
    expected = {
        "accuracy": metrics.accuracy_score(split.default, predicted.prediction, **by),
        "auc": metrics.roc_auc_score(truth, chance, **by),
        "f1": metrics.f1_score(truth, predicted.prediction == positive, **by),
        "average_precision": metrics.average_precision_score(truth, chance, **by),
        "log_loss": metrics.log_loss(truth, chance, **by),
    }
    assert list(table) == ["value", "low", "high"]
    assert table.value[list(expected)].to_dict() == pytest.approx(expected)
    assert (table.low < table.value).all() and (table.value < table.high).all()
    assert f"The positive class is '{positive}'" in told


def test_an_interval_is_as_wide_as_theory_says(sales):
    train, new = sales
    model = KernelRidge(intervals=False).fit(train.drop(columns="price"), train.price)
    errors = np.abs(model.predict(new) - new.price)
    mae = evaluate(model, new, new.price).metrics.set_index("metric").loc["mae"]
    assert mae.value == pytest.approx(errors.mean())
    assert mae.high - mae.low == pytest.approx(2 * 1.96 * errors.sem(), rel=0.2)


def test_python_and_the_command_agree(hetk, split):
    hetk("fit train.csv --target default --out m.hetk")
    hetk("evaluate m.hetk new.csv --out out")
    own = evaluate(load_model("m.hetk"), split, split.default).metrics
    pd.testing.assert_frame_equal(own.set_index("metric"), written())


def test_labels_are_matched_however_they_are_spelt_and_empty_ones_are_left_out(hetk, split):
    as_numbers = {"yes": 1, "no": 0}
    pd.read_csv("train.csv").replace(as_numbers).to_csv("train.csv", index=False)
    hetk("fit train.csv --target default --out m.hetk")
    floats = split.default.map(as_numbers).astype(float)
    split.assign(default=floats.mask(np.arange(100) < 10)).to_csv("new.csv", index=False)
    assert "Left out: 10 rows" in hetk("evaluate m.hetk new.csv --out out").stdout
    right = load_model("m.hetk").predict(split) == floats
    assert written().value["accuracy"] == pytest.approx(right[10:].mean())


def test_a_binarized_model_takes_the_original_labels(hetk, sales):
    train, new = sales
    train.to_csv("train.csv", index=False)
    new.to_csv("new.csv", index=False)
    hetk("fit train.csv --target town --binarize --out m.hetk")
    hetk("evaluate m.hetk new.csv --out out")
    model = load_model("m.hetk")
    right = (model.predict(new) == model.classes_[1]) == (new.town == model.classes_[1])
    assert written().value["accuracy"] == pytest.approx(right.mean())


def test_what_cannot_be_scored_is_named(hetk, split):
    hetk("fit train.csv --target default --out m.hetk")
    split.drop(columns="default").to_csv("bare.csv", index=False)
    split.replace("yes", "yess").to_csv("odd.csv", index=False)
    assert "--target" in hetk("evaluate m.hetk bare.csv", 2).stderr
    assert "Did you mean 'yes'?" in hetk("evaluate m.hetk odd.csv", 2).stderr
    Path("metrics.csv").write_text("mine\n")
    assert "in the way" in hetk("evaluate m.hetk new.csv --out .", 2).stderr
    assert Path("metrics.csv").read_text() == "mine\n"
    with pytest.raises(InputError, match="load_model"):
        evaluate("m.hetk", split, split.default)


def test_training_rows_and_rows_of_one_class_draw_warnings(sales):
    train, new = (frame.drop(columns="price") for frame in sales)
    dear, dear_now = (frame.price > 250 for frame in sales)
    with pytest.warns(DataWarning, match="250 of the 250 rows are training rows"):
        evaluate(KernelSVC().fit(train, dear), train, dear)
    with pytest.warns(DataWarning, match="one class"):
        model = KernelLogisticRegression().fit(train, dear)
        table = evaluate(model, new[dear_now], dear_now[dear_now]).metrics.set_index("metric")
    assert table.loc["auc"].isna().all() and table.value["accuracy"] > 0.8


def test_groups_are_resampled_whole(hetk, search, loans):
    rng, shop = np.random.default_rng(0), np.arange(1200) // 20
    columns = {"shop": shop, "size": rng.random(60)[shop], "y": (rng.random(60) < 0.5)[shop]}
    (frame := pd.DataFrame(columns))[:400].to_csv("train.csv", index=False)
    frame[400:].to_csv("new.csv", index=False)
    run = search("--group shop --test new.csv", table={"path": "train.csv", "target": "y"})
    hetk("fit train.csv --from-run run --out m.hetk")
    hetk("evaluate m.hetk new.csv --group '' --out rows")
    assert "40 groups" in hetk("evaluate m.hetk new.csv --out out").stdout
    by_row, by_group = written("rows").loc["auc"], written().loc["auc"]
    assert by_group.high - by_group.low > 3 * (by_row.high - by_row.low)
    searched = run.best.loc[0, ["holdout_auc_low", "holdout_auc_high"]].to_numpy(float)
    assert searched == pytest.approx([by_group.low, by_group.high], abs=0.05)


def test_a_rare_class_is_counted_in_a_warning(loans):
    X, y = loans.drop(columns="default"), np.where(np.arange(300) % 25, "ok", "fraud")
    with pytest.warns(DataWarning, match="only 8 rows of 'fraud'"):
        evaluate(KernelSVC().fit(X[:100], y[:100]), X[100:], y[100:])
