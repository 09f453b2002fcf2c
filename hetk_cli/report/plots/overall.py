"""Plots that compare the methods of a search across its tables."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hetk_cli.report import wording
from hetk_cli.report.evidence import Ranking
from hetk_cli.report.plots.style import FAINT, INK, MARKERS, MUTED, PALETTE, label, new_figure
from hetk_cli.report.run import Run

_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")

Looks = dict[str, tuple[float, str, str]]  # each method's shift within a row, colour and marker


def across_tables(run: Run) -> Figure:
    """A row for each table: how far each method is behind, if there are several, and its cost."""
    behind, searches = _behind(run), run.searches
    methods, has_rivals = behind.columns, behind.shape[1] > 1
    height = 2.0 + (0.24 + 0.02 * len(methods)) * max(len(searches), 4)
    widths = [2, 1] if has_rivals else [1]
    figure, (axes,) = new_figure(
        1, len(widths), size=(5 + 3 * len(widths), height), sharey=True, width_ratios=widths
    )
    shifts = np.linspace(-0.3, 0.3, len(methods) + 2)[1:-1]
    looks = dict(zip(methods, zip(shifts, cycle(PALETTE), cycle(MARKERS[:-1])), strict=True))
    _costs(axes[-1], run, looks)
    if has_rivals:
        _gaps(axes[0], behind, looks)
        as_shares = " (errors: as a share)" if any(_in_units(run)) else ""
        axes[0].set_xlabel(f"cross-validated score behind the table's best{as_shares}")
        figure.legend(loc="outside lower center", ncols=min(len(methods), 4), frameon=False)
    names = [
        f"{label(s.name, 22)}  ({wording.metric_name(s.metric)} "
        f"{wording.score(s.cv_score(s.winner))})"
        for s in searches
    ]
    axes[0].set_yticks(range(len(searches)), names)
    axes[0].set_ylim(len(searches) - 0.5, -0.5)
    for ax in axes:
        for place in range(0, len(searches), 2):
            ax.axhspan(place - 0.5, place + 0.5, color=FAINT, alpha=0.4, lw=0)
        ax.xaxis.set_major_formatter(_PLAIN)
        ax.tick_params(axis="y", length=0)
        ax.grid(False, axis="y")
    figure.suptitle(wording.overall_headline(run), fontweight="bold", wrap=True)
    return figure


def _in_units(run: Run) -> list[bool]:
    """An error has its target's units, so only its ratio to the best compares across tables."""
    return [search.metric in ("rmse", "mae") for search in run.searches]


def _behind(run: Run) -> pd.DataFrame:
    """Tables by methods, the most often run and the least behind first."""
    scores = run.scores(held_out=False)
    best = scores.max(axis=1)
    behind = scores.rsub(best, axis=0).div(
        best.abs().replace(0, 1).where(_in_units(run), 1), axis=0
    )
    order = behind.agg(["count", "mean"]).T.sort_values(["count", "mean"], ascending=[False, True])
    return behind[order.index]


def _gaps(ax: Axes, behind: pd.DataFrame, looks: Looks) -> None:
    for method, (shift, colour, marker) in looks.items():
        places = np.arange(len(behind)) + shift
        ax.plot(behind[method], places, marker, c=colour, mew=0, ms=7, label=method)
    ax.set_xscale("symlog", linthresh=0.01, subs=[2, 5])
    ax.set_xlim(-0.0006, max(0.011, 1.3 * behind.max(axis=None)))
    ax.xaxis.set_minor_formatter(_PLAIN)
    ax.tick_params(axis="x", which="both", length=3.5, pad=3.5)  # so that all labels line up


def _costs(ax: Axes, run: Run, looks: Looks) -> None:
    for place, search in enumerate(run.searches):
        for entry in search.entries:
            shift, colour, marker = looks[run.method(entry)]
            fill = "none" if entry.encoding == "ohe" else colour
            ax.plot(entry.mean("search_seconds"), place + shift, marker, c=colour, mfc=fill, ms=5)
    has_ohe = any("ohe" in method for method in looks)
    ax.set_xlabel("time in a search's fits (s)" + ("; hollow: ohe" if has_ohe else ""))
    if any(search.best.search_seconds.max() > 0 for search in run.searches):
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
        low, high = ax.get_xlim()
        if high < 100 * low:
            ax.set_xlim(low / 2, high * 2)  # room for two round ticks
            ax.xaxis.set_major_locator(LogLocator(subs=[1, 2, 5]))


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
            ends,
            [0.45 + 0.35 * level] * 2,
            c=PALETTE[0],
            lw=4,
            solid_capstyle="round",
            clip_on=False,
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
