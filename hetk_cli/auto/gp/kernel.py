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
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.features.knots import Bins
from hetk_cli.auto.gp.components import Component, Points, Projection, Runs, text_distances, tiled
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.lanes import LANES, aligned, padded
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import consecutive, slices, spread

_BLOCKS_OF_A_PREDICTION = 16  # about how many go into one
_TEXT_BAND = 512  # rows whose strings' distances are held at once


class Band(NamedTuple):
    """Some rows of a basis, and their coefficients, of shape (outputs, rows)."""

    points: Points
    coefficients: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class LearntKernel(Kernel):
    """A sum of components. It takes `Features`, and works in float32."""

    components: tuple[Component, ...]

    def __repr__(self) -> str:
        return " + ".join(f"{each.amplitude:.3g}·learnt {each.name}" for each in self.components)

    def block(self, a: Any, b: Any, dtype: Any = np.float64) -> np.ndarray:
        return self.values(self.points(a), self.points(b)).astype(dtype, copy=False)

    def diagonal(self, a: Rows) -> np.ndarray:
        return np.full(len(a), self.variance)

    def cost(self, rows: Any) -> float:
        return len(self.components) * self._pair_cost + sum(text.cost for text in rows.ngrams)

    @property
    def variance(self) -> float:
        """k(x, x), which is the same for any x."""
        return sum(component.amplitude for component in self.components)

    @cached_property
    def first(self) -> "LearntKernel":
        """Its first component alone, which says what a row's neighbours are."""
        return LearntKernel(self.components[:1])

    def mean_heights(self) -> np.ndarray:
        """One warp for each number: the mean over the components that are like the first."""
        alike = [each for each in self.components if each.squared == self.components[0].squared]
        amplitudes = [each.amplitude + 1e-30 for each in alike]
        return np.average([each.heights for each in alike], axis=0, weights=amplitudes)

    def points(self, features: Features) -> Points:
        """The rows in the form that `values` takes. The last tile is filled up with repeats."""
        filled = features[np.arange(padded(len(features))) % len(features)]
        bins = Bins.of(tiled(filled.numbers, np.float32))
        codes = tiled(filled.codes, np.uint32)
        numbers = aligned((len(codes), self._spans[-1].stop, LANES), np.float32)
        for component, span in zip(self.components, self._spans, strict=True):
            component.fill_coordinates(bins, codes, out=numbers[:, span])
        return Points(
            count=len(features),
            bins=bins,
            numbers=numbers,
            codes=codes,
            texts=filled.ngrams,
            runs=Runs.none(columns=codes.shape[1]),
        )

    def values(self, a: Points, b: Points, offset: float = 0.0) -> np.ndarray:
        """k(a, b) + `offset`, of shape (a.count, b.count)."""
        (total,) = self._matrices(a, b, text_distances(a, b), count=1, fill=offset)
        return total[:, : b.count]

    def lower_values(self, points: Points, offset: float) -> np.ndarray:
        """`values` among the points, of which only the lower triangle means anything."""
        texts = text_distances(points, points)
        (total,) = self._matrices(points, points, texts, count=1, fill=offset, is_lower=True)
        return total[:, : points.count]

    def row_values(self, row: Features, b: Points) -> np.ndarray:
        """k(row, b) for one row, sooner than `values` would give it."""
        if b.texts or is_little_work(1):
            return self.values(self.points(row), b)[0]
        from hetk_cli.auto.gp.loops import row_values

        places = row.numbers[0]
        codes = row.codes[0].astype(np.uint32)
        scratch = np.empty(b.numbers.shape[1], np.float32)
        out = np.zeros(b.width, np.float32)
        for number, warps in enumerate(self._warps):
            row_values(self._terms, number, *warps, places, codes, b.numbers, b.codes, scratch, out)
        return out[: b.count]

    def basis(self, features: Features, coefficients: np.ndarray) -> list[Band]:
        """Prepare rows and their coefficients, of shape (rows, outputs), for `expansion`.

        The rows are sorted so that equal codes lie together, in `Runs`.
        """
        level_counts = [len(np.unique(codes)) for codes in features.codes.T]
        columns = np.argsort(level_counts, kind="stable")
        order = np.lexsort([np.arange(len(features)), *features.codes.T[columns[::-1]]])
        bands = []
        for part in slices(len(order), _TEXT_BAND if features.ngrams else len(order)):
            rows = features[order[part]]
            points = replace(self.points(rows), runs=Runs.of(rows.codes, columns))
            bands.append(
                Band(points, np.ascontiguousarray(coefficients[order[part]].T, np.float64))
            )
        return bands

    def expansion(self, new: Points, basis: list[Band]) -> np.ndarray:
        """k(new, basis)·coefficients, of shape (rows, outputs), with no matrix stored."""
        if is_little_work(new.count):
            products = [self.values(new, band.points) @ band.coefficients.T for band in basis]
            return np.sum(products, axis=0)
        from hetk_cli.auto.gp import loops

        outputs = len(basis[0].coefficients)
        out = np.zeros((outputs, new.width))
        strip = aligned((loops.STRIP, LANES), np.float32)
        for points, coefficients in basis:
            pair = _pair(points, new, text_distances(points, new))
            loops.add_products(self._terms, pair, coefficients, strip, out)
        return out.T[: new.count]

    def terms(self, points: Points, texts: np.ndarray) -> np.ndarray:
        """Each component's matrix among the points: (components, points.count, points.width)."""
        return self._matrices(points, points, texts, count=len(self.components), fill=0)

    def gradient(
        self, points: Points, *, texts: np.ndarray, terms: np.ndarray, by_kernel: np.ndarray
    ) -> list[Component]:
        """A loss's derivatives, laid out as components. The `terms` are overwritten.

        `by_kernel` is the loss's symmetric derivative by the kernel matrix. Each field of the
        result holds the derivative by that field's logarithm; a projection's, by its own weights.
        """
        by_coordinates = np.zeros_like(points.numbers)
        return [
            self._component_gradient(number, points, texts, term, by_kernel, by_coordinates)
            for number, term in enumerate(terms)
        ]

    def _component_gradient(
        self,
        number: int,
        points: Points,
        texts: np.ndarray,
        term: np.ndarray,
        by_kernel: np.ndarray,
        by_coordinates: np.ndarray,
    ) -> Component:
        """One component's part of `gradient`. Its *nearness* is minus its distance."""
        from hetk_cli.auto.gp.loops import add_gradients

        component = self.components[number]
        span = self._spans[number]
        by_amplitude, by_nearness = _through_profile(component, term, by_kernel)

        by_code = np.zeros(points.codes.shape, np.float32)

        def add(part: slice) -> None:
            add_gradients(
                terms=self._terms,
                c=number,
                numbers=points.numbers,
                codes=points.codes,
                upstream=by_nearness,
                start=part.start,
                stop=part.stop,
                by_number=by_coordinates,
                by_code=by_code,
            )

        spread(add, rows=points.width, work_per_row=points.count * self._pair_cost)
        by_warped, by_projection = _through_projection(
            component, points.numbers[:, span], points.codes, by_coordinates[:, span]
        )
        by_text = texts.reshape(len(texts), term.size) @ by_nearness.ravel()
        return Component(
            squared=component.squared,
            amplitude=by_amplitude,
            rises=-2 * _through_warps(component, points.bins, by_warped) * component.rises,
            code_weights=-by_code.sum(axis=(0, 2)) * component.code_weights,
            text_weights=-by_text * component.text_weights,
            projection=by_projection,
        )

    def _matrices(
        self,
        a: Points,
        b: Points,
        texts: np.ndarray,
        *,
        count: int,
        fill: float,
        is_lower: bool = False,
    ) -> np.ndarray:
        """`fill` plus a matrix for each component, or their sum: (`count`, a.count, b.width)."""
        out = aligned((count, a.count, b.width), np.float32)
        out[:] = fill
        columns = len(self.components[0].rises) + b.codes.shape[1]
        if is_little_work(a.count, terms=_BLOCKS_OF_A_PREDICTION * a.count * b.width * columns):
            for number, component in enumerate(self.components):
                out[number % count] += _numpy_values(component, self._spans[number], a, b, texts)
            return out
        from hetk_cli.auto.gp.loops import add_values

        terms = self._terms
        pair = _pair(a, b, texts)
        spread(
            lambda part: add_values(terms, pair, part.start, part.stop, is_lower, out),
            rows=a.count,
            work_per_row=b.width * self._pair_cost * len(self.components),
        )
        return out

    @cached_property
    def _spans(self) -> list[slice]:
        """Where each component's coordinates lie."""
        return consecutive([component.width for component in self.components])

    @cached_property
    def _terms(self) -> Any:
        """The components, as the compiled loops read them."""
        from hetk_cli.auto.gp.loops import Terms

        def stacked(field: str, dtype: type = np.float32) -> np.ndarray:
            return np.array([getattr(component, field) for component in self.components], dtype)

        return Terms(
            squared=stacked("squared", bool),
            tips=stacked("tip"),
            amplitudes=stacked("amplitude"),
            ends=np.array([0, *(span.stop for span in self._spans)]),
            code_weights=stacked("code_weights"),
            text_weights=stacked("text_weights"),
        )

    @cached_property
    def _warps(self) -> list[tuple[np.ndarray, ...]]:
        """For the loop on one row: each component's heights, rises, levels and projection."""
        none = Projection(np.empty((0, 2), np.uint32), np.empty((0, 0), np.float32))
        warps: list[tuple[np.ndarray, ...]] = []
        for component in self.components:
            projection = component.projection or none
            warps.append(
                (component.heights, component.rises, projection.levels, projection.weights)
            )
        return warps

    @property
    def _pair_cost(self) -> float:
        """Rough nanoseconds for a pair of rows under one component."""
        first = self.components[0]
        return 0.3 + 0.04 * (len(first.rises) + len(first.code_weights))


