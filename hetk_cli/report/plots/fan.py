"""A fan chart: each series' recent past, its forecast, and the intervals around that."""

import math
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hetk_cli.calendars.date_parts import SECONDS_OF_A_DAY
from hetk_cli.encoding.history import NEW, History
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.future import Future, past_of
from hetk_cli.report.plots.style import INK, PALETTE, WIDE, label, legend_below, new_figure

_MOST_SERIES = 12
_LEVELS = 0.9, 0.5
_HORIZONS_OF_PAST = 3


def fan_chart(model: Fitted, future: Future) -> Figure:
    """Of the largest series, if there are many."""
    history = past_of(model).history
    keys = list(history.timeline.keys)
    scores = model.scores(future.raw)
    by_name = future.names.groupby(keys or np.zeros(len(scores)), sort=False, dropna=False).indices
    by_size = sorted(by_name.values(), key=lambda rows: -np.abs(scores[rows]).mean())
    shown = by_size[:_MOST_SERIES]

    columns = 1 if len(shown) <= 2 else 2 if len(shown) <= 8 else 3
    lines = math.ceil(len(shown) / columns)
    figure, axes = new_figure(lines, columns, size=(WIDE, 1.4 + 2 * lines))
    for ax, rows in zip(axes.flat, shown, strict=False):
        _draw_series(ax, model, future, rows, scores[rows])
        name = " ".join(str(cell) for cell in future.names[keys].iloc[rows[0]])
        ax.set_title(label(name, 40), size="medium")
    for ax in axes.flat[len(shown) :]:
        ax.remove()

    some = (
        f": the {len(shown)} largest of {len(by_size):,} series"
        if len(shown) < len(by_size)
        else ""
    )
    figure.suptitle(f"Forecast of {label(model.inputs.target or 'the target')}{some}")
    legend_below(figure, *axes[0, 0].get_legend_handles_labels(), ncols=4)
    return figure


def _draw_series(
    ax: Axes, model: Fitted, future: Future, rows: np.ndarray, scores: np.ndarray
) -> None:
    history = past_of(model).history
    raw = future.raw[rows]
    series, steps, _ = history.queries(raw)
    marker = "." if len(rows) < 30 else None
    if series[0] != NEW:
        count = max(_HORIZONS_OF_PAST * len(rows), 3 * max(history.seasons, default=10))
        start, stop = history.bounds[series[0] : series[0] + 2]
        cells = slice(max(start, stop - count), stop)
        times = _on_axis(history, history.cell_steps[cells])
        ax.plot(times, history.values[cells], c=INK, lw=0.9, marker=marker, ms=3, label="history")

    times = _on_axis(history, steps)
    ax.plot(times, scores[:, 0], c=PALETTE[0], lw=1.2, marker=marker, ms=4, label="forecast")
    for level in _LEVELS:
        if model.distribution and level <= model.distribution.widest:
            lower, upper = model.interval(raw, scores, level).T
            style: dict[str, Any] = {
                "color": PALETTE[0],
                "alpha": 0.65 - level / 2,
                "label": f"{level:.0%} interval",
            }
            if len(rows) > 1:
                ax.fill_between(times, lower, upper, lw=0, **style)
            else:
                ax.vlines(times, lower, upper, lw=6, **style)
    if history.timeline.spacing.is_dated:
        locator = matplotlib.dates.AutoDateLocator(minticks=3, maxticks=6)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))


def _on_axis(history: History, steps: np.ndarray) -> np.ndarray:
    timeline = history.timeline
    if not timeline.spacing.is_dated:
        return timeline.times(steps)
    return np.rint(timeline.local_days(steps) * SECONDS_OF_A_DAY).astype("M8[s]")
