"""What the page of a comparison or a benchmark says and shows."""

from pathlib import Path

from hetk_cli.bench.report import views
from hetk_cli.errors import InputError
from hetk_cli.report.contents import about_the_data
from hetk_cli.report.run import Run
from hetk_cli.report.sections import Plot, Section, slug
from hetk_cli.report.sheets import Sheet
from hetk_cli.runs.tables import read_result

_TITLES = {
    "compare": "The heterogeneous kernel beside one-hot",
    "bench accuracy": "The accuracy of auto beside its peers",
    "bench coverage": "Intervals and probabilities on simulated rows",
    "bench predict": "What a model costs in production",
    "bench memory": "The memory of a Gram matrix",
    "bench runtime": "The time of a Gram matrix",
    "bench fit": "One fit beside its peers",
    "bench search": "A whole search beside its peers",
}


def measurements_page(run: Run) -> Section:
    files = [Path(name).name for name in run.record["files"] if name.endswith(".csv")]
    sheets = [
        Sheet.of(slug(name.removesuffix(".csv")), f"From {name}.", read_result(run.folder / name))
        for name in files
        if name != "splits.csv"
    ]
    if not sheets:
        raise InputError(f"The run in {run.folder} has no results yet. Repeat its command.")
    plots = [
        Plot(slug(name), name, draw)
        for name, draw in views.figures(run.command, run.folder).items()
    ]
    return Section(
        _TITLES.get(run.command, run.command),
        lines=views.headline(run.command, run.folder),
        plots=plots,
        parts=[Section("Measurements", sheets=sheets), *about_the_data(run)],
    )
