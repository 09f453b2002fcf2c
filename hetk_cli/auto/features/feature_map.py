"""Raw rows become `Features`: places among knots, codes and n-grams."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from hetk_cli.auto.features.knots import KNOTS, QuantileKnots
from hetk_cli.auto.features.ngrams import NGrams, TfIdf, leading_numbers
from hetk_cli.auto.features.pairs import ColumnPair
from hetk_cli.auto.features.phrases import Phrases, has_several_words
from hetk_cli.auto.features.words import Words
from hetk_cli.calendars.date_parts import DATE_PARTS
from hetk_cli.calendars.holidays import Holidays
from hetk_cli.encoding.base import Encoder, look_up
from hetk_cli.encoding.clock import clock_position
from hetk_cli.encoding.rows import Index, Layout, Rows, taken
from hetk_cli.encoding.schema import FIRST_LEVEL
from hetk_cli.encoding.target_means import TargetMeans
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import on_threads, slices
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.targets import Targets

Result = TypeVar("Result")

_ROWS_AT_ONCE = 8192
_SAMPLE_STRINGS = 100_000
_FURTHEST = 5
_MANY_LEVELS = 30  # beyond which a level's count and mean target are offered as numbers
_MOST_MEANS = 10  # for each level: one a class
_TURNS = 20  # in which training rows get their levels' means, each from the turns before
_SEARCHED_KNOTS = 64  # the compiled search halves its range, so it needs a power of two


@dataclass(frozen=True, eq=False)
class Features(Rows):
    """Rows whose `numbers` are float32 places among knots, with the `ngrams` of each text."""

    ngrams: tuple[NGrams, ...] = ()
    phrases: tuple[NGrams, ...] = ()  # of the texts that are read by their words too
    # How far each number lies outside its training range, in widths of that range: (rows, numbers).
    # It is `None` if none does, or if the map has no `open_ended` numbers.
    beyond: np.ndarray | None = None

    @property
    def column_count(self) -> int:
        """How many numbers and codes a row has, with those that the table's columns offer."""
        return self.numbers.shape[1] + self.codes.shape[1]

    def shared(self, work: Callable[["Features"], Result], name: str) -> Result:
        """The result of some work on all of these rows, which members and splits then share."""
        results = self.__dict__.setdefault("_shared", {})
        if name not in results:
            results[name] = work(self)
        return results[name]

    def __getitem__(self, index: Index) -> "Features":
        return Features(
            numbers=taken(self.numbers, index),
            codes=taken(self.codes, index),
            layout=self.layout,
            ngrams=tuple(text[index] for text in self.ngrams),
            phrases=tuple(text[index] for text in self.phrases),
            beyond=None if self.beyond is None else taken(self.beyond, index),
        )


