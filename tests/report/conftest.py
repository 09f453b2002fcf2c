"""Small real runs, made once, with names that HTML, matplotlib and spreadsheets would misread."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from hetk_cli.cli.main import hetk as command

GRID = [
    {"kernel": "rbf", "C": [1, 10], "gamma": [0.1, 1]},
    {"kernel": "rbf", "alpha": [0.1, 10], "gamma": 0.3},
]


def run_command(*words):
    result = CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="session")
def odd_file(tmp_path_factory):
    rng = np.random.default_rng(0)
    level, x = rng.integers(3, size=120), rng.normal(size=120)
    amount = x**2 + level + rng.normal(0, 0.7, 120)
    frame = {
        "$a_$": x,
        "<b>x</b>": np.array(["=1+1", "$a_$", "<b>x</b>"])[level],
        "day": pd.date_range("2020-01-01", periods=120),
        "two": np.where(amount > 1.7, "=1+1", "$a_$"),
        "three": np.array(["<b>x</b>", "$a_$", "=1+1"])[np.digitize(amount, [1, 2.2])],
        "$y_$": amount,
    }
    path = tmp_path_factory.mktemp("tables") / "odd rows.csv"
    pd.DataFrame(frame).to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def search_odd_file(odd_file, tmp_path_factory):
    """Search the file once for each table name in `targets`, and return the run's folder."""

    def search(targets, time=None, **settings):
        folder, outcomes = tmp_path_factory.mktemp("search"), {"two", "three", "$y_$"}
        datasets = [
            {"name": name, "target": y, "drop": sorted(outcomes - {y}), "time": time}
            | {"path": str(shutil.copy(odd_file, folder / f"odd {y}.csv"))}
            for name, y in targets.items()
        ]
        config = {"datasets": datasets, "grid": GRID, "folds": 4, "holdout": 0.25, "jobs": 1}
        (folder / "config.yaml").write_text(yaml.safe_dump(config | settings))
        run_command("gridsearch", "--config", folder / "config.yaml", "--out", folder / "run")
        return folder / "run"

    return search


@pytest.fixture(scope="session")
def one_table(search_odd_file):
    encodings = ["ohe", "hetero", "target"]
    folder = search_odd_file({"<b>x</b>": "two"}, encodings=encodings, models=["svm"])
    run_command("report", folder)
    return folder


@pytest.fixture(scope="session")
def three_tables(search_odd_file):
    folder = search_odd_file(
        {"=1+1": "two", "NA": "three", "$a_$": "$y_$"},
        encodings=["hetero", "ohe", "target"],
        models=["ridge"],
        metric={"classification": "auc", "regression": "rmse"},
        repeats=2,
        folds=2,
        centres=30,
    )
    run_command("report", folder)
    return folder


@pytest.fixture
def copy_of_run(one_table, tmp_path):
    return shutil.copytree(one_table, tmp_path / "run", ignore=shutil.ignore_patterns("report*"))
