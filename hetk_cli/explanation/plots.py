"""Plots of importance, effects, warps and one row's contributions."""

from datetime import date

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hetk_cli.evaluation.cases import cell_texts
from hetk_cli.explanation.effects import Effect
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.explanation.reasons import Reasons, RowReasons
from hetk_cli.report import wording
from hetk_cli.report.plots.style import (
    MUTED,
    PALETTE,
    WIDE,
    label,
    new_figure,
    new_panel,
    stripe,
)

_MOST_BARS, _MOST_STEPS, _MOST_CLASSES = 20, 10, 6
_MISSING = "(missing)"


def importance(reasons: Reasons) -> Figure:
    table, metric, *_ = reasons.importance
    shown = table.dropna()[:_MOST_BARS]
    figure, ax = new_panel(1.0 + 0.25 * len(shown))
    bars = ax.barh(range(len(shown)), shown.importance, height=0.65)
    ax.bar_label(
        bars,
        [brief(value) if value > 0 else "" for value in shown.importance],
        padding=3,
        size="small",
    )
    _list_down(ax, [label(name, 22) for name in shown.column])
    noun = ModelOutput(reasons.cases.model).noun
    ax.set_xlabel(f"loss in {wording.metric_name(metric)}" if metric else f"change in {noun}")
    cut = f": the first {len(shown)} of {len(table):,}" if len(shown) < len(table) else ""
    ax.set_title(f"Importance{cut}", size="medium")
    ax.margins(x=0.22)
    ax.locator_params(axis="x", nbins=4)
    return figure


def effect(reasons: Reasons, own: Effect) -> Figure:
    figure, ax = new_panel(3.2)
    output, outputs = ModelOutput(reasons.cases.model), _liveliest(reasons)
    title, means = label(own.column, 24), own.means[:, outputs]
    if own.values.dtype == "category":
        lines, axis = _draw_levels(ax, own.values, means), "x"
        if (count := own.seen.nunique(dropna=False)) > len(means):
            title += f": {len(means)} commonest of {count:,}"
    else:
        lines, axis = _draw_numbers(ax, own, means), "y"
        _number_axis(ax, reasons, own.column, own.values.dropna().to_numpy())
    if (classes := output.model.classes) is not None and len(outputs) > 1:
        names = [label(classes[k], 12) for k in outputs]
        across = 6 if max(map(len, names)) <= 2 else 3
        figure.legend(
            lines,
            names,
            loc="outside lower center",
            ncols=across,
            fontsize="small",
            frameon=False,
            columnspacing=1,
            handlelength=1,
        )
    every = np.vstack([each.means[:, outputs] for each in reasons.effects])
    margin = 0.07 * (np.ptp(every) or 1)
    name = label(output.names[0] if len(outputs) == 1 else output.noun, 32)
    ax.set(**{f"{axis}lim": (every.min() - margin, every.max() + margin), f"{axis}label": name})
    figure.suptitle(title, size="medium")
    return figure


def warp(reasons: Reasons, column: str) -> Figure:
    figure, ax = new_panel(3.0)
    knots, heights = reasons.warps[column]
    ax.plot(knots, heights - heights[0], marker=".", c=PALETTE[2])
    _number_axis(ax, reasons, column, knots)
    ax.set_ylabel("distance from the least value")
    ax.set_title(label(column, 36), size="medium")
    return figure


