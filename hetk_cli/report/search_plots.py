"""Plots that compare the methods of a search, on one table and across tables."""

from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hetk_cli.report import wording
from hetk_cli.report.evidence import Ranking
from hetk_cli.report.grid_plots import draw_heat_map
from hetk_cli.report.run import Run
from hetk_cli.report.search import Search
from hetk_cli.report.style import FAINT, INK, MARKERS, MUTED, PALETTE, label, new_figure

_BLUE, _ORANGE, _GREY = PALETTE[0], PALETTE[1], PALETTE[-1]


def overview(folder: Path) -> Figure:
    """One table: scores, costs and the winner's grid. Several: how far each method is behind."""
    run = Run(folder)
    return across_tables(run) if len(run.searches) > 1 else one_table(run.searches[0])


def one_table(search: Search, with_grid: bool = True) -> Figure:
    with_grid = with_grid and not search.candidates.empty
    height = max(4.0 if with_grid else 2.6, 1.6 + 0.36 * len(search.entries))
    figure, (axes,) = new_figure(
        1, 2 + with_grid, size=(11, height), width_ratios=[2.1, 1, 2.3][: 2 + with_grid]
    )
    _scores(axes[0], search)
    _search_times(axes[1], search)
    if with_grid:
        draw_heat_map(axes[2], search, search.winner)
        figure.suptitle(f"{label(search.name)}: {wording.headline(search)}", fontweight="bold")
    figure.legend(loc="outside lower left", ncols=2, frameon=False)
    return figure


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
    ax.set_yticks(places, [entry.name for entry in entries])
    ax.get_yticklabels()[won].set_fontweight("bold")
    better = "higher" if search.sign > 0 else "lower"
    ax.set(xlabel=f"{wording.metric_name(search.metric)} ({better} is better)")
    ax.set(ylim=(len(entries) - 0.5, -0.5))
    ax.set_title("Best of each method", fontsize=11)
    ax.locator_params("x", nbins=5)
    ax.grid(False, axis="y")


def _search_times(ax: Axes, search: Search) -> None:
    times = [entry.mean("search_seconds") for entry in search.entries]
    colours = [_BLUE if entry is search.winner else _GREY for entry in search.entries]
    bars = ax.barh(
        range(len(times)), np.nan_to_num(times), min(0.5, 0.12 * len(times)), color=colours
    )
    ax.bar_label(bars, [wording.seconds(each) for each in times], padding=3, fontsize=9)
    ax.set(xlabel="time in all its fits (s)", yticks=[], ylim=(len(times) - 0.5, -0.5))
    ax.set_title("Cost of its search", fontsize=11)
    ax.set_visible(bool(np.isfinite(times).any()))
    ax.margins(x=0.5)
    ax.grid(False)


