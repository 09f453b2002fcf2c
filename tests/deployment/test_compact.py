import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss, root_mean_squared_error

import hetk_cli
from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, KernelRidge, KernelSVC
from hetk_cli.auto.features.ngrams import TfIdf
from hetk_cli.compact.blurring import blurred
from hetk_cli.errors import InputError
from hetk_cli.runtime.one_off import one_off

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
PLANTED = {"income": 987654.321, "tenure": 7.123456789, "y": 31.41592653}


def contents(path):
    """The text of a model file, every number in it, and every whole number of its arrays."""
    text, numbers = zipfile.ZipFile(path).read("model.json").decode(), []
    json.loads(text, parse_float=lambda each: numbers.append(float(each)))
    with np.load(path) as archive:
        arrays = [archive[name].ravel() for name in archive if name != "model.json"]
    return text, np.concatenate([numbers, *(each for each in arrays if each.itemsize > 2)])


@pytest.mark.parametrize("compact", [False, True])
def test_planted_values_are_in_the_full_file_and_not_in_the_compact_one(hetk, customers, compact):
    X, y = customers()
    notes = [f"paid by {way} on time, slip {k}" for k, way in enumerate(["card", "cash"] * 200)]
    table = X.assign(note=notes, y=y, seldom=np.nan)
    table.loc[3, list(PLANTED)] = list(PLANTED.values())
    table.loc[:3, ["shop", "note", "seldom"]] = "Zebulon", "paid by Quixotic", 0.577215664
    table.loc[4:8, "shop"] = "Fivefold"
    table.to_csv("t.csv", index=False)
    flag = "--compact" if compact else "--keep-rows"
    said = hetk(f"fit t.csv --target y --param metric_steps=2 --out m {flag}")
    text, numbers = contents("m")
    secret = np.setdiff1d(*(TfIdf.fit(np.array(s, object)).seen for s in (["Quixotic"], notes)))
    found = [word in text for word in ("Zebulon", "Quixotic")] + [np.isin(secret, numbers).any()]
    found += [np.isclose(numbers, v, 1e-7, 0).any() for v in (*PLANTED.values(), 0.577215664)]
    assert found == [not compact] * len(found)
    assert "Fivefold" in text
    for output in said.stdout, hetk("inspect m").stdout:
        assert ("cells of training rows" in output) != compact
        assert ("not differential privacy" in output) == compact
        assert ("held-out rows, the student has rmse" in output) == compact


@given(st.lists(st.floats(-1e300, 1e300) | st.sampled_from([0.0, 1.0, np.nan]), max_size=40))
def test_a_blurred_value_lies_among_five_and_keeps_its_rank(values):
    values = np.array(values, float)
    known, found = np.sort(values[~np.isnan(values)]), blurred(values)
    if len(known) < 5:
        assert np.isnan(found).all()
        return
    assert np.array_equal(np.isnan(found), np.isnan(values))
    assert known[0] <= np.nanmin(found) and np.nanmax(found) <= known[-1]
    if len(known) >= 13:
        assert known[4] <= np.nanmin(found) and np.nanmax(found) <= known[-5]


@pytest.mark.slow
def test_a_student_of_numbers_keeps_its_teachers_accuracy_and_its_intervals_hold(customers):
    (X, y), (new, truth) = customers(), customers(3000, 1)
    full, compact = (AutoKernelRegressor(compact=c).fit(X, y) for c in (False, True))
    errors = [root_mean_squared_error(truth, each.predict(new)) for each in (full, compact)]
    assert errors[1] < 1.07 * errors[0]
    compact = pickle.loads(stored := pickle.dumps(compact))
    assert np.float64(X.tenure[0]).tobytes() not in stored
    lower, upper = compact.predict_interval(new).T
    assert 0.85 < ((lower <= truth) & (truth <= upper)).mean() < 0.95
    with one_off():  # NumPy, and not the compiled loops
        few = compact.predict(new[:20])
    assert few == pytest.approx(compact.predict(new)[:20], rel=1e-5)
    shares = dict(zip(X, compact.feature_importances_, strict=True))
    assert max(shares, key=shares.get) == "tenure" and min(shares, key=shares.get) == "shop"


