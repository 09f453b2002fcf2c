import itertools
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import assert_close
from sklearn.base import is_classifier
from sklearn.inspection import permutation_importance

from hetk_cli import KernelLogisticRegression, KernelRidge, explain, load_model
from hetk_cli.errors import InputError
from hetk_cli.estimators.kernel_models import ESTIMATORS
from hetk_cli.evaluation.cases import from_python
from hetk_cli.explanation.effects import effect
from hetk_cli.explanation.reasons import find_reasons

COLUMNS = ["noise", "area", "town", "age"]


@pytest.fixture(scope="module")
def additive(sales):
    return KernelRidge(kernel="linear", alpha=1e-6).fit(sales[0][COLUMNS], sales[0].price)


@pytest.fixture
def few_probes(monkeypatch):
    monkeypatch.setattr("hetk_cli.explanation.model_output.ModelOutput.affordable", lambda *_: 0)


def test_importance_is_scikit_learns(sales, additive):
    new = sales[1]
    table = explain(additive, new, new.price).importance.set_index("column").importance
    expected = permutation_importance(
        additive, new[COLUMNS], new.price, n_repeats=20, random_state=0
    )
    assert list(table.index) == ["area", "town", "age", "noise"]
    assert table[COLUMNS].to_numpy() == pytest.approx(expected.importances_mean, rel=0.1, abs=1e-3)


def test_a_sample_that_favours_a_rare_class_gives_the_importance_of_all_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 2)), columns=["a", "b"])
    y = X.a + X.b / 2 > 1.5
    model = KernelLogisticRegression(kernel="linear", C=100).fit(X[:300], y[:300])
    whole = explain(model, X, y, metric="accuracy").importance
    monkeypatch.setattr("hetk_cli.explanation.importance._MOST_DRAWS", 1000)
    sampled = explain(model, X, y, metric="accuracy").importance
    assert sampled.importance.to_numpy() == pytest.approx(whole.importance, abs=0.025)


@pytest.mark.parametrize("rows", [3, 150])
def test_without_targets_importance_is_the_change_in_the_answer(sales, additive, rows):
    table = explain(additive, sales[1][:rows]).importance.set_index("column").importance
    assert table["area"] == pytest.approx(2 * 170 / 3, rel=0.1)  # two uniform draws lie 1/3 apart
    assert table["noise"] < 2


def test_effects_are_mean_predictions(sales, additive):
    cases, rng = from_python(additive, sales[1], None, None)[0], np.random.default_rng(0)
    for name in "area", "town":
        found = effect(cases, name, rng)
        means = [additive.predict(sales[1].assign(**{name: v})).mean() for v in found.values]
        assert_close(found.means[:, 0], means)


def test_contributions_are_shapley_values(sales):
    train, new = sales
    model = KernelRidge().fit(train[COLUMNS], train.area * train.age * (train.town == "Dunn"))
    row = new[new.town == "Dunn"].iloc[0]

    def worth(names):
        return model.predict(train.assign(**row[list(names)])).mean()

    exact = {
        name: sum(
            (worth([*others, name]) - worth(others)) / (4 * math.comb(3, size))
            for size in range(4)
            for others in itertools.combinations([c for c in COLUMNS if c != name], size)
        )
        for name in COLUMNS
    }
    reasons = explain(model, new, rows=row.name)
    shares = reasons.contributions.set_index("column").contribution.to_dict()
    assert shares == pytest.approx(exact, abs=0.03 * max(map(abs, exact.values())))
    assert reasons.baselines.baseline[0] == pytest.approx(worth([]))


@pytest.mark.usefixtures("few_probes")
@pytest.mark.parametrize("kind", ESTIMATORS.values())
def test_every_models_contributions_add_up(sales, kind):
    train, new = sales[0][:100], sales[1][:30].assign(age=np.nan, town=["Elsewhere", None] * 15)
    encoding = {"svm": "ohe", "ridge": "target"}.get(kind.model)
    model = kind(encoding=encoding) if encoding else kind()
    model.fit(train[COLUMNS], train.price // 150 if is_classifier(model) else train.price)
    with pytest.warns(match="empty"):
        reasons = explain(model, new, rows=[0, 5])
        method = next(
            m for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m)
        )
        outputs = getattr(model, method)(new).reshape(30, -1).max(axis=1)[[0, 5]]
    sums = reasons.contributions.groupby("row").contribution.sum().to_numpy()
    assert_close(sums + reasons.baselines.baseline, outputs)
    assert_close(reasons.baselines.value, outputs)
    assert len(reasons.precedents) == 10


