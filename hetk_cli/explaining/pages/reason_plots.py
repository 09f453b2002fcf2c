"""Plots of importance, effects, warps and one row's contributions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from hetk_cli.explaining.answers import Answers
from hetk_cli.explaining.cases import cell_texts
from hetk_cli.explaining.effects import Effect
from hetk_cli.explaining.reasons import Reasons, RowReasons
from hetk_cli.report import wording
from hetk_cli.report.plots.style import (
    MUTED,
    PALETTE,
    TILTED,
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
    shown = table[:_MOST_BARS]
    figure, ax = new_panel(1.0 + 0.25 * len(shown))
    bars = ax.barh(range(len(shown)), shown.importance, height=0.65)
    ax.bar_label(
        bars,
        [_short(value) if value > 0 else "" for value in shown.importance],
        padding=3,
        size="small",
    )
    _list_down(ax, [label(name, 22) for name in shown.column])
    noun = Answers(reasons.cases.model).noun
    ax.set_xlabel(f"loss in {wording.metric_name(metric)}" if metric else f"change in {noun}")
    cut = f": the first {len(shown)} of {len(table):,}" if len(shown) < len(table) else ""
    ax.set_title(f"Importance{cut}", size="medium")
    ax.margins(x=0.22)
    ax.locator_params(axis="x", nbins=4)
    return figure


def effect(reasons: Reasons, own: Effect) -> Figure:
    figure, ax = new_panel(3.2)
    answers, outputs = Answers(reasons.cases.model), _liveliest(reasons)
    means, is_known = own.means[:, outputs], own.values.notna().to_numpy()
    if own.values.dtype == "category":
        order = np.argsort(means[:, 0])
        lines = ax.plot(means[order], "o")
        names = [label(text or _MISSING, 14) for text in cell_texts(own.values.iloc[order], False)]
        is_crowded = len(names) * max(map(len, names)) > 36
        ax.set_xticks(range(len(names)), names, size="small", **TILTED if is_crowded else {})
        ax.set_xlim(-0.5, len(names) - 0.5)
    else:
        lines = ax.plot(own.values[is_known], means[is_known], marker=".")
        if not is_known.all() and len(outputs) == 1:
            ax.axhline(means[-1, 0], c=MUTED, ls=":", label="where it is missing")
            ax.legend(fontsize="small")
        _number_axis(ax, reasons, own.column)
        deciles = own.seen.quantile(np.arange(1, 10) / 10)
        ax.vlines(deciles, 0, 0.03, transform=ax.get_xaxis_transform(), color=MUTED, lw=1)
    if (classes := answers.model.classes) is not None and len(outputs) > 1:
        ax.legend(lines, [label(classes[k], 14) for k in outputs], fontsize="x-small", ncols=2)
    every = np.vstack([each.means[:, outputs] for each in reasons.effects])
    margin = 0.07 * (np.ptp(every) or 1)
    ax.set_ylim(every.min() - margin, every.max() + margin)
    ax.set_ylabel(label(answers.names[0] if len(outputs) == 1 else answers.noun, 32))
    ax.set_title(label(own.column, 36), size="medium")
    return figure


def warp(reasons: Reasons, column: str) -> Figure:
    figure, ax = new_panel(3.0)
    knots, heights = reasons.warps[column]
    ax.plot(knots, heights - heights[0], marker=".", c=PALETTE[2])
    _number_axis(ax, reasons, column)
    ax.set_ylabel("distance from the least value")
    ax.set_title(label(column, 36), size="medium")
    return figure


def contributions(row: RowReasons) -> Figure:
    """A waterfall from the baseline to the row's answer."""
    name, shares, baseline, answer = row.contributions
    shares, cells = shares.sort_values(key=np.abs, ascending=False), row.case.texts().iloc[0]
    shown = shares if len(shares) <= _MOST_STEPS + 1 else shares.iloc[:_MOST_STEPS]
    names = [
        f"{label(column, 22)} = {label(cells[column] or _MISSING, 18)}" for column in shown.index
    ]
    steps = shown.to_numpy()
    if rest := len(shares) - len(shown):
        names, steps = (
            [*names, f"{rest:,} other columns"],
            np.append(steps, shares.iloc[-rest:].sum()),
        )
    figure, axes = new_figure(size=(WIDE * 0.8, 1.3 + 0.28 * len(steps)))
    ax, starts = axes[0, 0], baseline + np.cumsum(steps) - steps
    ax.use_sticky_edges = False
    ax.barh(range(len(steps)), steps, 0.65, starts, color=np.where(steps > 0, *PALETTE[1::-1]))
    for at, (end, step) in enumerate(zip(np.maximum(starts, starts + steps), steps, strict=True)):
        ax.annotate(
            _short(step, "+"),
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


def _list_down(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    stripe(ax, len(names))


def _number_axis(ax: Axes, reasons: Reasons, column: str) -> None:
    if column in reasons.cases.model.inputs.date_names:  # matplotlib too counts days from 1970
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.locator_params(axis="x", nbins=5)


def _short(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.2g}"