@dataclass(frozen=True, eq=False)
class FeatureMap(Encoder):
    """Makes `Features` of raw rows with this `layout`.

    The table's own numbers come first. After them come the numbers that other columns *offer*:
    the parts of each date, the number that a text starts with, some ratios and products, and each
    level's count and mean target. The table's own codes are followed by one for each column with
    missing numbers.
    """

    layout: Layout
    gaps: np.ndarray  # the numeric columns that get a code for "is missing"
    counted: np.ndarray  # the categorical columns that offer their levels' counts and means
    counts: tuple[np.ndarray, ...]  # for each of those: the rows of each code
    measured: tuple[int, ...]  # the texts that start with a number
    tfidfs: tuple[TfIdf | Words, ...]  # a reader for each text
    means: tuple[np.ndarray, ...] = ()  # for each counted column: of shape (codes, outputs)
    knots: tuple[QuantileKnots, ...] = ()  # for each number, its own or offered
    date_parts: tuple[str, ...] = ("weekday", "month", "hour")  # those of models that list none
    pairs: tuple[ColumnPair, ...] = ()  # that offer their ratio or product
    phrases: tuple[Phrases, ...] = ()  # a further reader for each text of several words
    open_ended: tuple[int, ...] = ()  # the table's numbers whose effect may go on past their range
    holidays: Holidays | None = None  # each date offers its distance from the nearest

    @classmethod
    def fit(
        cls,
        raw: Rows,
        targets: Targets,
        with_means: bool = False,
        pairs: tuple[ColumnPair, ...] = (),
    ) -> "FeatureMap":
        """Learn the map from training rows. `with_means`, their features need `out_of_fold`."""
        counts = [np.bincount(column, minlength=FIRST_LEVEL) for column in raw.codes.T]
        counted = np.flatnonzero([np.count_nonzero(each) > _MANY_LEVELS for each in counts])
        texts = () if raw.text is None else raw.text.T
        means: tuple[np.ndarray, ...] = ()
        if with_means and targets.outputs <= _MOST_MEANS:
            means = TargetMeans().level_means(raw.codes[:, counted], targets)
        without_knots = cls(
            layout=raw.layout,
            gaps=np.flatnonzero(np.isnan(raw.numbers).any(axis=0)),
            counted=counted,
            counts=tuple(counts[column] for column in counted),
            measured=tuple(k for k, strings in enumerate(texts) if _starts_with_numbers(strings)),
            tfidfs=tuple(TfIdf.fit(strings) for strings in texts),
            means=means,
            date_parts=tuple(DATE_PARTS),
            pairs=pairs,
            holidays=targets.holidays,
        )
        clock = clock_position(raw, targets)
        knots = tuple(
            QuantileKnots.fit(name, values, is_clock=position == clock)
            for position, (name, values) in enumerate(without_knots.numbers(raw))
        )
        return replace(without_knots, knots=knots)

    def transform(self, raw: Rows) -> Features:
        places = np.empty((len(raw), len(self.knots)), np.float32)
        if len(raw) <= _ROWS_AT_ONCE:
            self._fill_places(raw, out=places)
        else:
            on_threads(
                lambda part: self._fill_places(raw[part], out=places[part]),
                slices(len(raw), _ROWS_AT_ONCE),
                work=6 * places.size,
            )

        codes = raw.codes
        if len(self.gaps):
            is_missing = np.isnan(raw.numbers[:, self.gaps])
            codes = np.concatenate([codes, is_missing], axis=1, dtype=codes.dtype)

        texts = () if raw.text is None else zip(self.tfidfs, raw.text.T, strict=True)
        ngrams = tuple(reader.transform(strings) for reader, strings in texts)
        phrases = tuple(reader.transform(_text(raw, reader.column)) for reader in self.phrases)
        return Features(
            numbers=places,
            codes=codes,
            layout=self.layout,
            ngrams=ngrams,
            phrases=phrases,
            beyond=self._beyond(raw),
        )

    def with_phrases(self, raw: Rows) -> "FeatureMap":
        """The map that also reads the whole of each text, if its strings have several words."""
        columns = [k for k in range(len(self.tfidfs)) if has_several_words(_text(raw, k))]
        readers = [Phrases.fit(column, _text(raw, column)) for column in columns]
        return replace(self, phrases=tuple(reader for reader in readers if len(reader.hashes)))

    def with_open_ends(self) -> "FeatureMap":
        """The map that also tells how far numbers lie outside their range.

        Two values say nothing of a third. A date has its own rules, in `models/lasting_trend`.
        A number in a pair has no effect of its own to carry on.
        """
        paired = {column for pair in self.pairs for column in (pair.first, pair.second)}
        columns = [
            column
            for column, name in enumerate(self.layout.numbers)
            if len(self.knots[column].knots) > 2 and name not in self.layout.dates
            if column not in paired
        ]
        return replace(self, open_ended=tuple(columns))

    def out_of_fold(
        self, features: Features, targets: Targets, train: np.ndarray, seed: int
    ) -> Features:
        """The training table's features, with level means that hold no row's own target.

        The `train` rows take turns, and each gets its means from the turns before. All other rows
        get theirs from all of `train`.
        """
        if not self.means:
            return features
        codes = features.codes[:, self.counted]

        def means_from(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
            lookups = TargetMeans().level_means(codes[known], targets[known])
            return np.hstack(look_up(lookups, wanted))

        means = means_from(train, codes)
        turns = targets[train].units.turns(_TURNS, seed)
        for turn in np.unique(turns):
            earlier = train[turns < turn]
            own = train[turns == turn]
            means[own] = means_from(earlier, codes[own]) if len(earlier) else np.nan

        places = features.numbers.copy()
        for column in range(-means.shape[1], 0):  # the means are the last of the numbers
            places[:, column] = self.knots[column].places(means[:, column])
        return replace(features, numbers=places)

    def warps(self, kernel: Any) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The knots of each of the table's own numbers, and the kernel's warp at them."""
        own = zip(self.layout.numbers, self.knots, kernel.mean_heights(), strict=False)
        return {
            name: (column.knots, heights[: len(column.knots)])
            for name, column, heights in own
            if len(column.knots) > 1
        }

    @cached_property
    def rises(self) -> np.ndarray:
        """Those of each number's warp under the prior, of shape (numbers, KNOTS)."""
        return np.reshape([column.rises for column in self.knots], (-1, KNOTS))

    @cached_property
    def straight_rises(self) -> np.ndarray:
        """Those of warps that leave each number as it is, up to its unit."""
        return np.reshape([column.straight_rises() for column in self.knots], (-1, KNOTS))

    @property
    def code_columns(self) -> tuple[str, ...]:
        """The table's column behind each column of codes."""
        return self.layout.codes + tuple(self.layout.numbers[k] for k in self.gaps)

    def numbers(self, raw: Rows) -> Iterator[tuple[str, np.ndarray]]:
        """The values of each number, own or offered, with the column that it comes from."""
        yield from zip(self.layout.numbers, raw.numbers.T, strict=True)
        yield from self._offered(raw)

    def _offered(self, raw: Rows) -> Iterator[tuple[str, np.ndarray]]:
        layout = self.layout
        for name in layout.dates:
            days = raw.numbers[:, layout.numbers.index(name)]
            for part in self.date_parts:
                yield name, DATE_PARTS[part](days)
            if self.holidays:
                yield name, self.holidays.days_after(days)

        for text in self.measured:
            yield layout.text[text], leading_numbers(_text(raw, text))

        for pair in self.pairs:
            yield layout.numbers[pair.first], pair.values(raw.numbers)

        codes = raw.codes[:, self.counted]
        for column, counts in zip(self.counted, look_up(self.counts, codes), strict=True):
            yield layout.codes[column], np.log1p(counts)
        if self.means:
            for column, means in zip(self.counted, look_up(self.means, codes), strict=True):
                for of_output in means.T:
                    yield layout.codes[column], of_output

    def _fill_places(self, raw: Rows, out: np.ndarray) -> None:
        values = raw.numbers
        if len(self.knots) > values.shape[1]:
            values = np.column_stack([values, *(offered for _, offered in self._offered(raw))])
        if is_little_work(len(raw)):
            for position, column in enumerate(self.knots):
                out[:, position] = column.places(values[:, position])
            return
        from hetk_cli.auto.features.loops import find_places

        knots, medians = self._padded_knots
        find_places(np.require(values, np.float64, ["C", "W"]), knots, medians, out)

    def _beyond(self, raw: Rows) -> np.ndarray | None:
        """`Features.beyond`, in which up to `_FURTHEST` widths count in full.

        A value further out is likelier a slip than a measurement. So it counts for less, and from
        twice as far for nothing.
        """
        if not self.open_ended:
            return None
        columns, low, high = self._ranges
        values = raw.numbers[:, columns]
        if not ((values < low) | (values > high)).any():
            return None
        with np.errstate(over="ignore"):  # in halves, so that no difference overflows
            widths = (values / 2 - np.clip(values, low, high) / 2) / (high / 2 - low / 2)
        counted = np.interp(widths / _FURTHEST, [-2, -1, 1, 2], [0, -_FURTHEST, _FURTHEST, 0])
        beyond = np.zeros((len(raw), len(self.knots)), np.float32)
        beyond[:, columns] = np.nan_to_num(counted)
        return beyond

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `open_ended` columns, and the lowest and the highest knot of each."""
        low, high = np.transpose([self.knots[column].knots[[0, -1]] for column in self.open_ended])
        return np.array(self.open_ended), low, high

    @cached_property
    def _padded_knots(self) -> tuple[np.ndarray, np.ndarray]:
        """The knots and the medians, as the compiled loop reads them."""
        knots = np.full((len(self.knots), _SEARCHED_KNOTS), np.inf)
        for line, column in zip(knots, self.knots, strict=True):
            line[: len(column.knots)] = column.knots
        return knots, np.array([column.median for column in self.knots], np.float64)


def _text(raw: Rows, column: int) -> np.ndarray:
    assert raw.text is not None
    return raw.text[:, column]


def _starts_with_numbers(strings: np.ndarray) -> bool:
    filled = strings[strings != ""]
    sample = filled[sample_positions(len(filled), at_most=_SAMPLE_STRINGS)]
    return bool(np.isfinite(leading_numbers(sample)).sum() > 0.8 * len(sample))
