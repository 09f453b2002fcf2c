import subprocess
import sys

import pytest
from click.shell_completion import ShellComplete

from hetk_cli.cli.main import hetk as command

HELP_FOR_ALL = """
import sys
from hetk_cli.cli.main import COMMANDS, hetk
for words in ([], *([name] for name in COMMANDS)):
    hetk([*words, "--help"], standalone_mode=False)
print(sorted({"numpy", "numba", "pandas", "pydantic", "matplotlib"} & set(sys.modules)))
"""


def test_help_imports_nothing_heavy():
    result = subprocess.run([sys.executable, "-c", HELP_FOR_ALL], capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == "[]"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_gets_a_completion_script(hetk, shell):
    assert "_HETK_COMPLETE" in hetk(f"completion {shell}").stdout


def test_values_are_completed():
    offers = ShellComplete(command, {}, "hetk", "").get_completions(["gridsearch", "--kernel"], "l")
    assert [offer.value for offer in offers] == ["linear", "laplace"]