@pytest.mark.slow
def test_a_student_of_classes_keeps_its_teachers_probabilities(customers):
    (X, y), (new, truth) = customers(), customers(3000, 1)
    y, truth = (np.digitize(each, [9.3, 10.3]) for each in (y, truth))
    models = (AutoKernelClassifier(compact=c).fit(X, y) for c in (False, True))
    full, compact = (log_loss(truth, each.predict_proba(new)) for each in models)
    assert compact < 1.07 * full


@pytest.mark.slow
def test_a_threshold_and_every_command_describe_the_student(hetk, loans):
    hetk("fit loans.csv --target default --compact --threshold recall=0.8 --out m")
    hetk("predict m loans.csv --reasons 2 --out p.csv")
    found, model = pd.read_csv("p.csv"), hetk_cli.load_model("m")
    assert model.compact
    assert found.probability_yes.tolist() == pytest.approx(model.predict_proba(loans)[:, 1])
    assert 0.7 < (found.prediction[loans.default == "yes"] == "yes").mean() < 0.95
    assert found.reason_1.mode()[0] in ("debt", "income")
    assert "auc" in hetk("evaluate m loans.csv").stdout
    explained = hetk_cli.explain(model, loans, loans.default, rows=[1])
    assert len(explained.contributions) == 4 and explained.precedents.empty


@pytest.mark.parametrize("classifies", [False, True])
def test_a_monotone_effect_holds_for_any_row_even_against_the_data(customers, classifies):
    X, y = customers(150)
    monotone = {"tenure": "down", "income": "down", "joined": "up"}
    model = (KernelSVC(calibrate=True) if classifies else KernelRidge()).set_params(
        monotone=monotone
    )
    model.fit(X, y > np.median(y) if classifies else y)
    answer = (lambda rows: model.predict_proba(rows)[:, 1]) if classifies else model.predict
    others = customers(40, 5)[0].assign(income=lambda f: f.income * np.geomspace(0.01, 100, 40))
    grids = {
        "tenure": np.linspace(-30, 50, 300),
        "income": np.geomspace(1, 1e7, 300),
        "joined": pd.date_range("2015-01-01", "2030-01-01", 300),
    }
    whole_effects = {}
    for name, grid in grids.items():
        rows = others.loc[others.index.repeat(300)].assign(**{name: np.tile(grid, 40)})
        steps = np.diff(answer(rows).reshape(40, 300)) * (1 if monotone[name] == "up" else -1)
        assert steps.min() >= 0
        whole_effects[name] = steps.sum(axis=1).mean()
    assert whole_effects["tenure"] > 0.3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--monotone region=up", "'region' is categorical"),
        ("--monotone incme=up", "Did you mean 'income'"),
        ("--monotone default=up", "no column 'default'"),
        ("--monotone debt", "COLUMN=up or COLUMN=down"),
        ("--monotone debt=up --monotone debt=down", "both directions"),
    ],
)
def test_a_direction_that_cannot_be_kept_is_refused(hetk, loans, flags, message):
    assert message in hetk(f"fit loans.csv --target default --out m {flags}", 2).stderr


def test_directions_are_checked_in_python(customers):
    X, y = customers(60)
    for monotone, target, message in [
        ({"age": "up"}, y > 10, "not among the model's columns"),
        ({"tenure": "rising"}, y > 10, "'up' or 'down'"),
        ({"tenure": "up"}, np.arange(60) % 3, "there are 3"),
    ]:
        with pytest.raises(InputError, match=message):
            KernelSVC(monotone=monotone).fit(X, target)


@pytest.mark.parametrize(
    "X", [pd.DataFrame({"c": list("abcdef")}), pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 6]})]
)
def test_a_tiny_table_and_a_constant_target_give_a_finite_student(X, tmp_path):
    hetk_cli.save_model(KernelRidge(compact=True).fit(X, np.full(6, 2.0)), tmp_path / "m")
    assert hetk_cli.load_model(tmp_path / "m").predict(X) == pytest.approx(2)


def test_a_network_whose_table_is_too_short_is_refused(customers):
    network = KernelRidge(compact=True, intervals=False).fit(*customers(30)).fitted_.predictor
    with pytest.raises(ValueError, match="lacks some lines"):
        replace(network, table=network.table[:3])
