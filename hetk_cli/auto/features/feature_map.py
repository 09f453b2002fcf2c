"""What the learnt kernel and the network read: places among knots, codes and n-grams."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hetk_cli.auto.features.date_parts import DATE_PARTS
from hetk_cli.auto.features.ngrams import NGrams, TfIdf, leading_numbers
from hetk_cli.auto.features.words import Words
from hetk_cli.encoding.base import Encoder, look_up
from hetk_cli.encoding.clock import clock_position
from hetk_cli.encoding.rows import Index, Layout, Rows, taken
from hetk_cli.encoding.schema import FIRST_LEVEL
from hetk_cli.encoding.target_means import TargetMeans
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import on_threads, slices
from hetk_cli.sampling import sample_positions
from hetk_cli.storable import storable
from hetk_cli.targets.targets import Targets

KNOTS = 37
_ROW_QUANTILES = (*np.linspace(0, 1, 15), 0.005, 0.02, 0.98, 0.995)
_VALUE_QUANTILES = np.linspace(0, 1, 17)  # these resolve a column that is mostly zero
_SAMPLE = 100_000  # rows that settle the knots
_ROWS_AT_ONCE = 8192
_TURNS, _SPANS_AHEAD = 20, 10
_MANY_LEVELS = 30  # beyond which a level's count and mean target are offered as numbers
_MOST_MEANS = 10  # for each level: one a class
_DEVIATION_OF_RANKS = 0.29


@storable
@dataclass(frozen=True, eq=False)
class Features(Rows):
    """`numbers` are float32 places: 2.5 lies halfway from its column's knot 2 to knot 3."""

    ngrams: tuple[NGrams, ...] = ()

    def __getitem__(self, index: Index) -> "Features":
        ngrams = tuple(each[index] for each in self.ngrams)
        return Features(
            taken(self.numbers, index), taken(self.codes, index), self.layout, ngrams=ngrams
        )


