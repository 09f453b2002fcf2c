"""A stored model holds no cell of a training row, unless it is asked to."""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetk_cli import AutoKernelRegressor, KernelRidge, KernelSVR, explain, load_model, save_model
from hetk_cli.errors import InputError

FIT = "fit people.csv --target y --categorical email --param metric_steps=3 --out m.hetk"
EXPLAIN = "explain m.hetk people.csv --row 3 --out review"
WORDS = ["quiet", "loud", "early", "late", "kind", "rude", "slow", "quick", "warm", "cold"]


@pytest.fixture
def people(hetk, monkeypatch):
    """Emails of two rows each, a note of its own for each row, and salaries to the cent."""
    monkeypatch.setattr("hetk_cli.evaluation.saving.write_page", lambda *arguments: None)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "email": [f"person{k // 2}@example.org" for k in range(120)],
            "note": [f"Confidential {' '.join(rng.choice(WORDS, 6))}" for _ in range(120)],
            "team": rng.choice(["north", "south"], 120),
            "salary": rng.uniform(2e4, 9e4, 120).round(2),
        }
    )
    frame["y"] = frame.salary / 1e4 + rng.normal(size=60).repeat(2)
    frame.to_csv("people.csv", index=False)
    return frame


def expanded(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def cells_in(content, people):
    """How many emails, notes and salaries can be read in these bytes."""
    return {
        "email": sum(cell.encode() in content for cell in people.email),
        "note": sum(cell.encode() in content for cell in people.note),
        "salary": sum(np.float64(cell).tobytes() in content for cell in people.salary),
    }


def assert_holds_no_row(content, people):
    found = cells_in(content, people)
    assert found["email"] == found["note"] == 0
    assert found["salary"] <= 40  # a column's quantiles, which belong to no row


def assert_holds_every_row(content, people):
    assert cells_in(content, people) == {"email": 120, "note": 120, "salary": 120}


def test_the_command_stores_cells_only_if_asked(hetk, people):
    assert "in encoded form" in hetk(FIT).stdout
    assert_holds_no_row(expanded("m.hetk"), people)
    described = hetk("inspect m.hetk").stdout
    assert "north, south" in described and "(rare level" not in described
    without = hetk("predict m.hetk people.csv --interval 0.9 --out -")

    assert "holds the cells" in hetk(f"{FIT} --keep-rows").stdout
    assert_holds_every_row(expanded("m.hetk"), people)
    assert hetk("predict m.hetk people.csv --interval 0.9 --out -").output == without.output


@pytest.mark.parametrize(
    "model",
    [
        AutoKernelRegressor(metric_steps=3),
        KernelSVR(),
        KernelRidge(encoding="ohe"),
        KernelRidge(encoding="target"),
        KernelRidge(encoding="learnt"),
    ],
    ids=["auto", "hetero", "ohe", "target", "learnt"],
)
def test_files_and_pickles_hold_no_row_and_predict_the_same(model, people):
    X = people.drop(columns="y")
    model.fit(X, people.y)
    respelt = X.assign(email=X.email + " ")
    save_model(model, "m.hetk")
    pickled = pickle.dumps(model)
    assert_holds_no_row(expanded("m.hetk"), people)
    assert_holds_no_row(pickled, people)
    for stored in (load_model("m.hetk"), pickle.loads(pickled)):
        assert np.array_equal(stored.predict_interval(X), model.predict_interval(X))
        assert np.array_equal(stored.predict(respelt), model.predict(X))
        assert stored.predict(X.iloc[7].to_dict()) == pytest.approx(model.predict(X[7:8]), rel=1e-5)

    model.set_params(keep_rows=True)
    save_model(model, "m.hetk")
    save_model(load_model("m.hetk"), "again.hetk")
    assert_holds_every_row(expanded("again.hetk"), people)
    assert_holds_every_row(pickle.dumps(model), people)


def test_precedents_show_cells_from_the_model_or_from_the_training_file(hetk, people):
    hetk(f"{FIT} --keep-rows")
    hetk(EXPLAIN)
    kept = pd.read_csv("review/precedents.csv")
    assert kept.note.tolist() == people.note[kept.training_row].tolist()

    hetk(FIT)
    hetk(EXPLAIN)
    bare = pd.read_csv("review/precedents.csv")
    pd.testing.assert_frame_equal(bare, kept[["row", "training_row", "similarity", "y"]])

    people[::-1].to_csv("sorted-since.csv", index=False)
    hetk(f"{EXPLAIN} --training sorted-since.csv")
    pd.testing.assert_frame_equal(pd.read_csv("review/precedents.csv"), kept)


def test_another_file_is_not_taken_for_the_training_file(hetk, people):
    hetk(FIT)
    people.loc[5, "salary"] += 1
    people.to_csv("edited.csv", index=False)
    said = hetk(f"{EXPLAIN} --training edited.csv", 2).stderr
    assert "lacks 1 of the model's training rows, such as row 5" in said
    assert not Path("review").exists()


def test_a_stored_model_still_gives_reasons(hetk, people):
    hetk(FIT)
    reasons = pd.read_csv(io.StringIO(hetk("predict m.hetk people.csv --reasons 1 --out -").stdout))
    assert reasons.reason_1.mode()[0] == "salary"
    model = load_model("m.hetk")
    found = explain(model, people[:2], rows=[0])
    step = found.baselines.value[0] - found.baselines.baseline[0]
    assert found.contributions.contribution.sum() == pytest.approx(step, abs=1e-4)
    with pytest.raises(InputError, match="keep_rows=True"):
        model.feature_importances_  # noqa: B018


def test_a_compact_model_cannot_keep_rows(hetk, people):
    assert "Leave out --keep-rows" in hetk(f"{FIT} --compact --keep-rows", 2).stderr
