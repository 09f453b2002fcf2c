"""`hetk explain`: which columns a saved model needs, and why it answers as it does."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli.saved_model import labelled_rows, opened_cases
from hetk_cli.cli.table_options import reading_options
from hetk_cli.errors import InputError

if TYPE_CHECKING:
    from hetk_cli.fitting.fitted import Fitted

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
@click.option(
    "--training",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The file that the model was fitted on, to show the cells of a row's precedents.",
)
@reading_options
def explain(
    out: Path | None,
    rows: tuple[int, ...],
    metric: str | None,
    training: Path | None,
    seed: int,
    **flags: Any,
) -> None:
    """Show which columns a saved MODEL needs for the rows of FILE, and their effects.

    For a chosen row, also what each column contributes, and the training rows most like it.
    """
    from hetk_cli.explanation.reasons import find_reasons
    from hetk_cli.explanation.results import ROW_TABLES, Explanation

    if out:
        tables = [f"{name}.csv" for name in ("importance", *(ROW_TABLES if rows else ()))]
        inputs = [flags["model_path"], flags["file"], *([training] if training else [])]
        Explanation.folder(out).check(tables, inputs)
    with opened_cases(**flags) as (by_target, subject):
        if training:
            by_target = [
                replace(own, model=_with_training_file(own.model, training, flags["table_flags"]))
                for own in by_target
            ]
        result = Explanation([find_reasons(own, rows, metric, seed) for own in by_target])
    click.echo(result)
    if out:
        log.info(f"Wrote {result.save(out, subject)}, and CSV files beside it.")


def _with_training_file(model: "Fitted", path: Path, table_flags: dict[str, Any]) -> "Fitted":
    from hetk_cli.data.batches import read_whole
    from hetk_cli.data.spec import ReadOptions
    from hetk_cli.fitting.training_cells import with_cells

    try:
        features, _ = read_whole(path, model.inputs.columns, ReadOptions(**table_flags))
    except InputError as error:
        raise InputError(f"--training {path}: {error}") from error
    return with_cells(model, features)
