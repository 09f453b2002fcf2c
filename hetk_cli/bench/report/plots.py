"""The plots of each table of measurements, by the stem of the file that each is saved as."""

from collections.abc import Callable, Iterator
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hetk_cli.bench.report.reading import AGREEING, AXES, contests_of, number, shape_of, swept_axis
from hetk_cli.report.plots import style
from hetk_cli.report.plots.style import COLUMN, MARKERS, PALETTE, WIDE, label, literal, new_figure

_STYLES = {  # positions in the palette
    **dict.fromkeys(["hetero", "hetk"], 0),
    **dict.fromkeys(["dense", "ohe-dense", "ohe-sklearn", "scikit-learn"], 1),
    **dict.fromkeys(["sparse", "ohe-sparse", "intelex"], 2),
    **dict.fromkeys(["row-loop", "ohe-numpy"], 3),
    **{"dense-tiled": 4, "sparse-tiled": 5, "naive-loop": 6},
}
_UNFINISHED = {"capped": "≥ {} (stopped)", "not-converged": "{} (not converged)"}
_NAME_WIDTH = 20  # characters in a line, so that two panels of bars fit side by side
_TITLE_WIDTH = 30

Drawings = Iterator[tuple[str, Callable[[], Figure]]]


def compare(frame: pd.DataFrame) -> Drawings:
    yield "compare", partial(_agreement, frame)


def tables(frame: pd.DataFrame) -> Drawings:
    yield "runtime-tables", partial(_fit_times, frame)


def memory(frame: pd.DataFrame) -> Drawings:
    measured = frame.dropna(subset="growth_mb")
    if len(contests := measured.groupby(["case", "kernel", *AXES, "dtype"], sort=False)):
        panels = {f"{shape_of(rows)}\n{key[1]}, {key[-1]}": rows for key, rows in contests}
        yield "memory", partial(_bars, panels, "route", "growth_mb", "growth of the process (MB)")


def runtime(frame: pd.DataFrame) -> Drawings:
    shapes = {}
    for case, rows in frame[frame.status == "ok"].groupby("case", sort=False):
        if axis := swept_axis(rows):
            stem = "".join(letter if letter.isalnum() else "-" for letter in case)
            yield f"runtime-by-{stem}", partial(_sweep, rows, axis)
        else:
            for kernel, routes in rows.groupby("kernel", sort=False):
                shapes[f"{case}, {kernel}\n{shape_of(routes)}"] = routes
    if shapes:
        yield "runtime", partial(_bars, shapes, "route", "seconds", "time of the Gram matrix (s)")


def fit(frame: pd.DataFrame) -> Drawings:
    if panels := contests_of(frame):
        yield "fit", partial(_bars, panels, "label", "seconds", "time of the fit (s)")
        yield "fit-memory", partial(_bars, panels, "label", "peak_mb", "peak of the process (MB)")


def search(frame: pd.DataFrame) -> Drawings:
    if panels := contests_of(frame):
        yield "search", partial(_bars, panels, "label", "seconds", "time of the search (s)")


def _agreement(frame: pd.DataFrame) -> Figure:
    """Above, each route's score: agreeing routes stand in a vertical line. Below, their times."""
    frame = frame.assign(score=frame.auc.fillna(frame.r2))
    figure, (scores, times) = _by_table_and_kernel(frame, ["score", "seconds"])
    kernels = frame.groupby("kernel", sort=False)
    for above, below, (kernel, rows) in zip(scores, times, kernels, strict=True):
        done = rows[rows.status == "ok"].groupby("dataset").score
        agree = (done.max() - done.min())[done.size() > 1] <= AGREEING
        above.set_title(
            f"{kernel}: scores agree on {agree.sum()} of {len(agree)};\n"
            f"kernel values to {rows.relative_kernel_difference.max():.0e}",
            fontsize="medium",
        )
        above.set_xlabel("held-out AUC or R²")
        above.locator_params("x", nbins=4)
        _as_time_axis(below)
    if np.ptp(limits := scores[0].get_xlim()) < 0.1:  # or rounding would look like disagreement
        scores[0].set_xlim(np.mean(limits) - 0.05, np.mean(limits) + 0.05)
    return figure


def _fit_times(frame: pd.DataFrame) -> Figure:
    figure, (axes,) = _by_table_and_kernel(frame, ["seconds"])
    for ax, kernel in zip(axes, frame.kernel.unique(), strict=True):
        ax.set_title(kernel, fontsize="medium")
        _as_time_axis(ax)
    return figure


