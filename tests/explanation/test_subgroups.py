"""`evaluate` beside a threshold and by subgroup, against scikit-learn on the predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hetk_cli import KernelRidge, evaluate
from hetk_cli.errors import InputError


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr("hetk_cli.evaluation.scoring._MOST_DRAWS", 200)


@pytest.fixture
def predicted(hetk, loans):
    """The rows of new.csv, with what m.hetk says of them."""
    loans[:150].to_csv("train.csv", index=False)
    new = loans[150:].reset_index(drop=True).assign(w=np.arange(150) % 3, side=["l", "r"] * 75)
    new.to_csv("new.csv", index=False)
    hetk("fit train.csv --target default --threshold cost=4 --out m.hetk")
    hetk("predict m.hetk new.csv --out p.csv")
    return new.join(pd.read_csv("p.csv"))


@pytest.fixture(scope="module")
def valuer(sales):
    return KernelRidge(intervals=False).fit(sales[0].drop(columns="price"), sales[0].price)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_precision_recall_and_cost_stand_beside_the_threshold(hetk, predicted, undrawn, positive):
    told = hetk(f"evaluate m.hetk new.csv --weight w --positive {positive} --out out").stdout
    pair, by = (predicted.default, predicted.prediction), {"sample_weight": predicted.w}
    _, alarms, misses, _ = metrics.confusion_matrix(*pair, normalize="all", **by).ravel()
    expected = {
        "precision": metrics.precision_score(*pair, pos_label=positive, **by),
        "recall": metrics.recall_score(*pair, pos_label=positive, **by),
        "cost": alarms + 4 * misses,
    }
    table = pd.read_csv("out/metrics.csv", index_col="metric").loc[list(expected)]
    assert table.value.to_dict() == pytest.approx(expected)
    assert (table.low < table.value).all() and (table.value < table.high).all()
    assert f"precision is {expected['precision']:.3f}" in told
    assert "4 for each missed 'yes'" in told and "1 for each missed 'no'" in told


def test_each_subgroup_is_scored_on_its_own_rows(hetk, predicted, undrawn):
    hetk("evaluate m.hetk new.csv --by side --weight w --out out")
    table = pd.read_csv("out/subgroups.csv", index_col=["subgroup", "metric"])
    for side, own in predicted.groupby("side"):
        truth, by = own.default == "yes", {"sample_weight": own.w}
        expected = {
            "auc": metrics.roc_auc_score(truth, own.probability_yes, **by),
            "recall": metrics.recall_score(truth, own.prediction == "yes", **by),
        }
        assert table.value[side][list(expected)].to_dict() == pytest.approx(expected)
        assert set(table.rows[side]) == {(own.w > 0).sum()}
    assert "Did you mean 'side'?" in hetk("evaluate m.hetk new.csv --by sid", 2).stderr
    hetk("evaluate m.hetk new.csv --out out")
    assert not Path("out/subgroups.csv").exists()


def test_odd_names_stay_text_and_tiny_subgroups_get_no_interval(hetk, predicted):
    names = np.where(predicted.default == "yes", "=1+1", "<b>x</b>").astype(object)
    names[:3] = "$a_$", None, None
    predicted.assign(rows=names).to_csv("new.csv", index=False)
    told = hetk("evaluate m.hetk new.csv --by rows --out out").stdout
    table = pd.read_csv("out/subgroups.csv").set_index(["metric", "subgroup"])
    has_interval = {"$a_$": False, "<b>x</b>": True, "'=1+1": True, "(missing)": False}
    assert table.low["accuracy"].notna().to_dict() == has_interval
    assert table.value["auc"][["<b>x</b>", "'=1+1"]].isna().all()
    assert "there is no interval" in told and "An empty score is undefined" in told
    page = Path("out/evaluation.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>x</b>" not in page
    assert Path("out/evaluation/subgroups.png").exists()


def test_a_subgroups_interval_is_as_wide_as_theory_says(valuer, sales):
    new = sales[1]
    errors = np.abs(valuer.predict(new) - new.price).groupby(new.town)
    mae = evaluate(valuer, new, new.price, by="town").subgroups.query("metric == 'mae'")
    assert mae.value.to_numpy() == pytest.approx(errors.mean().to_numpy())
    widths = 2 * 1.96 * errors.sem().to_numpy()
    assert (mae.high - mae.low).to_numpy() == pytest.approx(widths, rel=0.2)


@pytest.mark.parametrize(
    ("by", "first", "last", "sizes"),
    [
        (np.arange(1, 151), "up to 30", "over 120", [30] * 5),
        (np.r_[np.zeros(130), 1:21], "up to 0", "over 0", [130, 20]),
        (np.r_[1:150, np.inf], "1", "(131 others)", [1] * 19 + [131]),
        (pd.date_range("2024", periods=150), "up to 2024-01-30", "over 2024-04-29", [30] * 5),
        ([10, 2] * 75, "2", "10", [75, 75]),
        ([True, False] * 75, "False", "True", [75, 75]),
        ([f"k{k:03}" for k in range(150)], "k000", "(131 others)", [1] * 19 + [131]),
        ([None] * 150, "(missing)", "(missing)", [150]),
    ],
    ids=["numbers", "ties", "infinite", "dates", "codes", "flags", "many levels", "empty"],
)
def test_any_column_makes_a_few_subgroups(valuer, sales, monkeypatch, by, first, last, sizes):
    monkeypatch.setattr("hetk_cli.evaluation.scoring._MOST_DRAWS", 5)
    found = evaluate(valuer, sales[1], sales[1].price, by=by).subgroups.query("metric == 'mae'")
    assert (found.subgroup.iloc[0], found.subgroup.iloc[-1]) == (first, last)
    assert found.rows.tolist() == sizes


def test_by_needs_a_value_for_each_row(valuer, sales):
    with pytest.raises(InputError, match="a value for each of 150 rows"):
        evaluate(valuer, sales[1], sales[1].price, by=["town", "age"])
