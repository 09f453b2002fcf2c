"""A fitted model over two columns: its partial dependence on them, under the table's rows."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, Normalize, to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hetk_cli.errors import InputError, suggestion
from hetk_cli.parts import KERNELS
from hetk_cli.report.plots import style
from hetk_cli.report.plots.style import INK, MARKERS, MUTED, PALETTE, SIGNED, TILTED, label

_STEPS, _MOST_LEVELS, _MOST_POINTS, _BACKGROUND_ROWS = 60, 20, 1000, 30


@dataclass(frozen=True, eq=False)
class Sweep:
    """The `values` that one column takes in the picture, where they lie, and where the rows do."""

    name: str
    values: pd.Index
    places: np.ndarray
    rows: np.ndarray
    levels: int = 0  # in the whole column, of which `values` are the commonest

    @classmethod
    def of(cls, column: pd.Series, rng: np.random.Generator) -> "Sweep":
        if column.isna().all():
            raise InputError(f"The column '{column.name}' is empty in this table. Choose another.")
        if column.dtype.kind == "M":
            pad = (column.max() - column.min()) / 25 or pd.Timedelta(days=1)
            dates = pd.date_range(column.min() - pad, column.max() + pad, _STEPS)
            return cls(column.name, dates, date2num(dates), date2num(column))
        if column.dtype.kind == "f":
            pad = (column.max() - column.min()) / 25 or 1
            steps = np.linspace(column.min() - pad, column.max() + pad, _STEPS)
            return cls(column.name, pd.Index(steps), steps, column.to_numpy())
        counts = column.astype(object).value_counts(dropna=False)
        shown = counts.index[:_MOST_LEVELS].sort_values(key=_by_number_if_all_are)
        at = shown.get_indexer(column.astype(object))
        rows = np.where(at < 0, np.nan, at + rng.uniform(-0.33, 0.33, len(at)))
        return cls(column.name, shown, np.arange(len(shown)), rows, len(counts))

    def annotate(self, axis: Axis) -> None:
        title = label(self.name, 50)
        if self.levels:
            names = ["(missing)" if pd.isna(each) else label(each, 20) for each in self.values]
            crowded = axis is axis.axes.xaxis and len(names) * max(map(len, names)) > 60
            axis.set_ticks(self.places, names, **TILTED if crowded else {})
            if self.levels > len(names):
                title += f" (the {len(names)} commonest of {self.levels:,} levels)"
        elif isinstance(self.values, pd.DatetimeIndex):
            axis.set_major_locator(locator := AutoDateLocator())
            axis.set_major_formatter(ConciseDateFormatter(locator))
        axis.set_label_text(title)


def model_figure(
    model: Any, features: pd.DataFrame, target: pd.Series | None, x: str, y: str, seed: int = 0
) -> Figure:
    """`features` are typed as the model's are. `target` holds class names or numbers."""
    names = model.inputs_.schema.layout.names
    for name in {x, y} - set(names):
        raise InputError(f"The model has no column '{name}'. {suggestion(name, names)}")
    if x == y:
        raise InputError(f"--x and --y both name '{x}'. Give two different columns.")
    rng = np.random.default_rng(seed)
    across, up = Sweep.of(features[x], rng), Sweep.of(features[y], rng)
    sample = rng.permutation(len(features))
    background = features.iloc[sample[: _BACKGROUND_ROWS if len(names) > 2 else 1]]
    surface = partial_dependence(model, background, across, up)

    figure, ((ax,),) = style.new_figure(size=(8, 6))
    drawn = sample[np.isfinite(across.rows + up.rows)[sample]][:_MOST_POINTS]
    points = np.column_stack([across.rows, up.rows])[drawn]
    truth = None if target is None else target.iloc[drawn]
    if hasattr(model, "classes_"):
        _classes(ax, [str(each) for each in model.classes_], across, up, surface, points, truth)
    else:
        _numbers(ax, across, up, surface, points, truth)
    across.annotate(ax.xaxis)
    up.annotate(ax.yaxis)
    ax.grid(False)
    approximate = " (approximate)" if model.fitted_.is_approximate else ""
    recipe = model.fitted_.recipe
    title = f"{recipe.model}{approximate}"
    if recipe.kernel:
        kernel = KERNELS.name_of(recipe.kernel) or "combined"
        title += f", {kernel} kernel, {recipe.encoding_name} encoding"
    figure.suptitle(title, fontweight="bold")
    notes = [f"averaged over the other columns of {len(background)} rows"] * (len(names) > 2)
    notes += [f"{len(drawn):,} of {len(features):,} rows drawn"] * (len(drawn) < len(features))
    ax.set_title("; ".join(notes), fontsize=9, color=MUTED)
    return figure


