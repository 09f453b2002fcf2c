import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.metrics import mean_poisson_deviance, mean_tweedie_deviance

import hetk_cli
from hetk_cli import AutoKernelRegressor
from hetk_cli.auto.gp.likelihoods import Normal, StudentT, Tweedie
from hetk_cli.errors import InputError
from hetk_cli.targets.numbers import Amount, Count, NumberWithOutliers
from hetk_cli.targets.targets import Targets

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")
QUICK = "--param metric_steps=3"


def policies(rows, seed=0):
    """Columns, the true mean count, overdispersed counts, and their costs."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(18, 80, rows), "zone": rng.choice(list("abc"), rows)})
    X["years"] = rng.uniform(0.1, 3, rows)
    mean = (X.years * np.exp(((X.age - 50) / 25) ** 2 + (X.zone == "a") - 1.5)).to_numpy()
    claims = rng.poisson(mean * rng.gamma(2, 0.5, rows))
    return X, mean, claims, rng.gamma(2 * claims, 150)


@pytest.mark.parametrize(
    ("made", "kind"), [(Tweedie, Count()), (Tweedie, Amount()), (StudentT, NumberWithOutliers())]
)
def test_the_gradient_of_a_loss_matches_its_differences(made, kind):
    rng, rows, theta = np.random.default_rng(0), np.arange(40), np.zeros(1)
    likelihood, weights = (
        made(Targets(rng.poisson(2, 40).astype(float), kind)),
        rng.uniform(0.5, 2, 40),
    )
    means, step = rng.normal(size=(2, 40, 1))
    before, at, after = (
        likelihood.loss(rows, weights, Normal(means + by * step, np.ones(40)), theta)
        for by in (-1e-5, 0, 1e-5)
    )
    assert (after.value - before.value) / 2e-5 == pytest.approx(np.vdot(at.by_mean, step), rel=1e-4)


@pytest.mark.parametrize(("likelihood", "unit"), [("poisson", 1), ("tweedie", 300)])
def test_counts_and_amounts_get_their_mean_and_their_distribution(likelihood, unit):
    (X, _, *ys), (new, mean, *truths) = policies(1500), policies(20_000, 1)
    y, truth = (each[likelihood == "tweedie"] for each in (ys, truths))
    model = AutoKernelRegressor(exposure="years").fit(X, y)
    assert model.fitted_.likelihood == likelihood
    predicted, std = model.predict(new, return_std=True)
    assert np.abs(np.log(predicted / (unit * mean))).mean() < 0.2
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-3)
    assert np.sqrt(np.mean(((truth - predicted) / std) ** 2)) == pytest.approx(1, abs=0.15)
    levels = np.array([0.05, 0.5, 0.75, 0.9, 0.99])
    gaps = (quantiles := model.predict_quantiles(new, levels)) - truth[:, None]
    assert ((gaps > 0).mean(axis=0) < levels + 0.02).all()
    assert ((gaps >= 0).mean(axis=0) > levels - 0.02).all()
    assert quantiles.min() == 0 and (quantiles % 1).any() == (likelihood == "tweedie")

    longer = model.predict(new[:50].assign(years=7 * new.years))
    assert longer == pytest.approx(7 * model.predict(new[:50]), rel=1e-12)
    idle = new.iloc[0].to_dict() | {"years": 0}
    assert model.predict(idle, return_std=True) == (0, 0) and not model.predict_interval(idle).any()


def test_a_few_wild_targets_are_named_and_do_not_sway_student(hetk):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 1300)
    price = 100 + 20 * np.sin(x) + 5 * x + rng.normal(0, 3, 1300)
    table = pd.DataFrame(
        {"x": x, "price": np.where(np.isin(range(1300), [7, 90, 400]), 100, 1) * price}
    )
    table[:600].to_csv("t.csv", index=False)
    said = hetk("inspect t.csv --target price").stderr
    assert "--likelihood student" in said
    assert {*re.search(r"row\(s\) (.*) \(from", said)[1].split(", ")} == {"7", "90", "400"}
    assert "outlier" not in hetk("fit t.csv --target price --likelihood student --out m").stderr
    model = hetk_cli.load_model("m")
    assert np.sqrt(np.mean((model.predict(table[600:]) - price[600:]) ** 2)) < 3.3
    lower, upper = model.predict_interval(table[600:]).T
    assert 0.85 < np.mean((lower < price[600:]) & (price[600:] < upper)) < 0.95
    assert np.median(upper - lower) < 1.2 * 2 * scipy.stats.norm.ppf(0.95, scale=3)


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.slow
def test_a_target_that_was_never_negative_gets_nothing_negative(compact):
    x = np.random.default_rng(0).uniform(0, 10, (2300, 2))
    model = AutoKernelRegressor(compact=compact, metric_steps=5)
    model.fit(x[:300], np.where(x[:300, 0] > 7, 100 * x[:300, 1], 0))
    assert model.predict(x[300:]).min() == 0 == model.predict_interval(2 * x[300:]).min()


def test_the_hints_lead_to_deviances_that_equal_scikit_learns(hetk):
    X, _, claims, costs = policies(300)
    for y, name, deviance in [
        (np.minimum(claims, 3), "poisson", mean_poisson_deviance),
        (costs, "tweedie", lambda *both: mean_tweedie_deviance(*both, power=1.5)),
    ]:
        X.assign(y=y).to_csv("t.csv", index=False)
        assert f"--likelihood {name}" in hetk("inspect t.csv --target y").stdout
        assert f"--likelihood {name}" in hetk(f"fit t.csv --target y {QUICK} --out m").stderr
        assert (
            "model=auto" in hetk(f"fit t.csv --target y --likelihood {name} {QUICK} --out m").stdout
        )
        model = hetk_cli.load_model("m")
        found = hetk_cli.evaluate(model, X, y).metrics.set_index("metric").value
        assert found[f"{name}_deviance"] == pytest.approx(deviance(y, model.predict(X)))


def test_a_search_ranks_by_deviance_and_its_winner_keeps_the_exposure(hetk):
    X, _, claims, _ = policies(300)
    X.assign(y=claims, years=X.years.mask(X.index == 5, 0)).to_csv("t.csv", index=False)
    grid = "grid: [{model: ridge, alpha: [1, 30]}, {model: auto, metric_steps: 3}]"
    Path("c.yaml").write_text(f"{grid}\nfolds: 2\nencodings: hetero\nexposure: years")
    hetk("gridsearch t.csv --target y --config c.yaml --no-plot --out run")
    best = pd.read_csv("run/best.csv")
    assert set(best.metric) == {"poisson_deviance"} and best.cv_poisson_deviance.notna().all()
    assert best.train_r2.min() > 0.1
    assert "Dropped 1 rows: their exposure is 0" in hetk("fit t.csv --from-run run --out m").stderr
    hetk("predict m t.csv --out p.csv")
    assert np.flatnonzero(pd.read_csv("p.csv").prediction == 0).tolist() == [5]
    assert "years" in hetk("explain m t.csv --row 0").stdout


def test_a_compact_model_of_counts_is_exported_with_its_exposure(hetk):
    import onnxruntime

    X, _, claims, _ = policies(400)
    X.assign(y=claims).to_csv("t.csv", index=False)
    hetk(f"fit t.csv --target y --exposure years --model auto --monotone age=up --out m {QUICK}")
    hetk("export m --out m.onnx")
    feed = {name: X[name].to_numpy(object if name == "zone" else float) for name in X}
    (found,), model = (
        onnxruntime.InferenceSession("m.onnx").run(None, feed),
        hetk_cli.load_model("m"),
    )
    assert found == pytest.approx(model.predict(X), rel=1e-5)
    assert found.sum() == pytest.approx(claims.sum(), rel=0.05)
    assert not (model.predict_interval(X) % 1).any()


@pytest.mark.parametrize(
    ("column", "cell", "flags", "message"),
    [
        ("y", -1, "--likelihood poisson", "Column 'y', row 6: '-1' is negative"),
        ("years", -2, "--exposure years", "Column 'years', row 6: '-2.0' is no exposure"),
        ("years", np.nan, "--exposure years", "row 6"),
        ("y", 1, "--exposure y", "no other role"),
        ("y", 1, "--exposure zone", "'zone'"),
        ("y", 1, "--likelihood poisson --task classification", "for a regression"),
    ],
)
def test_what_a_likelihood_rules_out_is_refused_by_row(hetk, column, cell, flags, message):
    X, _, claims, _ = policies(30)
    (table := X.assign(y=claims)).loc[4, column] = cell
    table.to_csv("t.csv", index=False)
    assert message in hetk(f"fit t.csv --target y --out m {flags}", 2).stderr


def test_python_refuses_the_same():
    X, _, claims, _ = policies(30)
    model, bad = AutoKernelRegressor(exposure="years", metric_steps=1), X.index == 4
    with pytest.raises(InputError, match="'years', row 4"):
        model.fit(X, claims).predict(X.assign(years=X.years.mask(bad, -1)))
    with pytest.raises(InputError, match="'y', row 4"):
        model.set_params(likelihood="tweedie").fit(X, np.where(bad, -1, claims))
    with pytest.raises(InputError, match="Did you mean 'years'"):
        model.set_params(exposure="year").fit(X, claims)
