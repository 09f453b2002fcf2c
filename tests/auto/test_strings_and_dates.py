import numpy as np
import pandas as pd
import pytest

from hetk_cli import AutoKernelRegressor, KernelRidge, load_model
from hetk_cli.data.columns.text import reads_as_text

RNG = np.random.default_rng(0)
ROWS = 160


def fresh_score(model, column, y):
    X = pd.DataFrame({"x": column})
    return model.fit(X[:120], y[:120]).score(X[120:], y[120:])


def test_unseen_titles_are_placed_by_their_spelling():
    ranks = RNG.integers(0, 3, ROWS)
    titles = [f"{['Junior', 'Senior', 'Chief'][rank]} clerk {k}" for k, rank in enumerate(ranks)]
    assert fresh_score(AutoKernelRegressor(metric_steps=5), titles, ranks) > 0.9
    assert fresh_score(KernelRidge(encoding="learnt", alpha=0.01), titles, ranks) > 0.9
    assert fresh_score(KernelRidge(), titles, ranks) < 0.1


def test_an_amount_with_a_unit_is_read_as_a_number_too():
    sizes = RNG.integers(600, 3000, ROWS)
    assert fresh_score(AutoKernelRegressor(metric_steps=5), [f"{s} CC" for s in sizes], sizes) > 0.9


@pytest.mark.parametrize("part", ["day_of_week", "month", "hour"])
def test_a_date_offers_its_parts(part):
    times = pd.to_datetime(RNG.integers(-(10**9), 10**9, ROWS), unit="s")
    y = np.asarray(getattr(times, part) % 7 > 4, float)
    assert fresh_score(KernelRidge(kernel="laplace", encoding="learnt", alpha=0.01), times, y) > 0.7


@pytest.mark.parametrize(
    ("pattern", "is_text"),
    [
        ("Police Officer {}", True),
        ("{} CC", True),
        ("k{}", False),
        ("customer_{}", False),
        ("3fa85f64-{}", False),
    ],
)
def test_words_and_amounts_are_text_and_codes_are_not(pattern, is_text):
    assert reads_as_text([pattern.format(k) for k in range(100, 200)]) == is_text


def test_a_declared_text_is_no_row_id_and_stays_text_in_the_model(hetk, loans):
    loans.assign(code=[f"z{k}" for k in range(300)]).to_csv("coded.csv", index=False)
    assert "row id" in hetk("inspect coded.csv --target default").output
    assert "row id" not in hetk("inspect coded.csv --target default --text code").output
    hetk("fit coded.csv --target default --text code --out model.hetk")
    assert load_model("model.hetk").inputs_.schema.text == ("code",)
