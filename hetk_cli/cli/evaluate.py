"""`hetk evaluate`: score a saved model on labelled rows."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli.saved_model import labelled_rows, opened_cases
from hetk_cli.cli.table_options import reading_options

log = logging.getLogger(__name__)


@click.command()
@labelled_rows
@click.option("--positive", metavar="LABEL", help="The class of interest. By default, the model's.")
@click.option(
    "--group",
    metavar="COLUMN",
    help="Rows that share a value are resampled together. By default, as in training; '' for none.",
)
@click.option("--by", metavar="COLUMN", help="Also score each subgroup that this column makes.")
@reading_options
def evaluate(out: Path | None, seed: int, **flags: Any) -> None:
    """Score a saved MODEL on the labelled rows of FILE, with 95% intervals."""
    from hetk_cli.evaluation.results import Evaluation
    from hetk_cli.evaluation.scoring import score_targets

    tables = ["metrics.csv"] if flags["by"] is None else ["metrics.csv", "subgroups.csv"]
    if out:
        Evaluation.folder(out).check(tables, [flags["model_path"], flags["file"]])
    with opened_cases(**flags) as (by_target, subject):
        result = Evaluation(score_targets(by_target, seed))
    for message in result.warnings:
        log.warning(message)
    click.echo(result)
    if out:
        log.info(f"Wrote {result.save(out, subject)}, and {' and '.join(tables)} beside it.")