@storable
@dataclass(frozen=True, eq=False)
class QuantileKnots:
    """The knots of one number's warp, and its rise from each to the next under the prior."""

    column: str
    knots: np.ndarray
    rises: np.ndarray
    median: float

    @classmethod
    def fit(cls, column: str, values: np.ndarray, is_clock: bool = False) -> "QuantileKnots":
        """A warp is flat beyond the training values, but a clock's runs on far ahead."""
        values = values[sample_positions(len(values), at_most=_SAMPLE)]
        values = np.sort(values[~np.isnan(values)])
        knots = distinct = np.unique(values)
        if len(distinct) < 2:
            return cls(column, np.zeros(1), np.zeros(KNOTS), 0.0)
        if len(distinct) + is_clock > KNOTS:
            knots = np.union1d(_at(values, _ROW_QUANTILES), _at(distinct, _VALUE_QUANTILES))
        ranks = (values.searchsorted(knots) + values.searchsorted(knots, "right")) / 2 / len(values)
        # Half by rank, half by width. The deviation is a robust one, and no bin counts for more.
        span = np.ptp(_at(distinct, (0.05, 0.95)) / 2) or np.inf
        widths = np.minimum(3.3 * (np.minimum(np.diff(knots / 2), span) / span), 1)
        rises = (np.diff(ranks) / _DEVIATION_OF_RANKS + widths) / 2
        if is_clock:
            knots, rises = (
                np.append(knots, knots[-1] + _SPANS_AHEAD * np.ptp(knots)),
                np.append(rises, _SPANS_AHEAD * sum(rises)),
            )
        return cls(column, knots, np.pad(rises, (0, KNOTS - len(rises))), values[len(values) // 2])

    def places(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.median, values)
        places = np.interp(filled, self.knots, np.arange(len(self.knots)))
        if not (is_finite := np.isfinite(places)).all():  # a slope overflows between close knots
            places = np.where(is_finite, places, self.knots[1:].searchsorted(filled, "right"))
        return places


@storable
@dataclass(frozen=True, eq=False)
class FeatureMap(Encoder):
    """The table's numbers come first. Then those that dates, strings and levels offer.

    `gaps` lists the numeric columns that get a code for "is missing", `counted` the categorical
    ones that offer their levels' `counts` and any target `means`, and `measured` the texts that
    start with a number. Each date offers the `date_parts`, which are keys of `DATE_PARTS`.
    """

    layout: Layout
    gaps: np.ndarray
    counted: np.ndarray
    counts: tuple[np.ndarray, ...]
    measured: tuple[int, ...]
    tfidfs: tuple[TfIdf | Words, ...]
    means: tuple[np.ndarray, ...] = ()
    knots: tuple[QuantileKnots, ...] = ()
    date_parts: tuple[str, ...] = ("weekday", "month", "hour")  # those of models that list none

    @classmethod
    def fit(cls, raw: Rows, targets: Targets, with_means: bool = False) -> "FeatureMap":
        """If levels offer their target means, these rows need `out_of_fold`."""
        counts = [np.bincount(column, minlength=FIRST_LEVEL) for column in raw.codes.T]
        counted = np.flatnonzero([np.count_nonzero(each) > _MANY_LEVELS for each in counts])
        texts = () if raw.text is None else raw.text.T
        means: tuple[np.ndarray, ...] = ()
        if with_means and targets.outputs <= _MOST_MEANS:
            means = TargetMeans().level_means(raw.codes[:, counted], targets)
        bare = cls(
            raw.layout,
            np.flatnonzero(np.isnan(raw.numbers).any(axis=0)),
            counted,
            tuple(counts[k] for k in counted),
            tuple(k for k, strings in enumerate(texts) if _starts_with_numbers(strings)),
            tuple(map(TfIdf.fit, texts)),
            means,
            date_parts=tuple(DATE_PARTS),
        )
        clock = clock_position(raw, targets)
        knots = (
            QuantileKnots.fit(name, values, is_clock=position == clock)
            for position, (name, values) in enumerate(bare.numbers(raw))
        )
        return replace(bare, knots=tuple(knots))

    def transform(self, raw: Rows) -> Features:
        places, codes = np.empty((len(raw), len(self.knots)), np.float32), raw.codes
        if len(raw) <= _ROWS_AT_ONCE:
            self._place(raw, places)
        else:
            on_threads(
                lambda at: self._place(raw[at], places[at]),
                slices(len(raw), _ROWS_AT_ONCE),
                6 * places.size,
            )
        if len(self.gaps):
            codes = np.concatenate(
                [codes, np.isnan(raw.numbers[:, self.gaps])], 1, dtype=codes.dtype
            )
        texts = () if raw.text is None else zip(self.tfidfs, raw.text.T, strict=True)
        ngrams = tuple(each.transform(text) for each, text in texts)
        return Features(places, codes, self.layout, ngrams=ngrams)

    def out_of_fold(
        self, features: Features, targets: Targets, train: np.ndarray, seed: int
    ) -> Features:
        """The training rows' features, with means that hold only other targets, all of `train`."""
        if not self.means:
            return features
        codes, encoding = features.codes[:, self.counted], TargetMeans()
        means = np.hstack(look_up(encoding.level_means(codes[train], targets[train]), codes))
        turns = targets[train].units.turns(_TURNS, seed)
        for turn in np.unique(turns):
            earlier, own = train[turns < turn], train[turns == turn]
            lookups = encoding.level_means(codes[earlier], targets[earlier]) if len(earlier) else ()
            means[own] = np.hstack(look_up(lookups, codes[own])) if lookups else np.nan
        places = features.numbers.copy()
        for k in range(-means.shape[1], 0):
            places[:, k] = self.knots[k].places(means[:, k])
        return replace(features, numbers=places)

    def warps(self, kernel: Any) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        own = zip(self.layout.numbers, self.knots, kernel.mean_heights(), strict=False)
        return {
            name: (each.knots, heights[: len(each.knots)])
            for name, each, heights in own
            if len(each.knots) > 1
        }

    @cached_property
    def rises(self) -> np.ndarray:
        return np.reshape([each.rises for each in self.knots], (-1, KNOTS))

    @property
    def code_columns(self) -> tuple[str, ...]:
        return self.layout.codes + tuple(self.layout.numbers[k] for k in self.gaps)

    def numbers(self, raw: Rows) -> Iterator[tuple[str, np.ndarray]]:
        """Each number, with the column that it comes from."""
        yield from zip(self.layout.numbers, raw.numbers.T, strict=True)
        yield from self._offered(raw)

    def _place(self, raw: Rows, out: np.ndarray) -> None:
        values = raw.numbers
        if len(self.knots) > values.shape[1]:
            values = np.column_stack([values, *(each for _, each in self._offered(raw))])
        if is_little_work(len(raw)):
            for k, each in enumerate(self.knots):
                out[:, k] = each.places(values[:, k])
            return
        from hetk_cli.auto.features.loops import find_places

        find_places(np.require(values, np.float64, ["C", "W"]), *self._padded, out)

    @cached_property
    def _padded(self) -> tuple[np.ndarray, np.ndarray]:
        knots = np.full((len(self.knots), 64), np.inf)
        for line, each in zip(knots, self.knots, strict=True):
            line[: len(each.knots)] = each.knots
        return knots, np.array([each.median for each in self.knots], np.float64)

    def _offered(self, raw: Rows) -> Iterator[tuple[str, np.ndarray]]:
        layout, codes = self.layout, raw.codes[:, self.counted]
        for name in layout.dates:
            days = raw.numbers[:, layout.numbers.index(name)]
            for part in self.date_parts:
                yield name, DATE_PARTS[part](days)
        for k in self.measured:
            assert raw.text is not None
            yield layout.text[k], leading_numbers(raw.text[:, k])
        for k, count in zip(self.counted, look_up(self.counts, codes), strict=True):
            yield layout.codes[k], np.log1p(count)
        for k, means in zip(self.counted, self.means and look_up(self.means, codes), strict=False):
            for mean in means.T:
                yield layout.codes[k], mean


def _at(ordered: np.ndarray, quantiles: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return ordered[np.rint(np.multiply(quantiles, len(ordered) - 1)).astype(np.intp)]


def _starts_with_numbers(strings: np.ndarray) -> bool:
    filled = strings[strings != ""]
    sample = filled[sample_positions(len(filled), at_most=_SAMPLE)]
    return bool(np.isfinite(leading_numbers(sample)).sum() > 0.8 * len(sample))
