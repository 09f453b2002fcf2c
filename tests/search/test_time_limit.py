"""Long searches. Fits are slowed, and the clock moved, so that no test depends on a real speed."""

import itertools
import sys
import time
from types import SimpleNamespace

import pandas as pd
import pytest

from hetk_cli import load_model
from hetk_cli.models.learners.base import Learner
from hetk_cli.search import progress, running
from hetk_cli.search.runners import local

GRID = [{"kernel": "rbf", "gamma": [0.01, 0.03, 0.1, 0.3, 1], "C": [1, 10]}]
forks = pytest.mark.skipif(sys.platform != "linux", reason="workers must inherit the patch")


@pytest.fixture
def a_second_a_task(monkeypatch):
    """The clock moves by a second whenever a task ends."""
    now, finish = [0.0], progress.Progress.finish

    def tick(self, task, seconds):
        now[0] += 1
        finish(self, task, seconds)

    monkeypatch.setattr(progress.Progress, "finish", tick)
    clock = SimpleNamespace(monotonic=lambda: now[0] + 1)
    monkeypatch.setattr(running, "time", clock)
    monkeypatch.setattr(sys.modules["hetk_cli.cli.gridsearch"], "time", clock)


@pytest.fixture(autouse=True)
def command_is_loaded(hetk):
    hetk("gridsearch --help")


def test_whole_candidates_finish_from_the_middle_out_and_a_repeat_goes_on(
    search, hetk, a_second_a_task
):
    first = search("--time-limit 15 --jobs 1", grid=GRID)  # twelve tasks, and five make a gamma
    assert (first.cv.groupby("candidate").status.nunique() == 1).all()
    done = first.cv[first.cv.status == "ok"]
    assert set(done.gamma) == {0.1, 0.03}
    assert set(first.cv.status) == {"ok", "skipped"}
    assert first.cv[first.cv.status == "skipped"].test_auc.isna().all()
    assert "6 of 10 candidates were skipped" in first.stderr
    assert first.best.holdout_auc.notna().all()

    hetk("fit loans.csv --from-run run --out model.hetk")
    assert load_model("model.hetk").gamma == first.best.gamma[0]
    hetk("report run")

    second = search("--time-limit 1000", grid=GRID)
    assert set(second.cv.status) == {"ok"}
    pd.testing.assert_frame_equal(second.cv.loc[done.index].dropna(axis=1), done.dropna(axis=1))


@forks
def test_a_fit_that_would_never_end_is_stopped(search, monkeypatch):
    monkeypatch.setattr(local, "run_tasks", lambda *_: time.sleep(3600))
    run = search("--time-limit 0.5 --jobs 1", status=1)
    assert set(run.cv.status) == {"skipped"}
    assert "longer --time-limit" in run.stderr


@forks
def test_piped_output_hears_of_a_fit_while_it_runs(search, monkeypatch):
    run_tasks = local.run_tasks
    monkeypatch.setattr(local, "run_tasks", lambda *given: time.sleep(0.3) or run_tasks(*given))
    monkeypatch.setattr(Learner, "guess_seconds", lambda *_: 1000)
    seconds = itertools.count(step=progress.SECONDS_BETWEEN_LINES)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    said = search("--jobs 1 --folds 2 --holdout 0", grid=[{"model": "knn"}]).stderr
    assert "2 fits will take roughly 33 min" in said
    assert "--time-limit" in said
    assert "0 of 2 fits" in said


def test_a_short_search_says_nothing_of_its_length(search):
    assert "roughly" not in search().stderr
