"""Whether new rows look like the training rows. The rules stay quiet on more of the same table."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.encoding.schema import MISSING, day_text
from hetk_cli.sampling import sample_positions

_NEAR, _FAR = 0.25, 10  # distances from the training range, in widths of that range
_OTHER_UNITS = np.log(5)
_RARE = np.log(200)  # what chance gives less than once in so many tries is no chance
_MOST_CELLS = 500_000
_MOST_ROWS, _ROWS_OF_A_BATCH = 50_000, 2000  # that typical sizes are taken from


@dataclass(frozen=True, eq=False)
class TrainingStatistics:
    """The training rows in brief. `size` and `spread` are the mean and deviation of log |x|."""

    rows: int
    low: np.ndarray
    high: np.ndarray
    size: np.ndarray
    spread: np.ndarray
    missing: np.ndarray  # counts, for the numbers and then the codes
    lone_levels: np.ndarray  # those of one row each: as many rows again would bring as many new

    @classmethod
    def of(cls, raw: Rows) -> "TrainingStatistics":
        room = max(_MOST_CELLS // max(raw.numbers.shape[1], 1), _ROWS_OF_A_BATCH)
        sizes, counted = _sizes(raw.numbers, at_most=min(_MOST_ROWS, room))
        count = np.maximum(counted.sum(axis=0), 1)
        size = sizes.sum(axis=0) / count
        spread = np.sqrt(np.square(sizes - size).sum(axis=0, where=counted) / count)
        lone = np.array([(np.bincount(codes) == 1).sum() for codes in raw.codes.T], np.int64)
        return cls(len(raw), *_range(raw.numbers), size, spread, _missing(raw), lone)

    def size_gap(self, column: int, values: np.ndarray) -> float:
        """The logarithm of the factor between these values' typical size and the column's."""
        sizes, counted = _sizes(values, at_most=_ROWS_OF_A_BATCH)
        return abs(sizes[counted].mean() - self.size[column]) if counted.any() else 0.0

    def are_all_outside(self, column: int, values: np.ndarray) -> bool:
        """Whether no value lies in the column's training range, or within that range's width."""
        low, high = self.low[column], self.high[column]
        known = values[np.abs(values) > 0]  # 0 is the same in any unit
        beyond = np.maximum(low - known, known - high)
        return bool(len(known) and (beyond > high - low).all())


class Drift:
    """Sums over the batches of new rows, and what they show."""

    def __init__(self, training: TrainingStatistics) -> None:
        self.training, self.rows = training, 0
        self.low, self.high = np.full((2, len(training.low)), np.nan)
        self.later, self.outside, self.far, self.size, self.sized = np.zeros((5, len(training.low)))
        self.missing = np.zeros_like(training.missing)

    def add(self, raw: Rows) -> None:
        training, (low, high) = self.training, _range(raw.numbers)
        with np.errstate(over="ignore"):
            for k in np.flatnonzero((low < training.low) | (high > training.high)):
                own, width = raw.numbers[:, k], training.high[k] - training.low[k]
                beyond = np.maximum(training.low[k] - own, own - training.high[k])
                self.later[k] += (own > training.high[k]).sum()
                self.outside[k] += (beyond > _NEAR * width).sum()
                self.far[k] += (beyond > _FAR * width).sum() * (width > 0)
        sizes, counted = _sizes(raw.numbers, at_most=_ROWS_OF_A_BATCH)
        self.size += sizes.sum(axis=0)
        self.sized += counted.sum(axis=0)
        self.low, self.high = np.fmin(self.low, low), np.fmax(self.high, high)
        self.missing += _missing(raw)
        self.rows += len(raw)

    def out_of_range(
        self, names: tuple[str, ...], dates: Collection[str], exposure: str | None
    ) -> Iterator[str]:
        """Later dates are what new rows should have, so only very distant ones count.

        Any exposure is as good as another.
        """
        training, filled = self.training, self.rows - self.missing[: len(names)]
        sized = np.maximum(self.sized, 1)
        shift = np.abs(self.size / sized - training.size)
        is_rescaled = shift > np.maximum(_OTHER_UNITS, training.spread * (2 + 4 / np.sqrt(sized)))
        is_moved = (2 * self.outside > filled) | (is_rescaled & (sized > 2) & (training.spread > 0))
        for k in np.flatnonzero(is_moved | (self.far > 0)):
            if (names[k] in dates and not self.far[k]) or names[k] == exposure:
                continue
            text = day_text if names[k] in dates else "{:.6g}".format
            span = dict.fromkeys([text(self.low[k]), text(self.high[k])])
            count = filled[k] if is_moved[k] else int(self.far[k])
            yield (
                f"'{names[k]}' is far from its training values in {count:,} of {self.rows:,} "
                f"rows: it holds {' to '.join(span)}, and held {text(training.low[k])} to "
                f"{text(training.high[k])}. Check its units, and how the cells are written."
            )

    def past_the_trend(self, names: tuple[str, ...], trends: Collection[str]) -> Iterator[str]:
        for k in np.flatnonzero(2 * self.later > self.rows):
            if names[k] in trends:
                yield (
                    f"'{names[k]}' lies past its training range, which ended on "
                    f"{day_text(self.training.high[k])}, in {self.later[k]:,.0f} of {self.rows:,} "
                    "rows, and the model does not carry on the trend along it. Fit it with "
                    f"--model auto --time {shlex.quote(names[k])}."
                )

    def newly_empty(self, names: tuple[str, ...]) -> Iterator[str]:
        training = self.training
        for k in self.too_often_missing():
            yield (
                f"'{names[k]}' is empty in {self.missing[k]:,} of {self.rows:,} rows, and was in "
                f"{training.missing[k]:,} of {training.rows:,} in training. Check its source."
            )

    def too_often_missing(self) -> list[int]:
        expected = (self.training.missing + 1) / (self.training.rows + 2)
        clearly_more = np.minimum(expected + 0.25, (expected + 1) / 2)
        more = np.flatnonzero(self.missing > self.rows * clearly_more)
        return [int(k) for k in more if _is_surprising(self.missing[k], self.rows, expected[k])]

    def are_levels_odd(self, column: int, unseen: int) -> bool:
        """Among names and ids, some new levels are to be expected. Among few levels, none is."""
        if not (lone := self.training.lone_levels[column]):
            return unseen > self.rows / 1000
        expected = lone / (self.training.rows + 1)
        is_many = unseen > self.rows * min(expected + 0.1, 2 * expected + 0.01)
        return is_many and _is_surprising(unseen, self.rows, expected)


class QuietCells(NamedTuple):
    """What one row may hold without a warning: by number, by column, and by column of codes."""

    low: np.ndarray
    high: np.ndarray
    missing: np.ndarray
    unseen: list[bool]

    @classmethod
    def of(
        cls, training: TrainingStatistics | None, layout: Layout, dates: Collection[str]
    ) -> "QuietCells":
        numbers, codes, most = len(layout.numbers), len(layout.codes), np.finfo(float).max
        anything = np.full(numbers, most)
        if training is None:
            return cls(-anything, anything, np.ones(numbers + codes, bool), [True] * codes)
        drift = Drift(training)
        drift.add(Rows(np.full((1, numbers), np.nan), np.full((1, codes), MISSING), layout))
        missing = ~np.isin(np.arange(numbers + codes), drift.too_often_missing())
        with np.errstate(over="ignore"):
            widths = [_FAR if name in dates else _NEAR for name in layout.numbers]
            margin = widths * (training.high - training.low)
            low, high = np.fmax(training.low - margin, -most), np.fmin(training.high + margin, most)
        return cls(low, high, missing, [not drift.are_levels_odd(k, 1) for k in range(codes)])


def _is_surprising(count: int, rows: int, share: float) -> bool:
    """By Chernoff's bound on a binomial count."""
    rest = rows - count
    surprise = count * np.log(count / (rows * share))
    return surprise + (rest * np.log(rest / (rows * (1 - share))) if rest else 0) > _RARE


def _range(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _by_column(np.fmin, numbers), _by_column(np.fmax, numbers)


def _sizes(numbers: np.ndarray, *, at_most: int) -> tuple[np.ndarray, np.ndarray]:
    """log |x| in a sample of the rows, and where that exists. Elsewhere it is 0."""
    numbers = numbers[sample_positions(len(numbers), at_most=at_most)]
    counted = np.abs(numbers) > 0
    return np.log(np.abs(numbers), out=np.zeros_like(numbers), where=counted), counted


def _missing(raw: Rows) -> np.ndarray:
    gaps = np.isnan(raw.numbers), raw.codes == MISSING
    return np.concatenate([_by_column(np.add, g) if g.any() else g[:0].sum(axis=0) for g in gaps])


def _by_column(reduction: np.ufunc, cells: np.ndarray) -> np.ndarray:
    """NumPy reduces long rows several times as fast, so 64 rows are first taken as one."""
    if not (whole := len(cells) // 64 * 64):
        return reduction.reduce(cells)
    folded = reduction.reduce(cells[:whole].reshape(whole // 64, -1)).reshape(64, cells.shape[1])
    return reduction.reduce(np.vstack([folded, cells[whole:]]))
