"""Named methods, and estimators and kernels that the user brings."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from hetk import Kernel, gridsearch

MODULE = """
import os, time
from dataclasses import dataclass
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from hetk import RBF, Kernel

@dataclass(frozen=True)
class Gauss(Kernel):
    width: float = 1.0

    def block(self, a, b, dtype=np.float64):
        return RBF(gamma=1 / self.width).block(a, b, dtype)

class Moody(ClassifierMixin, BaseEstimator):
    def __init__(self, mood="fine"):
        self.mood = mood

    def fit(self, X, y):
        print("fitting")
        time.sleep(1000 if self.mood == "hangs" else 0)
        if self.mood == "dies":
            os._exit(3)
        if self.mood == "raises":
            raise ValueError("not today")
        return self

    def predict(self, X):
        return np.full(len(X), np.nan) if self.mood == "nan" else X[:, 1] > 0
"""


@pytest.fixture
def mine(hetk, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MODULE)
    yield
    sys.modules.pop("mine", None)


def test_names_are_the_columns_of_the_papers_table(search, hetk):
    grid = [
        {"name": "RBF $1", "kernel": "rbf", "C": [1, 10]},
        {"name": "target/linear", "kernel": "linear", "C": 1, "encoding": "target"},
    ]
    run = search(grid=grid, folds=2)
    assert dict(zip(run.best["name"], run.best.encoding, strict=True)) == {
        "RBF $1": "hetero",
        "target/linear": "target",
    }
    hetk("report run")
    header = Path("run/report/scores.tex").read_text()
    assert r"RBF \$1" in header
    assert "target/linear" in header


def test_own_code_is_scored_as_ours_and_refitted_when_it_changes(search, hetk, mine):
    grid = [
        {"name": "ours", "kernel": "rbf", "gamma": 0.25, "C": 1},
        {"name": "mine", "kernel": "mine.Gauss", "params": {"width": 4}, "C": 1},
        {"estimator": "sklearn.svm.SVC", "params": {"gamma": 0.25, "C": [1]}},
    ]
    keys = {"grid": grid, "folds": 2, "holdout": 0, "jobs": 1}
    scores = search(**keys).best.set_index("name").cv_auc
    assert scores[["mine", "SVC"]].tolist() == pytest.approx([scores["ours"]] * 2, abs=2e-3)
    assert "kept 6 of 6" in search(**keys).stderr

    Path("mine.py").write_text(MODULE.replace("1 / self.width", "2.0 / self.width"))
    del sys.modules["mine"]
    assert "kept 4 of 6" in search(**keys).stderr

    Path("mine.py").write_text("raise SystemExit('imported')")
    del sys.modules["mine"]
    assert "kernel=rbf" in hetk("fit loans.csv --from-run run --out m.hetk").stdout


@pytest.mark.slow
def test_a_method_that_misbehaves_fails_alone(search, mine):
    moods = ["raises", "nan", "hangs", "dies", "fine"]
    grid = [{"estimator": "mine.Moody", "params": {"mood": moods}}]
    run = search("--fit-timeout 0.5", status=1, grid=grid, folds=2, holdout=0, jobs=2)
    messages = run.cv.groupby(run.cv.params.map(lambda text: json.loads(text)["mood"])).message
    told = messages.first().fillna("")
    assert "not today" in told["raises"]
    assert "NaN" in told["nan"]
    assert "was stopped" in told["hangs"]
    assert "died" in told["dies"]
    assert run.best.cv_auc.item() > 0.6
    assert "fitting" not in run.stdout


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"estimator": "pathlib.Path"}, "is not a scikit-learn estimator"),
        ({"estimator": "os.mkdir", "params": {"path": "made"}}, "is not a scikit-learn estimator"),
        ({"kernel": "os.mkdir", "params": {"path": "made"}}, "is not a kernel"),
        ({"estimator": "absent.Model"}, "needs the module 'absent'"),
        ({"estimator": "sklearn.svm.SVC", "params": {"deep": 1}}, "SVC cannot be made"),
        ({"estimator": "sklearn.svm.SVC", "max_iter": 1}, "put it under params"),
        ({"estimator": "sklearn.svm.SVR"}, "No estimator in the grid suits"),
    ],
)
def test_what_is_named_is_checked_before_it_is_built(search, mine, entry, message):
    assert message in search(status=2, grid=[entry]).stderr
    assert not Path("made").exists()


@dataclass(frozen=True)
class Dot(Kernel):
    def block(self, a, b, dtype=np.float64):
        return (a.numbers @ b.numbers.T).astype(dtype)


def test_python_gives_objects_and_a_pipeline_gets_the_raw_frame(loans):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["region"]),
        (FunctionTransformer(lambda frame: frame.fillna(50)), ["income", "debt"]),
    )
    pipeline = make_pipeline(columns, LogisticRegression(max_iter=1000))
    grid = [{"name": "pipe", "estimator": pipeline, "encoding": "raw"}, {"kernel": Dot(), "C": 1}]
    found = gridsearch(loans, "default", grid=grid, encodings="hetero", folds=2, jobs=1, out="run")
    assert len(found.best) == 2
    assert found.model is None
    assert "<img" in found._repr_html_()

    folds = pd.read_csv("run/splits.csv").fold
    train, test = loans[folds == 1], loans[folds == 0]
    expected = pipeline.fit(train, train.default).predict_proba(test)[:, 1]
    scored = found.cv[(found.cv["name"] == "pipe") & (found.cv.fold == 0)].test_auc.item()
    assert scored == pytest.approx(roc_auc_score(test.default, expected), abs=1e-3)
