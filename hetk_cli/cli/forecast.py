"""`hetk forecast`: the next periods of a model's series."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.saved_model import model_argument, spread_options
from hetk_cli.cli.table_options import reading_options
from hetk_cli.errors import InputError
from hetk_cli.files import is_stream

if TYPE_CHECKING:
    import pandas as pd

    from hetk_cli.fitting.fitted import Fitted

log = logging.getLogger(__name__)

_USUAL_INTERVAL = 0.9
_PICTURES = ".png", ".svg", ".pdf"


@click.command()
@model_argument
@click.option(
    "--horizon", required=True, type=click.IntRange(min=1), metavar="N", help="How many periods."
)
@click.option(
    "--future",
    type=click.Path(allow_dash=True, path_type=Path),
    metavar="FILE",
    help="Those periods' rows, if the model reads columns that only they can give.",
)
@options.table_out
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A .png, .svg or .pdf of history and forecast. By default, a .png beside --out.",
)
@spread_options
@options.jobs
@reading_options
def forecast(
    model_path: Path,
    horizon: int,
    future: Path | None,
    out: Path,
    plot: Path | None,
    interval: float | None,
    quantiles: str | None,
    std: bool,
    jobs: int | None,
    table_flags: dict[str, Any],
) -> None:
    """Forecast the next periods of every series that a saved MODEL was fitted on.

    It gives 90% intervals, unless --interval asks for others.
    """
    from hetk_cli.fitting.future import future_rows
    from hetk_cli.fitting.spread import Spread
    from hetk_cli.persistence.archive import read_model
    from hetk_cli.runtime.threads import limit_threads

    inputs = [model_path, *([future] if future else [])]
    output = options.output_file(out, "forecast", *inputs)
    if plot is None and not is_stream(out):
        plot = out.with_name(out.name.removesuffix(".gz")).with_suffix(".png")
    if plot and (plot.suffix.lower() not in _PICTURES or plot == out):
        raise InputError(f"--plot needs a file of its own that ends in {', '.join(_PICTURES)}.")
    picture = plot and options.output_file(plot, "forecast", *inputs, flag="--plot")

    model = read_model(model_path).fitted
    if interval is None and model.distribution and model.distribution.widest >= _USUAL_INTERVAL:
        interval = _USUAL_INTERVAL
    given = future and _read_future(model, future, table_flags)
    rows = future_rows(model, horizon, given, way_to_give="--future")
    for note in rows.notes:
        log.warning(note)
    with limit_threads(jobs):
        table = rows.forecasts(model, Spread.of(model, interval, quantiles, std))
        output.write_table([_with_plain_dates(table)])
        if picture:
            from hetk_cli.report.plots.fan import fan_chart
            from hetk_cli.report.plots.style import save_as

            with picture.replacing() as scratch:
                save_as(fan_chart(model, rows), scratch, suffix=picture.path.suffix)
    drawn = f"The picture is {plot}." if plot else "For a picture, add --plot forecast.png."
    log.info(f"Forecast {len(table):,} rows, up to {horizon:,} periods ahead. {drawn}")


def _with_plain_dates(table: "pd.DataFrame") -> "pd.DataFrame":
    """Times that all fall on midnight are written without it."""
    times = table.select_dtypes("datetime")
    dates = {name: own.dt.date for name, own in times.items() if own.eq(own.dt.normalize()).all()}
    return table.assign(**dates)


def _read_future(model: "Fitted", path: Path, table_flags: dict[str, Any]) -> "pd.DataFrame":
    """The columns that the future must give, typed; and the file's others as they are."""
    from hetk_cli.data.batches import read_whole
    from hetk_cli.data.columns.names import Names
    from hetk_cli.data.columns.zones import marked_utc, with_zones
    from hetk_cli.data.spec import ReadOptions
    from hetk_cli.fitting.future import required_columns

    columns = [each for each in model.inputs.columns if each.name in required_columns(model)]
    try:
        typed, table = read_whole(path, columns, ReadOptions(**table_flags))
    except InputError as error:
        raise InputError(f"--future {path}: {error}") from error
    taken = Names(typed.columns)
    others = table.cells[[name for name in table.cells if name not in taken]]
    return with_zones(marked_utc(typed, columns)).join(others.reset_index(drop=True))
