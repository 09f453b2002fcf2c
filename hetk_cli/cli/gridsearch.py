"""`hetk gridsearch`: a cross-validated search over encodings, models, kernels and parameters."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options
from hetk_cli.errors import InputError, WorkError
from hetk_cli.parts import ENCODINGS, KERNELS, LEARNERS, Parts

log = logging.getLogger(__name__)


def _repeatable(flag: str, parts: Parts) -> options.Decorator:
    return click.option(
        f"--{flag}", f"{flag}s", multiple=True, type=click.Choice([*parts]), help="Repeatable."
    )


@click.command()
@options.run
@_repeatable("encoding", ENCODINGS)
@_repeatable("model", LEARNERS)
@_repeatable("kernel", KERNELS)
@click.option("--metric", help="What selects the winner, such as auc, f1, r2 or rmse.")
@options.parameters
@click.option("--folds", type=int, help="Cross-validation folds.")
@click.option("--holdout", type=float, help="The share of rows held out for the final score.")
@click.option("--repeats", type=int, help="Repeat the whole protocol on fresh splits.")
@click.option("--scheduler", metavar="tcp://HOST:PORT", help="Run on this Dask cluster.")
@click.option("--plot/--no-plot", default=True, help="Also save overview.png.")
@table_options
def gridsearch(
    config_path: Path | None, plot: bool, table_flags: dict[str, Any], **flags: Any
) -> None:
    """Search encodings, models and kernels by cross-validation.

    The catalog's tables and demo get the thesis's grid; any other gets a compact grid scaled to
    its data. Repeating a command resumes it.
    """
    from hetk_cli.config.base import find_config, load_config
    from hetk_cli.config.search import SearchConfig
    from hetk_cli.data.load import load_tables
    from hetk_cli.data.sources.catalog import is_catalog_name
    from hetk_cli.report import terminal
    from hetk_cli.runs.folder import RUNS
    from hetk_cli.search.whole import search
    from hetk_cli.shipping.fitting import unsuited

    default = "gridsearch.yaml" if all(map(is_catalog_name, flags["datasets"])) else "table.yaml"
    flags["max_rows"] = {} if flags["models"] else None  # a model that is asked for runs
    config = load_config(SearchConfig, find_config(config_path, default), flags, table_flags)
    if not config.datasets:
        raise InputError("No table was named. Pass --dataset, or list `datasets` in the config.")
    if config_path and not config.out:
        config = config.model_copy(update={"out": RUNS / config_path.stem})
    tables, unavailable = load_tables(config.datasets)
    if flags["class_weight"] and not any(table.classes for table in tables):
        raise unsuited("class_weight", tables[0])
    for problem in unavailable:
        log.warning(f"Leaving out {problem}")

    with search(config, tables) as searched:
        folder = searched.folder
        click.echo(terminal.summary(searched))
        if plot and len(searched.best):
            from hetk_cli.report.plots.methods import overview
            from hetk_cli.report.plots.style import save

            save(overview(folder.path), folder.claim("overview.png"))
    for caution in terminal.cautions(searched):
        log.warning(caution)
    log.info(f"Tables are in {folder.path}. For a page with plots: hetk report {folder.path}")
    if problems := [*unavailable, *searched.left_out, *terminal.failures(searched)]:
        raise WorkError("\n".join(["Some work failed.", *problems]))
