"""`hetk explain`: which columns a saved model needs, and why it answers as it does."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli.saved_model import labelled_rows, opened_cases
from hetk_cli.cli.table_options import reading_options

log = logging.getLogger(__name__)


@click.command()
@labelled_rows
@click.option(
    "--row",
    "rows",
    type=int,
    multiple=True,
    metavar="N",
    help="Also explain this row of FILE. The first is 0. Repeatable.",
)
@click.option(
    "--metric", metavar="NAME", help="What importance is measured in. By default, auc or r2."
)
@reading_options
def explain(
    out: Path | None, rows: tuple[int, ...], metric: str | None, seed: int, **flags: Any
) -> None:
    """Show which columns a saved MODEL needs for the rows of FILE, and their effects.

    For a chosen row, also what each column contributes, and the training rows most like it.
    """
    from hetk_cli.explanation.reasons import find_reasons
    from hetk_cli.explanation.results import ROW_TABLES, Explanation

    if out:
        tables = [f"{name}.csv" for name in ("importance", *(ROW_TABLES if rows else ()))]
        Explanation.folder(out).check(tables, [flags["model_path"], flags["file"]])
    with opened_cases(**flags) as (cases, subject):
        result = Explanation(find_reasons(cases, rows, metric, seed))
    click.echo(result)
    if out:
        log.info(f"Wrote {result.save(out, subject)}, and CSV files beside it.")
