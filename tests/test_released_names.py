"""Whatever a release's manual showed keeps working. `released.yaml` lists it."""

import inspect
from pathlib import Path
from pkgutil import resolve_name

import click
import pandas as pd
import pytest
import yaml

from hetk_cli.cli.main import hetk
from hetk_cli.config.grid import grid_keys
from hetk_cli.config.search import SearchConfig

RELEASED = yaml.safe_load(Path(__file__).with_name("released.yaml").read_bytes())


@pytest.mark.parametrize(("line", "flags"), RELEASED["commands"].items(), ids=RELEASED["commands"])
def test_commands_keep_their_flags(line, flags):
    command = hetk
    for word in line.split()[1:]:
        command = command.get_command(click.Context(command), word)
    offered = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    assert offered >= set(flags.split())


@pytest.mark.parametrize(("name", "arguments"), RELEASED["python"].items(), ids=RELEASED["python"])
def test_functions_and_classes_keep_their_arguments(name, arguments):
    found = resolve_name(name)
    assert callable(found)
    if arguments:
        assert inspect.signature(found).parameters.keys() >= set(arguments.split())


def test_configs_keep_their_keys():
    assert SearchConfig.model_fields.keys() >= set(RELEASED["keys"]["search"].split())
    assert grid_keys().keys() >= set(RELEASED["keys"]["grid"].split())


def test_result_tables_keep_their_columns(search):
    search()
    for table, columns in RELEASED["columns"].items():
        assert set(pd.read_csv(f"run/{table}.csv")) >= set(columns.split())
