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
from hetk_cli.report.plots.labels import method_label
from hetk_cli.report.plots.style import INK, MARKERS, MUTED, PALETTE, legend_below, new_panel
from hetk_cli.report.search import Entry, Search
from hetk_cli.search.grid import path_of

_WIDTHS = ("gamma_scale", "degree", "gamma", "leaves")  # the first that a candidate has
_MOST_NUMBERED = 12, 9  # rows and columns
_MOST_ROW_LABELS = 8
_LETTERS_ACROSS = 52  # that fit under a whole map


def has_grid(search: Search, entry: Entry) -> bool:
    """Whether several of its candidates have a score: `auto`, for one, has no grid."""
    if search.candidates.empty or not path_of(entry.model):
        return False
    own = entry.among(search.candidates)
    return own.test.count() > 1 and own.model.nunique() == 1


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
    own["point"] = own[path_of(entry.model)].replace("all", "inf").astype(float)
    own["merit"] = search.sign * own.test
    cell = ["point", "kernel", "parameter", "value"]
    best = own.sort_values(["won", "ok", "merit"], ascending=False).drop_duplicates(cell)
    wide = best.pivot(index=cell[0], columns=cell[1:], values=["test", "candidate"])
    wide = wide.sort_index(axis=1)
    return wide["test"], wide["candidate"]


def draw_heat_map(ax: Axes, search: Search, entry: Entry) -> None:
    """A block for each kernel, side by side in a unit square. Each has its own rows."""
    table, candidates = grid_scores(search, entry)
    blocks = {k: table[[k]].dropna(how="all") for k in table.columns.unique("kernel")}
    blocks = {kernel: block for kernel, block in blocks.items() if len(block)}
    shares_rows = all(len(block) == len(table) for block in blocks.values())
    gap = 0.02 if shares_rows else 0.11
    widths = np.maximum([block.shape[1] for block in blocks.values()], table.shape[1] / 5)
    widths *= (1 - gap * (len(blocks) - 1)) / widths.sum()
    numbered = max(map(len, blocks.values())) <= _MOST_NUMBERED[0]
    numbered &= table.shape[1] <= _MOST_NUMBERED[1]

    colours, winner = _colours(search), search.setting(entry).name
    left = 0.0
    ticks: dict[float, str] = {}
    for (kernel, block), width in zip(blocks.items(), widths, strict=True):
        xs = np.linspace(left, left + width, block.shape[1] + 1)
        ys = np.linspace(0, 1, len(block) + 1)
        scores, own = block.to_numpy(float), candidates.loc[block.index, block.columns]
        mesh = ax.pcolormesh(xs, ys, scores, rasterized=scores.size > 200, **colours)
        unsound = own.isin(search.candidates.index[~search.candidates.ok]).to_numpy()
        _write_cells(ax, mesh, scores, numbered, unsound)
        for row, at in np.argwhere(own == winner):
            look: dict[str, Any] = {"fc": "none", "ec": PALETTE[1], "lw": 1.6, "zorder": 5}
            ax.add_artist(Rectangle((xs[at], ys[row]), xs[1] - xs[0], ys[1], clip_on=False, **look))
        ax.text(xs.mean(), 1.02, kernel, size="small", ha="center", c=MUTED)
        ticks |= _column_labels(block.columns, xs)
        if left == 0:
            rows = _row_labels(block.index)
            ax.set_yticks(list(rows), list(rows.values()), size="x-small")
        elif not shares_rows:
            for height, text in _row_labels(block.index).items():
                ax.text(left - 0.01, height, text, size="x-small", ha="right", va="center")
        left += width + gap

    metric = f"cross-validated {wording.metric_name(search.metric)}"
    if not numbered:
        extend = "min" if search.sign > 0 else "max"
        bar = ax.figure.colorbar(mesh, extend=extend, pad=0.02, aspect=30)
        bar.ax.tick_params(labelsize="x-small")
        bar.ax.locator_params(nbins=4)
    ax.set_xticks(list(ticks), list(ticks.values()), size="x-small")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=_across(table), ylabel=LEARNERS[entry.model].path)
    ax.set_title(f"{method_label(entry.name)}\n{metric}", size="medium", y=1.05)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)


def _write_cells(
    ax: Axes, mesh: Any, scores: np.ndarray, numbered: bool, unsound: np.ndarray
) -> None:
    corners = mesh.get_coordinates()
    middles = (corners[:-1, :-1] + corners[1:, 1:]) / 2
    for row, at in np.argwhere((np.isfinite(scores) & numbered) | unsound):
        text = (_short(scores[row, at]) if numbered else "") + ("*" if unsound[row, at] else "")
        _, green, _, opacity = mesh.to_rgba(scores[row, at])
        colour = "white" if opacity and green < 0.6 else INK
        x, y = middles[row, at]
        ax.text(x, y, text, c=colour, size="x-small", ha="center", va="center", in_layout=False)


def _colours(search: Search) -> dict[str, Any]:
    """One scale for all of a table's maps, spent on the better three quarters of its candidates."""
    merits = search.sign * search.candidates.test
    worst = min(merits.quantile(0.25), merits.max() - 0.01 * (abs(merits.max()) or 1))
    low, high = sorted([search.sign * worst, search.sign * merits.max()])
    return {"cmap": "viridis" if search.sign > 0 else "viridis_r", "vmin": low, "vmax": high}


def _row_labels(points: pd.Index) -> dict[float, str]:
    """By height."""
    step = math.ceil(len(points) / _MOST_ROW_LABELS)
    return {
        (row + 0.5) / len(points): "all" if np.isinf(points[row]) else _tick(points[row])
        for row in range(0, len(points), step)
    }


def _column_labels(columns: pd.MultiIndex, edges: np.ndarray) -> dict[float, str]:
    """By place: as many as there is room for between the block's edges."""
    names = [_tick(value) if parameter else "" for _, parameter, value in columns]
    room = _LETTERS_ACROSS * (edges[-1] - edges[0])
    step = min(math.ceil(len(names) * (1 + max(map(len, names))) / room), len(names))
    if step == 2:  # two lines hold them all
        names[1::2], step = [f"\n{name}" for name in names[1::2]], 1
    middles = (edges[:-1] + edges[1:]) / 2
    return dict(list(zip(middles, names, strict=True))[(step - 1) // 2 :: step])


def _across(table: pd.DataFrame) -> str:
    columns = table.columns.to_frame(index=False).query("parameter != ''")
    meanings = columns.groupby("parameter", sort=False).kernel.unique()
    by_kernel = (f"{', '.join(kernels)}: {name}" for name, kernels in meanings.items())
    return "; ".join(by_kernel if len(meanings) > 1 else meanings.index)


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
        dots: dict[str, Any] = {"s": 11, "alpha": 0.7, "lw": 0, "rasterized": len(own) > 200}
        name = method_label(entry.name)
        ax.scatter(own.train, own.test, c=colour, marker=marker, label=name, **dots)
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    ax.axline((0, 0), slope=1, c=MUTED, ls="--", lw=1, label="no overfitting")
    metric = wording.metric_name(search.metric)
    ax.set(xlabel=f"{metric} on training folds", **limits)
    ax.set_ylabel(f"{metric} on test folds" + (", where above 0" if cut else ""))
    ax.set_title("Train against test, for each candidate", size="medium")
    ax.locator_params(nbins=4)
    columns = 1 if any(entry.approximate for entry in search.entries) else 2
    legend_below(figure, ncols=columns, columnspacing=1, handletextpad=0.4, fontsize="small")
    return figure
