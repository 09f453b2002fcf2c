from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml


@pytest.fixture
def loans(hetk):
    """A small mixed table, saved as loans.csv in the working folder."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": rng.normal(50, 10, 300).round(2),
            "debt": rng.exponential(5, 300).round(2),
            "region": rng.choice(list("abcde"), 300),
            "branch": [f"b{k}" for k in rng.integers(0, 60, 300)],
        }
    )
    risk = frame.debt / 4 - (frame.income - 50) / 10 + (frame.region < "c") + rng.normal(size=300)
    frame["default"] = np.where(risk > 1.8, "yes", "no")
    frame.loc[::17, "income"] = np.nan
    frame.loc[::13, "region"] = np.nan
    frame.to_csv("loans.csv", index=False)
    return frame


@pytest.fixture
def configure(loans):
    """Write run.yaml: a quick search of loans.csv, with these keys changed."""

    def write(**keys):
        table = {"path": "loans.csv", "target": "default"} | keys.pop("table", {})
        grid = [{"kernel": "rbf", "C": [1, 10], "gamma": [0.03, 0.3]}]
        config = {"datasets": [table], "encodings": ["hetero"], "grid": grid, "out": "run"}
        Path("run.yaml").write_text(yaml.safe_dump(config | keys, sort_keys=False))

    return write


@pytest.fixture
def search(hetk, configure):
    """Run that search. The result has the run's tables as `cv`, `best` and `splits`."""

    def run(flags="", status=0, **keys):
        configure(**keys)
        result = hetk(f"gridsearch --config run.yaml --no-plot {flags}", status)
        for name in ("cv", "best", "splits") if status < 2 else ():
            setattr(result, name, pd.read_csv(f"{keys.get('out', 'run')}/{name}.csv"))
        return result

    return run
