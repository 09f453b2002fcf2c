"""A stored run keeps the positive class, the columns and the folds that it was made with.

The run in `format-2-defaults` was written when the class that sorts last was positive, a row id
was a feature, and folds parted copies. Its rare class, 'fraud', sorts first.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from hetk_cli import gridsearch, load_model

RESUME = "gridsearch --config run.yaml --no-plot --jobs 1"


@pytest.fixture
def stored(hetk):
    shutil.copytree(Path(__file__).with_name("format-2-defaults"), ".", dirs_exist_ok=True)


def tables_of(folder):
    return json.loads(Path(folder, "run.json").read_text())["tables"]


def test_a_stored_run_resumes_with_its_own_choices_and_fits(hetk, stored):
    before = {name: pd.read_csv(f"run/{name}.csv") for name in ("cv", "best", "splits")}
    for _ in range(2):  # the second time, from the record that the first one wrote
        said = hetk(RESUME).stderr
        assert "kept 8 of 8 fits" in said
        assert "Kept 'id' as the stored run did" in said and "folds part them" in said
        assert not Path("run/earlier").exists()
        for name, table in before.items():
            pd.testing.assert_frame_equal(pd.read_csv(f"run/{name}.csv")[table.columns], table)
    assert tables_of("run")["payments"]["classes"] == ["fraud", "ok"]
    hetk("report run")
    assert "Left out" not in Path("run/report.html").read_text()


def test_a_new_run_takes_the_defaults_and_resumes_with_them(hetk, stored):
    said = hetk(f"{RESUME} --out new").stderr
    assert "Left out 'id'" in said and "30 of 90 rows are copies" in said
    about = tables_of("new")["payments"]
    assert about["classes"] == ["ok", "fraud"] and "id" not in about["columns"]
    assert "kept 8 of 8 fits" in hetk(f"{RESUME} --out new").stderr

    said = hetk("fit payments.csv --from-run new --out model.hetk").stderr
    assert "cross-validated f1" in said
    assert load_model("model.hetk").fitted_.positive == "fraud"


def test_fit_follows_a_stored_run_but_keeps_copies_together(hetk, stored):
    said = hetk("fit payments.csv --from-run run --out model.hetk").stderr
    model = load_model("model.hetk")
    assert model.fitted_.positive == "ok" and "id" in model.feature_names_in_
    assert "stay in one fold" in said and "its scores are flattered" in said

    hetk("fit payments.csv --from-run run --positive fraud --drop id --out model.hetk")
    model = load_model("model.hetk")
    assert model.fitted_.positive == "fraud" and "id" not in model.feature_names_in_


@pytest.mark.parametrize("change", ["rows", "seed"])
def test_a_run_that_can_reuse_nothing_keeps_only_its_positive_class(hetk, stored, change):
    if change == "rows":
        pd.read_csv("payments.csv")[:-1].to_csv("payments.csv", index=False)
    hetk(f"{RESUME} --seed {int(change == 'seed')}")
    about = tables_of("run")["payments"]
    assert about["classes"] == ["fraud", "ok"] and "id" not in about["columns"]


def test_a_flag_counts_only_while_it_is_given(hetk, stored):
    hetk(f"{RESUME} --out new --positive ok --no-group-copies")
    assert "stay in one fold" in hetk(f"{RESUME} --out new").stderr
    assert tables_of("new")["payments"]["classes"] == ["ok", "fraud"]


@pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
def test_python_resumes_a_stored_run_too(stored):
    found = gridsearch("payments.csv", config="run.yaml", jobs=1)
    assert found.model.fitted_.positive == "ok" and "id" in found.model.feature_names_in_
