"""Plots that compare the methods of a search across its tables."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from hetk_cli.report import wording
from hetk_cli.report.evidence import Ranking
from hetk_cli.report.plots import style
from hetk_cli.report.plots.labels import method_label
from hetk_cli.report.plots.style import INK, MARKERS, MUTED, PALETTE, label, new_figure, new_panel
from hetk_cli.report.run import Run

_LINEAR_UP_TO = 0.01  # so that the best, at zero, has a place on a log axis

Looks = dict[str, tuple[float, str, str]]  # each method's shift within a row, colour and marker


def across_tables(run: Run) -> Figure:
    """A row for each table: how far each method is behind, if there are several, and its cost."""
    widths = [2, 1] if len(_looks(run)) > 1 else [1]
    figure, (axes,) = new_figure(
        1, len(widths), size=(5 + 3 * len(widths), _height(run)), sharey=True, width_ratios=widths
    )
    costs(axes[-1], run)
    if len(widths) > 1:
        gaps(axes[0], run)
        _legend(figure, run, columns=3)
    names = [
        f"{label(s.name, 22)}  ({wording.metric_name(s.metric)} "
        f"{wording.score(s.cv_score(s.winner))})"
        for s in run.searches
    ]
    axes[0].set_yticks(range(len(names)), names)
    figure.suptitle(style.literal(wording.overall_headline(run)), fontweight="bold", wrap=True)
    return figure


def alone(draw: Callable[[Axes, Run], None], run: Run) -> Figure:
    """`gaps` or `costs` as a figure of its own."""
    figure, ax = new_panel(_height(run))
    draw(ax, run)
    names = [label(search.name, 16) for search in run.searches]
    ax.set_yticks(range(len(names)), names, size="small")
    _legend(figure, run, columns=1)
    return figure


def _height(run: Run) -> float:
    methods = len(_looks(run))
    return 1.2 + 0.18 * methods + (0.2 + 0.02 * methods) * max(len(run.searches), 4)


def _looks(run: Run) -> Looks:
    methods = _behind(run).columns
    shifts = np.linspace(-0.45, 0.45, len(methods) + 2)[1:-1]
    return dict(zip(methods, zip(shifts, cycle(PALETTE), cycle(MARKERS[:-1])), strict=True))


def _legend(figure: Figure, run: Run, columns: int) -> None:
    marks = [
        Line2D([], [], ls="", marker=marker, c=colour, label=method_label(method))
        for method, (_, colour, marker) in _looks(run).items()
    ]
    style.legend_below(figure, handles=marks, ncols=columns, fontsize="small")


def _behind(run: Run) -> pd.DataFrame:
    """Tables by methods, the most often run and the least behind first."""
    scores = run.scores(held_out=False)
    best = scores.max(axis=1)
    units = best.abs().replace(0, 1).where([search.has_units for search in run.searches], 1)
    behind = scores.rsub(best, axis=0).div(units, axis=0)
    order = behind.agg(["count", "mean"]).T.sort_values(["count", "mean"], ascending=[False, True])
    return behind[order.index]


def gaps(ax: Axes, run: Run) -> None:
    behind = _behind(run)
    for method, (shift, colour, marker) in _looks(run).items():
        ax.plot(behind[method], np.arange(len(behind)) + shift, marker, c=colour, mew=0)
    ax.set_xscale("symlog", linthresh=_LINEAR_UP_TO, linscale=0.6)
    ax.minorticks_off()
    widest = max(1.1 * _LINEAR_UP_TO, 1.3 * behind.max(axis=None))
    ax.set_xticks([0, *_LINEAR_UP_TO * np.array([1, 3, 10, 30, 100])])
    ax.set_xlim(-0.1 * _LINEAR_UP_TO, widest)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    as_shares = "; errors as a share" if any(each.has_units for each in run.searches) else ""
    ax.set_xlabel(
        f"cross-validated score behind the best\n(log scale beyond {_LINEAR_UP_TO}{as_shares})"
    )
    style.stripe(ax, len(behind))


def costs(ax: Axes, run: Run) -> None:
    looks = _looks(run)
    for place, search in enumerate(run.searches):
        for entry in search.entries:
            shift, colour, marker = looks[run.method(entry)]
            fill = "none" if entry.encoding == "ohe" else colour
            ax.plot(entry.mean("search_seconds"), place + shift, marker, c=colour, mfc=fill, ms=4)
    hollow = "; hollow: one-hot" if any("ohe" in method for method in looks) else ""
    ax.set_xlabel(f"seconds in a search's fits\n(log scale{hollow})")
    if any(search.best.search_seconds.max() > 0 for search in run.searches):
        ax.set_xscale("log")
        style.plain_ticks(ax.xaxis)
    style.stripe(ax, len(run.searches))


def critical_difference(ranking: Ranking) -> Figure:
    """Demšar's diagram: methods along an axis of mean ranks, joined where within noise."""
    ranks, cliques = ranking.mean_ranks, ranking.cliques
    count, left = len(ranks), (len(ranks) + 1) // 2
    top = 0.6 + 0.25 * len(cliques)
    figure, ax = new_panel(1.1 + 0.5 * (top + left))
    pad = 0.04 * (count - 1)
    for at, (name, rank) in enumerate(ranks.items()):
        depth, edge, side = (at, 1 - pad, -1) if at < left else (count - 1 - at, count + pad, 1)
        ax.plot([rank, rank, edge], [0, top + depth, top + depth], c=MUTED, lw=1, clip_on=False)
        ax.plot(rank, 0, "o", c=INK, ms=3, clip_on=False, zorder=4)
        ax.annotate(
            method_label(name, ",\n") + f"\n{rank:.2f}",
            (edge, top + depth),
            (4 * side, 0),
            textcoords="offset points",
            ha="right" if side < 0 else "left",
            va="center",
            size="small",
            annotation_clip=False,
        )
    for level, clique in enumerate(cliques):
        ends = ranks[clique[0]] - pad / 4, ranks[clique[-1]] + pad / 4
        heights = [0.25 + 0.25 * level] * 2
        ax.plot(ends, heights, c=PALETTE[0], lw=3, solid_capstyle="round", clip_on=False)
    ax.set(xlim=(1, count), ylim=(top + left - 0.4, 0), xticks=range(1, count + 1), yticks=[])
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines.top.set_visible(True)
    ax.xaxis.tick_top()
    ax.grid(False)
    ax.set_title(f"Mean rank over {len(ranking.tables)} tables (1 is best)", size="medium")
    key = f"A bar joins methods within noise of each other.\n{wording.rank_test(ranking)}."
    figure.supxlabel(key, size="small", color=MUTED)
    return figure
