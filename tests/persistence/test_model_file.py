import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import PRECISION, assert_close, labels, mixed_frame, response
from sklearn.base import clone, is_classifier

from hetk_cli import RBF, Delta, HeterogeneousKernel, KernelSVC, KernelSVR, load_model, save_model
from hetk_cli.errors import InputError
from hetk_cli.estimators.kernel_models import ESTIMATORS
from hetk_cli.parts import ENCODINGS

TRAIN, NEW = mixed_frame(60), mixed_frame(20, levels=(4, 10), seed=1)
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.hetk"


def assert_survives(model, path, new=NEW):
    save_model(model, path)
    loaded = load_model(path)
    assert type(loaded) is type(model)
    assert (loaded.solver_, loaded.converged_) == (model.solver_, model.converged_)
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(model, method):
            assert getattr(loaded, method)(new).tolist() == getattr(model, method)(new).tolist()
    return loaded


def rewrite(path, changes):
    """Replace members of the archive, or leave them out for `None`."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kind", ESTIMATORS.values())
def test_every_model_survives_its_file(kind, encoding, path):
    model = kind(encoding=encoding, cat_weight=0.5, weights={"n0": 2})
    several = [np.array(["é", "=1+1", "c"])[labels(TRAIN, count)] for count in (2, 3)]
    for y in several if is_classifier(model) else [response(TRAIN)]:
        assert assert_survives(model.fit(TRAIN, y), path).get_params() == model.get_params()
    with np.load(path, allow_pickle=False) as archive:
        assert json.loads(archive["model.json"])["version"] == 4
        assert all(archive[n].dtype.kind in "bfiu" for n in archive if n != "model.json")


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (KernelSVC(kernel=RBF(columns=["n0"]) * Delta(columns="c0") * 2), TRAIN, labels(TRAIN)),
        (KernelSVC(class_weight={np.int64(1): 3}, C=np.float32(2)), TRAIN, labels(TRAIN)),
        (KernelSVC(random_state=np.random.RandomState(0)), TRAIN, labels(TRAIN) > 0),
        (KernelSVC(categorical=np.array([1])), TRAIN.to_numpy(), labels(TRAIN)),
        (KernelSVC(weights={"t": 2}), TRAIN.assign(t=pd.Timestamp("2020-01-01")), labels(TRAIN)),
        (KernelSVR(encoding="ohe"), mixed_frame(60, 0, [999] * 12), response(TRAIN)),
        (KernelSVR(encoding="target"), mixed_frame(60, 0, [5] * 12), response(TRAIN)),
        (KernelSVR(encoding="ohe"), TRAIN[["n0", "n1"]], response(TRAIN)),
        (KernelSVR(encoding="ohe"), TRAIN.assign(empty=np.nan, blank=None), np.ones(60)),
        (ESTIMATORS["ridge", False](centres=9), TRAIN, response(TRAIN)),
        (ESTIMATORS["logistic", True](centres=9), TRAIN, labels(TRAIN, 3)),
        (ESTIMATORS["knn", False](n_neighbors="all"), TRAIN, response(TRAIN)),
    ],
    ids=[
        "combined kernel",
        "NumPy parameters",
        "boolean classes",
        "no names",
        "dates",
        "sparse one-hot",
        "many lookups",
        "nothing to one-hot",
        "no support vector",
        "ridge on centres",
        "logistic on centres",
        "all neighbours",
    ],
)
def test_unusual_models_survive_and_can_be_fitted_again(model, X, y, path):
    loaded = assert_survives(model.fit(X, y), path, X)
    assert clone(loaded).fit(X, y).predict(X).tolist() == model.predict(X).tolist()


def test_a_model_of_format_1_still_opens():
    """These files stay as they are: every later version must read them."""
    rows = pd.read_csv(FORMAT_1 / "expected.csv")
    model = load_model(FORMAT_1 / "model.hetk")
    assert model.predict(rows).tolist() == rows["prediction"].tolist()
    assert_close(model.decision_function(rows), rows[model.classes_].to_numpy())


@pytest.mark.parametrize(
    "file",
    sorted(
        file for file in FORMAT_1.parent.glob("format-*/*/*.hetk") if file.parent.name != "kinds"
    ),
    ids=lambda file: "/".join(file.parts[-3:]),
)
def test_every_kind_of_stored_model_still_scores_as_it_did(file):
    rows, model = pd.read_csv(file.with_name("expected.csv")), load_model(file)
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(rows)[:, -1]
    else:
        scores = getattr(model, "decision_function", model.predict)(rows)
    is_rough = model.fitted_.recipe.encoding_name == "learnt" or model.fitted_.is_compact
    precision = PRECISION[np.float32 if is_rough else np.float64]
    assert_close(scores, rows[file.stem], precision)
    if f"{file.stem} prediction" in rows:
        assert model.predict(rows).tolist() == rows[f"{file.stem} prediction"].tolist()
    if f"{file.stem} upper" in rows:
        assert_close(model.predict_interval(rows)[:, 1], rows[f"{file.stem} upper"], precision)


def test_a_damaged_file_is_refused_or_unharmed(path):
    model = KernelSVR(encoding="target").fit(TRAIN, response(TRAIN))
    save_model(model, path)
    whole, expected = path.read_bytes(), model.predict(NEW)
    for size in range(0, len(whole), 211):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged, or is not a hetk model"):
            load_model(path)
    for at in range(0, len(whole), 41):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 6]) + whole[at + 1 :])
        try:
            loaded = load_model(path)
        except InputError as error:
            assert "damaged" in str(error)
        else:
            assert_close(loaded.predict(NEW), expected)


@pytest.mark.parametrize(
    "changes",
    [
        {"model.json": None},
        {"model.json": "[]"},
        {"model.json": '{"version": 99}'},
        {"fitted/predictor/basis/codes.npy": None},
        {"fitted/predictor/basis/codes.npy": npy(np.zeros((1, 2), np.uint16))},
        {"fitted/predictor/coefficients.npy": npy(np.zeros((1, 1, 1)))},
        {"fitted/predictor/bias.npy": npy(np.array([[1.0]], object))},
    ],
    ids=["no text", "a list", "another's", "no codes", "few codes", "few coefficients", "pickle"],
)
def test_parts_that_do_not_fit_are_refused(changes, path):
    save_model(KernelSVR().fit(TRAIN, response(TRAIN)), path)
    rewrite(path, changes)
    with pytest.raises(InputError, match="damaged, or is not a hetk model"):
        load_model(path)


def test_a_newer_file_names_the_version_that_reads_it(path):
    with zipfile.ZipFile(path, "w") as archive:
        document = {"format": "hetk-model", "version": 99, "written_by": "9.1"}
        archive.writestr("model.json", json.dumps(document))
    with pytest.raises(InputError, match=r"model format 99.*Upgrade hetk to 9\.1"):
        load_model(path)


def test_a_missing_file_is_named(path):
    with pytest.raises(InputError, match=r"no model file .*model\.hetk"):
        load_model(path)


def test_a_failed_save_leaves_the_old_file(path):
    class Mine(RBF):
        pass

    path.write_text("old")
    with pytest.raises(InputError, match="Mine cannot be saved"):
        save_model(KernelSVR(kernel=Mine()).fit(TRAIN, response(TRAIN)), path)
    with pytest.raises(InputError, match="not a HeterogeneousKernel"):
        save_model(HeterogeneousKernel().fit(TRAIN), path)
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "old")]
