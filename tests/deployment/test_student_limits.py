"""A student reads job titles and is exported; it keeps to its memory, and takes an exposure."""

import json
import tracemalloc

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import root_mean_squared_error

import hetk_cli
from hetk_cli import AutoKernelRegressor, KernelRidge, export_model
from hetk_cli.auto.features.words import Words
from hetk_cli.errors import InputError
from hetk_cli.fitting.training import TrainingSet

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")

RANKS = {"Trainee": 0, "Junior": 2, "Senior": 6, "Lead": 8, "Chief": 12}
TRADES = {"Nurse": 3, "Baker": 0, "Welder": 5, "Driver": 1, "Analyst": 9, "Pilot": 14}
PLACES = ["Leeds", "York", "Bath", "Hull", "Derby", "Ely", "Wells", "Truro"]


def staff(rows, seed):
    """Nearly every title is too rare to keep as a level."""
    rng = np.random.default_rng(seed)
    parts = [rng.choice(list(words), rows) for words in (RANKS, TRADES, PLACES)]
    titles = [f"{rank} {trade} ({place})" for rank, trade, place in zip(*parts, strict=True)]
    pay = [RANKS[rank] + TRADES[trade] for rank, trade, _ in zip(*parts, strict=True)]
    return pd.DataFrame({"title": titles}), pay + rng.normal(size=rows)


def test_a_student_of_job_titles_is_accurate_and_is_exported(tmp_path):
    new, truth = staff(500, seed=1)
    model = AutoKernelRegressor(compact=True, intervals=False, metric_steps=10)
    export_model(model.fit(*staff(300, seed=0)), tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (found,) = session.run(None, {"title": new.title.to_numpy(object)})
    assert found == pytest.approx(model.predict(new), abs=1e-4)
    assert root_mean_squared_error(truth, found) < 1.3  # the noise is 1, and the spread 6.5
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["inputs"])["title"]["type"] == "text"
    )
    for cells in ["", " "], []:
        (found,) = session.run(None, {"title": np.array(cells, object)})
        assert found.tolist() == pytest.approx([*model.predict({"title": None})] * len(cells))


def test_words_and_spellings_of_under_five_rows_are_not_kept():
    strings = ["McDonald cook"] * 5 + ["cOOK Zebulon, Zebulon"] * 4
    words = Words.fit(np.array(strings, object), fewest_rows=5)
    assert (words.vocabulary, words.spellings) == (("cook", "mcdonald"), ("McDonald",))


def test_only_a_fitted_compact_model_is_exported(tmp_path):
    path = tmp_path / "m.onnx"
    with pytest.raises(NotFittedError):
        export_model(KernelRidge(compact=True), path)
    with pytest.raises(InputError, match="compact=True"):
        export_model(KernelRidge().fit(*staff(30, seed=0)), path)
    with pytest.raises(InputError, match="load_model"):
        export_model("m.hetk", path)
    assert not path.exists()


def wide_table():
    X = np.random.default_rng(0).normal(size=(300, 200))
    return X, X[:, 0]


def test_a_student_keeps_to_the_memory_budget(monkeypatch):
    monkeypatch.setattr("hetk_cli.compact.student._STEPS", 20)
    monkeypatch.setattr("hetk_cli.compact.student._MADE_UP_ROWS", 400_000)
    X, y = wide_table()
    model = KernelRidge(compact=True, intervals=False, memory="100MB", n_jobs=1)
    model.fit(X[:, :2], y)  # so that compiling is not counted
    tracemalloc.start()
    model.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 50e6 < peak < 100e6  # the rows that it would like to make up take 160 MB


def test_too_little_memory_for_a_student_is_refused_before_any_fit(monkeypatch):
    KernelRidge(memory="20MB").fit(*wide_table())
    monkeypatch.delattr(TrainingSet, "fit")
    with pytest.raises(InputError, match=r"A compact model .* Raise --memory"):
        KernelRidge(compact=True, memory="20MB").fit(*wide_table())


def policies(rows, seed):
    """A cost is a sum over time, so its deviation grows as the root of the exposure."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.uniform(20, 70, rows), "years": rng.uniform(0.05, 4, rows)})
    return frame.assign(cost=frame.years * frame.age + 4 * rng.normal(0, np.sqrt(frame.years)))


def test_a_student_with_an_exposure_has_intervals_that_hold(hetk):
    policies(500, seed=0).to_csv("t.csv", index=False)
    hetk(
        "fit t.csv --target cost --exposure years --likelihood gaussian --model ridge "
        "--param alpha=0.01 --compact --out m"
    )
    model, new = hetk_cli.load_model("m"), policies(4000, seed=1)
    lower, upper = model.predict_interval(new, 0.9).T
    held = new.cost.between(lower, upper)
    assert held.mean() == pytest.approx(0.9, abs=0.04)
    assert held.groupby(new.years > 1).mean().between(0.83, 0.97).all()
    assert model.predict_interval(new[:1].assign(years=0), 0.9).tolist() == [[0, 0]]
