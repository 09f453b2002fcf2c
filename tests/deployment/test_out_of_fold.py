import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict

from hetk_cli import KernelKNeighborsRegressor, KernelLogisticRegression, KernelRidge

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")


def test_they_equal_those_of_scikit_learn(customers):
    X, y = customers(100)
    model = KernelKNeighborsRegressor(n_neighbors="all")
    expected = cross_val_predict(model, X, y, cv=KFold(5, shuffle=True, random_state=0))
    assert model.fit(X, y).oof_predictions_ == pytest.approx(expected)


def test_a_group_does_not_see_its_own_label_and_a_row_of_no_weight_has_none():
    rng, groups = np.random.default_rng(0), np.arange(600) // 6
    X, y = rng.normal(size=(100, 5))[groups], rng.choice(["a", "b"], 100)[groups]
    model = KernelLogisticRegression(C=100, gamma=3.0, positive="a", group_copies=False)
    assert roc_auc_score(y, model.fit(X, y).oof_predictions_[:, 1]) > 0.95
    found = model.fit(X, y, groups=groups, sample_weight=np.arange(600) > 0).oof_predictions_
    assert np.isnan(found[0]).all() and roc_auc_score(y[1:], found[1:, 1]) < 0.62
    with pytest.raises(AttributeError, match="straight after fit"):
        _ = pickle.loads(pickle.dumps(model)).oof_predictions_


def test_the_file_has_a_line_for_each_labelled_row(hetk, loans):
    loans.assign(default=loans.default.mask(loans.index == 2), day=range(300)).to_csv(
        "t.csv", index=False
    )
    line = "fit t.csv --target default --model svm --calibrate --out m --out-of-fold"
    hetk(f"{line} oof.csv")
    found = pd.read_csv("oof.csv")
    assert found.row.tolist() == [0, 1, *range(3, 300)] and set(found.fold) == set(range(5))
    assert 0.75 < roc_auc_score(loans.default[found.row], found.probability_yes) < 0.95
    assert "come first in time" in hetk(f"{line} oof.csv --time day").stderr
    found = pd.read_csv("oof.csv")
    assert found.prediction[:49].isna().all() and found.fold[51:].is_monotonic_increasing
    for path, message in ("t.csv", "overwrite"), ("m", "same file"), ("loans.csv", "there already"):
        assert message in hetk(f"{line} {path}", 2).stderr


def test_importances_follow_the_columns_of_x_and_serve_a_selector():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"c": rng.choice(list("ab"), 300), "noise": rng.random(300), "x": rng.random(300)}
    )
    model = KernelRidge(kernel="linear", alpha=1e-3).fit(X, y := 2 * (X.c == "a") + X.x)
    assert model.feature_importances_ == pytest.approx([0.75, 0, 0.25], abs=0.03)  # 1 and 1/3
    assert SelectFromModel(model).fit(X, y).get_support().tolist() == [True, False, False]
