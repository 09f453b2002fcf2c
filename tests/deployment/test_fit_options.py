import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score, r2_score

from hetk_cli import load_model
from hetk_cli.auto.gp import encoding
from hetk_cli.data.generated import homes_frame
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.runtime.limits import Deadline


@pytest.fixture
def homes(hetk):
    (frame := homes_frame(rows=300)).to_csv("homes.csv", index=False)
    return frame


def test_the_positive_class_is_printed_set_and_carried_over(search, hetk, loans):
    plain = search("--metric f1")
    assert "positive class, 'yes'" in plain.stdout and "class is 'yes'" in plain.stderr
    run = search("--metric f1 --positive no --class-weight balanced")
    assert "positive class, 'no'" in run.stdout and run.splits.equals(plain.splits)
    held, best = pd.read_csv("run/holdout.csv"), run.best.iloc[0]
    assert best.holdout_f1 == pytest.approx(f1_score(held.truth, held.prediction, pos_label="no"))
    precision = average_precision_score(held.truth == "no", held.score)
    assert best.holdout_average_precision == pytest.approx(precision)

    assert "class is 'no'" in hetk("fit loans.csv --from-run run --out m.hetk").stdout
    model = load_model("m.hetk")
    assert (model.positive, model.class_weight) == ("no", "balanced")
    again = clone(model).fit(loans.drop(columns="default"), loans["default"])
    assert model.classes_.tolist() == again.classes_.tolist() == ["no", "yes"]
    assert_allclose(model.decision_function(loans), again.decision_function(loans), atol=1e-9)
    said = hetk("fit loans.csv --from-run run --positive yes --out m.hetk")
    assert "another --positive" in said.stderr and "class is 'yes'" in said.stdout


def test_f1_of_the_common_class_draws_a_warning(search, loans):
    loans.assign(default=np.where(loans.debt > 12, "fraud", "ok")).to_csv("loans.csv", index=False)
    assert "Consider --positive fraud" in search("--metric f1 --positive ok").stderr


def test_binarize_sets_the_positive_class_against_the_rest(hetk, homes):
    hetk("fit homes.csv --target state --binarize --positive poor --out m.hetk")
    assert load_model("m.hetk").classes_.tolist() == ["not poor", "poor"]


def test_a_calibrated_model_writes_probabilities_and_follows_its_threshold(hetk, loans):
    said = hetk("fit loans.csv --target default --threshold cost=4 --out m.hetk")
    assert "above a probability of 0.2" in said.stdout and "Out of fold" in said.stderr
    hetk("predict m.hetk loans.csv --out out.csv")
    out = pd.read_csv("out.csv")
    assert list(out) == ["prediction", "score", "probability_no", "probability_yes"]
    assert ((out.prediction == "yes") == (out.probability_yes > 0.2)).all()
    assert_allclose(out.probability_yes, load_model("m.hetk").predict_proba(loans)[:, 1])
    assert "--calibrate" in hetk("predict m.hetk loans.csv --interval 0.9 --out out.csv", 2).stderr


def test_log_target_is_suggested_scored_in_own_units_and_carried_over(search, hetk, homes):
    keys = {"table": {"path": "homes.csv", "target": "price"}, "grid": [{"alpha": 0.3}]}
    plain, run = search(**keys), search("--log-target", **keys)
    assert "consider --log-target" in plain.stderr and "consider --log-target" not in run.stderr
    held, best = pd.read_csv("run/holdout.csv"), run.best.iloc[0]
    assert_allclose(held.truth, homes.price[held.row])
    assert best.holdout_r2 == pytest.approx(r2_score(held.truth, held.prediction))
    assert 0.6 < best.cv_r2 < best.train_r2 < 1 and best.cv_r2 != plain.best.cv_r2[0]

    hetk("fit homes.csv --from-run run --out m.hetk")
    hetk("predict m.hetk homes.csv --interval 0.9 --out out.csv")
    out, model = pd.read_csv("out.csv"), load_model("m.hetk")
    assert list(out) == ["prediction", "lower", "upper"] and model.log_target
    assert (out.lower > 0).all() and out.prediction.between(out.lower, out.upper).all()
    assert (out.upper - out.lower).corr(out.prediction) > 0.8
    assert_allclose(out[["lower", "upper"]], model.predict_interval(homes, 0.9))


def test_a_time_limit_caps_each_fit_and_gives_up_the_intervals(hetk, homes, monkeypatch):
    caps, fit = [], TrainingSet.fit
    monkeypatch.setattr(TrainingSet, "fit", lambda *args: caps.append(args[-1]) or fit(*args))
    hetk("fit homes.csv --target price --model svm --time-limit 100 --out m.hetk")
    assert len(caps) == 6 and max(caps) < 100
    said = hetk("fit homes.csv --target price --model svm --time-limit 0.001 --out m.hetk").stderr
    assert len(caps) == 7 and "no intervals" in said
    assert "Fit it again" in hetk("predict m.hetk homes.csv --interval 0.9 --out o.csv", 2).stderr


def test_a_time_limit_reaches_the_learnt_encoding(hetk, homes, monkeypatch):
    caps = []
    monkeypatch.setattr(encoding, "Deadline", lambda cap: caps.append(cap) or Deadline(1e-9))
    hetk("fit homes.csv --target price --encoding learnt --time-limit 100 --out m.hetk")
    assert len(caps) == 6 and max(caps) < 50  # the model, and five refits for its intervals


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("fit homes.csv --target price --class-weight balanced", "--weight COLUMN"),
        ("gridsearch --dataset homes.csv --target price --class-weight balanced", "--weight"),
        ("fit homes.csv --target price --calibrate", "--interval 0.9"),
        ("fit homes.csv --target price --threshold 0.2", "--interval 0.9"),
        ("fit homes.csv --target price --positive 1", "--task classification"),
        ("fit homes.csv --target price --model svm --centres 9", "--model ridge or logistic"),
        ("fit homes.csv --target price --param log_target=true", "Pass --log-target"),
        ("fit homes.csv --target price --weight price", "is the target"),
        ("fit homes.csv --target station_km --log-target", "'0.0' has no logarithm"),
        ("fit homes.csv --target state --log-target", "--task regression"),
        ("fit homes.csv --target state --threshold f1", "--binarize"),
        ("fit homes.csv --target state --threshold 20", "recall=0.8"),
        ("fit homes.csv --target state --positive poor", "--binarize"),
        ("fit homes.csv --target state --positive pour", "Did you mean 'poor'"),
    ],
)
def test_an_option_that_does_not_suit_says_which_would(hetk, homes, line, advice):
    homes.assign(station_km=homes.station_km - homes.station_km.min()).to_csv("homes.csv")
    assert advice in hetk(f"{line} --out out", 2).stderr
