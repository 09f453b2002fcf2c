"""A file, a frame, a dict and the ONNX graph give one prediction, however the model was fitted."""

import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import hetk_cli
from hetk_cli import KernelRidge
from hetk_cli.parts import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")

MANUAL = (Path(__file__).parents[2] / "docs" / "production.md").read_text("utf-8")
SCRIPT = re.findall(r"```python\n(.*?)```", MANUAL, re.S)[0]
RANKS = ["Junior", "Senior", "Head of IT,", "trainee"]
TRADES = ["Nurse", "Baker", "Welder", "Driver", "Clerk", "McJob", "Café-owner", "Pilot"]


def moments(share, unit="min"):
    return (pd.Timestamp("2021-01-01") + share * pd.Timedelta(days=900)).floor(unit)


def among(*spellings):
    return lambda share: spellings[int(share * len(spellings))]


def written(form, unit="min"):
    return lambda share: moments(share, unit).strftime(form)


# Each writes a cell for a share from 0 to 1, and gives the type that the column must get.
COLUMNS = {
    "plain": ("number", lambda share: f"{share * 9 - 4:.4f}"),
    "grouped": ("number", lambda share: f"${share * 9e6:,.2f}"),
    "percent": ("number", lambda share: f"{share * 100:.1f}%"),
    "with gaps": ("number", lambda share: "NA" if share < 0.1 else f"{share:.2f}"),
    "with a unit": ("text", lambda share: f"{share * 900:.1f}kg"),
    "zeros": ("category", among("007", "01001", "3", "")),
    "versions": ("category", among("1.50", "2.25", "new")),
    "lower flags": ("category", among("true", "false")),
    "mixed flags": ("category", among("TRUE", "True", "FALSE", "false", "")),
    "answers": ("category", among("yes", "no")),
    "padded": ("category", among(" a b", "a b ", "c  ", "?", "C")),
    "absent": ("category", among("None", "shed", "garage")),
    "unknown": ("category", among("N/A", "x", "größte")),
    "job": ("text", lambda share: f"{RANKS[int(share * 99) % 4]} {TRADES[int(share**2 * 8)]}"),
    "iso": ("date", written("%Y-%m-%d %H:%M:%S")),
    "day first": ("date", written("%d/%m/%Y")),
    "short years": ("date", written("%d-%b-%y")),
    "zoned": ("date", written("%Y-%m-%dT%H:%M:%S+05:30")),
    "digits": ("date", written("%Y%m%d")),
    "clock": ("time", written("%I:%M %p")),
    "duration": ("time", lambda share: str(moments(share) - moments(0))),
    "whole days": ("time", lambda share: f"{int(share * 40)} days"),
}
FEW = ["plain", "lower flags", "padded", "job", "zoned", "duration"]


def write_table(path, names, *, rows, seed, target=np.asarray):
    """Every column moves the target, so that a misread cell moves the prediction."""
    shares = np.random.default_rng(seed).random((rows, len(names)))
    table = pd.DataFrame(
        {name: map(COLUMNS[name][1], own) for name, own in zip(names, shares.T, strict=True)}
    )
    table.assign(y=target(shares.mean(axis=1))).to_csv(path, index=False)
    return table


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def as_objects(path):
    """With dates, times and durations under types of their own, as a database driver gives them."""
    frame = pd.read_csv(path)
    parsers = {
        "iso": pd.to_datetime,
        "day first": lambda cells: pd.to_datetime(cells, dayfirst="/" in cells[0]).dt.date,
        "zoned": pd.to_datetime,
        "clock": lambda cells: pd.to_datetime(cells, format="%I:%M %p").dt.time,
        "duration": pd.to_timedelta,
        "whole days": lambda cells: pd.to_timedelta(cells).astype(object),
    }
    return frame.assign(**{n: parse(frame[n]) for n, parse in parsers.items() if n in frame})


READERS = {
    "read_csv": pd.read_csv,
    "text": as_text,
    "objects": as_objects,
}


def by_script():
    exec(SCRIPT.replace("loans.onnx", "m.onnx").replace("new-loans.csv", "new.csv"), found := {})
    return found["predictions"], found["probabilities"]


def answers(model, X):
    """Numbers, or the probability or score of the last class."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)[:, -1]
    return model.decision_function(X) if hasattr(model, "classes_") else model.predict(X)


def alike(expected):
    """To the rounding of float32, in which a network's sums are taken in various orders."""
    return pytest.approx(expected, rel=1e-5, abs=1e-5)


def by_command(hetk):
    """The predictions for new.csv; and its numbers, or the last class's probability or score."""
    hetk("predict m new.csv --out p.csv")
    predicted = pd.read_csv("p.csv")
    numbers = predicted.iloc[:, -1].to_numpy()
    assert np.ptp(numbers) > 0.01
    return predicted.prediction.tolist(), numbers


