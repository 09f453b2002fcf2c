import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from hetk_cli.search.winner import choose

SCORES = ["train_auc", "test_auc", "test_accuracy"]


def scikit_learn_search(frame, y, numeric, folds, model, grid, metric):
    """GridSearchCV on real one-hot columns, with an axis for each level, seen or unseen."""
    frame = frame.fillna({"region": "missing"})
    text = ["region", "branch"]
    encode = make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer()), numeric),
        (OneHotEncoder(categories=[sorted(set(frame[name])) for name in text]), text),
        sparse_threshold=0,
    )
    pipeline, kept = Pipeline([("encode", encode), ("m", model)]), (folds >= 0).to_numpy()
    grid = [{f"m__{key}": values for key, values in entry.items()} for entry in grid]
    splits = PredefinedSplit(folds[kept])
    peer = GridSearchCV(pipeline, grid, scoring=metric, cv=splits, return_train_score=True)
    peer.fit(frame[kept], y[kept])
    scores = {
        side: np.column_stack(
            [peer.cv_results_[f"split{k}_{side}_score"] for k in range(5)]
        ).ravel()
        for side in ("train", "test")
    }
    return scores, peer.best_index_, peer.score(frame[~kept], y[~kept])


def test_svm_fold_scores_equal_grid_search_cv_on_one_hot(search, loans):
    grid = [
        {"kernel": ["linear"], "C": [0.1, 10]},
        {"kernel": ["poly"], "C": [0.1], "coef0": [1, 10], "degree": [1, 2], "gamma": [0.5]},
        {"kernel": ["rbf"], "C": [1, 10], "gamma": [0.03, 0.3]},
    ]
    run = search(grid=grid, encodings=["hetero", "ohe"])
    scores, winner, held_out = scikit_learn_search(
        loans, loans["default"], ["income", "debt"], run.splits.fold, SVC(), grid, "roc_auc"
    )
    # Both stop at a gap of 1e-3, which may swap a pair of rows: 1 of some 650 pairs in a fold.
    for _, cv in run.cv.groupby("encoding"):
        assert_allclose(cv.test_auc, scores["test"], atol=2 / 600)
        assert_allclose(cv.train_auc, scores["train"], atol=2 / 600)
        assert np.median(np.abs(cv.test_auc - scores["test"])) < 1e-12
    assert run.best.candidate[0] == winner
    assert_allclose(run.best.holdout_auc, held_out, atol=2 / 600)


def test_ridge_fold_scores_equal_grid_search_cv_on_one_hot(search, loans):
    grid = [{"kernel": ["rbf"], "alpha": np.logspace(-3, 2, 9).tolist(), "gamma": [0.1]}]
    run = search(grid=grid, table={"target": "debt", "drop": "default"}, fit_intercept=False)
    scores, winner, held_out = scikit_learn_search(
        loans, loans.debt, ["income"], run.splits.fold, KernelRidge(), grid, "r2"
    )
    assert set(run.cv.solver) == {"tridiagonal"}
    assert_allclose(run.cv.test_r2, scores["test"], atol=1e-8)
    assert_allclose(run.cv.train_r2, scores["train"], atol=1e-8)
    assert run.best.candidate[0] == winner
    assert_allclose(run.best.holdout_r2, held_out, atol=1e-8)


def test_nothing_is_learnt_from_held_out_rows(search, loans):
    keys = {"encodings": ["hetero", "ohe", "target"], "grid": [{"kernel": "rbf"}]}
    before = search(**keys)
    held_out = (before.splits.fold == -1).to_numpy()
    loans.loc[held_out, "income"] += 1e4
    loans.loc[held_out, "branch"] = "new"
    loans.to_csv("loans.csv", index=False)
    after = search(**keys, out="after")
    assert_allclose(after.cv[[*SCORES, "gamma"]], before.cv[[*SCORES, "gamma"]], rtol=1e-12)
    assert (after.best.holdout_auc != before.best.holdout_auc).all()


def test_jobs_do_not_change_the_results(search):
    keys = {"encodings": ["hetero", "target"], "repeats": 3}
    one, three = (search(f"--jobs {jobs}", out=f"run{jobs}", **keys) for jobs in (1, 3))
    pd.testing.assert_frame_equal(one.cv[SCORES], three.cv[SCORES], check_exact=True)


def test_repeats_use_fresh_stratified_splits(search, loans):
    run = search("--repeats 3")
    folds = run.splits.pivot(index="row", columns="repeat", values="fold")
    assert len(run.best) == len(folds.T.drop_duplicates()) == 3
    assert ((folds == -1).sum() == 45).all()
    assert np.ptp((loans["default"] == "yes").groupby(folds[2]).mean()) < 0.04


def test_groups_stay_together(search, loans):
    run = search(table={"group": "branch"}, encodings=["target"])
    assert (run.splits.fold.groupby(loans.branch).nunique() == 1).all()
    assert set(run.splits.fold) == set(range(-1, 5))


