"""Flags that several commands share. Each hands its value on under its config key."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.errors import InputError
from hetk_cli.files import STANDARD_OUTPUT, is_stream

if TYPE_CHECKING:
    from hetk_cli.runs.output_file import OutputFile

Decorator = Callable[[Any], Any]


class _Folder(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value) == STANDARD_OUTPUT:
            self.fail("This command writes a folder, which cannot go to standard output.", param)
        return super().convert(value, param, ctx)


FOLDER = _Folder(file_okay=False, path_type=Path)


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
    "--out", type=FOLDER, help="The run's folder. By default, one under results/runs."
)
table_out = click.option(
    "--out",
    default="-",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="A .csv, .tsv, .csv.gz or .parquet file. By default, CSV is printed.",
)
jobs = click.option("--jobs", type=click.IntRange(min=1), help="Cores to use. By default, all.")
resources = together(
    jobs,
    click.option("--memory", metavar="SIZE", help="Working memory in all, such as 512MB."),
    click.option("--fit-timeout", type=float, metavar="SECONDS", help="The cap on one fit."),
)
parameters = together(
    click.option("--class-weight", type=click.Choice(["balanced"]), help="Weigh rare classes up."),
    click.option(
        "--cross-fit/--no-cross-fit", default=None, help="Target-encode training rows out of fold."
    ),
    click.option("--centres", type=int, help="Approximate ridge or logistic on this many rows."),
    click.option(
        "--effort",
        type=click.Choice(["standard", "best"]),
        help="For auto: best is more accurate, and takes about six times as long.",
    ),
)
run = together(config, datasets, seed, out, resources)


def output_file(out: Path, command: str, *inputs: Path, flag: str = "--out") -> "OutputFile":
    """Where `command` is to write. Refuses, before any work, to lose a file or an edit to one."""
    from hetk_cli.runs.output_file import OutputFile

    _check_writable(out, inputs, flag)
    output = OutputFile(out, command)
    output.check()
    return output


def check_output(
    out: Path, is_ours: Callable[[Path], bool], *inputs: Path, flag: str = "--out"
) -> None:
    """As `output_file`, for a file whose whole content shows whether it may be replaced."""
    _check_writable(out, inputs, flag)
    if not is_stream(out) and out.exists() and out.stat().st_size and not is_ours(out):
        raise InputError(
            f"{out} is there already, and is not what this command writes. "
            "Remove it, or choose another name."
        )


def _check_writable(out: Path, inputs: Sequence[Path], flag: str) -> None:
    if is_stream(out):
        return
    folder = next(parent for parent in Path(os.path.realpath(out)).parents if parent.exists())
    written = [folder, out] if out.exists() else [folder]
    if any(each.exists() and out.exists() and out.samefile(each) for each in inputs):
        raise InputError(f"{flag} would overwrite the input {out}. Choose another name.")
    if not folder.is_dir() or not all(os.access(each, os.W_OK) for each in written):
        raise InputError(f"Cannot write {out}: check it and {folder}, or choose another name.")