@pytest.mark.parametrize("flags", ["--model auto", "--model ridge --encoding learnt --log-target"])
def test_a_learnt_metric_shows_its_warps_and_picks_precedents_by_them(hetk, flags, few_probes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(0, 10, 400), "noise": rng.normal(size=400)}).round(3)
    frame["y"] = 3 + np.tanh(2 * (frame.x - 7)) + rng.normal(0, 0.05, 400)
    frame.to_csv("train.csv", index=False)
    hetk(f"fit train.csv --target y {flags} --no-intervals --out m.hetk")
    model, row = load_model("m.hetk"), pd.DataFrame({"x": [7.0], "noise": [0.0]})
    reasons = find_reasons(from_python(model, row, None, None)[0], [0], None, seed=0)
    low, middle, high = np.diff(np.interp([0, 6, 8, 10], *reasons.warps["x"])) / [6, 2, 2]
    assert middle > 2 * max(low, high)
    (found,) = reasons.rows
    assert (frame.x[found.precedents.positions] - 7).abs().max() < 0.4
    _, shares, baseline, _ = found.contributions
    assert shares.sum() + baseline == pytest.approx(model.predict(row)[0], rel=1e-5)


def test_precedents_are_the_nearest_rows_of_the_training_file(hetk, sales, undrawn):
    train = sales[0].assign(price=sales[0].price.mask(sales[0].index % 7 == 0))
    train = train.assign(row=pd.date_range("2020-01-01", periods=250).astype(str))
    train.to_csv("train.csv", index=False)
    train[40:42].drop(columns="price").assign(noise=[train.noise[40], 1e4]).to_csv("new.csv")
    hetk("fit train.csv --target price --model ridge --no-intervals --out m.hetk")
    hetk("explain m.hetk new.csv --row 0 --row 1 --training train.csv --out out")
    found = pd.read_csv("out/precedents.csv")
    cells = found.drop(columns="row").rename(columns={"row (cell)": "row"})[list(train)]
    pd.testing.assert_frame_equal(cells, train.loc[found.training_row].reset_index(drop=True))

    known = train.dropna().assign(row=lambda frame: frame.index)
    numbers = known[["noise", "area", "age", "row"]]
    distances = (((numbers - numbers.loc[40]) / numbers.std(ddof=0)) ** 2).sum(axis=1)
    distances += 2 * (known.town != known.town[40])
    assert found.training_row[:5].tolist() == distances.nsmallest(5).index.tolist()
    assert found.similarity[0] == 1 and found.similarity[:5].is_monotonic_decreasing
    assert found.training_row[5] == known.noise.idxmax()  # though every similarity rounds to 0

    hetk("explain m.hetk new.csv --out out")
    assert [path.name for path in Path("out").glob("*.csv")] == ["importance.csv"]


def test_a_model_without_training_rows_is_explained_on_the_given_ones(sales):
    train, new = sales
    model = KernelRidge().fit(train[COLUMNS], train.price)
    model.fitted_ = replace(model.fitted_, examples=None)
    reasons = explain(model, new, rows=[0])
    assert reasons.baselines.baseline[0] == pytest.approx(model.predict(new).mean())
    assert reasons.precedents.empty
    with pytest.raises(InputError, match="too few"):
        explain(model, new[:2])


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"rows": [150]}, "from 0 to 149"),
        ({"rows": [-1]}, "from 0 to 149"),
        ({"metric": "auc"}, "Choose from: r2"),
        ({"metric": "mae", "y": None}, "needs at least 20 rows with targets"),
    ],
)
def test_what_cannot_be_explained_is_named(sales, additive, asked, message):
    with pytest.raises(InputError, match=message):
        explain(additive, sales[1], **{"y": sales[1].price} | asked)


def test_inspect_describes_a_model(hetk, loans):
    hetk("fit loans.csv --target default --model logistic --threshold 0.2 --out m.hetk")
    told = " ".join(hetk("inspect m.hetk").stdout.split())
    assert "classification of 'default', trained on 300 rows" in told and "model=logistic" in told
    assert "'yes', predicted above a probability of 0.2" in told
    assert f"income numeric 18 {loans.income.min()} to {loans.income.max()}" in told
    assert "region categorical 24 5 levels: a, b, c, d, e" in told
    assert load_model("m.hetk").threshold_ == 0.2
