"""What a search's page says and shows, in order."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from hetk_cli.report import cautions, paper, tables, wording
from hetk_cli.report.evidence import rank_methods
from hetk_cli.report.plots import grid as grid_plots
from hetk_cli.report.plots import holdout as holdout_plots
from hetk_cli.report.plots import methods as search_plots
from hetk_cli.report.plots import overall as overall_plots
from hetk_cli.report.run import Run
from hetk_cli.report.search import Entry, Search
from hetk_cli.report.sections import Plot, Section, slug

_HEAT_MAPS = 18  # in the whole page; each table has its winner's at least


def search_page(run: Run) -> Section:
    """The answer, with everything else as its parts."""
    page = _table(run, run.searches[0], "") if len(run.searches) == 1 else _tables(run)
    page.parts += [_convergence(run), *about_the_data(run)]
    return page


def at_a_glance(search: Search) -> Section:
    """One table's search, as a notebook shows it."""
    return Section(
        wording.headline(search),
        plots=[Plot("overview", "each method's score", partial(search_plots.one_table, search))],
        sheets=[tables.standings(search, "methods")],
    )


def _table(run: Run, search: Search, prefix: str) -> Section:
    def plot(name: str, description: str, draw: Callable[..., Figure], *more: object) -> Plot:
        return Plot(
            prefix + slug(name), f"{search.name}: {description}", partial(draw, search, *more)
        )

    methods = Section(
        "How the methods compare", sheets=[tables.standings(search, f"{prefix}methods")]
    )
    if not prefix:
        methods.sheets.append(paper.scores_of(run))
    if not prefix and len(search.entries) > 1:
        methods.plots.append(plot("scores", "each method's score", search_plots.scores))
        methods.plots.append(plot("costs", "each method's search time", search_plots.search_times))
    parts = [methods]
    if gridded := [entry for entry in search.contenders if grid_plots.has_grid(search, entry)]:
        maps = [
            plot(_grid_name(e, at), f"the grid of {e.name}", grid_plots.heat_map, e)
            for at, e in enumerate(gridded[: max(1, _HEAT_MAPS // len(run.searches))])
        ]
        overfit = plot("train-test", "train against test scores", grid_plots.train_against_test)
        note = (
            "A cell has the best mean score over any parameter not shown, and the best cell is "
            "outlined. White cells have no score; * marks fits that did not all converge."
        )
        parts.append(Section("The grid", plots=[*maps, overfit], note=note))
    if held_out := holdout_plots.plots_for(search):
        plots = [plot(name, f"{name} on held-out rows", draw) for name, draw in held_out.items()]
        note = "These plots count each row once, whatever its weight." if search.is_weighted else ""
        parts.append(Section("On held-out rows", plots=plots, note=note))
    return Section(
        wording.headline(search),
        key_figures=wording.key_figures(search),
        lines=wording.findings(search),
        command=wording.fit_command(search, run.folder),
        warnings=[*search.about.get("warnings", []), *cautions.of_search(search)],
        parts=parts,
    )


def _grid_name(entry: Entry, place: int) -> str:
    """Two names that the user gave may differ only in what a file's name leaves out."""
    return f"grid {place + 1} {entry.name}" if entry.given_name else f"grid {entry.name}"


def _tables(run: Run) -> Section:
    ranking = rank_methods(run.scores(run.has_holdout))
    across = Section("Across the tables", sheets=[tables.winners(run)])
    if ranking:
        diagram = partial(overall_plots.critical_difference, ranking)
        across.plots.append(Plot("ranks", "critical-difference diagram", diagram))
        across.sheets.append(tables.ranks(ranking))
    if run.scores(held_out=False).shape[1] > 1:
        gaps = partial(overall_plots.alone, overall_plots.gaps, run)
        across.plots.append(Plot("overview", "each method's gap to the best", gaps))
    costs = partial(overall_plots.alone, overall_plots.costs, run)
    across.plots.append(Plot("costs", "each method's search time", costs))
    each = Section(
        "Table by table", lines=["Open one for its plots, and the command that fits its winner."]
    )
    for number, search in enumerate(run.searches, 1):
        section = _table(run, search, f"{number:02}-{slug(search.name)}-")
        section.title, section.summary = search.name, section.title
        each.parts.append(section)
    return Section(
        wording.overall_headline(run),
        lines=wording.overall_findings(run, ranking),
        warnings=cautions.of_run(run),
        sheets=[paper.scores_of(run)],
        parts=[across, each],
    )


def _convergence(run: Run) -> Section:
    section, counts = Section("Convergence"), run.cv.status.value_counts()
    if run.cv.empty:
        section.lines.append(
            "cv.csv is absent, so this page lacks the grid and the status of each fit."
        )
    elif (done := len(run.cv) - counts.get("skipped", 0)) == counts.get("ok"):
        section.lines.append(f"All {done:,} cross-validation fits converged.")
    else:
        section.lines.append(
            f"Of {done:,} cross-validation fits, {counts.get('not-converged', 0):,} did "
            f"not converge and {counts.get('failed', 0):,} failed."
        )
        section.sheets.append(tables.unsound_fits(run.cv))
    scored = {search.name for search in run.searches}
    section.warnings = [
        f"{name}: no candidate has a score." for name in run.record["tables"] if name not in scored
    ]
    return section


def about_the_data(run: Run) -> list[Section]:
    if not (about := run.record["tables"]):
        return []
    section = Section("The data", sheets=[tables.data(about)])
    if len(about) > 1 or not run.is_search:  # a lone table's warnings stand beside the answer
        section.warnings = [f"{name}: {text}" for name in about for text in about[name]["warnings"]]
    return [section]
