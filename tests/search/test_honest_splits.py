"""Validation in time order, on a test file, and with uneven groups; and the held-out interval."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from hetk_cli import KernelSVC
from hetk_cli.search.splits import held_out
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import EARLIEST, HELD_OUT

RIDGE = [{"model": "ridge", "kernel": "laplace", "alpha": 0.1}]


@pytest.fixture
def walk(loans):
    """A random walk, three rows a day, saved in no order."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=100).repeat(3)
    frame = pd.DataFrame({"day": days, "x": rng.normal(size=300).round(2)})
    frame["default"] = rng.normal(size=100).cumsum().repeat(3) + rng.normal(0, 0.1, 300)
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    frame.to_csv("loans.csv", index=False)
    return frame


def test_each_fold_trains_on_earlier_rows_only(search, walk):
    shuffled, ordered = search(grid=RIDGE), search("--time day", grid=RIDGE, out="ordered")
    assert shuffled.best.cv_r2[0] > 0.7 > 0 > ordered.best.cv_r2[0]

    folds = ordered.splits.fold.to_numpy()
    assert set(folds) == {EARLIEST, 0, 1, 2, 3, 4, HELD_OUT}
    assert (folds == HELD_OUT).sum() == 45
    targets = Targets(walk.default.to_numpy(), times=walk.day.rank().to_numpy())
    for fold in set(folds) - {EARLIEST}:
        train, test = targets.units.split(folds, fold)
        assert list(train) == list(np.flatnonzero(walk.day < walk.day[test].min()))


@pytest.mark.parametrize("style", ["%d.%m.%Y", "%Y%m%d", "%G-W%V"])
def test_times_may_be_written_in_other_ways_and_be_dropped(search, walk, style):
    walk.assign(day=walk.day.dt.strftime(style)).to_csv("loans.csv", index=False)
    folds = search("--drop day", grid=RIDGE, time="day").splits.fold.replace(HELD_OUT, 9)
    assert folds[walk.day.sort_values().index].is_monotonic_increasing


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time branch", "needs dates or numbers"),
        ("--time income", "has no time"),
        ("--time debt --repeats 2", "allows no --repeats"),
        ("--time default", "is the target"),
    ],
)
def test_an_order_that_cannot_work_is_refused(search, loans, flags, message):
    loans.fillna({"region": "a"}).to_csv("loans.csv", index=False)
    assert message in search(flags, status=2).stderr


def test_a_test_file_replaces_the_holdout(search, hetk, loans):
    train, test = loans[:200], loans[200:].assign(extra=1)
    train.to_csv("loans.csv", index=False)
    test[test.columns[::-1]].to_csv("test.csv", index=False, sep=";")
    run = search("--test test.csv")
    assert len(run.splits) == 200
    assert HELD_OUT not in set(run.splits.fold)

    best, features = run.best.iloc[0], train.drop(columns="default")
    model = KernelSVC(C=best.C, gamma=best.gamma).fit(features, train.default)
    expected = roc_auc_score(test.default, model.decision_function(test[features.columns]))
    assert best.holdout_auc == pytest.approx(expected, abs=2e-3)
    holdout = pd.read_csv("run/holdout.csv")
    assert (list(holdout.row), list(holdout.truth)) == ([*range(100)], list(test.default))
    assert "cross-validated auc" in hetk("fit loans.csv --from-run run --out m.hetk").stderr
    hetk("report run")

    test.assign(default=test.default.map({"yes": "no", "no": "yes"})).to_csv(
        "test.csv", index=False
    )
    flipped = search("--test test.csv")
    assert "kept 20 of 20" in flipped.stderr
    assert flipped.best.holdout_auc[0] == pytest.approx(1 - best.holdout_auc)


def test_a_test_file_needs_the_target_and_is_never_replaced(search, loans):
    loans.drop(columns="default").to_csv("test.csv", index=False)
    assert "test.csv" in search("--test test.csv", status=2).stderr
    Path("run").mkdir()
    loans.to_csv("run/holdout.csv", index=False)
    search("--test run/holdout.csv", status=2)
    assert len(pd.read_csv("run/holdout.csv")) == len(loans)


def test_one_split_gives_an_interval_like_scipys(search):
    run = search("--holdout 0.5")
    best, rows = run.best.iloc[0], pd.read_csv("run/holdout.csv")
    pairs = (rows.truth == "yes").to_numpy(), rows.score.to_numpy()
    settings = {"paired": True, "method": "percentile", "n_resamples": 300, "random_state": 0}
    low, high = bootstrap(pairs, roc_auc_score, **settings).confidence_interval
    assert (best.holdout_auc_low, best.holdout_auc_high) == pytest.approx((low, high), abs=0.025)
    assert f"({best.holdout_auc_low:.3f} to {best.holdout_auc_high:.3f})" in run.stdout


@pytest.mark.parametrize("seed", range(10))
def test_one_huge_group_leaves_the_held_out_share_near_the_one_asked_for(seed):
    groups = np.append(np.zeros(600, int), 1 + np.arange(400) // 10)
    mask = held_out(Targets(np.zeros(1000), groups=groups), 0.15, seed)
    assert 0.12 <= mask.mean() <= 0.18
    assert not set(groups[mask]) & set(groups[~mask])


def test_groups_that_allow_no_such_share_draw_a_warning(search, loans):
    loans.assign(site=np.arange(300) % 3).to_csv("loans.csv", index=False)
    assert "33% of the rows are held out, not 15%" in search("--group site --folds 2").stderr


def test_a_winner_that_never_predicts_a_class_draws_a_warning(search, hetk):
    timid = [{"kernel": "rbf", "C": 0.01}]
    warning = "never predicts 'yes'"
    assert warning in search(grid=timid).stderr
    hetk("report run")
    assert "never predicts" in Path("run/report.html").read_text()
    assert warning in search("--holdout 0", grid=timid).stderr
    assert "never predicts" not in search().stderr