@pytest.mark.parametrize(
    ("statuses", "scores", "metric", "winner"),
    [
        (["ok"] * 4, [0.7, 0.7, 0.7, 0.7000015], "auc", 0),
        (["ok"] * 4, [0.7, 0.7, 0.7, 0.71], "auc", 1),
        (["ok"] * 4, [0.7, 0.7, 0.7, 0.71], "rmse", 0),
        (["ok", "not-converged", "ok", "ok"], [0.9, 0.9, 0.6, 0.6], "auc", 1),
        (["ok"] * 4, [np.nan, np.nan, 0.1, 0.1], "auc", 1),
        (["failed"] * 4, [np.nan] * 4, "auc", None),
    ],
)
def test_the_soundest_then_best_then_first_candidate_wins(statuses, scores, metric, winner):
    cv = pd.DataFrame({"candidate": [0, 0, 1, 1], "status": statuses, f"test_{metric}": scores})
    assert choose(cv, metric) == winner


def test_equivalent_candidates_are_solved_once(search):
    search(grid=[{"kernel": "linear", "C": 2}])
    run = search(grid=[{"kernel": "poly", "degree": 1, "coef0": [1, 10], "gamma": 2, "C": 1}])
    assert "kept 5 of 5 fits" in run.stderr


@pytest.mark.parametrize("target", ["default", "region", "debt"])
def test_every_model_runs_under_every_encoding(search, target):
    models = ["svm", "ridge", "knn", "boosting", "logistic"]
    grid = [{"kernel": "laplace", "C": 1, "alpha": 1, "k": [5, "all"]}, {"trees": [5, 10]}]
    keys = {"models": models, "encodings": ["hetero", "ohe", "target"], "folds": 2}
    run = search(grid=grid, table={"target": target}, **keys)
    assert set(run.cv.status) == {"ok"}
    assert len(run.best) == (10 if target == "debt" else 13)
    scores = run.best.set_index(["encoding", "model"])["cv_r2" if target == "debt" else "cv_auc"]
    assert_allclose(scores["hetero"], scores["ohe"], atol=3e-3)
    with_probabilities = set(run.best.model[run.best.cv_brier.notna()])
    assert with_probabilities == (set() if target == "debt" else {"knn", "boosting", "logistic"})


def test_weights_and_combined_kernels_are_searched(search):
    parts = [
        {"kernel": "rbf", "columns": ["income", "debt"]},
        {"kernel": "delta", "columns": "region"},
    ]
    run = search(
        grid=[
            {"kernel": "rbf", "gamma": 0.1, "cat_weight": 0},
            {"kernel": "rbf", "gamma": 0.1, "weights": {"region": [0, 1], "branch": 0}},
            {"kernel": {"sum": parts}},
        ]
    )
    scores = run.cv.pivot(index="fold", columns="candidate", values="test_auc")
    assert scores[0].equals(scores[1])
    assert not scores[1].equals(scores[2])
    assert json.loads(run.cv.kernel.iloc[-1])["sum"][0]["gamma"] > 0


def test_nystrom_results_are_labelled(search):
    run = search("--model ridge --kernel rbf --centres 40")
    assert run.cv.approximate.all()
    assert run.best.approximate.all()
    assert "(approximate)" in run.stdout


def test_an_id_column_predicts_nothing_under_any_encoding(search):
    labels = np.random.default_rng(0).integers(0, 2, 600)
    pd.DataFrame({"id": [f"r{k}" for k in range(600)], "default": labels}).to_csv(
        "ids.csv", index=False
    )
    run = search(table={"path": "ids.csv"}, encodings=["hetero", "ohe", "target"])
    assert_allclose(run.best.cv_auc, 0.5, atol=0.07)
    assert "'id'" in run.stderr


def test_a_lone_class_draws_a_warning_and_a_result(search, loans):
    loans = loans[:41].assign(default=["a"] * 20 + ["b"] * 20 + ["lone"])
    loans.to_csv("loans.csv", index=False)
    run = search()
    assert "lone" in run.stderr
    assert set(run.cv.status) == {"ok"}
    assert run.cv.test_auc.notna().all()


def test_fits_that_fail_or_stall_do_not_stop_the_rest(search, loans):
    loans.assign(debt=np.tile([1, 2], 150), income=99999).to_csv("loans.csv", index=False)
    grid = [
        {"kernel": "poly", "degree": [2, 7, 40], "gamma": 4000},
        {"kernel": "rbf", "gamma": 0.1},
    ]
    run = search("--fit-timeout 0.2", status=1, grid=grid, scaling="none", folds=2)
    assert run.cv.status.tolist()[2:] == ["not-converged"] * 2 + ["failed"] * 2 + ["ok"] * 2
    assert run.best.kernel[0] == "rbf"
    assert "overflow" in run.stderr
    assert "did not converge" in run.stderr


def test_a_table_that_cannot_be_searched_does_not_stop_the_rest(search, loans):
    loans[:8].assign(default=["a", "b"] * 4).to_csv("tiny.csv", index=False)
    run = search("--dataset tiny.csv --dataset loans.csv --target default --folds 8", status=1)
    assert set(run.best.dataset) == {"loans"}
    assert "too few for 8 folds" in run.stderr


def test_work_that_cannot_fit_is_refused_before_it_starts(search):
    assert "Raise --memory" in search("--memory 1MB", status=2).stderr
    assert not Path("run").exists()
