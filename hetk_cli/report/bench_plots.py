"""The plots of `compare` and `bench`, and what they say in words, from the stored tables alone."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from hetk_cli.report.style import MARKERS, PALETTE, literal, new_figure

_AXES = {"rows": "rows", "columns": "categorical columns", "cardinality": "levels per column"}
_STYLES = {  # positions in the palette
    **dict.fromkeys(["hetero", "hetk"], 0),
    **dict.fromkeys(["dense", "ohe-dense", "ohe-sklearn", "scikit-learn"], 1),
    **dict.fromkeys(["sparse", "ohe-sparse", "intelex"], 2),
    **dict.fromkeys(["row-loop", "ohe-numpy"], 3),
    **{"dense-tiled": 4, "sparse-tiled": 5, "naive-loop": 6},
}
_UNFINISHED = {"capped": "≥ {} (stopped)", "not-converged": "{} (not converged)"}
_TEXT = dict.fromkeys(["case", "dataset", "note"], str)

Figures = Iterator[tuple[str, Figure]]


def figures(command: str, folder: Path) -> dict[str, Figure]:
    """By the stem of the file that each is saved as."""
    return dict(each for frame, draw, _ in _tables(command, folder) for each in draw(frame))


def headline(command: str, folder: Path) -> list[str]:
    """What won and by how much, in plain sentences."""
    return [each for frame, _, tell in _tables(command, folder) for each in tell(frame)]


def _tables(command: str, folder: Path) -> Iterator[tuple[pd.DataFrame, Callable, Callable]]:
    for name, draw, tell in _VIEWS.get(command, ()):
        if (folder / name).is_file():
            frame = pd.read_csv(folder / name, dtype=_TEXT, keep_default_na=False, na_values="")
            frame = frame.rename(columns={"fit_seconds": "seconds"})
            if frame.seconds.notna().any():
                yield frame, draw, tell


# Plots


def _draw_compare(frame: pd.DataFrame) -> Figures:
    yield "compare", _fit_times(frame)


def _draw_tables(frame: pd.DataFrame) -> Figures:
    yield "runtime-tables", _fit_times(frame)


def _draw_memory(frame: pd.DataFrame) -> Figures:
    contests = frame.dropna(subset="growth_mb").groupby(
        ["case", "kernel", *_AXES, "dtype"], sort=False
    )
    if len(contests):
        panels = {f"{_shape(rows)}\n{key[1]}, {key[-1]}": rows for key, rows in contests}
        yield "memory", _bar_panels(panels, "route", "growth_mb", "growth of the process (MB)")


def _draw_runtime(frame: pd.DataFrame) -> Figures:
    shapes = {}
    for case, rows in frame[frame.status == "ok"].groupby("case", sort=False):
        if axis := _swept(rows):
            stem = "".join(letter if letter.isalnum() else "-" for letter in case)
            yield f"runtime-by-{stem}", _sweep(rows, axis)
        else:
            for kernel, routes in rows.groupby("kernel", sort=False):
                shapes[f"{case}, {kernel}\n{_shape(routes)}"] = routes
    if shapes:
        yield "runtime", _bar_panels(shapes, "route", "seconds", "time of the Gram matrix (s)")


def _draw_fit(frame: pd.DataFrame) -> Figures:
    if panels := _contests(frame):
        yield "fit", _bar_panels(panels, "label", "seconds", "time of the fit (s)")
        yield "fit-memory", _bar_panels(panels, "label", "peak_mb", "peak of the process (MB)")


def _draw_search(frame: pd.DataFrame) -> Figures:
    if panels := _contests(frame):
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
        ax.set(title=f"{kernel}: {_shape(rows)}", xlabel=_AXES[axis])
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
            bars, [_UNFINISHED.get(s, "{}").format(_number(v)) for s, v in texts], padding=3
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


# Sentences


def _tell_compare(frame: pd.DataFrame) -> Iterator[str]:
    done = frame[frame.status == "ok"].groupby(["dataset", "kernel"])
    scores = done[["accuracy", "kappa", "auc", "r2"]]
    gaps = (scores.max() - scores.min()).max(axis=1)[done.size() > 1]
    if len(gaps):
        others = ", ".join(" ".join(key) for key in gaps.index[gaps > 0.005])
        yield (
            f"The routes' scores agree to two decimals in {(gaps <= 0.005).sum()} of {len(gaps)} "
            f"comparisons{'; the notes explain ' + others if others else ''}."
        )
    yield (
        f"Their kernel values differ by at most {frame.kernel_difference.max():.1e}, or "
        f"{frame.relative_kernel_difference.max():.1e} of the largest value."
    )
    yield from _tell_tables(frame)


def _tell_tables(frame: pd.DataFrame) -> Iterator[str]:
    done = frame[frame.status == "ok"]
    seconds = done.pivot_table("seconds", ["dataset", "kernel"], "route")
    if "hetero" in seconds:
        speedups = (seconds.drop(columns="hetero").min(axis=1) / seconds.hetero).dropna()
        if len(speedups):
            extremes = dict.fromkeys(map(_speed, (speedups.min(), speedups.max())))
            yield (
                f"hetero fits fastest in {(speedups > 1).sum()} of {len(speedups)} comparisons. "
                f"Beside the fastest one-hot route that finished, it is {' to '.join(extremes)}. "
                "Its time includes encoding the table; theirs does not."
            )


def _tell_memory(frame: pd.DataFrame) -> Iterator[str]:
    for key, rows in frame.groupby(["case", "kernel", *_AXES, "dtype"], sort=False):
        if len(rows := rows.dropna(subset="times_hetk")) > 1:
            ours = rows.route == "hetero"
            others = (f"{r.route} {r.times_hetk:.2f}×" for r in rows[~ours].itertuples())
            yield (
                f"{_shape(rows)}, {key[1]}, {key[-1]}: hetero grows by "
                f"{_number(rows.growth_mb[ours].iloc[0])} MB; {', '.join(others)} as much."
            )


def _tell_runtime(frame: pd.DataFrame) -> Iterator[str]:
    for (case, kernel), rows in frame.dropna(subset="times_hetk").groupby(
        ["case", "kernel"], sort=False
    ):
        ours, peers = rows[rows.route == "hetero"], rows[rows.route != "hetero"]
        if peers.empty:
            continue
        if not (axis := _swept(rows)):
            best = peers.loc[peers.seconds.idxmin()]
            others = (f"{r.route} {_number(r.times_hetk)}×" for r in peers.itertuples())
            yield (
                f"{case}, {kernel}: hetero takes {_number(ours.seconds.iloc[0])} s, "
                f"{_speed(best.times_hetk)} than the best peer ({', '.join(others)} as long)."
            )
            continue
        leads = (_lead(route, own, axis) for route, own in peers.groupby("route", sort=False))
        yield (
            f"{case}, {kernel}: from {ours[axis].min():,g} to {ours[axis].max():,g} {_AXES[axis]}, "
            f"hetero takes {_number(ours.seconds.min())} to {_number(ours.seconds.max())} s. "
            f"It beats {', '.join(leads)}."
        )


def _lead(route: str, rows: pd.DataFrame, axis: str) -> str:
    """Where in a sweep we are faster than `route`."""
    wins = (rows.times_hetk > 1).to_numpy()
    if wins.all() or not wins.any():
        return f"{route} {'throughout' if wins.all() else 'nowhere'}"
    if (np.diff(wins.astype(int)) >= 0).all():
        return f"{route} from {rows[axis][wins].min():,g}"
    return f"{route} at {wins.sum()} of {len(wins)} points"


def _tell_contests(frame: pd.DataFrame) -> Iterator[str]:
    for title, rows in _contests(frame).items():
        peers = rows[rows.library != "hetk"].sort_values(
            ["seconds", "status"], ascending=[True, False]
        )
        for ours in rows[rows.library == "hetk"].itertuples():
            verb = "takes" if ours.status == "ok" else "stopped unconverged after"
            sentence = f"{title}: {ours.label} {verb} {_number(ours.seconds)} s"
            sentence += f" and {_number(ours.peak_mb)} MB"
            bests = peers.drop_duplicates("library") if ours.status == "ok" else peers[:0]
            for peer in bests.itertuples():
                ratio = peer.seconds / ours.seconds
                if peer.status == "ok" or ratio > 1:
                    bound = "at least " * (peer.status == "capped")
                    sentence += f", {bound}{_speed(ratio)} than {peer.label}"
            yield sentence + "."


# Shared


def _contests(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The timed rows of each case and table in which we took part, by title, with a `label`."""
    label = frame.library + " " + frame.input.replace("best", "on its best inputs")
    if "approximate" in frame:
        label = label.mask(frame.approximate, label + " (approximate)")
    groups = (
        frame.assign(label=label).dropna(subset="seconds").groupby(["case", "dataset"], sort=False)
    )
    return {
        case if case.startswith(dataset) or dataset == "all" else f"{case} on {dataset}": rows
        for (case, dataset), rows in groups
        if (rows.library == "hetk").any()
    }


def _swept(rows: pd.DataFrame) -> str | None:
    return next((axis for axis in _AXES if rows[axis].nunique() > 1), None)


def _shape(rows: pd.DataFrame) -> str:
    """What stays the same in all the rows."""
    words = {"rows": "rows", "numeric": "numbers", "columns": "columns", "cardinality": "levels"}
    fixed = {key: rows[key].iloc[0] for key in words if rows[key].nunique() == 1}
    return ", ".join(f"{value:,.0f} {words[key]}" for key, value in fixed.items() if value)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _speed(ratio: float) -> str:
    return f"{ratio:,.1f}× faster" if ratio >= 1 else f"{1 / ratio:,.1f}× slower"


_VIEWS: dict[str, list[tuple[str, Callable, Callable]]] = {
    "compare": [("compare.csv", _draw_compare, _tell_compare)],
    "bench memory": [("memory.csv", _draw_memory, _tell_memory)],
    "bench runtime": [
        ("runtime.csv", _draw_runtime, _tell_runtime),
        ("runtime-tables.csv", _draw_tables, _tell_tables),
    ],
    "bench fit": [("fit.csv", _draw_fit, _tell_contests)],
    "bench search": [("search.csv", _draw_search, _tell_contests)],
}
