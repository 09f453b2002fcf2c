"""`hetk drift`: whether new rows are like those that a saved model learnt from."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.saved_model import model_and_file
from hetk_cli.cli.table_options import reading_options
from hetk_cli.errors import WorkError

log = logging.getLogger(__name__)


@click.command()
@model_and_file
@click.option(
    "--out",
    type=options.FOLDER,
    help="A folder for the table and the page. Without it, results are only printed.",
)
@click.option("--fail", is_flag=True, help="Exit with status 1 if a column has shifted.")
@options.jobs
@reading_options
def drift(
    model_path: Path,
    file: Path,
    out: Path | None,
    fail: bool,
    jobs: int | None,
    table_flags: dict[str, Any],
) -> None:
    """Show which columns of FILE have shifted since MODEL was trained.

    FILE needs no target, and may be of any length.
    """
    from hetk_cli.data.checks.common import listed
    from hetk_cli.data.spec import ReadOptions
    from hetk_cli.monitoring.results import DriftReport, drift_in_file
    from hetk_cli.persistence.archive import read_model
    from hetk_cli.runtime.threads import limit_threads

    if out:
        DriftReport.folder(out).check(["drift.csv"], [model_path, file])
    model = read_model(model_path).fitted
    with limit_threads(jobs):
        report = drift_in_file(model, file, ReadOptions(**table_flags))
    click.echo(report)
    if out:
        page = report.save(out, f"{model_path.name} on {file.name}")
        log.info(f"Wrote {page}, and drift.csv beside it.")
    if fail and report.shifted:
        raise WorkError(f"The rows have shifted in {listed(report.shifted)}.")
