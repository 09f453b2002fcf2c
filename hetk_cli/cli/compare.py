"""`hetk compare`: the heterogeneous kernel beside two one-hot routes."""

from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.measurements import conclude, show
from hetk_cli.cli.table_options import table_options

KERNELS = ("linear", "poly", "rbf")


@click.command()
@click.option(
    "--kernel",
    "kernels",
    type=click.Choice([*KERNELS, "all"]),
    multiple=True,
    help="By default, rbf. Repeatable.",
)
@options.run
@table_options
def compare(
    kernels: tuple[str, ...], config_path: Path | None, table_flags: dict[str, Any], **flags: Any
) -> None:
    """Fit one model by three routes, which must score the same.

    hetero is our kernel and solver. ohe-numpy is scikit-learn on a NumPy Gram matrix of one-hot
    rows, and ohe-sklearn is scikit-learn's own kernel on them. fit_seconds is each route's time
    from the DataFrame, and solve_seconds its time without encoding.
    """
    from hetk_cli.bench import compare as experiment
    from hetk_cli.config.base import find_config, load_config
    from hetk_cli.data.load import load_plain_tables
    from hetk_cli.runs.folder import open_run

    flags["kernels"] = KERNELS if "all" in kernels else kernels
    path = find_config(config_path, "compare.yaml")
    config = load_config(experiment.CompareConfig, path, flags, table_flags)
    if not config.datasets:
        raise click.UsageError(f"{path} lists no datasets. Add some, or give --dataset.")
    tables, missing = load_plain_tables(config.datasets)
    with open_run("compare", config, tables) as folder:
        results = experiment.compare(config, tables, folder)
        figures = [*experiment.SCORES, "fit_seconds", "solve_seconds", "kernel_difference"]
        show(results, ["dataset", "kernel", "route"], figures)
        conclude(folder, [results], missing)
