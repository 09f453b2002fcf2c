import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from alloys import FEATURES, alloys
from sklearn.metrics import r2_score

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, evaluate, load_model

FLAGS = "train.csv --target strength --target cost --target cracked --drop hardness --drop luck"
NEW = alloys(500, seed=1)
NUMBERS = ["strength", "hardness", "luck"]


@pytest.fixture(scope="module")
def training():
    frame = alloys(200)
    frame.loc[15:, "hardness"] = np.nan
    return frame


@pytest.fixture(scope="module")
def model(training):
    return AutoKernelRegressor().fit(training[FEATURES], training[NUMBERS])


def test_a_sparsely_measured_target_learns_from_another(model, training):
    alone = AutoKernelRegressor().fit(training[FEATURES][:15], training.hardness[:15])
    errors = [NEW.hardness - each for each in (model.predict(NEW)[:, 1], alone.predict(NEW))]
    assert np.abs(errors[0]).mean() < 0.7 * np.abs(errors[1]).mean()


def test_an_unrelated_target_is_not_harmed(model):
    assert r2_score(NEW.luck, model.predict(NEW)[:, 2]) > -0.04


def test_results_have_an_axis_for_the_targets(model):
    predicted = model.predict(NEW)
    assert model.score(NEW, NEW[NUMBERS]) == pytest.approx(r2_score(NEW[NUMBERS], predicted))
    lower, upper = model.predict_interval(NEW).transpose(2, 0, 1)
    held = ((lower <= NEW[NUMBERS]) & (NEW[NUMBERS] <= upper)).mean()
    assert held[["strength", "luck"]].between(0.84, 0.97).all()
    assert model.predict(NEW, return_std=True)[1].shape == predicted.shape == (500, 3)
    assert (pickle.loads(pickle.dumps(model)).predict_interval(NEW)[..., 0] == lower).all()
    assert set(evaluate(model, NEW[:50], NEW[NUMBERS[::-1]][:50]).metrics.target) == set(NUMBERS)


def test_a_classifier_gives_a_list_of_probabilities():
    frame = alloys(150)
    y = np.column_stack([frame.nickel > 0.2, np.digitize(frame.heat, [0.3, 0.6])]).astype(float)
    y[::4, 0] = y[::3, 1] = np.nan
    model = AutoKernelClassifier(metric_steps=5).fit(frame[FEATURES], y)
    first, second = model.predict_proba(NEW)
    assert [list(each) for each in model.classes_] == [[0, 1], [0, 1, 2]]
    assert ((first[:, 1] > 0.5) == (NEW.nickel > 0.2)).mean() > 0.9
    assert (second.argmax(axis=1) == model.predict(NEW)[:, 1]).all()
    assert model.score(frame, y) > 0.9


def test_the_commands_give_each_target_its_own_answers(hetk):
    alloys(120, emptied=0.3).to_csv("train.csv", index=False)
    NEW[:100].drop(columns="cost").to_csv("new.csv", index=False)
    fitted = hetk(f"fit {FLAGS} --param metric_steps=5 --out m.hetk")
    assert "cracked: on" in fitted.stdout

    printed = hetk("predict m.hetk new.csv --interval 0.8 --out -").stdout
    predicted = pd.read_csv(io.StringIO(printed))
    assert {"lower_cost", "probability_cracked_yes", "prediction_strength"} < set(predicted)
    assert (predicted.prediction_cracked == NEW.cracked[:100]).mean() > 0.8
    in_python = load_model("m.hetk").predict(NEW[:100])
    assert in_python[:, 1] == pytest.approx(predicted.prediction_cost.to_numpy())

    hetk("evaluate m.hetk new.csv --out review")
    assert list(pd.read_csv("review/metrics.csv").target.unique()) == ["strength", "cracked"]
    said = hetk("explain m.hetk new.csv --target cracked").stdout
    assert said.splitlines()[2].startswith("heat")

    NEW[FEATURES].to_csv("ideas.csv", index=False)
    goals = "--goal strength=max --require cost<=1.5 --require cracked=no"
    chosen = pd.read_csv(io.StringIO(hetk(f"suggest m.hetk ideas.csv {goals}").stdout))
    assert (chosen.chance_of_meeting[chosen.prediction_cracked == "yes"] < 0.5).all()
    assert chosen.prediction_cost[0] < 1.7
    assert chosen.prediction_strength[0] > NEW.strength.median()
    for flags, message in [
        ("--maximise", "several targets"),
        ("--goal cracked=max", "--require cracked=LABEL"),
        ("--goal cost=up", "TARGET=max"),
        ("--goal cost=min --require strength<1 --require strength>2", "Nothing can meet"),
    ]:
        assert message in hetk(f"suggest m.hetk ideas.csv {flags}", 2).stderr


def test_a_search_scores_each_target(hetk):
    alloys(100, emptied=0.1).to_csv("train.csv", index=False)
    Path("c.yaml").write_text("grid: [{model: auto, metric_steps: 2}]")
    hetk(f"gridsearch {FLAGS} --config c.yaml --folds 2 --no-plot --out run")
    scores = pd.read_csv("run/targets.csv").set_index(["target", "metric"]).value
    assert scores["cost", "r2"] > 0.9


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"fit {FLAGS} --model svm --out m.hetk", "svm cannot take several targets"),
        (f"gridsearch {FLAGS} --model ridge", "ridge cannot take several targets"),
        (f"fit {FLAGS} --compact --out m.hetk", "No compact or monotone model"),
        (f"fit {FLAGS} --likelihood poisson --out m.hetk", "--likelihood does not work"),
        (f"fit {FLAGS} --target cost --out m.hetk", "names 'cost' twice"),
    ],
)
def test_what_cannot_take_several_targets_says_so(hetk, command, message):
    alloys(60).to_csv("train.csv", index=False)
    assert message in hetk(command, 2).stderr