def across_tables(run: Run) -> Figure:
    scores, searches = run.scores(held_out=False), run.searches
    behind = scores.rsub(scores.max(axis=1), axis=0)
    # An error has the units of its target, so only its ratio to the best compares across tables.
    in_units = [search.metric in ("rmse", "mae") for search in searches]
    behind /= np.where(in_units, scores.max(axis=1).abs().replace(0, 1), 1)[:, None]
    methods = (
        behind.agg(["count", "mean"])
        .T.sort_values(["count", "mean"], ascending=[False, True])
        .index
    )
    row_height = 0.24 + 0.02 * len(methods)
    size = 11, 2.0 + row_height * max(len(searches), 4)
    figure, ((gaps, costs),) = new_figure(1, 2, size=size, sharey=True, width_ratios=[2, 1])
    shifts = np.linspace(-0.3, 0.3, len(methods) + 2)[1:-1]
    looks = dict(zip(methods, zip(shifts, cycle(PALETTE), cycle(MARKERS[:-1])), strict=True))
    for method, (shift, colour, marker) in looks.items():
        places = np.arange(len(searches)) + shift
        gaps.plot(behind[method], places, marker, c=colour, mew=0, ms=7, label=method)
    for place, search in enumerate(searches):
        for ax in (gaps, costs) if place % 2 == 0 else ():
            ax.axhspan(place - 0.5, place + 0.5, color=FAINT, alpha=0.4, lw=0)
        for entry in search.entries:
            (shift, colour, marker), is_ohe = looks[run.method(entry)], entry.encoding == "ohe"
            time, fill = entry.mean("search_seconds"), "none" if is_ohe else colour
            costs.plot(time, place + shift, marker, c=colour, mfc=fill, ms=5)
    names = [
        f"{label(s.name, 22)}  ({wording.metric_name(s.metric)} "
        f"{wording.score(s.cv_score(s.winner))})"
        for s in searches
    ]
    gaps.set_yticks(range(len(searches)), names)
    gaps.set_xscale("symlog", linthresh=0.01, subs=[2, 5])
    gaps.set(
        xlim=(-0.0006, max(0.011, 1.3 * behind.max(axis=None))), ylim=(len(searches) - 0.5, -0.5)
    )
    gaps.set_xlabel(
        "cross-validated score behind the table's best" + " (errors: as a share)" * any(in_units)
    )
    gaps.xaxis.set_minor_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    gaps.tick_params(axis="x", which="both", length=3.5, pad=3.5)  # so that all labels line up
    has_ohe = any("ohe" in method for method in methods)
    costs.set_xlabel("time in a search's fits (s)" + "; hollow: ohe" * has_ohe)
    if any(search.best.search_seconds.max() > 0 for search in searches):
        costs.set_xscale("log")
        costs.xaxis.set_minor_formatter(NullFormatter())
        if np.ptp(np.log10(costs.get_xlim())) < 2:
            costs.set_xlim(np.multiply(costs.get_xlim(), [0.5, 2]))  # room for two round ticks
            costs.xaxis.set_major_locator(LogLocator(subs=[1, 2, 5]))
    for ax in (gaps, costs):
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.tick_params(axis="y", length=0)
        ax.grid(False, axis="y")
    figure.legend(loc="outside lower center", ncols=min(len(methods), 4), frameon=False)
    figure.suptitle(wording.overall_headline(run), fontweight="bold", wrap=True)
    return figure


def critical_difference(ranking: Ranking) -> Figure:
    """Demšar's diagram: methods along an axis of mean ranks, joined where within noise."""
    ranks, cliques = ranking.mean_ranks, ranking.cliques
    count, left = len(ranks), (len(ranks) + 1) // 2
    top = 0.8 + 0.35 * len(cliques)
    figure, ((ax,),) = new_figure(size=(9, 1.4 + 0.3 * (top + left)))
    pad = 0.04 * (count - 1)
    for at, (name, rank) in enumerate(ranks.items()):
        depth, edge, side = (at, 1 - pad, -1) if at < left else (count - 1 - at, count + pad, 1)
        ax.plot([rank, rank, edge], [0, top + depth, top + depth], c=MUTED, lw=1, clip_on=False)
        ax.plot(rank, 0, "o", c=INK, ms=4, clip_on=False, zorder=4)
        ax.annotate(
            f"{name}  {rank:.2f}" if side < 0 else f"{rank:.2f}  {name}",
            (edge, top + depth),
            (4 * side, 0),
            textcoords="offset points",
            ha="right" if side < 0 else "left",
            va="center",
            annotation_clip=False,
        )
    for level, clique in enumerate(cliques):
        ends = ranks[clique[0]] - pad / 4, ranks[clique[-1]] + pad / 4
        ax.plot(
            ends, [0.45 + 0.35 * level] * 2, c=_BLUE, lw=4, solid_capstyle="round", clip_on=False
        )
    ax.set(xlim=(1, count), ylim=(top + left - 0.4, 0), xticks=range(1, count + 1), yticks=[])
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines.top.set_visible(True)
    ax.xaxis.tick_top()
    ax.grid(False)
    ax.set_title(f"Mean rank over {len(ranking.tables)} tables (1 is best)", fontsize=11)
    figure.supxlabel(
        f"A bar joins methods within noise of each other. Critical difference "
        f"{ranking.critical_difference:.2f}; Friedman's p = {ranking.p_value:.2g}.",
        fontsize=9,
        color=MUTED,
    )
    return figure
