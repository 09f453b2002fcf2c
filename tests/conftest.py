import gc
import os
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from advice import lacked_flags
from click.testing import CliRunner
from hypothesis import settings

import hetk_cli
from hetk_cli.cli.main import COMMANDS
from hetk_cli.cli.main import hetk as command

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Tests run side by side, and BLAS threads that spin against each other slow them tenfold.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # for those that a command starts anyway

# The processes that tests start run this copy of hetk too, and so share its compiled loops.
os.environ["PYTHONPATH"] = str(Path(hetk_cli.__file__).parents[1])

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


_HOMES = count()


def pytest_collection_finish():
    """The libraries' objects live to the end, so the garbage collector need not visit them."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """A throw-away home, and servers on a closed loopback port unless a test starts its own."""
    home = tmp_path_factory.mktemp(f"home-{next(_HOMES)}", numbered=False)  # numbering lists all
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("HETK_HOME", str(home / "hetk"))
    monkeypatch.setenv("HETK_OPENML_SERVER", "http://127.0.0.1:9/api/v1/xml")
    monkeypatch.setenv("HETK_UCI_SERVER", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MPLCONFIGDIR", os.fspath(tmp_path_factory.getbasetemp() / "matplotlib"))


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real tables are not beside this checkout")
    return SHARED_DATA


@pytest.fixture
def hetk(tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder, and check its exit status.

    Every flag that its warnings and errors name must exist.
    """
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(command, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        name = next(iter(line.split() if isinstance(line, str) else line), None)
        if name in COMMANDS:
            assert not [*lacked_flags(name, result.stderr)]
        return result

    return run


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
