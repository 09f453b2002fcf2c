"""How `compare` and the `bench` commands end."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from hetk_cli.errors import WorkError

if TYPE_CHECKING:
    import pandas as pd

    from hetk_cli.runs.folder import RunFolder

log = logging.getLogger(__name__)


def show(results: pd.DataFrame, keys: list[str], figures: list[str]) -> None:
    from hetk_cli.bench.report.terminal import row_by_row

    click.echo(row_by_row(results, [*keys, *figures, "status"]))
    _explain(results, keys)


def show_routes(results: pd.DataFrame, keys: list[str], named_by: list[str]) -> None:
    from hetk_cli.bench.report.terminal import side_by_side

    click.echo(side_by_side(results, keys))
    _explain(results, [*named_by, "route"])


def show_means(means: pd.DataFrame, results: pd.DataFrame) -> None:
    from hetk_cli.bench.report.terminal import row_by_row

    click.echo(row_by_row(means, list(means.columns)))
    _explain(results, ["dataset", "library"])


def conclude(
    folder: RunFolder, results: Sequence[pd.DataFrame], missing: Sequence[str] = ()
) -> None:
    """Draw the plots, say what won, and fail if any measurement did."""
    from hetk_cli.bench.report.views import figures, headline
    from hetk_cli.report.plots.style import save

    command = folder.record["command"]
    for name, draw in figures(command, folder.path).items():
        save(draw(), folder.claim(f"{name}.png"))
    for sentence in headline(command, folder.path):
        click.echo(sentence)
    log.info(f"The tables and plots are in {folder.path}.")
    problems = [f"Left out {each}" for each in missing]
    if failed := sum((frame.status == "failed").sum() for frame in results):
        problems.append(f"{failed} of the measurements failed: the notes above say why.")
    if problems:
        raise WorkError("\n".join(problems))


def _explain(results: pd.DataFrame, keys: list[str]) -> None:
    from hetk_cli.bench.report.terminal import notes

    for note, went_wrong in notes(results, keys):
        log.log(logging.WARNING if went_wrong else logging.INFO, note)
