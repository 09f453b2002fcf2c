"""What is stored names its parts by tags, and so outlives the names of classes."""

import pickle
import pickletools
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from references import PRECISION, assert_close, labels, mixed_frame, response
from toy_parts import Cauchy

import hetk_cli
from hetk_cli import RBF, AutoKernelRegressor, HeterogeneousKernel, KernelRidge, KernelSVC, Linear
from hetk_cli.errors import InputError
from hetk_cli.models.predictors import Expansion
from hetk_cli.persistence.tags import TAGS

TRAIN = mixed_frame(70)
NEW = mixed_frame(10, seed=1)


@dataclass(frozen=True, eq=False)
class RenamedExpansion(Expansion):
    pass


class OwnRidge(KernelRidge):
    pass


def answers(model):
    return model.transform(NEW) if hasattr(model, "transform") else model.predict(NEW)


@pytest.mark.parametrize(
    "model",
    [
        AutoKernelRegressor(metric_steps=2),
        KernelRidge(kernel=RBF() + 0.5 * Linear(), encoding="ohe"),
        HeterogeneousKernel(encoding="target"),
    ],
    ids=type,
)
def test_a_pickle_names_no_module_inside_hetk(model):
    pickled = pickle.dumps(model.fit(TRAIN, response(TRAIN)))
    texts = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("hetk_cli")} == {"hetk_cli"}
    opened = pickle.loads(pickled)
    assert opened.get_params() == model.get_params()
    assert answers(opened).tolist() == answers(model).tolist()


def test_a_file_and_a_pickle_open_after_a_class_is_renamed(tmp_path, monkeypatch):
    model = KernelRidge().fit(TRAIN, response(TRAIN))
    hetk_cli.save_model(model, tmp_path / "m.hetk")
    pickled = pickle.dumps(model)
    monkeypatch.setitem(TAGS.homes, "Expansion", f"{__name__}:RenamedExpansion")
    for opened in hetk_cli.load_model(tmp_path / "m.hetk"), pickle.loads(pickled):
        assert type(opened.fitted_.predictor) is RenamedExpansion
        assert answers(opened).tolist() == answers(model).tolist()


def test_a_pickle_of_format_4_still_opens():
    folder = Path(__file__).parent / "format-4" / "members"
    rows = pd.read_csv(folder / "expected.csv")
    model = joblib.load(folder / "textbook.joblib")
    assert_close(model.predict(rows), rows["textbook"], PRECISION[np.float32])
    assert_close(model.predict_interval(rows)[:, 1], rows["textbook upper"], PRECISION[np.float32])


@pytest.mark.parametrize("name", ["survival", "several", "forecaster"])
def test_other_kinds_of_model_in_format_4_still_open(name):
    folder = Path(__file__).parent / "format-4" / "kinds"
    rows = pd.read_csv(folder / "expected.csv", parse_dates=["day"])
    model = hetk_cli.load_model(folder / f"{name}.hetk")
    scores = model.fitted_.scores(model.taken(rows)[1])
    assert_close(scores.sum(axis=1), rows[name], PRECISION[np.float32])
    if f"{name} upper" in rows:
        upper = model.predict_interval(rows).reshape(len(rows), -1)[:, 1]
        assert_close(upper, rows[f"{name} upper"], PRECISION[np.float32])


@pytest.mark.parametrize("model", [KernelRidge(kernel=Cauchy()), OwnRidge()], ids=type)
def test_a_users_own_class_is_pickled_as_it_is(model):
    opened = pickle.loads(pickle.dumps(model.fit(TRAIN.fillna({"n0": 0}), response(TRAIN))))
    assert type(opened) is type(model)
    assert type(opened.kernel_) is type(model.kernel_)
    assert answers(opened).tolist() == answers(model).tolist()


def test_labels_keep_their_dtype_in_a_pickle():
    y = np.array(["no", "yes"])[labels(TRAIN, 2)]
    assert pickle.loads(pickle.dumps(KernelSVC().fit(TRAIN, y))).predict(NEW).dtype == y.dtype


def test_a_pickle_of_a_later_format_says_to_upgrade(monkeypatch):
    model = KernelSVC().fit(TRAIN, labels(TRAIN, 2))
    with monkeypatch.context() as later:
        later.setattr("hetk_cli.persistence.pickles.FORMAT_VERSION", 99)
        pickled = pickle.dumps(model)
    with pytest.raises(InputError, match="Upgrade hetk"):
        pickle.loads(pickled)


@pytest.mark.parametrize("tag", TAGS)
def test_every_tag_names_the_module_that_defines_its_class(tag):
    """Packing finds a part's tag by that module, so one that only imports it would not do."""
    part = TAGS[tag]
    assert f"{part.__module__}:{part.__qualname__}" == TAGS.homes[tag]


def test_a_module_that_never_existed_is_not_made_up():
    with pytest.raises(ModuleNotFoundError):
        __import__("hetk_cli.models.filed")