def _through_profile(
    component: Component, term: np.ndarray, by_kernel: np.ndarray
) -> tuple[float, np.ndarray]:
    """The derivatives by the amplitude's logarithm, and by each nearness. They overwrite `term`."""
    count = len(by_kernel)
    roots = None
    if component.tip:  # √(d + tip²), recovered from the values
        roots = component.tip - np.log(term / component.amplitude + 1e-30)
    term[:, :count] *= by_kernel
    term[:, count:] = 0
    by_amplitude = float(term.sum())
    if roots is not None:
        term /= 2 * roots
    return by_amplitude, term


def _through_projection(
    component: Component, coordinates: np.ndarray, codes: np.ndarray, by_coordinates: np.ndarray
) -> tuple[np.ndarray, Projection | None]:
    """The derivatives by the warped numbers, and by any projection's weights."""
    projection = component.projection
    if not projection:
        return by_coordinates, None
    numbers = len(component.rises)
    by_warped, by_axis = np.split(by_coordinates, [numbers], axis=1)
    by_warped = by_warped + projection.weights[:, :numbers].T @ by_axis
    inputs = projection.inputs(coordinates[:, :numbers], codes)
    by_weight = (by_axis @ inputs.swapaxes(1, 2)).sum(axis=0)
    return by_warped, replace(projection, weights=-2 * by_weight)


