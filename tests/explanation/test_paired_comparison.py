import numpy as np
import pandas as pd
import pytest

from hetk_cli import KernelRidge, evaluate


def rows(count, seed, group_size=1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count // group_size, 2)).repeat(group_size, axis=0)
    return X, X[:, 0] + 0.5 * X[:, 1] + rng.normal(size=len(X))


@pytest.fixture(scope="module")
def models():
    X, y = rows(300, seed=0)
    return [KernelRidge(kernel="linear", alpha=a, intervals=False).fit(X, y) for a in (1, 300)]


@pytest.mark.slow
@pytest.mark.parametrize("group_size", [1, 5])
def test_the_interval_holds_the_true_difference(models, group_size):
    X, y = rows(400_000, seed=1)
    truth = -np.diff([np.sqrt(np.mean(np.square(each.predict(X) - y))) for each in models])[0]
    held = []
    for seed in range(2, 202):
        X, y = rows(300, seed, group_size)
        found = evaluate(models[0], X, y, groups=np.arange(300) // group_size, against=models[1])
        line = found.differences.set_index("metric").loc["rmse"]
        held.append(line.low <= truth <= line.high)
    assert 0.91 <= np.mean(held) <= 0.99


def test_the_sentence_follows_the_evidence(models):
    better, worse = models
    X, y = rows(300, seed=1)
    found = evaluate(better, X, y, against=worse)
    assert "favours this model" in repr(found)
    assert "favours the other model" in repr(evaluate(worse, X, y, against=better))
    assert "favours neither" in repr(evaluate(better, X, y, against=better))
    line = found.differences.set_index("metric").loc["r2"]
    assert line.difference == pytest.approx(better.score(X, y) - worse.score(X, y))
    assert "favours this model" in found._repr_html_()


def test_the_command_compares_by_subgroup_under_one_positive_class(hetk, loans):
    hetk("fit loans.csv --target default --model logistic --out new.hetk")
    hetk("fit loans.csv --target default --model logistic --positive no --out old.hetk")
    hetk("evaluate new.hetk loans.csv --against old.hetk --by region --out review")
    differences = pd.read_csv("review/differences.csv")
    assert differences.subgroup.nunique() == 7
    assert differences[differences.metric == "recall"].difference.abs().max() < 1e-6

    hetk("fit loans.csv --target debt --model ridge --out debt.hetk")
    assert (
        "same kind of target" in hetk("evaluate new.hetk loans.csv --against debt.hetk", 2).stderr
    )
