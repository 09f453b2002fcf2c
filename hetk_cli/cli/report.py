"""`hetk report`: one page for a search, a comparison or a benchmark."""

from pathlib import Path

import click


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--figures",
    type=click.Choice(["png", "svg", "pdf"], case_sensitive=False),
    multiple=True,
    default=["png"],
    help="The figures' format beside SVG: png by default, or pdf for a paper. Repeatable.",
)
def report(run: Path, figures: tuple[str, ...]) -> None:
    """Write a run's answer, evidence and plots as one HTML page.

    RUN is the folder of a gridsearch, compare or bench. The page is RUN/report.html, and needs no
    network. Plots (PNG, SVG) and tables (Markdown, LaTeX) go into RUN/report. For a search,
    scores.csv, .md and .tex there are the table for a paper.
    """
    from hetk_cli.bench.report.contents import measurements_page
    from hetk_cli.report.contents import search_page
    from hetk_cli.report.page import write_report
    from hetk_cli.report.run import Run

    stored = Run(run)
    page = search_page(stored) if stored.is_search else measurements_page(stored)
    click.echo(write_report(stored, page, figures))