def contributions(row: RowReasons) -> Figure:
    """A waterfall from the baseline to the row's answer."""
    name, shares, baseline, answer = row.contributions
    shares, cells = shares.sort_values(key=np.abs, ascending=False), row.case.texts().iloc[0]
    shown = (
        shares
        if len(cells) <= _MOST_STEPS + 1
        else shares[shares.index.isin(cells.index)].iloc[:_MOST_STEPS]
    )
    names = [
        f"{label(column, 22)} = {label(cells[column] or _MISSING, 18)}" for column in shown.index
    ]
    steps = shown.to_numpy()
    if rest := len(cells) - len(shown):
        names, steps = (
            [*names, f"{rest:,} other columns"],
            np.append(steps, shares.drop(shown.index).sum()),
        )
    figure, axes = new_figure(size=(WIDE * 0.8, 1.3 + 0.28 * len(steps)))
    ax, starts = axes[0, 0], baseline + np.cumsum(steps) - steps
    ax.use_sticky_edges = False
    ax.barh(range(len(steps)), steps, 0.65, starts, color=np.where(steps > 0, *PALETTE[1::-1]))
    for at, (end, step) in enumerate(zip(np.maximum(starts, starts + steps), steps, strict=True)):
        ax.annotate(
            brief(step, "+"),
            (end, at),
            (4, 0),
            textcoords="offset points",
            va="center",
            bbox={"fc": "white", "ec": "none", "alpha": 0.8, "pad": 1},
            size="small",
        )
    ax.axvline(
        baseline, c=MUTED, lw=1, ls=":", label=f"baseline, {wording.amount(baseline)}", zorder=0.9
    )
    ax.axvline(answer, c=MUTED, lw=1, label=f"this row, {wording.amount(answer)}", zorder=0.9)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    _list_down(ax, names)
    ax.set_xlabel(label(name, 50))
    ax.margins(x=0.14)
    ax.locator_params(axis="x", nbins=6)
    return figure


def _liveliest(reasons: Reasons) -> np.ndarray:
    """The outputs that the effects move most."""
    movement = sum(np.ptp(each.means, axis=0) for each in reasons.effects)
    return np.sort(np.argsort(movement)[-_MOST_CLASSES:])


def _draw_levels(ax: Axes, levels: pd.Series, means: np.ndarray) -> list[Line2D]:
    order = np.argsort(-means[:, 0])
    lines = ax.plot(means[order], np.arange(len(order)), "o")
    _list_down(ax, [label(text or _MISSING, 22) for text in cell_texts(levels.iloc[order], False)])
    ax.tick_params(axis="y", labelsize="small")
    ax.locator_params(axis="x", nbins=3)
    return lines


def _draw_numbers(ax: Axes, own: Effect, means: np.ndarray) -> list[Line2D]:
    is_known = own.values.notna().to_numpy()
    lines = ax.plot(own.values[is_known], means[is_known], marker=".")
    if not is_known.all() and means.shape[1] == 1:
        ax.axhline(means[-1, 0], c=MUTED, ls=":", label="where it is missing")
        ax.legend(fontsize="small")
    deciles = own.seen.quantile(np.arange(1, 10) / 10)
    ax.vlines(deciles, 0, 0.03, transform=ax.get_xaxis_transform(), color=MUTED, lw=1)
    return lines


def _list_down(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    stripe(ax, len(names))


def _number_axis(ax: Axes, reasons: Reasons, column: str, values: np.ndarray) -> None:
    """For `values` that rise. Where a long tail would squeeze most of them, it is logarithmic."""
    if column in reasons.cases.model.inputs.date_names:  # matplotlib too counts days from 1970
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        # It knows no year past 9999, and the margin beyond a mark for "no end" would be one.
        ax.set_xlim(np.clip(ax.get_xlim(), *date2num([date.min, date.max])))
    elif len(values) > 5 and 0 <= values[0] <= np.median(values) < values[-1] / 15:
        least = 10 ** np.floor(np.log10(values[values > 0][0]))
        ax.set_xscale("symlog", linthresh=least, linscale=0.5)
        ax.set_xlim(0.8 * values[0] or -least / 3, 1.3 * values[-1])
        ax.locator_params(axis="x", numticks=6)
        ax.xaxis.set_major_formatter("{x:,.10g}")
        ax.set_xlabel("log scale", c=MUTED, size="small")
    else:
        ax.locator_params(axis="x", nbins=5)


def brief(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"