def assert_frames_and_dicts_give(expected, model, readers):
    for name in readers:
        frame = READERS[name]("new.csv")
        assert answers(model, frame) == alike(expected), name
        singly = [answers(model, row)[0] for row in frame[:3].to_dict("records")]
        assert singly == alike(expected[:3]), name


def assert_the_graph_gives(labels, expected):
    predictions, scores = by_script()
    if scores is None:
        assert predictions == alike(expected)
    else:
        assert predictions.tolist() == labels
        assert scores[:, -1] == alike(expected)


@pytest.fixture
def quick_students(monkeypatch):
    """How a row is read does not depend on how long a student has learnt."""
    monkeypatch.setattr("hetk_cli.compact.student._STEPS", 200)
    monkeypatch.setattr("hetk_cli.compact.student._MADE_UP_ROWS", 3000)


@pytest.mark.parametrize("fitted_on", ["file", "read_csv", "text", "objects"])
def test_every_column_type_is_read_in_one_way(hetk, quick_students, fitted_on):
    seed = len(fitted_on)
    write_table("train.csv", list(COLUMNS), rows=150, seed=seed)
    new = write_table("new.csv", list(COLUMNS), rows=60, seed=seed + 100)
    new.loc[0, ["answers", "absent", "job", "unknown"]] = "Y", "GARAGE", "SENIOR SMITH", "null"
    new.loc[1, ["answers", "absent", "job", "zeros"]] = "true", "", "", "7"
    new.loc[2, ["iso", "clock", "duration", "with a unit"]] = "", "", "", "about a ton"
    if fitted_on == "objects":  # which tell the model nothing of the order of day and month
        new["day first"] = pd.to_datetime(new["day first"], dayfirst=True)
    new.to_csv("new.csv", index=False)
    if fitted_on == "file":
        hetk("fit train.csv --target y --model ridge --compact --no-intervals --out m")
        model = hetk_cli.load_model("m")
    else:
        X = READERS[fitted_on]("train.csv")
        y = X.pop("y").astype(float)
        model = KernelRidge(compact=True, intervals=False).fit(X, y)
        hetk_cli.save_model(model, "m")
    labels, expected = by_command(hetk)
    assert_frames_and_dicts_give(expected, model, READERS)
    assert answers(model, hetk_cli.read_table("new.csv")) == alike(expected)
    hetk_cli.export_model(model, "m.onnx")
    assert_the_graph_gives(labels, expected)

    metadata = onnxruntime.InferenceSession("m.onnx").get_modelmeta().custom_metadata_map
    inputs = json.loads(metadata["inputs"])
    types = {name: kind for name, (kind, _) in COLUMNS.items()}
    if fitted_on in ("read_csv", "objects"):
        types["zeros"] = "number"  # pandas has dropped them
    assert {name: about["type"] for name, about in inputs.items()} == types
    assert inputs["duration"]["unit"] == "seconds"
    assert inputs["padded"]["levels"] == ["C", "a b", "c"]


def counts(values):
    return np.random.default_rng(0).poisson(np.exp(8 * values - 3)).astype(float)


def classes(values):
    return np.where(values > 0.5, "yes", "no")


QUICK = {"auto": " --param metric_steps=2", "boosting": " --param trees=20"}
FITS = {
    **{
        f"{name}, {target.__name__}": (f"--model {name}", target)
        for name, learner in LEARNERS.items()
        for target in (np.asarray, classes)
        if name != "logistic" or target is classes
    },
    **{
        f"auto, {name}": (f"--model auto --task regression --likelihood {name}", counts)
        for name in ("student", "poisson", "tweedie")
    },
}


@pytest.mark.parametrize(("flags", "target"), FITS.values(), ids=FITS)
def test_every_learner_and_likelihood_reads_a_row_in_one_way(
    hetk, quick_students, monkeypatch, flags, target
):
    monkeypatch.setattr("hetk_cli.fitting.final_fit._FOLDS", 2)
    write_table("train.csv", FEW, rows=80, seed=len(flags), target=target)
    write_table("new.csv", FEW, rows=30, seed=0)
    learner = LEARNERS[flags.split()[1]]
    fit = f"fit train.csv --target y {flags} --out m"
    fit += "" if target is classes else " --no-intervals"
    fit += QUICK.get(flags.split()[1], "")

    hetk(f"{fit} --compact")
    hetk("export m --out m.onnx")
    assert_the_graph_gives(*by_command(hetk))
    if learner.can_be_saved:
        hetk(fit)
        _, expected = by_command(hetk)
        assert_frames_and_dicts_give(expected, hetk_cli.load_model("m"), ["objects"])
