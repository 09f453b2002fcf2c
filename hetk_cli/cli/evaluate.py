"""`hetk evaluate`: score a saved model on labelled rows."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli.saved_model import labelled_rows, opened_cases
from hetk_cli.cli.table_options import reading_options
from hetk_cli.errors import InputError
from hetk_cli.files import is_stream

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
@click.option(
    "--against",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OTHER",
    help="Another model. Adds each score's difference from that one's, with its interval.",
)
@reading_options
def evaluate(out: Path | None, seed: int, against: Path | None, **flags: Any) -> None:
    """Score a saved MODEL on the labelled rows of FILE, with 95% intervals."""
    from hetk_cli.evaluation.comparison import compare_targets
    from hetk_cli.evaluation.results import Evaluation
    from hetk_cli.evaluation.scoring import score_targets

    asked = {"metrics.csv": True, "subgroups.csv": flags["by"], "differences.csv": against}
    tables = [name for name, is_asked in asked.items() if is_asked]
    if against and (is_stream(flags["file"]) or flags["file"] == Path("-")):
        raise InputError("--against reads the rows once for each model. Save them to a file first.")
    if out:
        inputs = [flags["model_path"], flags["file"], *([against] if against else [])]
        Evaluation.folder(out).check(tables, inputs)
    with opened_cases(**flags) as (by_target, subject):
        scored = score_targets(by_target, seed)
    comparisons = {}
    if against:
        # Its own weights and groups do not count: both models get the first one's.
        of_other: dict[str, Any] = {
            "model_path": against,
            "weight": "",
            "group": "",
            "by": None,
            "positive": None,
        }
        with opened_cases(**flags | of_other) as (others, _):
            comparisons = compare_targets(scored, others, seed)
        subject += f", against {against.name}"
    result = Evaluation(scored, comparisons)
    for message in result.warnings:
        log.warning(message)
    click.echo(result)
    if out:
        log.info(f"Wrote {result.save(out, subject)}, and {' and '.join(tables)} beside it.")
