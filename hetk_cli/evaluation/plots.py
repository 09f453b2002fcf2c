"""Plots of a model's answers against the truth. Rows count by their weights."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hetk_cli.evaluation.scoring import Scored
from hetk_cli.report.plots.holdout import draw_confusion, draw_errors
from hetk_cli.report.plots.style import INK, MUTED, PALETTE, label, new_panel
from hetk_cli.targets.follow_up import kaplan_meier, survival_at
from hetk_cli.targets.metrics import ranked
from hetk_cli.targets.scores import predicted_classes, probabilities

_MOST_CURVES, _BINS = 6, 10
_RISK_GROUPS = (
    ("all rows",),
    ("low risk", "high risk"),
    ("low risk", "middling risk", "high risk"),
    ("lowest risk", "low", "high", "highest risk"),
)


def plots_for(scored: Scored) -> Iterator[tuple[str, str, Callable[[Scored], Figure]]]:
    """The name, description and function of each that applies."""
    model = scored.cases.model
    if model.event:
        yield "survival", "Predicted curves against Kaplan and Meier's", by_risk_group
        return
    if not model.kind.has_classes:
        yield "predictions", "True values against predictions", partial(errors, as_residual=False)
        yield "residuals", "Errors against predictions", partial(errors, as_residual=True)
        if scored.quantiles is not None:
            yield "coverage-by-level", "How often the truth is below each quantile", by_level
            yield "coverage-by-size", "How often intervals hold, by size of prediction", by_size
        return
    if np.ptp(scored.cases.truth):
        yield "roc", "The ROC curve", roc
        yield "precision-recall", "Precision against recall", precision_recall
    if model.has_probabilities:
        yield "calibration", "How often each probability comes true", calibration
    yield "confusion", "Counts of true and predicted classes", confusion


def roc(scored: Scored) -> Figure:
    figure, ax = new_panel()
    for name, found, false, cut in _curves(scored):
        _draw_curve(ax, name, false / false[-1], found / found[-1], cut, "default")
    ax.plot([0, 1], [0, 1], c=MUTED, lw=0.8)
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    _finish(ax, "ROC", "lower right")
    return figure


def precision_recall(scored: Scored) -> Figure:
    figure, ax = new_panel()
    for name, found, false, cut in _curves(scored):
        precision = found[1:] / (found + false)[1:]
        _draw_curve(ax, name, found / found[-1], np.r_[precision[0], precision], cut, "steps-pre")
        if cut is not None:
            ax.axhline(precision[-1], c=MUTED, lw=0.8, label="guessing")
    ax.set(xlabel="recall", ylabel="precision")
    _finish(ax, "Precision and recall", "best")
    return figure


def calibration(scored: Scored) -> Figure:
    """Of the positive class; with more classes, of whichever is predicted."""
    figure, ax = new_panel()
    targets, each = scored.cases.targets, probabilities(scored.scores)
    claims = np.ones(len(each), np.intp) if targets.kind.has_positive_class else each.argmax(axis=1)
    claimed, weights = each[np.arange(len(each)), claims], targets.row_weights
    edges = np.quantile(claimed, np.linspace(0, 1, int(np.clip(len(each) // 20, 2, _BINS)) + 1))
    bins = np.unique(edges[1:-1].searchsorted(claimed), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    said, seen = (
        np.bincount(bins, weights * v) / totals for v in (claimed, targets.values == claims)
    )
    # Wilson's interval, which keeps its width where all of a bin's rows agree.
    slack = 1.96**2 * np.bincount(bins, weights**2) / totals**2
    middle = (seen + slack / 2) / (1 + slack)
    half = np.sqrt(slack * seen * (1 - seen) + slack**2 / 4) / (1 + slack)
    ax.axline((0, 0), slope=1, c=MUTED, lw=0.8)
    ax.vlines(said, middle - half, middle + half, color=PALETTE[0], alpha=0.4)
    ax.plot(said, seen, marker="o")
    positive = scored.cases.model.positive
    subject = "the predicted class" if positive is None else label(positive, 18)
    ax.set(xlabel=f"probability of {subject}", ylabel="share of rows where it is true")
    ax.set_title("Calibration, with 95% intervals", size="medium")
    return figure


def confusion(scored: Scored) -> Figure:
    figure, ax = new_panel()
    targets, model = scored.cases.targets, scored.cases.model
    counts = np.zeros((targets.kind.class_count, targets.kind.class_count))
    pairs = targets.values, predicted_classes(scored.scores, model.cut)
    np.add.at(counts, pairs, targets.row_weights * len(targets) / targets.row_weights.sum())
    draw_confusion(ax, pd.DataFrame(counts.round().astype(int), model.labels, model.labels))
    ax.set_xlabel("predicted class")
    ax.set_title("Counts" if targets.weights is None else "Weighted counts", size="medium")
    return figure


def errors(scored: Scored, as_residual: bool) -> Figure:
    figure, ax = new_panel()
    target = label(scored.cases.target)
    draw_errors(ax, scored.cases.truth, scored.scores[:, 0], target, as_residual)
    ax.set_xlabel(f"predicted {target}")
    ax.set_title("Residuals" if as_residual else "Predictions", size="medium")
    return figure


def by_level(scored: Scored) -> Figure:
    """A count can equal its quantile, so the share below it and that up to it may differ."""
    figure, ax = new_panel()
    assert scored.quantiles is not None
    levels, gaps = (
        scored.quantiles.columns,
        scored.quantiles.to_numpy() - scored.cases.truth[:, None],
    )
    below, up_to = (scored.cases.targets.average(each) for each in (gaps > 0, gaps >= 0))
    ax.plot([0, 1], [0, 1], c=MUTED, lw=0.8, label="calibrated")
    ax.fill_between(levels, below, up_to, color=PALETTE[0], alpha=0.2, lw=0)
    ax.plot(levels, up_to, marker="o", label="this model")
    ax.set(xlabel="level of the quantile", ylabel="share of true values up to it")
    _finish(ax, "Coverage by level", "lower right")
    return figure


def by_size(scored: Scored) -> Figure:
    figure, ax = new_panel()
    assert scored.quantiles is not None
    targets, predicted = scored.cases.targets, scored.scores[:, 0]
    parts = np.array_split(np.argsort(predicted), int(np.clip(len(predicted) // 50, 1, 8)))
    middles = [np.median(predicted[each]) for each in parts]
    for colour, (low, high) in zip(PALETTE, [(0.05, 0.95), (0.25, 0.75)], strict=False):
        held = (scored.quantiles[low] <= targets.values) & (
            targets.values <= scored.quantiles[high]
        )
        shares = [targets[each].average(held.to_numpy()[each]) for each in parts]
        ax.axhline(high - low, c=colour, lw=0.8, alpha=0.5)
        ax.plot(middles, shares, marker="o", c=colour, label=f"{high - low:.0%} intervals")
    ax.set(xlabel=f"predicted {label(scored.cases.target)}", ylabel="share held", ylim=(0, 1.02))
    ax.locator_params(axis="x", nbins=4)  # amounts of money make long labels
    ax.set_title("Coverage by size of prediction", size="medium")
    ax.legend(loc="lower right", fontsize="small")
    return figure


def by_risk_group(scored: Scored) -> Figure:
    """The rows in equal groups by their risk score: what was predicted, and what was seen."""
    figure, ax = new_panel()
    model, targets = scored.cases.model, scored.cases.targets
    assert model.reading.knots is not None
    names = _RISK_GROUPS[int(np.clip(targets.seen.sum() // 12, 1, len(_RISK_GROUPS))) - 1]
    by_risk = np.argsort(model.predictions(scored.scores), kind="stable")
    for name, rows, colour in zip(
        names, np.array_split(by_risk, len(names)), PALETTE, strict=False
    ):
        own = targets[rows]
        times = np.linspace(0, min(own.values.max(), model.reading.knots[-1]), 200)
        predicted = own.average(survival_at(scored.scores[rows], model.reading.knots, times))
        ax.plot(times, predicted, c=colour, label=name)
        ax.step(times, kaplan_meier(own).at(times), where="post", c=colour, lw=0.9, alpha=0.6)
    ax.set(xlabel=label(scored.cases.target), ylabel="share with no event yet", ylim=(0, 1.02))
    ax.set_title("Predicted (thick) and Kaplan-Meier (thin)", size="medium")
    ax.legend(loc="best", fontsize="small")
    return figure


def _curves(scored: Scored) -> Iterator[tuple[str, np.ndarray, np.ndarray, int | None]]:
    """For a class against the rest: hits and false alarms as the cut falls, and the model's cut."""
    targets, model = scored.cases.targets, scored.cases.model
    commonest = pd.Series(targets.values).value_counts().index[:_MOST_CURVES]
    for position in [1] if targets.kind.has_positive_class else sorted(commonest):
        column = scored.scores[:, 0 if targets.kind.has_positive_class else position]
        distinct, hits, alarms = ranked(column, targets.values == position, targets.row_weights)
        cut = int((distinct > model.cut).sum()) if targets.kind.has_positive_class else None
        yield (
            label(model.labels[position], 18),
            np.r_[0, hits.cumsum()],
            np.r_[0, alarms.cumsum()],
            cut,
        )


def _draw_curve(
    ax: Axes, name: str, x: np.ndarray, y: np.ndarray, cut: int | None, style: str
) -> None:
    ax.plot(x, y, label=f"class {name}", drawstyle=style)
    if cut:
        ax.plot(x[cut], y[cut], "o", c=INK, label="at the model's threshold")


def _finish(ax: Axes, title: str, legend: Literal["best", "lower right"]) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.set_title(title, size="medium")
    ax.legend(loc=legend, fontsize="small")
