"""The plots of each table of measurements, by the stem of the file that each is saved as."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from hetk_cli.bench.report.reading import AXES, contests_of, number, shape_of, swept_axis
from hetk_cli.report.plots.style import MARKERS, PALETTE, literal, new_figure

_STYLES = {  # positions in the palette
    **dict.fromkeys(["hetero", "hetk"], 0),
    **dict.fromkeys(["dense", "ohe-dense", "ohe-sklearn", "scikit-learn"], 1),
    **dict.fromkeys(["sparse", "ohe-sparse", "intelex"], 2),
    **dict.fromkeys(["row-loop", "ohe-numpy"], 3),
    **{"dense-tiled": 4, "sparse-tiled": 5, "naive-loop": 6},
}
_UNFINISHED = {"capped": "≥ {} (stopped)", "not-converged": "{} (not converged)"}

Figures = Iterator[tuple[str, Figure]]


def compare(frame: pd.DataFrame) -> Figures:
    yield "compare", _fit_times(frame)


def tables(frame: pd.DataFrame) -> Figures:
    yield "runtime-tables", _fit_times(frame)


def memory(frame: pd.DataFrame) -> Figures:
    contests = frame.dropna(subset="growth_mb").groupby(
        ["case", "kernel", *AXES, "dtype"], sort=False
    )
    if len(contests):
        panels = {f"{shape_of(rows)}\n{key[1]}, {key[-1]}": rows for key, rows in contests}
        yield "memory", _bar_panels(panels, "route", "growth_mb", "growth of the process (MB)")


def runtime(frame: pd.DataFrame) -> Figures:
    shapes = {}
    for case, rows in frame[frame.status == "ok"].groupby("case", sort=False):
        if axis := swept_axis(rows):
            stem = "".join(letter if letter.isalnum() else "-" for letter in case)
            yield f"runtime-by-{stem}", _sweep(rows, axis)
        else:
            for kernel, routes in rows.groupby("kernel", sort=False):
                shapes[f"{case}, {kernel}\n{shape_of(routes)}"] = routes
    if shapes:
        yield "runtime", _bar_panels(shapes, "route", "seconds", "time of the Gram matrix (s)")


def fit(frame: pd.DataFrame) -> Figures:
    if panels := contests_of(frame):
        yield "fit", _bar_panels(panels, "label", "seconds", "time of the fit (s)")
        yield "fit-memory", _bar_panels(panels, "label", "peak_mb", "peak of the process (MB)")


def search(frame: pd.DataFrame) -> Figures:
    if panels := contests_of(frame):
        yield "search", _bar_panels(panels, "label", "seconds", "time of the search (s)")


def _fit_times(frame: pd.DataFrame) -> Figure:
    names, kernels = list(frame.dataset.unique()), frame.groupby("kernel", sort=False)
    size = 3.2 + 3.2 * len(kernels), 1.8 + 0.33 * len(names)
    figure, (axes,) = new_figure(1, len(kernels), size=size, sharex=True, sharey=True)
    for ax, (kernel, rows) in zip(axes, kernels, strict=True):
        routes = rows.groupby("route", sort=False)
        shifts = np.linspace(-0.2, 0.2, len(routes))  # so that equal times do not hide each other
        for shift, (route, own) in zip(shifts, routes, strict=True):
            look, y = _look(route), own.dataset.map(names.index) + shift
            done = own.status == "ok"
            ax.plot(own.seconds[done], y[done], linestyle="", label=route, **look)
            ax.plot(own.seconds[~done], y[~done], linestyle="", fillstyle="none", **look)
        ax.set(title=kernel, xscale="log", xlabel="time of the fit (s)")
        _plain_ticks(ax.xaxis)
    axes[0].set_yticks(range(len(names)), [literal(name) for name in names])
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    stopped = (frame.seconds.notna() & (frame.status != "ok")).any()
    _legend(figure, axes[0], "hollow: stopped before it converged" if stopped else None)
    return figure


def _sweep(frame: pd.DataFrame, axis: str) -> Figure:
    kernels = frame.groupby("kernel", sort=False)
    size = 2.4 + 4.2 * len(kernels), 4.4
    figure, (axes,) = new_figure(1, len(kernels), size=size, sharey=True)
    for ax, (kernel, rows) in zip(axes, kernels, strict=True):
        for route, own in rows.groupby("route", sort=False):
            ax.loglog(own[axis], own.seconds, label=route, markersize=4, **_look(route))
        ax.set(title=f"{kernel}: {shape_of(rows)}", xlabel=AXES[axis])
        _plain_ticks(ax.xaxis, ax.yaxis)
    axes[0].set_ylabel("time of the Gram matrix (s)")
    _legend(figure, axes[0])
    return figure


def _bar_panels(panels: dict[str, pd.DataFrame], label: str, value: str, unit: str) -> Figure:
    columns, tallest = min(2, len(panels)), max(map(len, panels.values()))
    rows = -(-len(panels) // columns)
    figure, axes = new_figure(rows, columns, size=(5.8 * columns, rows * (1.3 + 0.28 * tallest)))
    for ax, (title, own) in zip(axes.flat, panels.items(), strict=False):
        colours = [_look(name.split()[0])["color"] for name in own[label]]
        bars = ax.barh(range(len(own)), own[value], color=colours)
        for bar, status in zip(bars, own.status, strict=True):
            bar.set_alpha(1 if status == "ok" else 0.45)
        texts = zip(own.status, own[value], strict=True)
        ax.bar_label(
            bars, [_UNFINISHED.get(s, "{}").format(number(v)) for s, v in texts], padding=3
        )
        ax.set_yticks(range(len(own)), own[label])
        ax.set_title(literal(title), fontsize="medium")
        right = (1.15 if (own.status == "ok").all() else 1.6) * own[value].max() or 1
        ax.set(xlabel=unit, xlim=(0, right), ylim=(tallest - 0.4, -0.6))
        ax.grid(False, axis="y")
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    return figure


def _look(name: str) -> dict[str, Any]:
    position = _STYLES.get(name, -1)
    return {"color": PALETTE[position], "marker": MARKERS[position]}


def _legend(figure: Figure, ax: Any, title: str | None = None) -> None:
    entries = ax.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False, title=title)


def _plain_ticks(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        low, high = sorted(axis.get_view_interval())
        some = FuncFormatter(lambda v, _: f"{v:,.10g}" if f"{v:e}"[0] in "25" else "")
        axis.set_minor_formatter(some if high < 100 * low else NullFormatter())
