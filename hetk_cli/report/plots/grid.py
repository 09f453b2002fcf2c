"""Plots of all the candidates that a search tried on one table."""

import math
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hetk_cli.parts import LEARNERS
from hetk_cli.report import wording
from hetk_cli.report.plots.style import INK, MARKERS, MUTED, PALETTE, TILTED, new_panel
from hetk_cli.report.search import Entry, Search

_WIDTHS = ("gamma_scale", "degree", "gamma", "leaves")  # the first that a candidate has
_MOST_TICKS, _MOST_NUMBERED = 12, (12, 9)


def heat_map(search: Search, entry: Entry) -> Figure:
    figure, ax = new_panel()
    draw_heat_map(ax, search, entry)
    return figure


def grid_scores(search: Search, entry: Entry) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The best score in each cell, and its candidate.

    Rows are values of C or its like. Columns are (kernel, parameter, value), for gamma or its like.
    """
    own = entry.among(search.candidates).reset_index()
    across = own[list(_WIDTHS)].astype(float)
    own["kernel"] = own.kernel.fillna("").map(wording.kernel_name)
    own["parameter"] = across.notna().idxmax(axis=1).where(across.notna().any(axis=1), "")
    own["value"] = across.bfill(axis=1).iloc[:, 0].fillna(0)
    own["point"] = own[LEARNERS[entry.model].path].replace("all", "inf").astype(float)
    own["merit"] = search.sign * own.test
    cell = ["point", "kernel", "parameter", "value"]
    best = own.sort_values(["won", "ok", "merit"], ascending=False).drop_duplicates(cell)
    wide = best.pivot(index=cell[0], columns=cell[1:], values=["test", "candidate"])
    wide = wide.sort_index(axis=1)
    return wide["test"], wide["candidate"]


def draw_heat_map(ax: Axes, search: Search, entry: Entry) -> None:
    table, candidates = grid_scores(search, entry)
    scores, columns = table.to_numpy(float), _placed(table.columns)
    edges = [0, *columns.right], np.arange(len(table) + 1) - 0.5
    mesh = ax.pcolormesh(*edges, scores, rasterized=scores.size > 200, **_colours(search))
    bar = ax.figure.colorbar(mesh, extend="min" if search.sign > 0 else "max", pad=0.02, aspect=25)
    bar.set_label(f"cross-validated {wording.metric_name(search.metric)}", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    bar.ax.locator_params(nbins=5)

    numbered = all(size <= most for size, most in zip(scores.shape, _MOST_NUMBERED, strict=True))
    size = 7 if len(columns) > 6 else 9
    unsound = candidates.isin(search.candidates.index[~search.candidates.ok]).to_numpy()
    for row, at in np.argwhere((np.isfinite(scores) & numbered) | unsound):
        text = (_short(scores[row, at]) if numbered else "") + ("*" if unsound[row, at] else "")
        _, green, _, opacity = mesh.to_rgba(scores[row, at])
        look: dict[str, Any] = {
            "c": "white" if opacity and green < 0.6 else INK,
            "size": size,
            "in_layout": False,
        }
        ax.text(columns.middle[at], row, text, ha="center", va="center", **look)
    for row, at in np.argwhere(candidates == search.setting(entry).name):
        corner, width = (edges[0][at], row - 0.5), columns.width[at]
        ax.add_patch(
            Rectangle(corner, width, 1, fc="none", ec=PALETTE[1], lw=2, zorder=5, clip_on=False)
        )

    step = math.ceil(len(table) / _MOST_TICKS)
    points = ["all" if np.isinf(point) else _tick(point) for point in table.index]
    ax.set_yticks(range(0, len(table), step), points[::step], fontsize=8)
    ax.set_ylabel(LEARNERS[entry.model].path)
    _name_columns(ax, columns)
    ax.set_title(entry.name, fontsize=11, pad=18)
    ax.grid(False)


def _colours(search: Search) -> dict[str, Any]:
    """One scale for all of a table's maps, spent on the better three quarters of its candidates."""
    merits = search.sign * search.candidates.test
    worst = min(merits.quantile(0.25), merits.max() - 0.01 * (abs(merits.max()) or 1))
    low, high = sorted([search.sign * worst, search.sign * merits.max()])
    return {"cmap": "viridis" if search.sign > 0 else "viridis_r", "vmin": low, "vmax": high}


def _placed(columns: pd.MultiIndex) -> pd.DataFrame:
    """Where each column lies. A kernel with few of them gets wider ones, for its name to fit."""
    frame = columns.to_frame(index=False)
    siblings = frame.groupby("kernel").value.transform("size")
    width = np.maximum(1, len(frame) / 6 / siblings)
    return frame.assign(width=width, right=width.cumsum(), middle=width.cumsum() - width / 2)


def _name_columns(ax: Axes, columns: pd.DataFrame) -> None:
    """Values below, and above each block of columns its kernel."""
    step = math.ceil(len(columns) / _MOST_TICKS)
    blocks = columns.groupby("kernel")
    has_room = (blocks.cumcount() % step == 0) | (blocks.value.transform("size") <= 3)
    ticked = columns[(columns.parameter != "") & has_room]
    names = [_tick(value) for value in ticked.value]
    tilted = len(columns) / step * max(map(len, names), default=0) > 32
    ax.set_xticks(ticked.middle, names, fontsize=8, **TILTED if tilted else {})
    for kernel, block in blocks:
        if block.index[-1] < len(columns) - 1:
            ax.axvline(block.right.max(), c="white", lw=3)
        above: dict[str, Any] = {
            "transform": ax.get_xaxis_transform(),
            "size": 8,
            "ha": "center",
            "c": MUTED,
        }
        ax.text(block.middle.mean(), 1.02, kernel, **above)
    meanings = ticked.groupby("parameter", sort=False).kernel.unique()
    by_kernel = (f"{', '.join(kernels)}: {name}" for name, kernels in meanings.items())
    ax.set_xlabel("; ".join(by_kernel if len(meanings) > 1 else meanings.index))


def _tick(value: float) -> str:
    if value < 0.001:
        return np.format_float_scientific(value, 1, trim="-", exp_digits=1)
    return wording.setting(value)


def _short(value: float) -> str:
    if abs(value) < 0.9995:
        return f"{value:.3f}".replace("0.", ".")
    return "" if np.isnan(value) else f"{value:.3g}"


def train_against_test(search: Search) -> Figure:
    figure, ax = new_panel()
    sound = search.candidates[search.candidates.ok]
    cut = search.metric == "r2" and sound.test.min() < 0 < sound.test.max()
    sound = sound[sound.test >= 0] if cut else sound  # one wild fit would flatten all the others
    for entry, colour, marker in zip(search.contenders, cycle(PALETTE), cycle(MARKERS[:-1])):
        own = entry.among(sound)
        ax.scatter(
            own.train,
            own.test,
            s=16,
            c=colour,
            marker=marker,
            alpha=0.7,
            lw=0,
            label=entry.name,
            rasterized=len(own) > 200,
        )
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    ax.axline((0, 0), slope=1, c=MUTED, ls="--", lw=1, label="no overfitting")
    metric = wording.metric_name(search.metric)
    ax.set(
        xlabel=f"{metric} on training folds",
        ylabel=f"{metric} on test folds" + (", where above 0" if cut else ""),
        **limits,
    )
    ax.set_title("Train against test, for each candidate", fontsize=11)
    ax.locator_params(nbins=6)
    figure.legend(
        loc="outside lower center",
        ncols=2 if any(e.approximate for e in search.entries) else 3,
        fontsize=8,
        frameon=False,
    )
    return figure
