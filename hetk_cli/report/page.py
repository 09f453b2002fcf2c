"""Writes `report.html`, which needs no other file, and its plots and tables into `report/`."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from tqdm import tqdm

from hetk_cli.data.output import write_csv
from hetk_cli.files import write_text
from hetk_cli.report import wording
from hetk_cli.report.plots.style import PRINT_SCALE, at_print_size, save, save_as
from hetk_cli.report.run import Run
from hetk_cli.report.sections import Plot, Section
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.machine import available_cores

FORMATS = "png", "svg"
_PLOTS_PER_PROCESS = 50  # starting a process costs as much as 15 plots
_MOST_ROWS = 200  # of a table on the page; its exports have them all
_MOST_ROWS_INLINE = 25


class Picture(NamedTuple):
    source: str
    inches: tuple[float, float]


def write_report(run: Run, page: Section, formats: Sequence[str] = FORMATS) -> Path:
    exports, formats = run.folder / "report", list(dict.fromkeys([*formats, "svg"]))
    plots = [plot for section in page.walk() for plot in section.plots]
    sheets = [sheet for section in page.walk() for sheet in section.sheets]
    config = {key: value for key, value in run.record["config"].items() if key != "out"}
    dumped = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)
    texts = {"config.yaml": dumped}
    for sheet in sheets:
        texts |= {f"{sheet.name}.md": sheet.markdown(), f"{sheet.name}.tex": sheet.latex()}
    numbers = {f"{each.name}.csv": each.numbers for each in sheets if each.numbers is not None}
    figures = [f"{plot.name}.{suffix}" for plot in plots for suffix in formats]
    folder = RunFolder(run.folder, run.record)
    folder.claim_report([*texts, *numbers, *figures])
    for name, frame in numbers.items():
        write_csv(frame, exports / name)
    for name, text in texts.items():
        write_text(text, exports / name)
    tables = run.record["tables"]
    subject = ", ".join(tables) if len(tables) <= 3 else f"{len(tables)} tables"
    footer = {
        "record": run.record,
        "config": dumped,
        "rerun": wording.rerun_command(run, exports / "config.yaml"),
        "duration": wording.seconds(run.record.get("seconds", float("nan"))),
    }
    write_page(page, run.folder / "report.html", run.command, subject, formats, footer)
    folder.rewritten.seal()
    return run.folder / "report.html"


def write_page(
    page: Section,
    path: Path,
    command: str,
    subject: str,
    formats: Sequence[str] = FORMATS,
    footer: Mapping[str, Any] | None = None,
) -> None:
    """Plots also go into a folder of the page's name. A run has a `footer` on how to repeat it."""
    exports, plots = path.with_suffix(""), [plot for part in page.walk() for plot in part.plots]
    processes = max(1, min(available_cores(), len(plots) // _PLOTS_PER_PROCESS))
    drawing = Parallel(processes, return_as="generator")(
        delayed(_draw)(plot, exports, formats) for plot in plots
    )
    pictures = list(tqdm(drawing, "Drawing", len(plots), leave=False, unit="plot", disable=None))

    html = _template("page.html").render(
        page=page,
        heading=f"hetk {command}",
        subject=subject,
        folder=exports.name,
        pictures={plot.name: picture for plot, picture in zip(plots, pictures, strict=True)},
        formats=", ".join(formats).upper(),
        most_rows=_MOST_ROWS,
        **footer or {},
    )
    write_text(html, path)


def as_fragment(page: Section) -> str:
    """HTML that a notebook shows inline. Its pictures are PNG, which no notebook filters out."""
    pictures = {}
    for plot in (plot for part in page.walk() for plot in part.plots):
        png = io.BytesIO()
        with at_print_size():
            figure = plot.draw()
            save_as(figure, png, suffix=".png")
        pictures[plot.name] = _picture(figure, png.getvalue(), media_type="image/png")
    template = _template("fragment.html")
    return template.render(page=page, pictures=pictures, folder="", most_rows=_MOST_ROWS_INLINE)


def _template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(name)


def _draw(plot: Plot, exports: Path, formats: Sequence[str]) -> Picture:
    with at_print_size():
        figure = plot.draw()
        for suffix in formats:
            save(figure, exports / f"{plot.name}.{suffix}")
    return _picture(figure, (exports / f"{plot.name}.svg").read_bytes(), media_type="image/svg+xml")


def _picture(figure: Figure, content: bytes, media_type: str) -> Picture:
    inches = tuple(figure.get_size_inches() / PRINT_SCALE)
    return Picture(f"data:{media_type};base64,{base64.b64encode(content).decode()}", inches)