def _by_table_and_kernel(frame: pd.DataFrame, values: list[str]) -> tuple[Figure, np.ndarray]:
    """A row of plots for each of `values`: a plot for each kernel, a line for each table."""
    names, kernels = list(frame.dataset.unique()), frame.groupby("kernel", sort=False)
    size = WIDE if len(kernels) > 1 else COLUMN, 0.9 + len(values) * (0.9 + 0.27 * len(names))
    figure, axes = new_figure(len(values), len(kernels), size=size, sharex="row", sharey=True)
    for value, row in zip(values, axes, strict=True):
        for ax, (_, rows) in zip(row, kernels, strict=True):
            routes = rows.groupby("route", sort=False)
            shifts = np.linspace(-0.27, 0.27, len(routes))  # equal values must not hide each other
            for shift, (route, own) in zip(shifts, routes, strict=True):
                look = _look(route) | {"linestyle": "", "markersize": 4}
                x, y, done = own[value], own.dataset.map(names.index) + shift, own.status == "ok"
                ax.plot(x[done], y[done], label=route, **look)
                ax.plot(x[~done], y[~done], fillstyle="none", **look)
            style.stripe(ax, len(names))
    axes[0, 0].set_yticks(range(len(names)), [label(name, 18) for name in names])
    stopped = (frame.seconds.notna() & (frame.status != "ok")).any()
    _legend(figure, axes[0, 0], "hollow: stopped before it converged" if stopped else None)
    return figure, axes


def _as_time_axis(ax: Any) -> None:
    ax.set(xscale="log", xlabel="time of the fit (s, log scale)")
    style.plain_ticks(ax.xaxis)


def _sweep(frame: pd.DataFrame, axis: str) -> Figure:
    kernels = frame.groupby("kernel", sort=False)
    size = WIDE if len(kernels) > 1 else COLUMN, 4.2
    figure, (axes,) = new_figure(1, len(kernels), size=size, sharey=True)
    for ax, (kernel, rows) in zip(axes, kernels, strict=True):
        for route, own in rows.groupby("route", sort=False):
            ax.loglog(own[axis], own.seconds, label=route, markersize=4, **_look(route))
        ax.set_title(f"{kernel}: {shape_of(rows)}", fontsize="medium")
        ax.set_xlabel(f"{AXES[axis]} (log scale)")
        style.plain_ticks(ax.xaxis, ax.yaxis)
    axes[0].set_ylabel("time of the Gram matrix (s, log scale)")
    _legend(figure, axes[0])
    return figure


def _bars(panels: dict[str, pd.DataFrame], names: str, value: str, unit: str) -> Figure:
    columns = min(2, len(panels))
    counts = [len(own) for own in panels.values()]
    slots = [max(counts[start : start + columns]) for start in range(0, len(counts), columns)]
    size = WIDE if columns > 1 else COLUMN, 1.2 * len(slots) + 0.26 * sum(slots)
    figure, axes = new_figure(len(slots), columns, size=size, height_ratios=slots)
    for ax, (title, own) in zip(axes.flat, panels.items(), strict=False):
        colours = [_look(name.split()[0])["color"] for name in own[names]]
        bars = ax.barh(range(len(own)), own[value], color=colours)
        for bar, status in zip(bars, own.status, strict=True):
            bar.set_alpha(1 if status == "ok" else 0.45)
        outcomes = zip(own.status, own[value], strict=True)
        texts = [_UNFINISHED.get(status, "{}").format(number(each)) for status, each in outcomes]
        ax.bar_label(bars, texts, padding=3)
        ax.set_yticks(range(len(own)), [fill(name, _NAME_WIDTH) for name in own[names]])
        lines = title if "\n" in title else fill(title, _TITLE_WIDTH, break_on_hyphens=False)
        ax.set_title(literal(lines), fontsize="medium")
        right = (1.35 if (own.status == "ok").all() else 2.1) * own[value].max() or 1
        bottom = slots[ax.get_subplotspec().rowspan.start] - 0.4
        ax.set(xlabel=unit, xlim=(0, right), ylim=(bottom, -0.6))
        ax.grid(False, axis="y")
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    return figure


def _look(name: str) -> dict[str, Any]:
    position = _STYLES.get(name, -1)
    return {"color": PALETTE[position], "marker": MARKERS[position]}


def _legend(figure: Figure, ax: Any, title: str | None = None) -> None:
    columns = 4 if ax.get_gridspec().ncols > 1 else 3
    style.legend_below(figure, *ax.get_legend_handles_labels(), ncols=columns, title=title)
