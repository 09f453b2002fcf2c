import subprocess
import sys

import hetk
import hetk_cli
from hetk_cli.errors import InputError


def test_hetk_offers_what_hetk_cli_does():
    exec("from hetk import *", names := {})
    assert all(names[name] is getattr(hetk_cli, name) for name in hetk_cli.__all__)
    assert (hetk.__version__, dir(hetk)) == (hetk_cli.__version__, dir(hetk_cli))
    assert hetk.errors.InputError is InputError


def test_it_runs_as_a_module_and_imports_nothing_heavy():
    words = [sys.executable, "-X", "importtime", "-m", "hetk", "--version"]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    assert hetk_cli.__version__ in result.stdout and "numpy" not in result.stderr
