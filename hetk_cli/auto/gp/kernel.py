"""The learnt kernel, its values and its gradient.

k(x, x′) = Σ over components of  amplitude·exp(−d(x, x′)),  where d sums over the columns:

- for a number, |w(x) − w(x′)| or its square, where the warp w is rising and piecewise linear;
- for a category, the column's weight if the levels differ;
- for a text, the column's weight times one less the cosine of the strings' n-grams.

The weights are inverse length scales, one a column, as in automatic relevance determination (GPML,
section 5.1). The warps are input warping (Snoek, Swersky, Zemel and Adams, ICML 2014).

An *oblique* component also counts learnt linear combinations of the columns as numbers, as in
GPML's factor analysis distance (equation 5.2).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.features.ngrams import NGrams
from hetk_cli.auto.features.whitening import bins_of
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.lanes import LANES, aligned, padded
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import slices, spread
from hetk_cli.storable import storable

_FEW_BLOCKS = 16  # about how many go into one prediction
_TEXT_BAND = 512  # rows whose strings' distances are held at once
_BRANCH = 4  # what a row that breaks a run costs, in columns of codes


@storable
@dataclass(frozen=True, eq=False)
class Projection:
    """Further coordinates: `weights` times the warped numbers and the indicators of `levels`."""

    levels: np.ndarray  # a column and a code in each line
    weights: np.ndarray  # (axes, numbers + levels)

    def inputs(self, warped: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """All three have the shape (…, columns, rows)."""
        indicators = codes[..., self.levels[:, 0], :] == self.levels[:, 1:]
        return np.concatenate([warped, indicators], axis=-2, dtype=np.float32)


@storable
@dataclass(frozen=True, eq=False)
class Component:
    """One term of the kernel: an RBF if its differences are `squared`, else a Laplace kernel.

    With a `tip`, √(d + tip²) − tip takes the place of d. An RBF then becomes a Matérn ½ kernel
    whose peak is rounded, so that its gradient stays finite.
    """

    squared: bool
    amplitude: float
    rises: np.ndarray  # of each warp from each knot to the next: (numbers, KNOTS)
    code_weights: np.ndarray
    text_weights: np.ndarray
    projection: Projection | None = None
    tip: float = 0.0

    @property
    def name(self) -> str:
        profile = "Matérn" if self.tip else "RBF" if self.squared else "Laplace"
        return f"oblique {profile}" if self.projection else profile

    @property
    def width(self) -> int:
        """The count of its coordinates."""
        return len(self.rises) + (len(self.projection.weights) if self.projection else 0)

    @cached_property
    def heights(self) -> np.ndarray:
        """Of each warp at each knot."""
        return self.rises.cumsum(axis=1) - self.rises

    def warped(self, bins: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return self.heights.take(bins) + self.rises.take(bins) * shares

    def place(
        self, bins: tuple[np.ndarray, np.ndarray], codes: np.ndarray, out: np.ndarray
    ) -> None:
        """Its coordinates, in tiles: the warped numbers, and then their projections."""
        out[:, : len(self.rises)] = warped = self.warped(*bins)
        if projection := self.projection:
            out[:, len(self.rises) :] = projection.weights @ projection.inputs(warped, codes)


@dataclass(frozen=True, eq=False)
class Points:
    """Rows as the compiled loops read them: in tiles, and warped for each component."""

    count: int
    bins: tuple[np.ndarray, np.ndarray]
    numbers: np.ndarray  # (tiles, each component's coordinates in turn, LANES)
    codes: np.ndarray
    texts: tuple[NGrams, ...]
    repeats: tuple[np.ndarray, int, np.ndarray]  # see `_repeats`

    @property
    def width(self) -> int:
        return len(self.codes) * LANES


@storable
@dataclass(frozen=True, eq=False, repr=False)
class LearntKernel(Kernel):
    """It takes `Features`, and works in float32."""

    components: tuple[Component, ...]

    def __repr__(self) -> str:
        return " + ".join(f"{each.amplitude:.3g}·learnt {each.name}" for each in self.components)

    def block(self, a: Any, b: Any, dtype: Any = np.float64) -> np.ndarray:
        return self.values(self.points(a), self.points(b)).astype(dtype, copy=False)

    def diagonal(self, a: Rows) -> np.ndarray:
        return np.full(len(a), self.variance)

    def cost(self, rows: Any) -> float:
        return len(self.components) * self._cost + sum(each.cost for each in rows.ngrams)

    @property
    def variance(self) -> float:
        """k(x, x), for any x."""
        return sum(each.amplitude for each in self.components)

    @cached_property
    def first(self) -> "LearntKernel":
        """Its first component alone, which says what a row's neighbours are."""
        return LearntKernel(self.components[:1])

    def mean_heights(self) -> np.ndarray:
        """One warp for each number: near a row, the components like the first fall as it does."""
        alike = [each for each in self.components if each.squared == self.components[0].squared]
        return np.average([c.heights for c in alike], 0, [c.amplitude + 1e-30 for c in alike])

    def points(self, features: Features) -> Points:
        filled = features[np.arange(padded(len(features))) % len(features)]
        bins = bins_of(_tiled(filled.numbers, np.float32))
        codes = _tiled(filled.codes, np.uint32)
        numbers = aligned((len(codes), self._spans[-1].stop, LANES), np.float32)
        for each, span in zip(self.components, self._spans, strict=True):
            each.place(bins, codes, numbers[:, span])
        repeats = np.arange(codes.shape[1], dtype=np.uintp), 0, np.empty(0, bool)
        return Points(len(features), bins, numbers, codes, filled.ngrams, repeats)

    def basis(self, features: Features, v: np.ndarray) -> list[tuple[Points, np.ndarray]]:
        """For `expansion`: bands of the rows, each with its part of v. Like codes lie together."""
        columns = np.argsort([len(np.unique(each)) for each in features.codes.T], kind="stable")
        order = np.lexsort([np.arange(len(v)), *features.codes.T[columns[::-1]]])
        return [
            (
                replace(self.points(band := features[order[at]]), repeats=_repeats(band, columns)),
                np.ascontiguousarray(v[order[at]].T, np.float64),
            )
            for at in slices(len(v), _TEXT_BAND if features.ngrams else len(v))
        ]

    def values(self, a: Points, b: Points, offset: float = 0.0) -> np.ndarray:
        """k(a, b) + `offset`."""
        return self._values(a, b, text_distances(a, b), 1, offset)[0, :, : b.count]

    def expansion(self, new: Points, basis: list[tuple[Points, np.ndarray]]) -> np.ndarray:
        """k(new, basis)·v"""
        if is_little_work(new.count):
            return np.sum([self.values(new, band) @ v.T for band, v in basis], 0)
        from hetk_cli.auto.gp import loops

        out, strip = (
            np.zeros((len(basis[0][1]), new.width)),
            aligned((loops.STRIP, LANES), "f4"),
        )
        for band, v in basis:
            loops.add_products(
                self._terms, _pair(band, new, text_distances(band, new)), v, strip, out
            )
        return out.T[: new.count]

    def row_values(self, row: Features, b: Points) -> np.ndarray:
        """k(row, b), for one row."""
        if b.texts or is_little_work(1):
            return self.values(self.points(row), b)[0]
        from hetk_cli.auto.gp.loops import row_values

        out, codes = np.zeros(b.width, np.float32), row.codes[0].astype(np.uint32)
        given = row.numbers[0], codes, b.numbers, b.codes, np.empty(b.numbers.shape[1], np.float32)
        for c, warps in enumerate(self._warps):
            row_values(self._terms, c, *warps, *given, out)
        return out[: b.count]

    def terms(self, points: Points, texts: np.ndarray) -> np.ndarray:
        """Each component's matrix among the points, with `points.width` columns."""
        return self._values(points, points, texts, len(self.components), 0)

    def gradient(
        self, points: Points, texts: np.ndarray, terms: np.ndarray, upstream: np.ndarray
    ) -> list[Component]:
        """A loss's derivatives by the logarithm of each field, but by a projection's own weights.

        `upstream` is its symmetric derivative by the kernel matrix. The `terms` are overwritten.
        """
        by_numbers = np.zeros_like(points.numbers)
        given = points, texts, upstream, by_numbers
        return [self._gradient(k, term, *given) for k, term in enumerate(terms)]

    @cached_property
    def _spans(self) -> list[slice]:
        """Where each component's coordinates lie."""
        return [*starmap(slice, pairwise([0, *accumulate(each.width for each in self.components)]))]

    @cached_property
    def _terms(self) -> Any:
        from hetk_cli.auto.gp.loops import Terms

        def each(name: str, dtype: Any = np.float32) -> np.ndarray:
            return np.array([getattr(component, name) for component in self.components], dtype)

        ends = np.array([0, *(span.stop for span in self._spans)])
        weights = each("code_weights"), each("text_weights")
        return Terms(each("squared", bool), each("tip"), each("amplitude"), ends, *weights)

    @cached_property
    def _warps(self) -> list[tuple[np.ndarray, ...]]:
        none = Projection(np.empty((0, 2), np.uint32), np.empty((0, 0), np.float32))
        projections = (each.projection or none for each in self.components)
        pairs = zip(self.components, projections, strict=True)
        return [(c.heights, c.rises, p.levels, p.weights) for c, p in pairs]

    @property
    def _cost(self) -> float:
        """Rough nanoseconds for a pair of rows under one component."""
        return 0.3 + 0.04 * (len(self.components[0].rises) + len(self.components[0].code_weights))

    def _values(
        self, a: Points, b: Points, texts: np.ndarray, count: int, fill: float
    ) -> np.ndarray:
        """Of shape (`count`, a.count, b.width): a matrix for each component, or one for all."""
        out = aligned((count, a.count, b.width), np.float32)
        out[:] = fill
        columns = len(self.components[0].rises) + b.codes.shape[1]
        if is_little_work(a.count, _FEW_BLOCKS * a.count * b.width * columns):
            for c, (own, span) in enumerate(zip(self.components, self._spans, strict=True)):
                out[c % count] += _numpy_values(own, span, a, b, texts)
            return out
        from hetk_cli.auto.gp.loops import add_values

        given = self._terms, _pair(a, b, texts)
        spread(
            lambda i: add_values(*given, i.start, i.stop, out),
            a.count,
            b.width * self._cost * len(self.components),
        )
        return out

    def _gradient(
        self,
        k: int,
        term: np.ndarray,
        points: Points,
        texts: np.ndarray,
        upstream: np.ndarray,
        by_numbers: np.ndarray,
    ) -> Component:
        from hetk_cli.auto.gp.loops import add_gradients

        own, span, (bins, shares) = self.components[k], self._spans[k], points.bins
        roots = own.tip - np.log(term / own.amplitude + 1e-30) if own.tip else None
        term[:, : points.count] *= upstream
        term[:, points.count :] = 0
        by_amplitude, by_nearness = float(term.sum()), term  # the second is by minus the distance
        if roots is not None:
            by_nearness /= 2 * roots
        by_number, by_code = by_numbers[:, span], np.zeros(points.codes.shape, np.float32)
        given = self._terms, k, points.numbers, points.codes, by_nearness
        spread(
            lambda j: add_gradients(*given, j.start, j.stop, by_numbers, by_code),
            points.width,
            points.count * self._cost,
        )
        if projection := own.projection:
            count = len(own.rises)
            by_number, by_axis = np.split(by_number, [count], axis=1)
            by_number = by_number + projection.weights[:, :count].T @ by_axis
            inputs = projection.inputs(points.numbers[:, span][:, :count], points.codes)
            by_weight = (by_axis @ inputs.swapaxes(1, 2)).sum(axis=0)
            projection = replace(projection, weights=-2 * by_weight)
        whole, partly = (
            np.bincount(bins.ravel(), each.ravel(), own.rises.size).reshape(own.rises.shape)
            for each in (by_number, by_number * shares)
        )
        beyond = whole.sum(axis=1, keepdims=True) - whole.cumsum(axis=1)  # a rise lifts all these
        return Component(
            own.squared,
            by_amplitude,
            -2 * (beyond + partly) * own.rises,
            -by_code.sum(axis=(0, 2)) * own.code_weights,
            -(texts.reshape(len(texts), term.size) @ by_nearness.ravel()) * own.text_weights,
            projection,
        )


