"""`hetk predict`: use a saved model on new rows."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.saved_model import model_and_file, spread_options
from hetk_cli.cli.table_options import reading_options

log = logging.getLogger(__name__)


@click.command()
@model_and_file
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .tsv, .csv.gz or .parquet file, or - to print CSV.",
)
@click.option(
    "--keep", "--id", multiple=True, metavar="COLUMN", help="Copy it to the output. Repeatable."
)
@click.option(
    "--name", default="prediction", metavar="COLUMN", help="Call the column of predictions this."
)
@spread_options
@click.option(
    "--at", metavar="TIMES", help="Add the chance of the event by each time, as in 365,1000."
)
@click.option(
    "--reasons",
    type=click.IntRange(min=1),
    metavar="N",
    help="Add the N columns that most push each row towards its answer.",
)
@click.option(
    "--column",
    "chosen",
    multiple=True,
    metavar="[NAME=]COLUMN",
    help="After those of --keep, write only this column, as in target=probability_1. Repeatable.",
)
@options.jobs
@reading_options
def predict(
    model_path: Path,
    file: Path,
    out: Path,
    keep: tuple[str, ...],
    name: str,
    interval: float | None,
    quantiles: str | None,
    std: bool,
    at: str | None,
    reasons: int | None,
    chosen: tuple[str, ...],
    jobs: int | None,
    table_flags: dict[str, Any],
) -> None:
    """Predict every row of FILE, of any length, with a saved MODEL.

    Columns are matched by name. Rows keep their order.
    """
    from hetk_cli.data.spec import ReadOptions
    from hetk_cli.deployment.answers import Answers, times_asked
    from hetk_cli.deployment.predicting import predictions
    from hetk_cli.explanation.reason_codes import ReasonCodes
    from hetk_cli.fitting.spread import Spread
    from hetk_cli.persistence.archive import read_model
    from hetk_cli.runtime.one_off import one_off
    from hetk_cli.runtime.threads import limit_threads

    output = options.output_file(out, "predict", model_path, file)
    model = read_model(model_path).fitted
    spread = Spread.of(model, interval, quantiles, std)
    times = times_asked(model, at)
    with limit_threads(jobs), one_off():
        codes = [ReasonCodes(own, reasons) for own in model.by_target] if reasons else []
        answers = Answers(model=model, name=name, spread=spread, reasons=codes, times=times)
        batches = predictions(answers, file, ReadOptions(**table_flags), keep, chosen)
        rows = output.write_table(batches)
    how = " by an approximate model" if model.is_approximate else ""
    log.info(f"Predicted {rows:,} rows{how} into {out}.")
