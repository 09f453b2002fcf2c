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
from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.lanes import LANES, aligned, padded
from hetk_cli.kernels.cpu.threads import spread
from hetk_cli.kernels.elementary import Linear
from hetk_cli.kernels.forms import is_little_work
from hetk_cli.models.features import KNOTS, Features
from hetk_cli.storable import storable

_FEW_BLOCKS = 16  # about how many go into one prediction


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

    def coordinates(self, bins: tuple[np.ndarray, np.ndarray], codes: np.ndarray) -> np.ndarray:
        """In tiles: the warped numbers, and then their projections."""
        warped, out = self.warped(*bins), aligned((len(codes), self.width, LANES), np.float32)
        out[:, : len(self.rises)] = warped
        if projection := self.projection:
            out[:, len(self.rises) :] = projection.weights @ projection.inputs(warped, codes)
        return out


@dataclass(frozen=True, eq=False)
class Points:
    """Rows as the compiled loops read them: in tiles, and warped for each component."""

    count: int
    bins: tuple[np.ndarray, np.ndarray]
    numbers: list[np.ndarray]  # of each component: (tiles, columns, LANES)
    codes: np.ndarray
    texts: list[tuple[Rows, np.ndarray]]  # the distinct strings' n-grams, and which each row has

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
        return len(self.components) * self._cost + 7 * len(rows.ngrams)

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
        numbers = [each.coordinates(bins, codes) for each in self.components]
        texts = []
        for ngrams in filled.ngrams:
            distinct, which = np.unique(ngrams.which, return_inverse=True)
            nothing = np.empty((len(distinct), 0)), np.empty((len(distinct), 0), np.uint16)
            texts.append((Rows(*nothing, Layout(), ngrams.vectors[distinct]), which))
        return Points(len(features), bins, numbers, codes, texts)

    def values(self, a: Points, b: Points, offset: float = 0.0) -> np.ndarray:
        """k(a, b) + `offset`."""
        return self._padded_values(a, b, offset)[:, : b.count]

    def add_product_to(self, out: np.ndarray, a: Points, b: Points, v: np.ndarray) -> None:
        """out += k(a, b)·v, summed in float64."""
        if is_little_work(a.count, 0):
            out += self.values(a, b) @ v
            return
        from hetk_cli.kernels.cpu.learnt import add_products

        vectors = np.zeros((v.shape[1], b.width))
        vectors[:, : b.count] = v.T
        add_products(self._padded_values(a, b, 0), vectors, out)

    def row_values(self, row: Features, b: Points) -> np.ndarray:
        """k(row, b), for one row."""
        if b.texts or is_little_work(1, 0):
            return self.values(self.points(row), b)[0]
        from hetk_cli.kernels.cpu.learnt import row_values

        out, codes = np.zeros(b.width, np.float32), row.codes[0].astype(np.uint32)
        for form, numbers in zip(self._forms, b.numbers, strict=True):
            own = np.empty(numbers.shape[1], np.float32)
            row_values(*form, row.numbers[0], codes, numbers, b.codes, own, out)
        return out[: b.count]

    def terms(self, points: Points, texts: np.ndarray) -> list[np.ndarray]:
        """Each component's matrix among the points, with `points.width` columns."""
        terms = [_filled(points, points, 0) for _ in self.components]
        for k, term in enumerate(terms):
            self._add(k, points, points, texts, term)
        return terms

    def gradient(
        self, points: Points, texts: np.ndarray, terms: list[np.ndarray], upstream: np.ndarray
    ) -> list[Component]:
        """A loss's derivatives by the logarithm of each field, but by a projection's own weights.

        `upstream` is its symmetric derivative by the kernel matrix. The `terms` are overwritten.
        """
        return [self._gradient(k, points, texts, term, upstream) for k, term in enumerate(terms)]

    @cached_property
    def _forms(self) -> list[tuple[Any, ...]]:
        none = Projection(np.empty((0, 2), np.uint32), np.empty((0, 0), np.float32))
        return [
            (c.squared, c.tip, c.amplitude, c.heights, c.rises, c.code_weights, p.levels, p.weights)
            for c in self.components
            for p in [c.projection or none]
        ]

    @property
    def _cost(self) -> float:
        """Rough nanoseconds for a pair of rows under one component."""
        return 0.5 + 0.07 * (len(self.components[0].rises) + len(self.components[0].code_weights))

    def _padded_values(self, a: Points, b: Points, offset: float) -> np.ndarray:
        out, texts = _filled(a, b, offset), text_distances(a, b)
        for k in range(len(self.components)):
            self._add(k, a, b, texts, out)
        return out

    def _add(self, k: int, a: Points, b: Points, texts: np.ndarray, out: np.ndarray) -> None:
        own = self.components[k]
        if is_little_work(
            a.count, _FEW_BLOCKS * out.size * (len(own.rises) + len(own.code_weights))
        ):
            distances = np.tensordot(own.text_weights, texts, 1)
            for i, row in enumerate(distances):  # all in the first tile
                gaps = np.abs(b.numbers[k] - a.numbers[k][0, :, i, None])
                row += (np.square(gaps) if own.squared else gaps).sum(axis=1).ravel()
                row += (own.code_weights @ (b.codes != a.codes[0, :, i, None])).ravel()
            if own.tip:
                distances = np.sqrt(distances + own.tip**2) - own.tip
            out += own.amplitude * np.exp(-distances)
            return
        from hetk_cli.kernels.cpu.learnt import add_values

        form = own.squared, own.tip, own.amplitude, own.code_weights, own.text_weights
        sides = a.numbers[k], a.codes, b.numbers[k], b.codes, texts
        spread(
            lambda i: add_values(*form, *sides, i.start, i.stop, out), a.count, b.width * self._cost
        )

    def _gradient(
        self, k: int, points: Points, texts: np.ndarray, term: np.ndarray, upstream: np.ndarray
    ) -> Component:
        from hetk_cli.kernels.cpu.learnt import add_gradients

        own, numbers, (bins, shares) = self.components[k], points.numbers[k], points.bins
        roots = own.tip - np.log(term / own.amplitude + 1e-30) if own.tip else None
        term[:, : points.count] *= upstream
        term[:, points.count :] = 0
        by_amplitude, by_nearness = float(term.sum()), term  # the second is by minus the distance
        if roots is not None:
            by_nearness /= 2 * roots
        by_number, by_code = np.zeros_like(numbers), np.zeros(points.codes.shape, np.float32)
        given = own.squared, numbers, points.codes, by_nearness
        spread(
            lambda j: add_gradients(*given, j.start, j.stop, by_number, by_code),
            points.width,
            points.count * self._cost,
        )
        if projection := own.projection:
            count = len(own.rises)
            by_number, by_axis = np.split(by_number, [count], axis=1)
            by_number = by_number + projection.weights[:, :count].T @ by_axis
            inputs = projection.inputs(numbers[:, :count], points.codes)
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


