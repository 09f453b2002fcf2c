"""`hetk gridsearch`: a cross-validated search over encodings, models, kernels and parameters."""

import logging
import time
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options
from hetk_cli.errors import WorkError
from hetk_cli.parts import ENCODINGS, KERNELS, LEARNERS, Parts

log = logging.getLogger(__name__)


def _repeatable(flag: str, parts: Parts) -> options.Decorator:
    return click.option(
        f"--{flag}", f"{flag}s", multiple=True, type=click.Choice([*parts]), help="Repeatable."
    )


@click.command()
@click.argument("named", nargs=-1, metavar="[DATASET]...")
@options.run
@_repeatable("encoding", ENCODINGS)
@_repeatable("model", LEARNERS)
@_repeatable("kernel", KERNELS)
@click.option("--metric", help="What selects the winner, such as auc, f1, r2 or rmse.")
@options.parameters
@click.option("--folds", type=int, help="Cross-validation folds.")
@click.option("--holdout", type=float, help="The share of rows held out for the final score.")
@click.option("--test", metavar="FILE", help="Labelled rows to score on, in place of the holdout.")
@click.option("--repeats", type=int, help="Repeat the whole protocol on fresh splits.")
@click.option(
    "--time-limit", type=float, metavar="SECONDS", help="Stop then, with the best so far."
)
@click.option("--scheduler", metavar="tcp://HOST:PORT", help="Run on this Dask cluster.")
@click.option("--plot/--no-plot", default=True, help="Also save overview.png.")
@table_options
def gridsearch(
    named: tuple[str, ...],
    config_path: Path | None,
    plot: bool,
    table_flags: dict[str, Any],
    **flags: Any,
) -> None:
    """Search encodings, models and kernels by cross-validation.

    DATASET is a file, a catalog name, demo, openml:ID or uci:ID. The catalog's tables and demo get
    the thesis's grid, with cross-fitted target encoding; any other gets a compact search scaled to
    its data. Repeating a command resumes it.
    """
    started = time.monotonic()
    from hetk_cli.config.fit import KERNEL_FLAGS
    from hetk_cli.config.search import search_config
    from hetk_cli.data.load import load_tables
    from hetk_cli.deployment.model_choice import unsuited
    from hetk_cli.report import terminal
    from hetk_cli.runs.folder import RUNS
    from hetk_cli.search.resuming import settled_earlier
    from hetk_cli.search.whole import search

    flags["datasets"] = (*named, *flags["datasets"])
    if test := flags.pop("test"):
        table_flags["test"] = test
    config = search_config(config_path, flags, table_flags)
    if config_path and not config.out:
        config = config.model_copy(update={"out": RUNS / config_path.stem})
    tables, unavailable = load_tables(config.datasets, settled_earlier(config))
    if flags["class_weight"] and not any(table.classes for table in tables):
        raise unsuited("class_weight", tables[0])
    for problem in unavailable:
        log.warning(f"Leaving out {problem}")

    given = {name.removesuffix("s") for name, value in flags.items() if value not in (None, ())}
    flagged = [name for name in KERNEL_FLAGS if name.removesuffix("s") in given]
    with search(config, tables, started, flagged=flagged) as searched:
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
