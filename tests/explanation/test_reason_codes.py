"""`predict --reasons`, and explanations of a model that keeps typical rows in place of its own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hetk_cli import KernelRidge, explain, load_model, save_model
from hetk_cli.explanation.reason_codes import ReasonCodes
from hetk_cli.fitting.fitted import Fitted

RANKS = (1, 2, 3)


@pytest.fixture
def few_values(hetk):
    """No column has over four values, so that a contribution is an exact mean over the rows."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "rooms": rng.choice([1.5, 2.5, 4, np.nan], 120),
            "town": rng.choice(["Arden", "Brill", "Dunn"], 120),
            "=floor": rng.choice([0.5, 3.5], 120),
        }
    )
    worth = frame.rooms.fillna(2) + 2 * (frame.town == "Dunn") - frame["=floor"] / 2
    frame.to_csv("new.csv", index=False)
    return frame, worth + rng.normal(0, 0.5, 120)


def falls(answer, frame):
    """By brute force: of shape (rows, outputs) for each column."""

    def typical(name):
        shares = frame[name].value_counts(normalize=True, dropna=False)
        return sum(share * answer(frame.assign(**{name: cell})) for cell, share in shares.items())

    return {name: answer(frame) - typical(name) for name in frame}


@pytest.mark.filterwarnings("ignore:'rooms' is empty")
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_reasons_are_the_columns_that_push_most_towards_the_answer(hetk, few_values, classes):
    frame, worth = few_values
    y = pd.qcut(worth, classes, list("abc")[:classes]) if classes else worth
    frame.assign(y=y).to_csv("train.csv", index=False)
    flags = {0: "ridge", 2: "logistic --threshold 0.3 --positive a", 3: "logistic"}[classes]
    hetk(f"fit train.csv --target y --model {flags} --keep-rows --out m.hetk")
    hetk("predict m.hetk new.csv --reasons 3 --out p.parquet")
    model, found = load_model("m.hetk"), pd.read_parquet("p.parquet")
    if classes:
        own, towards = (np.arange(120), model.classes_.searchsorted(found.prediction)), np.ones(120)
        shares = pd.DataFrame({k: v[own] for k, v in falls(model.predict_proba, frame).items()})
    else:
        shares = pd.DataFrame(falls(model.predict, frame))
        towards = np.sign(found.prediction - found.prediction.mean())
    for row, sign in enumerate(towards):
        pushes = (sign * shares.loc[row]).sort_values(ascending=False).loc[lambda each: each > 0]
        names = found.loc[row, [f"reason_{k}" for k in RANKS]].dropna()
        amounts = found.loc[row, [f"contribution_{k}" for k in RANKS]].dropna()
        assert list(names) == list(pushes.index)
        assert list(amounts) == pytest.approx(list(sign * pushes), abs=1e-6)


def test_a_rows_reasons_do_not_depend_on_its_file(hetk, few_values):
    frame, worth = few_values
    save_model(KernelRidge(intervals=False).fit(frame, worth), "m.hetk")
    frame[7:8].to_csv("one.csv", index=False)
    hetk("predict m.hetk new.csv --reasons 9 --out all.csv")
    hetk("predict m.hetk one.csv --reasons 9 --out own.csv")
    among, alone = pd.read_csv("all.csv"), pd.read_csv("own.csv")
    assert alone.loc[0].dropna().to_dict() == pytest.approx(among.loc[7].dropna().to_dict())
    assert set(among.reason_1.dropna()) == {"rooms", "town", "'=floor"}
    assert among.columns[-1] == "contribution_3"


def test_a_linear_effect_is_the_slope_times_the_distance_from_the_mean(sales):
    X, y = sales[0].drop(columns="price"), sales[0].price
    fitted = KernelRidge(kernel="linear", alpha=1e-3, intervals=False).fit(X, y).fitted_
    raw = fitted.inputs.schema.rows(X)
    found = ReasonCodes(fitted, 1)(raw, fitted.scores(raw))
    is_area = found.reason_1 == "area"
    assert is_area.mean() > 0.6 and "noise" not in set(found.reason_1)
    expected = 2 * (X.area - X.area.mean())[is_area].to_numpy()
    assert found.contribution_1[is_area].to_numpy() == pytest.approx(expected, abs=5)


def test_words_and_dates_can_be_reasons(hetk):
    rng = np.random.default_rng(0)
    is_red, days = rng.random(150) < 0.5, rng.integers(0, 300, 150)
    notes = [f"a {'red' if red else 'blue'} door at number {k}" for k, red in enumerate(is_red)]
    frame = pd.DataFrame({"note": notes, "day": pd.Timestamp("2024") + pd.to_timedelta(days, "D")})
    frame.assign(y=10 * is_red + days / 15).to_csv("t.csv", index=False)
    hetk("fit t.csv --target y --model auto --text note --param metric_steps=5 --out m.hetk")
    hetk("predict m.hetk t.csv --reasons 1 --out p.csv")
    reasons = pd.read_csv("p.csv").reason_1
    assert set(reasons[abs(days - 150) < 20]) == {"note"}
    assert set(reasons[abs(days - 150) > 130]) == {"day"}


def test_typical_cells_stand_in_for_the_training_rows(few_values, monkeypatch, tmp_path):
    frame, worth = few_values
    model = KernelRidge(intervals=False).fit(frame, worth)
    full, raw = model.fitted_, model.inputs_.schema.rows(frame)
    cells, expected = full.typical_cells(), ReasonCodes(full, 2)(raw, full.scores(raw))
    model.fitted_ = replace(full, examples=None, kernel=None)
    monkeypatch.setattr(Fitted, "typical_cells", lambda self: cells)
    pd.testing.assert_frame_equal(ReasonCodes(model.fitted_, 2)(raw, full.scores(raw)), expected)

    found = explain(model, frame[:1], rows=[0])
    assert found.baselines.baseline[0] == pytest.approx(model.predict(frame).mean())
    assert found.precedents.empty
    page = found.save(tmp_path).read_text("utf-8")
    assert "120 typical rows" in page and "no precedents" in page


def test_a_model_with_nothing_to_compare_with_says_so(hetk, few_values):
    model = KernelRidge(intervals=False).fit(*few_values)
    model.fitted_ = replace(model.fitted_, examples=None)
    save_model(model, "m.hetk")
    assert "Fit it again" in hetk("predict m.hetk new.csv --reasons 1 --out p.csv", 2).stderr
