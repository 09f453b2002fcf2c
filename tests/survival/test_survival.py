import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifetimes import customers, true_survival

from hetk_cli import AutoKernelSurvival, evaluate, load_model, save_model
from hetk_cli.errors import DataWarning, InputError

FEATURES = ["fee", "plan", "noise"]
FLAGS = "train.csv --target days --event left"
QUICK = "--param metric_steps=3"
NEW = customers(300, seed=1)


@pytest.fixture(scope="module")
def model():
    frame = customers(600)
    return AutoKernelSurvival().fit(frame[FEATURES], frame[["left", "days"]])


def test_curves_are_near_the_truth_and_never_rise(model):
    times = np.linspace(0, 250, 60)
    curves = model.predict_survival(NEW, times)
    assert np.abs(curves - true_survival(NEW, times)).mean() < 0.035
    assert (np.diff(curves) <= 0).all()
    assert np.diff(curves).min() > -0.25


def test_a_time_past_follow_up_is_said_to_be_so(model):
    with pytest.warns(DataWarning, match="past the longest follow-up"):
        late = model.predict_survival(NEW[:3], [1000, 2000])
    assert late[:, 0].tolist() == late[:, 1].tolist()
    with pytest.raises(InputError, match="Times are numbers from 0"):
        model.predict_survival(NEW, [-1])


def test_y_may_be_a_structured_array_or_have_its_time_first(model):
    y = NEW[["left", "days"]]
    structured = y.astype({"left": bool}).to_records(index=False)
    assert model.score(NEW, y) > 0.7
    assert model.score(NEW, y) == model.score(NEW, structured) == model.score(NEW, y.iloc[:, ::-1])
    found = evaluate(model, NEW, structured).metrics.set_index("metric").value
    assert found["concordance"] == pytest.approx(model.score(NEW, y))


def test_a_saved_or_pickled_model_gives_the_same_curves(model, tmp_path):
    save_model(model, tmp_path / "m.hetk")
    for opened in load_model(tmp_path / "m.hetk"), pickle.loads(pickle.dumps(model)):
        assert (opened.predict_survival(NEW, [90]) == model.predict_survival(NEW, [90])).all()


def test_an_effect_may_reverse_with_time():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"surgery": rng.integers(0, 2, 1500), "noise": rng.normal(size=1500)})
    lives = rng.weibull(np.where(X.surgery, 0.6, 3))
    y = pd.DataFrame({"event": lives < 3, "time": lives.clip(max=3)})
    model = AutoKernelSurvival(metric_steps=10).fit(X, y)
    without, after = model.predict_survival(X.iloc[:2].assign(surgery=[0, 1]), [0.4, 1.6])
    assert without[0] > after[0] + 0.2
    assert without[1] < after[1] - 0.1


def test_the_commands_take_a_table_from_fit_to_reasons(hetk):
    frame = customers(240).assign(shop=np.arange(240) // 3, w=1 + np.arange(240) % 2)
    frame.loc[:4, "days"] = 0
    frame.replace({"left": {0: "No", 1: "Yes"}}).to_csv("train.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    fitted = hetk(f"fit {FLAGS} --group shop --weight w {QUICK} --out m.hetk")
    assert "seen where 'left' is 'Yes'" in fitted.stderr
    assert "concordance" in fitted.stdout

    predicted = hetk("predict m.hetk new.csv --at 30,365.5,5000 --out -")
    risks = pd.read_csv(io.StringIO(predicted.stdout))
    assert (risks.risk_30 < risks["risk_365.5"]).all()
    assert "past the longest follow-up" in predicted.stderr
    assert "--at" in hetk("predict m.hetk new.csv --interval 0.9 --out -", 2).stderr

    hetk("evaluate m.hetk new.csv --out review")
    assert set(pd.read_csv("review/metrics.csv").metric) == {"concordance", "integrated_brier"}
    assert Path("review/evaluation/survival.png").exists()
    assert hetk("explain m.hetk new.csv").stdout.splitlines()[2].startswith("fee")


def test_a_search_scores_auto_on_a_test_file(hetk):
    customers(150).to_csv("train.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    Path("c.yaml").write_text("grid: [{model: auto, metric_steps: 2}]")
    hetk(f"gridsearch {FLAGS} --config c.yaml --test new.csv --folds 2 --no-plot --out run")
    assert pd.read_csv("run/best.csv").holdout_concordance.item() > 0.65


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"days": lambda f: f.days - 5}, "", "is negative"),
        ({"left": 0}, "", "No row of 'left' has an event"),
        ({"left": lambda f: f.left + (f.fee > 1)}, "", "has 3 values"),
        ({"left": lambda f: f.left + 1}, "", "Name that value with --positive"),
        ({"left": lambda f: f.left.replace(0, np.nan)}, "", "either '1.0' or empty"),
        ({}, "--model svm", "svm cannot take a time to an event"),
        ({}, "--compact", "No compact or monotone model"),
        ({}, "--log-target", "--log-target does not work"),
    ],
)
def test_what_cannot_be_learnt_stops_before_any_work(hetk, change, flags, message):
    customers(200).assign(**change).to_csv("train.csv", index=False)
    assert message in hetk(f"fit {FLAGS} {flags} --out m.hetk", 2).stderr


@pytest.mark.parametrize(
    ("labels", "flags"), [((1, 2), "--positive 2"), (("alive", "dead"), ""), ((False, True), "")]
)
def test_the_value_that_means_seen_is_named(hetk, labels, flags):
    frame = customers(100)
    frame.assign(left=np.take(labels, frame.left)).to_csv("train.csv", index=False)
    said = hetk(f"inspect {FLAGS} {flags}").stdout
    assert f"'left' is '{labels[1]}', in {frame.left.mean():.1%}" in said
