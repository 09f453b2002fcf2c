"""Scores by subgroup, for the terminal and the page."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from tabulate import tabulate

from hetk_cli.evaluation.scoring import FEWEST_UNITS, Scored
from hetk_cli.report import wording
from hetk_cli.report.plots.style import MUTED, PALETTE, WIDE, label, new_figure, stripe
from hetk_cli.report.sections import Plot, Section
from hetk_cli.report.sheets import Sheet

# The first three that apply are shown. The CSV file has all.
_SHOWN = (
    "cost",
    "auc",
    "accuracy",
    "recall",
    "f1",
    "rmse",
    "mae",
    "r2",
    "concordance",
    "integrated_brier",
)


def summary(scored: Scored) -> str:
    table = _table(scored)
    align = ["left", "right", *["left"] * (table.shape[1] - 2)]
    text = tabulate(table, "keys", showindex=False, colalign=align, disable_numparse=True)
    return "\n\n".join(filter(None, [text, _remarks(scored)]))


def section(scored: Scored) -> Section:
    caption = f"Each subgroup's scores, with 95% intervals. {_remarks(scored)}".rstrip()
    return Section(
        f"By {_column(scored)}",
        plots=[Plot("subgroups", "Each subgroup's scores", partial(plot, scored))],
        sheets=[Sheet("subgroups", caption, _table(scored))],
    )


def plot(scored: Scored) -> Figure:
    shown, parts = _shown(scored), scored.subgroups
    figure, axes = new_figure(1, len(shown), size=(WIDE, 1.3 + 0.27 * len(parts)), sharey=True)
    places, overall = np.arange(len(parts)), scored.metrics.set_index("metric").value
    faces = ["white" if part.is_small else PALETTE[0] for part in parts]
    for ax, metric in zip(axes[0], shown, strict=True):
        value, low, high = np.transpose([p.metrics.set_index("metric").loc[metric] for p in parts])
        ax.axvline(overall[metric], c=MUTED, lw=0.8, ls="--")
        ax.hlines(places, low, high, color=PALETTE[0], alpha=0.5)
        ax.scatter(value, places, 25, faces, edgecolors=PALETTE[0], zorder=3)
        stripe(ax, len(parts))
        ax.set_xlabel(wording.metric_name(metric))
        ax.locator_params(axis="x", nbins=4)
    axes[0, 0].set_yticks(places, [f"{label(part.name, 32)}  ({part.rows:,})" for part in parts])
    hollow = " Hollow: too few rows to be sure." if "white" in faces else ""
    title = f"By {label(_column(scored))} (rows), with 95% intervals. Dashed: all rows.{hollow}"
    figure.suptitle(title, size="medium")
    return figure


def _column(scored: Scored) -> str:
    assert scored.cases.by is not None
    return str(scored.cases.by.name)


def _shown(scored: Scored) -> list[str]:
    return [name for name in _SHOWN if name in set(scored.metrics.metric)][:3]


def _table(scored: Scored) -> pd.DataFrame:
    shown, lines = _shown(scored), []
    for name, rows, metrics, is_small in scored.subgroups:
        figures = [wording.within(*each) for each in metrics.set_index("metric").loc[shown].values]
        lines.append([" ".join(name.splitlines()), f"{rows:,}{' *' if is_small else ''}", *figures])
    return pd.DataFrame(lines, columns=[_column(scored), "rows", *map(wording.metric_name, shown)])


def _remarks(scored: Scored) -> str:
    targets, remarks = scored.cases.targets, []
    if any(part.is_small for part in scored.subgroups):
        few = f"{targets.units.noun}{' of some class' if targets.kind.has_classes else ''}"
        remarks.append(
            f"* Few {few}: the scores are less certain than their intervals say. "
            f"Under {FEWEST_UNITS} {targets.units.noun} there is no interval."
        )
    if (_table(scored).iloc[:, 2:] == "").any(axis=None):
        remarks.append("An empty score is undefined, as it is where all rows have one target.")
    return " ".join(remarks)
