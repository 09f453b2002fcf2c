"""Plots of the predictions for held-out rows."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from hetk_cli.report.plots.labels import method_label
from hetk_cli.report.plots.style import INK, MUTED, PALETTE, TILTED, label, new_panel
from hetk_cli.report.search import Search

_MOST_CLASSES, _MOST_POINTS = 20, 5000


def plots_for(search: Search) -> dict[str, Callable[[Search], Figure]]:
    if search.winner.among(search.holdout).empty or search.about["problem"] == "survival":
        return {}
    if search.about["problem"] == "regression":
        return {"predictions": predictions, "residuals": partial(predictions, as_residual=True)}
    has_curve = search.about["problem"] == "binary" and search.best.holdout_auc.count()
    return ({"roc": roc} if has_curve else {}) | {"confusion": confusion}


def roc(search: Search) -> Figure:
    figure, ax = new_panel()
    positive = search.about["classes"][1]
    dashes = cycle(["-", "--", "-.", ":"])
    for entry, colour, dash in zip(search.contenders, cycle(PALETTE), dashes):
        if (curve := mean_roc(entry.among(search.holdout), positive)) is not None:
            name = f"{auc(*curve):.3f}  {method_label(entry.name)}"
            ax.plot(*curve, c=colour, ls=dash, label=name)
    ax.plot([0, 1], [0, 1], c=MUTED, lw=0.8)
    ax.set(xlabel="false positive rate", ylabel=f"true positive rate ({label(positive)})")
    ax.set_title(f"ROC on {_rows(search, 'mean of')}", size="medium")
    ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    size = "x-small"
    ax.legend(loc="lower right", fontsize=size, title="AUC", title_fontsize=size, alignment="left")
    return figure


def mean_roc(rows: pd.DataFrame, positive: str) -> tuple[np.ndarray, np.ndarray] | None:
    """The mean height of the repeats' curves. Their scores have no common scale to pool them on."""
    curves = [
        roc_curve(own.truth == positive, own.score)[:2]
        for _, own in rows.dropna(subset="score").groupby("repeat")
        if own.truth.nunique() == 2
    ]
    if len(curves) < 2:
        return next(iter(curves), None)
    corners = np.unique(np.concatenate([across for across, _ in curves]))
    rates = np.column_stack([corners - 1e-12, corners]).ravel()  # the foot and top of each step
    return rates, np.mean([np.interp(rates, x, y, left=0) for x, y in curves], axis=0)


def confusion(search: Search) -> Figure:
    figure, ax = new_panel()
    rows, classes = search.winner.among(search.holdout), search.about["classes"]
    counts = pd.crosstab(rows.truth, rows.prediction)
    draw_confusion(ax, counts.reindex(index=classes, columns=classes, fill_value=0))
    ax.set_xlabel(f"predicted by {method_label(search.winner.name)}")
    ax.set_title(f"Counts on {_rows(search, 'sum of')}", size="medium")
    return figure


def draw_confusion(ax: Axes, counts: pd.DataFrame) -> None:
    """`counts` has a row for each true class, and a column for each predicted one."""
    classes = counts.index
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    commonest = counts.sum(axis=1).nlargest(_MOST_CLASSES).index
    shown = [name for name in classes if name in commonest]
    counts, shares = (each.loc[shown, shown].to_numpy() for each in (counts, shares))
    edges = np.arange(len(shown) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, ec="white", lw=1)
    size = "medium" if len(shown) <= 6 else "x-small" if len(shown) <= 12 else "xx-small"
    for row, column in np.argwhere((counts > 0) | (len(shown) <= 4)):
        share = shares[row, column]
        text = f"{counts[row, column]:,}" + (f"\n{share:.0%}" if len(shown) <= 4 else "")
        colour = "white" if share > 0.55 else INK
        ax.text(column, row, text, c=colour, size=size, ha="center", va="center")
    names = [label(name, 16) for name in shown]
    tilted = len(names) * max(map(len, names)) > 40
    ax.set_xticks(range(len(shown)), names, size=size, **TILTED if tilted else {})
    ax.set_yticks(range(len(shown)), names, size=size)
    cut = f" (the {len(shown)} commonest)" if len(shown) < len(classes) else ""
    ax.set_ylabel(f"true class{cut}")
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    ax.grid(False)


def predictions(search: Search, as_residual: bool = False) -> Figure:
    figure, ax = new_panel()
    rows, target = search.winner.among(search.holdout), label(search.about["target"])
    truth, predicted = rows.truth.to_numpy(float), rows.prediction.to_numpy(float)
    draw_errors(ax, truth, predicted, target, as_residual)
    ax.set_xlabel(f"{target} predicted by\n{method_label(search.winner.name)}")
    kind = "Residuals" if as_residual else "Predictions"
    ax.set_title(f"{kind} on {_rows(search, 'all')}", size="medium")
    return figure


def draw_errors(
    ax: Axes, truth: np.ndarray, predicted: np.ndarray, target: str, as_residual: bool
) -> None:
    shown = np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS]
    points = predicted[shown], (truth - predicted if as_residual else truth)[shown]
    ax.scatter(*points, s=11, c=PALETTE[0], alpha=0.6, lw=0, rasterized=len(shown) > 200)
    middle = predicted.mean()
    ax.axline((middle, 0 if as_residual else middle), slope=int(not as_residual), c=MUTED, lw=1)
    ax.set_ylabel(f"true − predicted {target}" if as_residual else f"true {target}")
    ax.locator_params(nbins=5)


def _rows(search: Search, combined: str) -> str:
    over = f", {combined} {search.repeats} repeats" if search.repeats > 1 else ""
    return f"held-out rows{over}"
