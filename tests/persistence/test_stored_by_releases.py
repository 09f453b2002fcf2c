"""What each release stored opens, and gives the answers that it gave then."""

import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from references import PRECISION, assert_close

PICKLED = Path(__file__).parent / "pickled"
RELEASED = Path(__file__).parents[3] / "shared" / "released"
RELEASES = "3216a68", "8f05fc2", "98c1ff6"

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def released():
    if not RELEASED.is_dir():
        pytest.skip("the releases' own files are not beside this checkout")
    return RELEASED


def opened_and_pickled_again(name):
    model = joblib.load(PICKLED / f"{name}.joblib")
    return model, pickle.loads(pickle.dumps(model))


def test_a_pickled_classifier_keeps_its_positive_class_and_its_cells():
    rows = pd.read_csv(PICKLED / "expected.csv")
    for model in opened_and_pickled_again("auto"):
        assert model.predict(rows).tolist() == rows["auto"].tolist()
        chances = model.predict_proba(rows)[:, 1]
        assert_close(chances, rows["auto probability"], PRECISION[np.float32])
        assert model.fitted_.positive == "ok"
        assert model.fitted_.has_cells


@pytest.mark.parametrize("name", ["ridge", "auto-regression"])
def test_a_regressor_pickled_before_its_intervals_were_learnt_gives_the_same(name):
    rows = pd.read_csv(PICKLED / "expected.csv")
    for model in opened_and_pickled_again(name):
        assert_close(model.predict(rows), rows[name], PRECISION[np.float32])
        upper = model.predict_interval(rows)[:, 1]
        assert_close(upper, rows[f"{name} upper"], PRECISION[np.float32])


@pytest.mark.parametrize("release", RELEASES)
def test_the_model_files_of_a_release(hetk, released, release):
    folder = released / release
    asked = {file.name.split(".")[0]: (file, []) for file in folder.glob("*.expected.csv")}
    assert len(asked) >= 5
    jobs = [*asked.items()]
    if release != RELEASES[0]:
        jobs.append(("auto-price", (folder / "intervals.csv", ["--interval", "0.9"])))
    for name, (expected, flags) in jobs:
        files = str(folder / f"{name}.hetk"), str(folder / "new.csv")
        found = pd.read_csv(io.StringIO(hetk(["predict", *files, "--out", "-", *flags]).stdout))
        pd.testing.assert_frame_equal(found, pd.read_csv(expected), rtol=1e-4, atol=1e-5, obj=name)


@pytest.mark.parametrize("name", ["auto", "logistic"])
def test_the_pickles_of_a_release(released, name):
    folder = released / RELEASES[-1]
    model = joblib.load(folder / f"{name}-pickle.joblib")
    found = model.predict_proba(pd.read_csv(folder / "new.csv"))
    assert_close(found, np.loadtxt(folder / f"{name}-pickle.expected.txt"), PRECISION[np.float32])