def bins_of(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For places of shape (…, numbers, rows): the flat index of each one's bin, and how far in."""
    floors = np.floor(places)
    return floors.astype(np.intp) + KNOTS * np.arange(places.shape[-2])[:, None], places - floors


def warped_by_prior(rises: np.ndarray, features: Features) -> np.ndarray:
    """Of shape (numbers, rows)."""
    nothing = np.empty(0)
    return Component(False, 1, rises, nothing, nothing).warped(*bins_of(features.numbers.T))


def text_distances(a: Points, b: Points) -> np.ndarray:
    """Of shape (texts, a.count, b.width)."""
    distances = aligned((len(a.texts), a.count, b.width), np.float32)
    for out, (left, i), (right, j) in zip(distances, a.texts, b.texts, strict=True):
        distinct = 1 - Linear().block(left, right, np.float32)
        distinct.take(j, axis=1).take(i[: a.count], axis=0, out=out, mode="clip")
    return distances


def _filled(a: Points, b: Points, value: float) -> np.ndarray:
    out = aligned((a.count, b.width), np.float32)
    out[:] = value
    return out


def _tiled(rows: np.ndarray, dtype: Any) -> np.ndarray:
    tiles = rows.reshape(len(rows) // LANES, LANES, rows.shape[1]).swapaxes(1, 2)
    out = aligned(tiles.shape, dtype)
    out[:] = tiles
    return out
