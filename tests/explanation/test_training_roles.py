"""`evaluate` gives the model's group and weight columns their roles again."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli import evaluate, load_model

EVALUATE = "evaluate m.hetk new.csv --jobs 1"


def visits(seed):
    rng = np.random.default_rng(seed)
    patients = np.arange(120) // 3
    frame = pd.DataFrame({"dose": rng.normal(size=120), "cost": rng.exponential(size=120)})
    frame["patient"] = [f"p{seed}-{each:02}" for each in patients]
    frame["y"] = frame.dose + rng.normal(size=40)[patients]
    return frame


@pytest.fixture
def new(hetk, monkeypatch):
    monkeypatch.setattr("hetk_cli.evaluation.scoring._MOST_DRAWS", 50)
    visits(0).to_csv("t.csv", index=False)
    roles = "--target y --group patient --weight cost"
    hetk(f"fit t.csv {roles} --model ridge --no-intervals --jobs 1 --out m.hetk")
    return visits(1)


def test_the_columns_are_used_unless_a_flag_says_otherwise(hetk, new):
    new.rename(columns={"cost": "COST"}).to_csv("new.csv", index=False)
    unasked = hetk(EVALUATE)
    assert "weighted by 'COST'" in unasked.stderr
    assert "grouped by 'patient'" in unasked.stderr
    assert unasked.stdout == hetk(f"{EVALUATE} --group patient --weight cost").stdout
    without = hetk(f"{EVALUATE} --group '' --weight ''").stdout
    assert without != unasked.stdout

    for lacking in (new[["dose", "y"]], new.assign(cost=None, patient=None)):
        lacking.to_csv("new.csv", index=False)
        result = hetk(EVALUATE)
        assert result.stdout == without
        assert "Rows count alike" in result.stderr


def test_only_a_row_with_a_target_needs_a_weight(hetk, new):
    new.loc[3, ["cost", "y"]] = np.nan
    new.to_csv("new.csv", index=False)
    hetk(EVALUATE)
    new.loc[4, "cost"] = np.nan
    new.to_csv("new.csv", index=False)
    assert "to do without it, pass --weight ''" in hetk(EVALUATE, 2).stderr


def test_the_rows_of_one_group_are_scored(hetk, new):
    new.assign(patient="only").to_csv("new.csv", index=False)
    assert "hold for that one alone" in hetk(EVALUATE).stderr


def test_a_frame_s_columns_are_used_too(new):
    model = load_model("m.hetk")
    unasked = evaluate(model, new.drop(columns="y"), new.y)
    asked = evaluate(model, new[["dose"]], new.y, sample_weight=new.cost, groups=new.patient)
    pd.testing.assert_frame_equal(unasked.metrics, asked.metrics)
    assert "40 groups" in repr(unasked)
