import json
from contextlib import nullcontext

import pandas as pd
import pytest

from hetk_cli.bench.harness.worker import Worker
from hetk_cli.data.generated import demo_frame


@pytest.fixture
def loans(tmp_path):
    """The `datasets` entry of a small file with numbers, many levels and missing values."""
    demo_frame(240).to_csv(tmp_path / "loans.csv", index=False)
    return {"path": str(tmp_path / "loans.csv"), "target": "outcome"}


@pytest.fixture
def amounts(loans):
    return loans | {"name": "amounts", "target": "card_usage"}


@pytest.fixture
def configured(hetk, tmp_path):
    """Run a command on a config given as keywords; `.table(name)` reads one of its CSV files."""

    def run(command, status=0, **config):
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        result = hetk(f"{command} --config config.yaml --out run --jobs 1", status)
        result.folder = tmp_path / "run"
        result.table = lambda name: pd.read_csv(result.folder / name)
        return result

    return run


@pytest.fixture(scope="module")
def worker():
    with Worker() as worker:
        yield worker


@pytest.fixture
def one_worker(worker, monkeypatch):
    """Measure in one shared process: starting fresh ones would take most of the tests' time."""
    for module in ("fit", "search"):
        monkeypatch.setattr(f"hetk_cli.bench.{module}.measure_afresh", worker.measure)
    for module in ("runtime", "search"):
        name = f"hetk_cli.bench.{module}.Worker"
        monkeypatch.setattr(name, lambda: nullcontext(worker))
