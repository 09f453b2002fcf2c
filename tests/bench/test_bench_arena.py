from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from hetk_cli.bench.arena.elo import elo
from hetk_cli.data.generated import demo_frame


def test_elo_is_a_logistic_regression_on_the_games():
    errors = pd.DataFrame(np.random.default_rng(0).integers(5, size=(9, 4)) + np.arange(4))
    pairs = [(i, j) for i in range(4) for j in range(4) if i != j]
    wins = [(errors[i] < errors[j]).sum() + (errors[i] == errors[j]).sum() / 2 for i, j in pairs]
    X = np.array([np.eye(4)[i] - np.eye(4)[j] for i, j in pairs])
    model = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-10)
    logits = model.fit([*X, *-X], [1] * 12 + [0] * 12, np.tile(wins, 2) + 0.05).coef_[0]
    found = elo(errors.rename(columns={3: "RandomForest (default)"}))
    assert found.to_numpy() == pytest.approx(1000 + (logits - logits[3]) * 400 / np.log(10))


@pytest.mark.slow
def test_bench_arena_rates_auto_among_the_published(hetk):
    loans = demo_frame(rows=200).drop(columns="branch")
    for name in "ab":
        loans.assign(fold=loans.index % 3).to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"name": [*"ab"], "target": "outcome", "task": "binary"}).to_csv("tables.csv")
    line = "bench arena . --method kernels --apart b --out run"
    assert "must hold the published results" in hetk(line, 2).stderr
    published = {"name": [*"aabb"], "method": ["perfect", "coin"] * 2, "error": [0, 0.5] * 2}
    pd.DataFrame(published).assign(fit_seconds=9, predict_seconds=1).to_csv("published.csv")
    assert "has no table 'c'" in hetk(f"{line} --apart c", 2).stderr
    hetk(line)
    ratings = pd.read_csv("run/arena-elo.csv", index_col="method")
    assert list(ratings.index) == ["perfect", "kernels", "coin"] and ratings.seconds.coin == 10
    assert ratings.elo_apart.kernels == pytest.approx(1000) and Path("run/arena.png").exists()
