"""`hetk plot`: the teaching pictures, or a saved model over two columns of a table."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options
from hetk_cli.errors import InputError, suggestion

if TYPE_CHECKING:
    from hetk_cli.runs.output_file import OutputFile

log = logging.getLogger(__name__)


@click.command()
@click.argument("subject", metavar="EXAMPLE|MODEL")
@click.option("--dataset", metavar="NAME|FILE", help="The table to draw a model over.")
@click.option("--x", metavar="COLUMN", help="The column across, numeric or categorical.")
@click.option("--y", metavar="COLUMN", help="The column up.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seeds every random choice.")
@click.option(
    "--out",
    type=options.FOLDER,
    default="results/runs/plot",
    show_default=True,
    help="The folder for the PNG and SVG files.",
)
@table_options
def plot(
    subject: str,
    dataset: str | None,
    x: str | None,
    y: str | None,
    seed: int,
    out: Path,
    table_flags: dict[str, Any],
) -> None:
    """Draw decision boundaries: an example's, or a saved model's.

    EXAMPLE is margin, poly, xor, step, line, disc or all. MODEL is a file from hetk fit, and needs
    --dataset, --x and --y.
    """
    import numpy as np

    from hetk_cli.estimators.saving import load_model
    from hetk_cli.report.plots.examples import EXAMPLES
    from hetk_cli.report.plots.model import model_figure
    from hetk_cli.report.plots.style import save

    examples, about_table = [*EXAMPLES, "all"], dataset or x or y or table_flags
    is_file = Path(subject).is_file()
    if subject in examples and not (is_file and about_table):
        if about_table:
            raise InputError(f"'{subject}' makes its own points. It takes only --seed and --out.")
        names = EXAMPLES if subject == "all" else [subject]
        files = _outputs(out, names)
        figures = {name: EXAMPLES[name](np.random.default_rng(seed)) for name in names}
    elif not is_file:
        hint = suggestion(subject, examples)
        raise InputError(f"There is no example or model file '{subject}'. {hint}")
    else:
        model = load_model(subject)
        if not (dataset and x and y):
            columns = ", ".join(model.inputs_.schema.layout.names[:30])
            raise InputError(f"A model needs --dataset, --x and --y. Its columns: {columns}.")
        name = re.sub(r"\W+", "-", f"{Path(subject).stem} {x} {y}").strip("-")[:60]
        files = _outputs(out, [name])
        figures = {name: model_figure(model, *_rows(model, dataset, table_flags), x, y, seed)}
    for name, outputs in files.items():
        for output in outputs:
            with output.replacing() as scratch:
                save(figures[name], scratch)
            click.echo(output.path)


def _outputs(out: Path, names: Iterable[str]) -> dict[str, list["OutputFile"]]:
    """The files of each figure, none of which is a user's."""
    from hetk_cli.runs.output_file import OutputFile
    from hetk_cli.runs.ownership import refuse_foreign

    files = {
        name: [OutputFile(out / f"{name}.{suffix}", "plot") for suffix in ("png", "svg")]
        for name in names
    }
    taken = [
        output.path for outputs in files.values() for output in outputs if not output.is_free()
    ]
    refuse_foreign(taken, own=set())
    return files


def _rows(model: Any, dataset: str, flags: dict[str, Any]) -> tuple[Any, Any]:
    """The table's features, typed as the model's were, and its target if it has one."""
    import pandas as pd

    from hetk_cli.data.batches import read_batches, typed_frame
    from hetk_cli.data.columns.zones import marked_utc, with_zones
    from hetk_cli.data.load import load_table
    from hetk_cli.data.spec import TableSpec

    columns = model.inputs_.columns
    as_trained: dict[str, Any] = {
        "task": "classification" if hasattr(model, "classes_") else "regression",
        "categorical": [column.name for column in columns if column.kind == "categorical"],
        "numeric": [column.name for column in columns if column.kind == "numeric"],
    }
    spec = TableSpec(path=dataset, **as_trained | flags)
    if spec.target is None and (path := Path(dataset).expanduser()).is_file():
        log.info("Pass --target to colour the rows by their true value.")
        features = pd.concat(rows for rows, _ in read_batches(path, columns, spec))
        return marked_utc(features, columns), None
    table = load_table(spec)
    table.require_plain("This plot")
    target = pd.Series(table.target, name=table.target_name)
    if table.kind.has_classes:
        target = target.map(dict(enumerate(table.classes)))
        if not target.isin(known := [str(each) for each in getattr(model, "classes_", [])]).any():
            raise InputError(
                f"'{target.name}' holds none of the model's classes ({', '.join(known[:10])}). "
                "Pass the --target and --binarize that it was fitted with."
            )
    features = with_zones(marked_utc(table.features, table.columns))
    return marked_utc(typed_frame(features, columns), columns), target
