import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from hetk_cli.cli.main import hetk as command

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Tests run side by side, and BLAS threads that spin against each other slow them tenfold.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """A throw-away home, and servers on a closed loopback port unless a test starts its own."""
    home = tmp_path_factory.mktemp("home")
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
    """Run a command line in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(command, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
