"""Raw rows become what a metric measures: places among knots, codes and spellings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hetk_cli.encoding.base import look_up
from hetk_cli.encoding.rows import Index, Layout, Rows
from hetk_cli.encoding.schema import FIRST_LEVEL
from hetk_cli.encoding.target_means import MeansEncoder, TargetMeans
from hetk_cli.encoding.targets import Targets
from hetk_cli.learnt.spelling import Speller, Spellings, leading_numbers
from hetk_cli.storable import storable

KNOTS = 37
_ROW_QUANTILES = (*np.linspace(0, 1, 15), 0.005, 0.02, 0.98, 0.995)
_VALUE_QUANTILES = np.linspace(0, 1, 17)  # these resolve a column that is mostly zero
_MANY_LEVELS = 30  # beyond which a level's frequency is offered as a number
_MOST_MEANS = 10  # for each level: one a class
_SAMPLE = 100_000  # rows that settle the knots
_DEVIATION_OF_RANKS = 0.29


@storable
@dataclass(frozen=True, eq=False)
class Features:
    """A position of 2.5 lies halfway from its column's knot 2 to knot 3."""

    positions: np.ndarray
    codes: np.ndarray
    texts: tuple[Spellings, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Index) -> "Features":
        texts = tuple(each[index] for each in self.texts)
        return Features(self.positions[index], self.codes[index], texts)


@storable
@dataclass(frozen=True, eq=False)
class Ruler:
    """The knots of one number, and the rise from each to the next before anything is learnt."""

    column: str
    knots: np.ndarray
    rises: np.ndarray
    median: float

    @classmethod
    def fit(cls, column: str, values: np.ndarray) -> "Ruler":
        values = values[:: 1 + len(values) // _SAMPLE]
        values = np.sort(values[~np.isnan(values)])
        knots = distinct = np.unique(values)
        if len(distinct) < 2:
            return cls(column, np.zeros(1), np.zeros(KNOTS), 0.0)
        if len(distinct) > KNOTS:
            knots = np.union1d(_at(values, _ROW_QUANTILES), _at(distinct, _VALUE_QUANTILES))
        ranks = (values.searchsorted(knots) + values.searchsorted(knots, "right")) / 2 / len(values)
        # Half by rank, half by width. The deviation is a robust one, and no bin counts for more.
        deviation = np.ptp(_at(distinct, (0.05, 0.95)) / 3.3)
        widths = np.minimum(np.diff(knots), deviation) / deviation
        rises = (np.diff(ranks) / _DEVIATION_OF_RANKS + widths) / 2
        return cls(column, knots, np.pad(rises, (0, KNOTS - len(rises))), values[len(values) // 2])

    def positions(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.median, values)
        return np.interp(filled, self.knots, np.arange(len(self.knots)))


@storable
@dataclass(frozen=True, eq=False)
class FeatureMaker:
    """The table's numbers come first. Then those that dates, strings and levels offer.

    `gaps` lists the numeric columns that get a code for "is missing", `counted` the categorical
    ones that offer their levels' `counts`, and `measured` the texts that start with a number.
    """

    layout: Layout
    gaps: np.ndarray
    counted: np.ndarray
    counts: tuple[np.ndarray, ...]
    measured: tuple[int, ...]
    spellers: tuple[Speller, ...]
    means: tuple[np.ndarray, ...] = ()
    rulers: tuple[Ruler, ...] = ()

    @classmethod
    def fit(
        cls, raw: Rows, targets: Targets | None = None, seed: int = 0
    ) -> tuple["FeatureMaker", Features]:
        """The maker, and these rows' features. Given `targets`, levels offer their `means` too.

        These rows' means are out of fold, so that none holds the row's own target.
        """
        counts = [np.bincount(column, minlength=FIRST_LEVEL) for column in raw.codes.T]
        counted = np.flatnonzero([np.count_nonzero(each) > _MANY_LEVELS for each in counts])
        texts = () if raw.text is None else raw.text.T
        maker = cls(
            raw.layout,
            np.flatnonzero(np.isnan(raw.numbers).any(axis=0)),
            counted,
            tuple(counts[k] for k in counted),
            tuple(k for k, strings in enumerate(texts) if _starts_with_numbers(strings)),
            tuple(map(Speller.fit, texts)),
        )
        codes, means = raw.codes[:, counted], np.empty((len(raw), 0))
        if targets is not None and targets.outputs <= _MOST_MEANS and len(counted):
            encoder, rows = TargetMeans("none").fit(Rows.of(means, codes), targets, seed)
            assert isinstance(encoder, MeansEncoder)
            maker, means = replace(maker, means=encoder.lookups), rows.numbers
        rulers = tuple(Ruler.fit(*each) for each in maker._numbers(raw, means))
        maker = replace(maker, rulers=rulers)
        return maker, maker._features(raw, means)

    def transform(self, raw: Rows) -> Features:
        codes = raw.codes[:, self.counted]
        means = np.hstack(look_up(self.means, codes)) if self.means else np.empty((len(raw), 0))
        return self._features(raw, means)

    def _features(self, raw: Rows, means: np.ndarray) -> Features:
        positions = np.empty((len(raw), len(self.rulers)), np.float32)
        for k, (_, values) in enumerate(self._numbers(raw, means)):
            positions[:, k] = self.rulers[k].positions(values)
        codes = np.hstack([raw.codes, np.isnan(raw.numbers[:, self.gaps])], dtype=raw.codes.dtype)
        texts = () if raw.text is None else zip(self.spellers, raw.text.T, strict=True)
        return Features(positions, codes, tuple(each.transform(text) for each, text in texts))

    @cached_property
    def rises(self) -> np.ndarray:
        return np.reshape([ruler.rises for ruler in self.rulers], (-1, KNOTS))

    @property
    def code_columns(self) -> tuple[str, ...]:
        return self.layout.codes + tuple(self.layout.numbers[k] for k in self.gaps)

    def _numbers(self, raw: Rows, means: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each number, with the column that it comes from."""
        layout = self.layout
        yield from zip(layout.numbers, raw.numbers.T, strict=True)
        for name in layout.dates:
            for part in _calendar(raw.numbers[:, layout.numbers.index(name)]):
                yield name, part
        for k in self.measured:
            assert raw.text is not None
            yield layout.text[k], leading_numbers(raw.text[:, k])
        counts = look_up(self.counts, raw.codes[:, self.counted])
        for k, count in zip(self.counted, counts, strict=True):
            yield layout.codes[k], np.log1p(count)
        for k, mean in enumerate(means.T):
            yield layout.codes[self.counted[k * len(self.counted) // means.shape[1]]], mean


def _at(ordered: np.ndarray, quantiles: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return ordered[np.rint(np.multiply(quantiles, len(ordered) - 1)).astype(np.intp)]


def _calendar(days: np.ndarray) -> tuple[np.ndarray, ...]:
    """The weekday from Monday, the month and the hour of days since 1970."""
    midnight = np.floor(days)
    month = np.nan_to_num(midnight).astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
    return (midnight + 3) % 7, np.where(np.isnan(days), np.nan, month), (days - midnight) * 24


def _starts_with_numbers(strings: np.ndarray) -> bool:
    sample = strings[strings != ""][:_SAMPLE]
    return bool(np.isfinite(leading_numbers(sample)).sum() > 0.8 * len(sample))
