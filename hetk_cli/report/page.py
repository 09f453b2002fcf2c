"""Writes `report.html`, which needs no other file, and its plots and tables into `report/`."""

import base64
from pathlib import Path
from typing import NamedTuple

import jinja2
import yaml
from joblib import Parallel, delayed
from tqdm import tqdm

from hetk_cli.files import replacing
from hetk_cli.machine import available_cores
from hetk_cli.report import wording
from hetk_cli.report.plots.style import save_png_and_svg
from hetk_cli.report.run import Run
from hetk_cli.report.sections import Plot, Section
from hetk_cli.runs.folder import RunFolder

_PLOTS_PER_PROCESS = 15  # fewer are drawn sooner than a process starts
_MOST_ROWS = 200  # of a table on the page; its exports have them all


class Picture(NamedTuple):
    source: str
    inches: tuple[float, float]


def write_report(run: Run, page: Section) -> Path:
    exports = run.folder / "report"
    plots = [plot for section in page.walk() for plot in section.plots]
    config = {key: value for key, value in run.record["config"].items() if key != "out"}
    texts = {
        "config.yaml": yaml.safe_dump(
            config, sort_keys=False, default_flow_style=None, allow_unicode=True
        )
    }
    for sheet in (sheet for section in page.walk() for sheet in section.sheets):
        texts |= {f"{sheet.name}.md": sheet.markdown(), f"{sheet.name}.tex": sheet.latex()}
    figures = [f"{plot.name}.{kind}" for plot in plots for kind in ("png", "svg")]
    RunFolder(run.folder, run.record).claim_report([*texts, *figures])
    for name, text in texts.items():
        _write(text, exports / name)
    processes = max(1, min(available_cores(), len(plots) // _PLOTS_PER_PROCESS))
    drawing = Parallel(processes, return_as="generator")(delayed(_draw)(p, exports) for p in plots)
    pictures = list(tqdm(drawing, "Drawing", len(plots), leave=False, unit="plot", disable=None))

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html").render(
        page=page,
        record=run.record,
        pictures={plot.name: picture for plot, picture in zip(plots, pictures, strict=True)},
        config=texts["config.yaml"],
        rerun=wording.rerun_command(run, exports / "config.yaml"),
        duration=wording.seconds(run.record.get("seconds", float("nan"))),
        most_rows=_MOST_ROWS,
    )
    _write(html, run.folder / "report.html")
    return run.folder / "report.html"


def _draw(plot: Plot, exports: Path) -> Picture:
    figure = plot.draw()
    _, svg = save_png_and_svg(figure, exports, plot.name)
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.read_bytes()).decode()
    return Picture(source, tuple(figure.get_size_inches()))


def _write(text: str, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")  # a path need not be valid text