def text_distances(a: Points, b: Points) -> np.ndarray:
    """Of shape (texts, a.count, b.width)."""
    distances = aligned((len(a.texts), a.count, b.width), np.float32)
    for out, left, right in zip(distances, a.texts, b.texts, strict=True):
        np.subtract(1, left[: a.count].cosines(right), out=out)
    return distances


def _repeats(features: Features, columns: np.ndarray) -> tuple[np.ndarray, int, np.ndarray]:
    """Rows sorted by these `columns` come in runs that share the first few, the *head*.

    The head's part of a distance is worked out once for each run. Its length is the cheapest.
    """
    codes = features.codes[:, columns]
    breaks = np.zeros((len(codes), 1 + len(columns)), bool)  # for a head of each length
    breaks[1:, 1:] = np.logical_or.accumulate(codes[1:] != codes[:-1], axis=1)
    lengths = np.arange(1 + len(columns))
    head = int(np.argmin(breaks.mean(axis=0) * (lengths + _BRANCH) - lengths))
    return columns.astype(np.uintp), head, breaks[:, head].copy()


def _pair(a: Points, b: Points, texts: np.ndarray) -> Any:
    from hetk_cli.auto.gp.loops import Pair, Repeats

    return Pair(a.numbers, a.codes, b.numbers, b.codes, texts, Repeats(*a.repeats))


def _numpy_values(own: Component, span: slice, a: Points, b: Points, texts: np.ndarray) -> Any:
    distances = np.tensordot(own.text_weights, texts, 1)
    for i, row in enumerate(distances):  # all in the first tile
        gaps = np.abs(b.numbers[:, span] - a.numbers[0, span, i, None])
        row += (np.square(gaps) if own.squared else gaps).sum(axis=1).ravel()
        row += (own.code_weights @ (b.codes != a.codes[0, :, i, None])).ravel()
    if own.tip:
        distances = np.sqrt(distances + own.tip**2) - own.tip
    return own.amplitude * np.exp(-distances)


def _tiled(rows: np.ndarray, dtype: Any) -> np.ndarray:
    tiles = rows.reshape(len(rows) // LANES, LANES, rows.shape[1]).swapaxes(1, 2)
    out = aligned(tiles.shape, dtype)
    out[:] = tiles
    return out
