import subprocess
import sys

import click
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


def single_flags(group, words=""):
    for name in group.list_commands(None):
        inner = group.get_command(None, name)
        for each in inner.params:
            if isinstance(each, click.Option) and not (each.multiple or each.is_flag):
                yield f"{words} {name}", each.opts[0], each.nargs
        if isinstance(inner, click.Group):
            yield from single_flags(inner, f"{words} {name}")


def test_every_flag_of_one_value_is_refused_twice(hetk):
    flags = list(single_flags(command))
    assert {(" fit", "--group"), (" bench fit", "--out")} <= {each[:2] for each in flags}
    for words, flag, count in flags:
        told = hetk(f"{words} {flag} {'a ' * count} {flag} {'b ' * count}", 2).stderr
        assert f"{flag} was given twice: 'a" in told
    assert "'a' and 'b'. Keep one" in hetk("fit t.csv --group=a --group b", 2).stderr


def test_a_value_that_looks_like_a_flag_is_no_repeat(hetk, loans):
    loans.rename(columns={"default": "--target"}).to_csv("loans.csv", index=False)
    told = hetk("inspect loans.csv --target --target --drop debt --drop branch").stdout
    assert "income" in told
