import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetk_cli import KernelRidge, drift, explain

pytestmark = pytest.mark.filterwarnings("ignore::hetk_cli.errors.DataWarning")


def source(rows, seed, normals=3):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, normals))).add_prefix("x")
    return frame.assign(
        skewed=np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
        count=rng.poisson(1, rows),
        rare=(rng.random(rows) < 0.01) * 1,
        colour=rng.choice(list("abcde"), rows, p=[0.5, 0.3, 0.15, 0.04, 0.01]),
        shop=[f"s{k}" for k in rng.zipf(1.3, rows)],
    )


def saved(frame):
    """A model as a file has it: with quantiles in place of its training rows."""
    model = KernelRidge(kernel="linear", intervals=False, group_copies=False)
    return pickle.loads(pickle.dumps(model.fit(frame, 2 * frame.x0 + frame.x1)))


@pytest.fixture(scope="module")
def model():
    return saved(source(1000, seed=0))


@pytest.mark.parametrize(
    ("training_rows", "new_rows", "normals", "draws"),
    [
        (60, 2000, 3, 20),
        pytest.param(60, 20_000, 3, 100, marks=pytest.mark.slow),
        pytest.param(2000, 30, 3, 100, marks=pytest.mark.slow),
        pytest.param(6000, 50_000, 3, 40, marks=pytest.mark.slow),
        pytest.param(500, 500, 100, 60, marks=pytest.mark.slow),
    ],
)
def test_fresh_samples_seldom_raise_an_alarm(training_rows, new_rows, normals, draws):
    alarms = [
        bool(
            drift(
                saved(source(training_rows, k, normals)), source(new_rows, 999 + k, normals)
            ).shifted
        )
        for k in range(draws)
    ]
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("column", ["x2", "skewed", "count"])
def test_half_a_deviation_in_500_rows_is_caught(model, column):
    for seed in range(1, 5):
        new = source(500, seed)
        new[column] += new[column].std() / 2
        assert drift(model, new).shifted == [column]


def test_gaps_and_new_levels_count_and_reliance_orders_the_shifts(model):
    new = source(500, seed=1)
    new[["x0", "x2"]] += 1
    new.loc[:99, ["x1", "colour"]] = np.nan, "violet"
    report = drift(model, new)
    assert set(report.shifted) == {"x0", "x1", "x2", "colour"}
    assert report.shifted[0] == "x0"
    assert f"The mean prediction is {model.predict(new).mean():.3f}" in repr(report)
    assert "<img" in report._repr_html_()
    assert "<img" in explain(model, new[:30])._repr_html_()


def test_the_command_fails_on_a_shift_only_if_asked(hetk):
    days = pd.date_range("2024-01-01", periods=1000)
    frame = source(1000, seed=0).assign(day=days, y=lambda frame: frame.x0)
    frame[:500].to_csv("train.csv", index=False)
    hetk("fit train.csv --target y --model ridge --compact --no-intervals --out m.hetk")
    new = frame[500:].drop(columns="y")
    new.to_csv("new.csv", index=False)
    assert "moved on in 'day'" in hetk("drift m.hetk new.csv --fail").stdout

    new.assign(x1=new.x1 + 0.5).to_csv("new.csv", index=False)
    hetk("drift m.hetk new.csv")
    assert "shifted in 'x1'" in hetk("drift m.hetk new.csv --fail --out watch", 1).stderr
    assert pd.read_csv("watch/drift.csv").column[0] == "x1"
    assert Path("watch/drift.html").exists()


def test_the_rows_of_a_group_count_once(hetk):
    for name, seed in ("train", 0), ("new", 1):
        people = source(40, seed, normals=8).assign(person=range(40), y=lambda frame: frame.x0)
        people.loc[people.index.repeat(20)].to_csv(f"{name}.csv", index=False)
    hetk("fit train.csv --target y --group person --model ridge --no-intervals --out m.hetk")
    hetk("drift m.hetk new.csv --fail")
    pd.read_csv("new.csv").drop(columns="person").to_csv("ungrouped.csv", index=False)
    hetk("drift m.hetk ungrouped.csv --fail", 1)
