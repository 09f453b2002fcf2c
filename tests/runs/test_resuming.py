import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hetk_cli.encoding.rows import Size
from hetk_cli.models.recipe import Recipe
from hetk_cli.search.progress import Estimate
from hetk_cli.search.task import Task


def kept(run):
    match = re.search(r"Searching: kept ([\d,]+) of", run.stderr)
    return int(match[1]) if match else 0


def test_a_repeated_command_computes_nothing(search):
    first, second = search(), search("--jobs 1 --fit-timeout 100")
    assert (kept(first), kept(second)) == (0, 20)
    pd.testing.assert_frame_equal(first.cv, second.cv)  # the times too
    assert not Path("run/earlier").exists()


def test_a_widened_grid_computes_only_what_is_new(search):
    search()
    grid = [{"kernel": "rbf", "C": [1, 3, 10], "gamma": [0.03, 0.1, 0.3]}]
    widened, fresh = search(grid=grid), search(grid=grid, out="fresh")
    assert "kept 20 of 45 fits from before; 25 to go" in widened.stderr
    assert_allclose(widened.cv.test_auc, fresh.cv.test_auc, atol=2 / 600)


def test_fits_that_ran_out_of_time_are_tried_again(search):
    assert set(search("--fit-timeout 1e-9").cv.status) == {"not-converged"}
    again = search()
    assert (kept(again), set(again.cv.status)) == (0, {"ok"})


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"folds": 4}, {"scaling": "minmax"}, {"class_weight": "balanced"}, {}]
)
def test_a_changed_run_reuses_nothing_and_shelves_the_earlier_one(search, loans, change):
    search()
    before = Path("run/cv.csv").read_bytes()
    if not change:
        loans.assign(debt=[0.5, *loans.debt[1:]]).to_csv("loans.csv", index=False)
    changed = search(**change)
    assert kept(changed) == 0
    assert next(iter(change), "data") in changed.stderr
    assert Path("run/earlier/1/cv.csv").read_bytes() == before


def test_a_newer_or_damaged_store_is_refused(search):
    search()
    with closing(sqlite3.connect("run/store.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    assert "newer hetk" in search(status=2).stderr
    Path("run/store.sqlite").write_bytes(b"not a database" * 100)
    assert "damaged" in search(status=2).stderr
    Path("run/run.json").write_text(json.dumps({"format_version": 99}))
    assert "newer hetk" in search(status=2).stderr


def test_a_run_of_format_1_still_resumes(hetk):
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    stored = pd.read_csv("run/best.csv")
    assert "kept 4 of 4 fits" in hetk("gridsearch --config run.yaml").stderr
    pd.testing.assert_frame_equal(pd.read_csv("run/best.csv")[stored.columns], stored)


def test_every_model_of_format_1_resumes_after_the_grid_has_grown(hetk):
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    stored, config = pd.read_csv("every-model/cv.csv"), Path("every-model.yaml")
    assert (
        "winner's cross-validated auc"
        in hetk("fit generated.csv --from-run every-model --out model.hetk").stderr
    )
    hetk("gridsearch --config every-model.yaml --no-plot")
    assert not Path("every-model/earlier").exists()
    config.write_text(config.read_text().replace("folds:", "  - {model: ridge, alpha: 3}\nfolds:"))
    resumed = hetk("gridsearch --config every-model.yaml --no-plot")
    assert kept(resumed) == len(stored)
    assert set(stored.fit_seconds) < set(pd.read_csv("every-model/cv.csv").fit_seconds)


def test_a_run_of_format_2_still_resumes_and_gives_its_winner(hetk):
    shutil.copytree(Path(__file__).with_name("format-2"), ".", dirs_exist_ok=True)
    shutil.copy(Path(__file__).with_name("format-1") / "generated.csv", ".")
    stored, fit = Path("run/cv.csv").read_bytes(), "fit generated.csv --from-run run --out m.hetk"
    said = hetk(f"{fit} --model auto")
    assert "model=auto" in said.stdout and "another revision" in said.stderr
    assert "cross-validated" not in said.stderr
    # Only the fits with no learnt kernel are as they would be today.
    assert kept(hetk("gridsearch --config run.yaml --no-plot")) == 2
    assert Path("run/earlier/1/cv.csv").read_bytes() == stored
    assert "cross-validated" in hetk(f"{fit} --model auto").stderr


def test_the_estimate_learns_that_one_recipe_is_slow():
    tasks = [
        Task(
            "t", 0, fold, Recipe.of({"gamma": gamma}), (1,), "", Size(100, 5, 4000), candidate=gamma
        )
        for fold in range(5)
        for gamma in (1, 2)
    ]
    estimate = Estimate(tasks)
    estimate.finish(tasks[0], 1)
    assert estimate.remaining == pytest.approx(9)
    estimate.finish(tasks[1], 100)
    assert estimate.remaining == pytest.approx(404)
