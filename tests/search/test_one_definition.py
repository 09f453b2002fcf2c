"""The search, the report, `fit` and the estimators agree on what a model is, and on the winner."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import DIRECT, assert_close, labels, mixed_frame, one_hot, response
from sklearn.kernel_ridge import KernelRidge as ReferenceRidge

from hetk_cli import KernelRidge, KernelSVC, load_model
from hetk_cli.estimators.kernel_models import ESTIMATORS
from hetk_cli.models.recipe import ALIASES
from hetk_cli.parts import LEARNERS

FRAME = mixed_frame(80)


def test_the_report_and_fit_name_the_same_winner_over_repeats(search, hetk):
    grid = [{"model": "svm", "C": [1, 10]}, {"model": "ridge", "alpha": 1}]
    cv = search(grid=grid, repeats=2, folds=2).cv
    scores = np.array([[0.9, 0.7], [0.7, 0.9], [0.85, 0.85]])
    cv.assign(test_auc=scores[cv.candidate, cv.repeat]).to_csv("run/cv.csv", index=False)
    assert "auc is 0.85" in hetk("fit loans.csv --from-run run --out model.hetk").stderr
    assert load_model("model.hetk").model == "ridge"
    hetk("report run")
    assert Path("run/report.html").read_text().split("winner")[1].count("svm") == 0


def test_the_terminal_names_the_overall_winner(search):
    run = search(grid=[{"model": ["svm", "ridge"]}])
    winner = run.cv.groupby("model").test_auc.mean().idxmax()
    assert f"The winner on loans is {winner} · hetero" in run.stdout


@pytest.mark.parametrize(
    ("entry", "key"),
    [
        ({"model": "ridge", "C": [1, 10, 100]}, "C"),
        ({"kernel": "rbf", "C": 1, "degree": [2, 3]}, "degree"),
        ({"model": "boosting", "gamma": 1}, "gamma"),
    ],
)
def test_a_grid_key_that_nothing_uses_is_refused(search, entry, key):
    assert f"'{key}' does not apply to" in search(status=2, grid=[entry]).stderr


def test_gamma_scale_means_the_same_in_python_and_in_a_grid(search, loans):
    cv = search(grid=[{"kernel": "laplace", "gamma_scale": 3}], holdout=0).cv
    model = KernelSVC(kernel="laplace", gamma_scale=3)
    model.fit(loans.drop(columns="default"), loans.default)
    assert model.kernel_.gamma == pytest.approx(cv.gamma[0], rel=5e-3)  # the grid keeps 3 digits


def test_gamma_called_scale_is_scikit_learns():
    matrix, y = one_hot(FRAME), response(FRAME)
    matrix = matrix[:, matrix.any(axis=0)]  # scikit-learn has no axis for unseen levels
    expected = ReferenceRidge(kernel="rbf", gamma=1 / (matrix.shape[1] * matrix.var()))
    model = KernelRidge(gamma="scale", fit_intercept=False).fit(FRAME, y)
    assert_close(model.predict(FRAME), expected.fit(matrix, y).predict(matrix), DIRECT)


def test_fit_quotes_no_score_for_a_table_that_has_changed(search, hetk, loans):
    search()
    loans[:250].to_csv("loans.csv", index=False)
    said = hetk("fit loans.csv --from-run run --out model.hetk").stderr
    assert "has changed since the run" in said
    assert "cross-validated auc" not in said


@pytest.mark.parametrize("command", ["fit loans.csv --out model.hetk --from-run", "report"])
@pytest.mark.parametrize("cut", [lambda lines: lines[:11], lambda lines: [*lines[:9], b"loans,0"]])
def test_a_cut_cv_table_is_refused(search, hetk, command, cut):
    search()
    path = Path("run/cv.csv")
    path.write_bytes(b"".join(cut(path.read_bytes().splitlines(keepends=True))))
    assert "cut short" in hetk(f"{command} run", 2).stderr


def test_delta_matches_new_rows_under_cross_fitted_target_encoding():
    frame = pd.DataFrame({"c": FRAME.c1.fillna("v0")})
    y = labels(FRAME) + 3.0 * (frame.c < "v4")
    model = KernelRidge(kernel="delta", encoding="target").fit(frame, y)
    assert_close(
        model.predict(frame), KernelRidge(kernel="delta").fit(frame, y).predict(frame), 1e-6
    )


@pytest.mark.parametrize("kind", ESTIMATORS.values())
def test_an_estimator_has_its_learners_defaults(kind):
    own = {ALIASES.get(name, name): value for name, value in kind().get_params().items()}
    declared = {field.name: field.default for field in fields(LEARNERS[kind.model])}
    shared = own.keys() & declared.keys()
    assert {name: own[name] for name in shared} == {name: declared[name] for name in shared}