def partial_dependence(model: Any, rows: pd.DataFrame, across: Sweep, up: Sweep) -> np.ndarray:
    """The mean output over `rows` with the two columns swept, as (up, across, outputs)."""
    row, y, x = np.indices((len(rows), len(up.values), len(across.values))).reshape(3, -1)
    probes = rows.iloc[row].reset_index(drop=True)
    probes[across.name], probes[up.name] = across.values[x], up.values[y]
    output = getattr(model, "decision_function", model.predict)(probes)
    return output.reshape(len(rows), len(up.values), len(across.values), -1).mean(axis=0)


def _classes(
    ax: Axes,
    classes: list[str],
    across: Sweep,
    up: Sweep,
    surface: np.ndarray,
    points: np.ndarray,
    truth: pd.Series | None,
) -> None:
    looks = list(zip(classes, cycle(PALETTE), cycle(MARKERS[:-1])))
    if len(classes) == 2:
        values, reach = surface[..., 0], np.abs(surface).max() or 1
        mesh = _paint(ax, across, up, values, cmap=SIGNED, norm=Normalize(-reach, reach))
        ax.figure.colorbar(mesh, label=f"decision value (above 0: {label(classes[1])})")
        if not across.levels and not up.levels and values.min() < 0 < values.max():
            ax.contour(across.places, up.places, values, [0], colors=INK, linewidths=1.5)
    else:
        tints = ListedColormap([0.72 + 0.28 * np.array(to_rgb(colour)) for _, colour, _ in looks])
        _paint(ax, across, up, surface.argmax(-1), cmap=tints, vmin=-0.5, vmax=len(looks) - 0.5)
    unknown = np.ones(len(points), bool) if truth is None else ~truth.isin(classes).to_numpy()
    x, y = points.T
    ax.scatter(x[unknown], y[unknown], s=8, c=MUTED, lw=0)
    for name, colour, marker in looks if truth is not None else ():
        own = truth == name
        ax.scatter(x[own], y[own], s=20, c=colour, marker=marker, ec="white", lw=0.4)
    key = [Line2D([], [], c=colour, marker=marker, ls="") for _, colour, marker in looks[:30]]
    names = [label(name, 18) for name in classes[:30]]
    style.legend_below(ax.figure, key, names, ncols=5)


def _numbers(
    ax: Axes,
    across: Sweep,
    up: Sweep,
    surface: np.ndarray,
    points: np.ndarray,
    truth: pd.Series | None,
) -> None:
    both = np.append(surface, [] if truth is None else truth.quantile([0.05, 0.95]).dropna())
    colours: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(both.min(), both.max())}
    mesh = _paint(ax, across, up, surface[..., 0], **colours)
    if truth is None:
        ax.figure.colorbar(mesh, label="prediction")
        ax.scatter(points[:, 0], points[:, 1], s=12, c=INK, ec="white", lw=0.5)
    else:
        meaning = f"{label(truth.name)}: predicted (fill) and true (dots)"
        ax.figure.colorbar(mesh, label=meaning, extend="both")
        ax.scatter(points[:, 0], points[:, 1], s=26, c=truth, ec="white", lw=0.6, **colours)


def _paint(ax: Axes, across: Sweep, up: Sweep, values: np.ndarray, **colours: Any) -> Any:
    mesh = ax.pcolormesh(_edges(across), _edges(up), values, rasterized=True, **colours)
    for sweep, rule in ((across, ax.axvline), (up, ax.axhline)):
        for edge in _edges(sweep)[1:-1] if sweep.levels else ():
            rule(edge, c="white", lw=1.5, zorder=1)
    ax.autoscale(tight=True)
    return mesh


def _edges(sweep: Sweep) -> np.ndarray:
    half = 0.5 if sweep.levels else (sweep.places[1] - sweep.places[0]) / 2
    return np.append(sweep.places - half, sweep.places[-1] + half)


def _by_number_if_all_are(levels: pd.Index) -> pd.Index:
    numbers = pd.to_numeric(levels, errors="coerce")
    return numbers if (numbers.isna() == levels.isna()).all() else levels
