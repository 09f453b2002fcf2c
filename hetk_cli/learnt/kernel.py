"""The learnt kernel, its values and its gradient.

k(x, x′) = Σ over components of  amplitude·exp(−d(x, x′)),  where d sums over the columns:

- for a number, |w(x) − w(x′)| or its square, where the warp w is rising and piecewise linear;
- for a category, the column's weight if the levels differ;
- for a text, the column's weight times one less the cosine of the strings' n-grams.

The weights are inverse length scales, one a column, as in automatic relevance determination (GPML,
section 5.1). The warps are input warping (Snoek, Swersky, Zemel and Adams, ICML 2014).
"""

from dataclasses import dataclass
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
class Component:
    """One term of the kernel: an RBF if its differences are `squared`, else a Laplace kernel."""

    squared: bool
    amplitude: float
    rises: np.ndarray  # of each warp from each knot to the next: (numbers, KNOTS)
    code_weights: np.ndarray
    text_weights: np.ndarray

    @cached_property
    def heights(self) -> np.ndarray:
        """Of each warp at each knot."""
        return self.rises.cumsum(axis=1) - self.rises

    def warped(self, bins: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return self.heights.take(bins) + self.rises.take(bins) * shares


@dataclass(frozen=True, eq=False)
class Points:
    """Rows as the compiled loops read them: in tiles, and warped for each component."""

    count: int
    bins: tuple[np.ndarray, np.ndarray]
    numbers: np.ndarray  # (components, tiles, columns, LANES)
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
        kinds = ("Laplace", "RBF")
        return " + ".join(f"{c.amplitude:.3g}·learnt {kinds[c.squared]}" for c in self.components)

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
        numbers = aligned((len(self.components), *bins[0].shape), np.float32)
        for out, each in zip(numbers, self.components, strict=True):
            out[:] = each.warped(*bins)
        texts = []
        for ngrams in filled.ngrams:
            distinct, which = np.unique(ngrams.which, return_inverse=True)
            nothing = np.empty((len(distinct), 0)), np.empty((len(distinct), 0), np.uint16)
            texts.append((Rows(*nothing, Layout(), ngrams.vectors[distinct]), which))
        return Points(len(features), bins, numbers, _tiled(filled.codes, np.uint32), texts)

    def values(self, a: Points, b: Points, offset: float = 0.0) -> np.ndarray:
        """k(a, b) + `offset`."""
        out, texts = _filled(a, b, offset), text_distances(a, b)
        for k in range(len(self.components)):
            self._add(k, a, b, texts, out)
        return out[:, : b.count]

    def row_values(self, row: Features, b: Points) -> np.ndarray:
        """k(row, b), for one row."""
        if b.texts or is_little_work(1, 0):
            return self.values(self.points(row), b)[0]
        from hetk_cli.kernels.cpu.learnt import row_values

        out, codes = np.zeros(b.width, np.float32), row.codes[0].astype(np.uint32)
        row_values(*self._stacked, row.numbers[0], codes, b.numbers, b.codes, out)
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
        """A loss's derivatives by the logarithm of each field of each component.

        `upstream` is its symmetric derivative by the kernel matrix. The `terms` are overwritten.
        """
        for term in terms:
            term[:, : points.count] *= upstream
            term[:, points.count :] = 0
        return [self._gradient(k, points, texts, term) for k, term in enumerate(terms)]

    @cached_property
    def _stacked(self) -> list[np.ndarray]:
        fields = "squared", "amplitude", "heights", "rises", "code_weights"
        return [np.array([getattr(each, name) for each in self.components]) for name in fields]

    @property
    def _cost(self) -> float:
        """Rough nanoseconds for a pair of rows under one component."""
        return 0.5 + 0.07 * (len(self.components[0].rises) + len(self.components[0].code_weights))

    def _add(self, k: int, a: Points, b: Points, texts: np.ndarray, out: np.ndarray) -> None:
        own = self.components[k]
        if is_little_work(
            a.count, _FEW_BLOCKS * out.size * (len(own.rises) + len(own.code_weights))
        ):
            distances = np.tensordot(own.text_weights, texts, 1)
            for i, row in enumerate(distances):  # all in the first tile
                gaps = np.abs(b.numbers[k] - a.numbers[k, 0, :, i, None])
                row += (np.square(gaps) if own.squared else gaps).sum(axis=1).ravel()
                row += (own.code_weights @ (b.codes != a.codes[0, :, i, None])).ravel()
            out += own.amplitude * np.exp(-distances)
            return
        from hetk_cli.kernels.cpu.learnt import add_values

        form = own.squared, own.amplitude, own.code_weights, own.text_weights
        sides = a.numbers[k], a.codes, b.numbers[k], b.codes, texts
        spread(
            lambda i: add_values(*form, *sides, i.start, i.stop, out), a.count, b.width * self._cost
        )

    def _gradient(self, k: int, points: Points, texts: np.ndarray, by_log: np.ndarray) -> Component:
        """`by_log` is the derivative by the logarithm of each value, or by minus its distance."""
        from hetk_cli.kernels.cpu.learnt import add_gradients

        own, numbers, (bins, shares) = self.components[k], points.numbers[k], points.bins
        by_number, by_code = np.zeros_like(numbers), np.zeros(points.codes.shape, np.float32)
        given = own.squared, numbers, points.codes, by_log
        spread(
            lambda j: add_gradients(*given, j.start, j.stop, by_number, by_code),
            points.width,
            points.count * self._cost,
        )
        whole, partly = (
            np.bincount(bins.ravel(), each.ravel(), own.rises.size).reshape(own.rises.shape)
            for each in (by_number, by_number * shares)
        )
        beyond = whole.sum(axis=1, keepdims=True) - whole.cumsum(axis=1)  # a rise lifts all these
        return Component(
            own.squared,
            float(by_log.sum()),
            -2 * (beyond + partly) * own.rises,
            -by_code.sum(axis=(0, 2)) * own.code_weights,
            -(texts.reshape(len(texts), by_log.size) @ by_log.ravel()) * own.text_weights,
        )


def bins_of(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For places of shape (…, numbers, rows): the flat index of each one's bin, and how far in."""
    floors = np.floor(places)
    return floors.astype(np.intp) + KNOTS * np.arange(places.shape[-2])[:, None], places - floors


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