def _through_warps(component: Component, bins: Bins, by_warped: np.ndarray) -> np.ndarray:
    """The derivatives by the rises. One lifts the rows beyond its bin, and in part those within."""

    def summed_by_bin(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(bins.indices.ravel(), values.ravel(), component.rises.size)
        return sums.reshape(component.rises.shape)

    in_bin = summed_by_bin(by_warped)
    beyond = in_bin.sum(axis=1, keepdims=True) - in_bin.cumsum(axis=1)
    return beyond + summed_by_bin(by_warped * bins.shares)


def _pair(a: Points, b: Points, texts: np.ndarray) -> Any:
    from hetk_cli.auto.gp.loops import Pair

    return Pair(
        a_numbers=a.numbers,
        a_codes=a.codes,
        b_numbers=b.numbers,
        b_codes=b.codes,
        texts=texts,
        runs=a.runs,
    )


def _numpy_values(
    component: Component, span: slice, a: Points, b: Points, texts: np.ndarray
) -> np.ndarray:
    """One component's matrix with no compiled loop. All rows of `a` lie in its first tile."""
    distances = np.tensordot(component.text_weights, texts, 1)
    for lane, row in enumerate(distances):
        gaps = np.abs(b.numbers[:, span] - a.numbers[0, span, lane, None])
        row += (np.square(gaps) if component.squared else gaps).sum(axis=1).ravel()
        row += (component.code_weights @ (b.codes != a.codes[0, :, lane, None])).ravel()
    if component.tip:
        distances = np.sqrt(distances + component.tip**2) - component.tip
    return component.amplitude * np.exp(-distances)
