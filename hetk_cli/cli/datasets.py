"""`hetk datasets`: the catalog, with figures computed from the cached tables."""

from __future__ import annotations

import logging
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from hetk_cli.cli import options
from hetk_cli.files import is_stream

if TYPE_CHECKING:
    import pandas as pd

    from hetk_cli.data.table import Table

log = logging.getLogger(__name__)

FILE = click.Path(dir_okay=False, path_type=Path)
FIGURES = ["rows", "numeric", "categorical", "total_cardinality", "mean_cardinality"]


@click.command()
@click.option("--out", type=FILE, help="Also write the list as CSV, with credits and licences.")
@click.option(
    "--export",
    type=(str, FILE),
    metavar="NAME FILE",
    help="Write one table, such as demo or demo-homes, as CSV instead of listing them.",
)
def datasets(out: Path | None, export: tuple[str, Path] | None) -> None:
    """List the tables that hetk knows by name.

    A column's cardinality is the number of levels that occur in it, missing not counted.
    """
    if export and out:
        raise click.UsageError("--out writes the list and --export one table. Give one of them.")
    if export:
        _export(*export)
    else:
        _list(out)


def _list(out: Path | None) -> None:
    import pandas as pd
    from tabulate import tabulate

    from hetk_cli.data.load import load_offline
    from hetk_cli.data.sources.catalog import DEMO, catalog
    from hetk_cli.data.spec import TableSpec

    columns = ["dataset", *FIGURES, "cached", "source"]
    all_columns = [*columns, "licence", "credit"]
    output = options.output_file(out, "datasets") if out else None
    about = {name: (each.source, each.licence, each.credit) for name, each in catalog().items()}
    rows = []
    for name, (source, licence, credit) in (about | {DEMO: ("generated", "", "")}).items():
        table = load_offline(TableSpec(path=name))
        figures = _figures(table) if table else [None] * len(FIGURES)
        cached = None if name == DEMO else "yes" if table else "no"
        rows.append([name, *figures, cached, source, licence, credit])

    headers = [column.replace("_", "\n") for column in columns]
    listing = tabulate([row[: len(columns)] for row in rows], headers, floatfmt=".2f")
    click.echo(listing, err=bool(out and is_stream(out)))
    if output:
        output.write_table([pd.DataFrame(rows, columns=all_columns, dtype=object)])
    if any(row[columns.index("cached")] == "no" for row in rows):
        log.info("Figures are computed from the cache. Fill it with `hetk fetch`.")


def _figures(table: Table) -> list[float | None]:
    categorical = [column.name for column in table.columns if column.kind == "categorical"]
    levels = int(table.features[categorical].nunique().sum())
    mean = round(levels / len(categorical), 2) if categorical else None
    numeric = len(table.columns) - len(categorical)
    return [len(table.target), numeric, len(categorical), levels, mean]


def _export(name: str, path: Path) -> None:
    import numpy as np

    from hetk_cli.data.load import load_table
    from hetk_cli.data.output import write_csv
    from hetk_cli.data.spec import TableSpec

    table = load_table(TableSpec(path=name))
    target = (
        np.array(table.classes)[table.target.astype(int)]
        if table.kind.has_classes
        else table.target
    )
    frame = table.features.assign(**{table.target_name: target})
    frame = frame.convert_dtypes()  # whole numbers lose their ".0"
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), "string"))  # and days 00:00
    options.check_output(path, lambda old: _holds(old, frame))
    write_csv(frame, path)
    log.info("Wrote %d rows to %s. The target is '%s'.", len(frame), path, table.target_name)


def _holds(file: Path, frame: pd.DataFrame) -> bool:
    """A user's own table may have the same columns, so only the same cells show an export."""
    import pandas as pd

    from hetk_cli.data.output import write_csv

    with TemporaryDirectory(prefix="hetk-") as folder, suppress(ValueError, OSError, EOFError):
        write_csv(frame, fresh := Path(folder, file.name))
        return pd.read_csv(file, low_memory=False).equals(pd.read_csv(fresh, low_memory=False))
    return False
