"""Plots that compare the methods of a search on one table, and a run's overview."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hetk_cli.report import wording
from hetk_cli.report.plots.grid import draw_heat_map, has_grid
from hetk_cli.report.plots.labels import method_label
from hetk_cli.report.plots.overall import across_tables
from hetk_cli.report.plots.style import PALETTE, label, legend_below, new_figure, new_panel
from hetk_cli.report.run import Run
from hetk_cli.report.search import Search

_BLUE, _ORANGE, _GREY = PALETTE[0], PALETTE[1], PALETTE[-1]


def overview(folder: Path) -> Figure:
    """One table: scores, costs and the winner's grid. Several: how far each method is behind."""
    run = Run(folder)
    return across_tables(run) if len(run.searches) > 1 else one_table(run.searches[0])


def one_table(search: Search) -> Figure:
    widths = [2.1, 1, 2.3] if has_grid(search, search.winner) else [2.1, 1]
    figure, (axes,) = new_figure(
        1, len(widths), size=(11, max(4.0, _height(search))), width_ratios=widths
    )
    _scores(axes[0], search)
    _search_times(axes[1], search)
    for ax in axes[2:]:
        draw_heat_map(ax, search, search.winner)
    figure.suptitle(
        f"{label(search.name)}: {label(wording.headline(search), 90)}", fontweight="bold"
    )
    figure.legend(loc="outside lower left", ncols=2, frameon=False)
    return figure


def scores(search: Search) -> Figure:
    figure, ax = new_panel(_height(search))
    _scores(ax, search)
    legend_below(figure, fontsize="small")
    return figure


def search_times(search: Search) -> Figure:
    figure, ax = new_panel(_height(search))
    _search_times(ax, search)
    _name_methods(ax, search)
    return figure


def _height(search: Search) -> float:
    return 1.6 + 0.42 * len(search.entries)


def _name_methods(ax: Axes, search: Search) -> None:
    names = [method_label(entry.name, ",\n") for entry in search.entries]
    ax.set_yticks(range(len(names)), names, size="small")
    ax.get_yticklabels()[search.entries.index(search.winner)].set_fontweight("bold")


def _scores(ax: Axes, search: Search) -> None:
    entries, over = search.entries, "repeats" if search.repeats > 1 else "folds"
    places = np.arange(len(entries))
    for side, shift, colour, marker, name in (
        ("cv", -0.13, _BLUE, "o", f"cross-validated, ± one deviation over {over}"),
        ("holdout", 0.13, _ORANGE, "D", "held out"),
    ):
        mean, deviation = np.transpose([search.spread(entry, side) for entry in entries])
        if np.isfinite(mean).any():
            bars = deviation if np.isfinite(deviation).any() else None
            ax.errorbar(mean, places + shift, xerr=bars, fmt=marker, c=colour, lw=1.4, label=name)
    won = entries.index(search.winner)
    ax.axhspan(won - 0.45, won + 0.45, color=_BLUE, alpha=0.08, lw=0)
    _name_methods(ax, search)
    better = "higher" if search.sign > 0 else "lower"
    ax.set(xlabel=f"{wording.metric_name(search.metric)} ({better} is better)")
    ax.set(ylim=(len(entries) - 0.5, -0.5))
    ax.set_title("Best of each method", size="medium")
    ax.locator_params("x", nbins=4)
    ax.grid(False, axis="y")


def _search_times(ax: Axes, search: Search) -> None:
    times = [entry.mean("search_seconds") for entry in search.entries]
    colours = [_BLUE if entry is search.winner else _GREY for entry in search.entries]
    bars = ax.barh(
        range(len(times)), np.nan_to_num(times), min(0.5, 0.12 * len(times)), color=colours
    )
    ax.bar_label(bars, [wording.seconds(each) for each in times], padding=3, size="small")
    ax.set(xlabel="time in all its fits (s)", yticks=[], ylim=(len(times) - 0.5, -0.5))
    ax.set_title("Cost of its search", size="medium")
    ax.set_visible(bool(np.isfinite(times).any()))
    ax.margins(x=0.5)
    ax.grid(False)
