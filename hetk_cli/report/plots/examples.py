"""The teaching pictures: generated points, and hetk's own estimators fitted to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hetk_cli.estimators.kernel_models import (
    KernelKNeighborsClassifier,
    KernelKNeighborsRegressor,
    KernelRidge,
    KernelSVC,
)
from hetk_cli.report.plots.style import INK, MARKERS, MUTED, PALETTE, SIGNED, new_figure

_RING: dict[str, Any] = {"s": 70, "facecolors": "none", "edgecolors": INK, "lw": 0.8, "zorder": 3}
_REACH = 1.25  # the points lie in about [-1, 1]


@dataclass(frozen=True)
class Sketch:
    title: str
    model: Any
    X: np.ndarray
    y: np.ndarray


def margin(rng: np.random.Generator) -> Figure:
    y = np.arange(40) % 2
    noise = rng.normal(size=(40, 2)).clip(-2, 2)
    clouds = {
        name: np.outer(2 * y - 1, [offset, offset]) + spread * noise
        for name, offset, spread in [("separable", 0.5, 0.22), ("overlapping", 0.25, 0.42)]
    }
    return _boundaries(
        "A linear SVM: the larger C is, the narrower the margin",
        [
            [Sketch(f"{name}, C = {C:g}", _svm(kernel="linear", C=C), X, y) for C in (0.3, 3, 1000)]
            for name, X in clouds.items()
        ],
    )


def poly(rng: np.random.Generator) -> Figure:
    X = rng.uniform(-1, 1, (90, 2))
    y = (X[:, 1] > 2.4 * X[:, 0] ** 3 - 1.5 * X[:, 0]).astype(int)
    models = {degree: _svm(kernel="poly", degree=degree, coef0=1, C=100) for degree in (1, 2, 3)}
    return _boundaries(
        "A polynomial SVM on points that a cubic divides",
        [[Sketch(f"degree {degree}", model, X, y) for degree, model in models.items()]],
    )


def xor(rng: np.random.Generator) -> Figure:
    X = rng.uniform(-1, 1, (120, 2))
    y = (X.prod(axis=1) < 0).astype(int)
    return _boundaries(
        "An RBF SVM on XOR: as gamma grows, each point reaches less far",
        [[Sketch(f"gamma = {g:g}", _svm(gamma=g, C=10), X, y) for g in (0.1, 1, 10, 100)]],
    )


def disc(rng: np.random.Generator) -> Figure:
    X = rng.uniform(-1, 1, (100, 2))
    y = (np.hypot(*X.T) + rng.normal(0, 0.12, 100) < 0.7).astype(int)
    models: dict[str, Callable[[float], Any]] = {
        "SVM": lambda gamma: _svm(gamma=gamma, C=10),
        "k-NN": lambda gamma: _neighbours(KernelKNeighborsClassifier, gamma),
    }
    return _boundaries(
        "A noisy disc: an RBF SVM above Gaussian-weighted k-NN",
        [
            [Sketch(f"{name}, gamma = {g:g}", make(g), X, y) for g in (0.5, 3, 20, 150)]
            for name, make in models.items()
        ],
    )


def step(rng: np.random.Generator) -> Figure:
    return _curves("A noisy step", lambda x: (x > 0).astype(float), rng)


def line(rng: np.random.Generator) -> Figure:
    return _curves("A noisy line", lambda x: (x + 1) / 2, rng)


EXAMPLES = {example.__name__: example for example in (margin, poly, xor, step, line, disc)}


def _svm(**parameters: Any) -> KernelSVC:
    # Unscaled, so that the support vectors and gamma are in the units of the axes.
    return KernelSVC(scaling="none", **parameters)


def _neighbours(kind: Any, gamma: float) -> Any:
    return kind(gamma=gamma, n_neighbors="all", scaling="none")


def _boundaries(title: str, sketches: list[list[Sketch]]) -> Figure:
    rows, columns = len(sketches), len(sketches[0])
    size = 2.9 * columns + 0.5, 3.25 * rows + 1.1
    figure, axes = new_figure(rows, columns, size=size, sharex=True, sharey=True)
    for at, ax in np.ndenumerate(axes):
        _boundary(ax, sketches[at[0]][at[1]])
        ax.label_outer()
    key = [
        *(
            Line2D([], [], c=PALETTE[k], marker=MARKERS[k], ls="", label=f"class {k}")
            for k in (0, 1)
        ),
        Line2D([], [], c=INK, marker="o", ms=11, mfc="none", ls="", label="support vector"),
        Line2D([], [], c=INK, label="boundary"),
        Line2D([], [], c=MUTED, ls="--", lw=0.9, label="margin"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    figure.suptitle(title, fontweight="bold")
    return figure


def _boundary(ax: Axes, sketch: Sketch) -> None:
    model, ticks = sketch.model.fit(sketch.X, sketch.y), np.linspace(-_REACH, _REACH, 161)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1)
    values = model.decision_function(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    extent = (-_REACH, _REACH, -_REACH, _REACH)
    shade = np.tanh(values / 2)
    ax.imshow(shade, SIGNED, vmin=-1.5, vmax=1.5, extent=extent, origin="lower", aspect="auto")
    ax.contour(ticks, ticks, values, [0], colors=INK, linewidths=1.5)
    for k in (0, 1):
        across, up = sketch.X[sketch.y == k].T
        ax.scatter(across, up, s=20, c=PALETTE[k], marker=MARKERS[k], lw=0, zorder=3)
    about = f"{model.score(sketch.X, sketch.y):.0%} fitted"
    if model.model == "svm":
        support = model.fitted_.predictor.basis.numbers
        ax.contour(ticks, ticks, values, [-1, 1], colors=MUTED, linestyles="--", linewidths=0.9)
        ax.scatter(*support.T, **_RING)
        about += f", {len(support)} support vectors"
    ax.set_title(f"{sketch.title}\n{about}", fontsize=10)
    ax.set(xlabel="x₁", ylabel="x₂", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    ax.set(xlim=extent[:2], ylim=extent[2:])
    ax.grid(False)


def _curves(
    title: str, truth: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> Figure:
    x, dense = rng.uniform(-1, 1, 25), np.linspace(-_REACH, _REACH, 500)
    y = truth(x) + rng.normal(0, 0.1, 25)
    figure, axes = new_figure(2, 4, size=(12, 6), sharex=True, sharey=True)
    for column, gamma in zip(axes.T, (0.5, 5, 50, 500), strict=True):
        models = {
            "kernel ridge": KernelRidge(gamma=gamma, alpha=0.05, scaling="none"),
            "k-NN": _neighbours(KernelKNeighborsRegressor, gamma),
        }
        for ax, colour, (name, model) in zip(column, PALETTE, models.items(), strict=False):
            fitted = model.fit(x[:, None], y).predict(dense[:, None])
            ax.plot(dense, truth(dense), c=MUTED, ls="--", lw=1, label="truth")
            ax.scatter(x, y, s=16, c=INK, lw=0, zorder=3, label="training points")
            ax.plot(dense, fitted, c=colour, lw=2, label=name)
            ax.set_title(f"{name}, gamma = {gamma:g}", fontsize=10)
            ax.set(xlabel="x", ylabel="y", xticks=[-1, 0, 1])
            ax.label_outer()
    key = {
        each.get_label(): each for ax in axes[:, 0] for each in ax.get_legend_handles_labels()[0]
    }
    figure.legend(handles=key.values(), loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"{title}: RBF kernel ridge above Gaussian-weighted k-NN", fontweight="bold")
    return figure
