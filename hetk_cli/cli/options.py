"""Flags that several commands share. Each hands its value on under its config key."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


config = click.option(
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A YAML file, or the name of a bundled one. A flag beats its key.",
)
datasets = click.option(
    "--dataset",
    "datasets",
    multiple=True,
    metavar="NAME|FILE",
    help="A catalog name, demo, openml:ID, uci:ID or a file. Repeatable.",
)
seed = click.option("--seed", type=int, help="Seeds every random choice.")
out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The run's folder. By default, one under results/runs.",
)
jobs = click.option("--jobs", type=click.IntRange(min=1), help="Cores to use. By default, all.")
resources = together(
    jobs,
    click.option("--memory", metavar="SIZE", help="Working memory in all, such as 512MB."),
    click.option("--fit-timeout", type=float, metavar="SECONDS", help="The cap on one fit."),
)
run = together(config, datasets, seed, out, resources)


def protect(out: Path, *inputs: Path) -> None:
    if any(each.exists() and out.exists() and out.samefile(each) for each in inputs):
        raise click.UsageError(f"--out would overwrite the input {out}. Choose another name.")


def require_writable(out: Path) -> None:
    """Fail now, and not after the work, if `out` cannot be written."""
    folder = next(parent for parent in out.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(out if out.exists() else folder, os.W_OK):
        raise click.UsageError(f"Cannot write {out}: check {folder}, or choose another --out.")
