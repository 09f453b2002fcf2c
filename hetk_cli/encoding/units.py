"""Which rows may inform which. Whatever is learnt from targets takes its folds from here."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

HELD_OUT = -1  # in place of a fold: the row plays no part in choosing a model
EARLIEST = -2  # nothing comes before the row in time, so it is only ever trained on


class Split(NamedTuple):
    """The positions of rows to learn from, and of rows that those may be used to predict."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Units:
    """The parts of a table that can be taken as independent: rows, groups, or periods of time.

    A row may be predicted only from other `groups`, and from earlier `times`. Folds keep the
    classes, or `strata`, in proportion.
    """

    weights: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    strata: np.ndarray | None = None

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's unit, from 0. Without groups, n rows in time order make √n periods."""
        if self.groups is not None:
            return np.unique(self.groups, return_inverse=True)[1]
        if self.times is None:
            return np.arange(len(self.weights))
        count = min(math.isqrt(len(self.times)), len(np.unique(self.times)))
        return periods(self.times, np.arange(1, count) / count, list(range(count)))

    def __len__(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def are_rows(self) -> bool:
        return len(self) == len(self.weights)

    @property
    def are_periods(self) -> bool:
        return self.times is not None and self.groups is None

    @property
    def noun(self) -> str:
        return "rows" if self.are_rows else "periods" if self.are_periods else "groups"

    def count(self, rows: np.ndarray) -> int:
        """The units that these rows lie in."""
        return len(np.unique(self.labels[rows]))

    def fewest_of_a_class(self, rows: np.ndarray) -> int:
        """As `count`, for the class that has the fewest."""
        if self.strata is None:
            return self.count(rows)
        return min(self.count(rows[self.strata[rows] == each]) for each in np.unique(self.strata))

    def is_clock(self, values: np.ndarray) -> bool:
        """Whether a column runs on with time, so that later rows lie beyond all earlier ones."""
        if self.times is None:
            return False
        is_late = self.times > np.quantile(self.times, 0.5, method="lower")
        is_beyond = values[is_late] >= (latest := np.fmax.reduce(values[~is_late]))
        return bool(is_beyond.sum() > 0.9 * len(is_beyond) and (values[is_late] > latest).any())

    def clocks(self, numbers: np.ndarray) -> list[int]:
        """The columns that are clocks, the finest first."""
        found = [k for k, values in enumerate(numbers.T) if self.is_clock(values)]
        return sorted(found, key=lambda k: -len(np.unique(numbers[:, k])))

    def effective_size(self, values: np.ndarray) -> float:
        """How many independent rows would pin down the mean of `values`, (rows, columns), as well.

        It is their variance over the cluster-robust variance of their mean (Kish, Survey Sampling,
        1965), kept between the counts of the units and of the rows.
        """
        shares = self.weights / self.weights.sum()
        fewest, most = (1 / (each @ each) for each in (np.bincount(self.labels, shares), shares))
        if self.are_rows or len(self) < 2:
            return float(fewest)
        centred = values - shares @ values
        between = sum(np.square(np.bincount(self.labels, shares * v)).sum() for v in centred.T)
        between *= len(self) / (len(self) - 1)
        return float(np.clip((shares @ centred**2).sum() / (between or np.inf), fewest, most))

    def resampled(self, rng: np.random.Generator) -> np.ndarray:
        """The rows' weights in one bootstrap sample of the units."""
        drawn = np.bincount(rng.integers(len(self), size=len(self)), minlength=len(self))
        return drawn[self.labels] * self.weights

    @property
    def most_folds(self) -> int:
        return len(self.weights) if self.groups is None else len(self)

    @property
    def most_validation_folds(self) -> int:
        return self.most_folds if self.times is None else len(np.unique(self.times)) - 1

    def folds(self, count: int, seed: int) -> np.ndarray:
        """The fold of each row: shuffled, with groups together, whatever the times."""
        folds = np.empty(len(self.weights), np.int64)
        if self.strata is None and self.groups is None:  # KFold's, without the second to import it
            order = np.random.RandomState(seed).permutation(len(folds))
            for fold, rows in enumerate(np.array_split(order, count)):
                folds[rows] = fold
            return folds
        # Here, since a saved model predicts without scikit-learn, which is slow to import.
        from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

        stratify = self.strata is not None and np.bincount(self.strata).max() >= count
        if self.groups is None:
            splitter = StratifiedKFold if stratify else KFold
        else:
            splitter = StratifiedGroupKFold if stratify else GroupKFold
        splits = splitter(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # reported with its name
            for fold, (_, test) in enumerate(splits.split(folds, self.strata, self.groups)):
                folds[test] = fold
        return folds

    def turns(self, count: int, seed: int) -> np.ndarray:
        """Up to `count` sets of whole units, numbered so that each may learn from those before."""
        order = np.random.default_rng(seed).permutation(len(self))
        return (self.labels if self.are_periods else order[self.labels]) * count // len(self)

    def validation_folds(self, count: int, seed: int) -> np.ndarray:
        """The fold in which each row is scored. Times are cut into `count` + 1 periods."""
        if self.times is None:
            return self.folds(count, seed)
        return periods(self.times, np.arange(1, count + 1) / (count + 1), [EARLIEST, *range(count)])

    def split(self, folds: np.ndarray, fold: int) -> Split:
        is_scored = folds == fold
        trains = ~is_scored & (folds != HELD_OUT)
        if self.times is not None:
            if fold != HELD_OUT:
                trains &= folds < fold
            if self.groups is not None:  # a period may cut through a group
                trains &= ~np.isin(self.groups, self.groups[is_scored])
        return Split(np.flatnonzero(trains), np.flatnonzero(is_scored))

    def splits(self, count: int, seed: int, every: bool = False) -> list[Split]:
        """Those of up to `count` folds whose training rows can stand in for all rows.

        They have two classes or more; and in time order they are the later half, the latest first,
        unless `every` period is wanted.
        """
        if (count := min(count, self.most_validation_folds)) < 2:
            return []
        folds = self.validation_folds(count, seed)
        later_half = range(count - 1, count // 2 - 1, -1)
        chosen = range(count) if self.times is None or every else later_half
        splits = [each for fold in chosen if all(map(len, each := self.split(folds, fold)))]
        return [each for each in splits if self.strata is None or np.ptp(self.strata[each.train])]

    def splits_holding(self, units: int, count: int, seed: int) -> list[Split]:
        """The first of `splits`: as many as hold out so many units, if there are that many."""
        splits = self.splits(count, seed)
        return splits[: self.needed_to_hold(units, splits)]

    def needed_to_hold(self, units: int, splits: Sequence[Split]) -> int:
        """How many of the first `splits` hold out so many units; or all."""
        before = np.cumsum([0, *(self.count(each.test) for each in splits)])
        return min(int(before.searchsorted(units)), len(splits))


def periods(times: np.ndarray, shares: np.ndarray, labels: list[int]) -> np.ndarray:
    """Cut rows near the rising `shares`. No moment is split, and no period is empty."""
    _, moments, counts = np.unique(times, return_inverse=True, return_counts=True)
    before, cuts = counts.cumsum() / len(times), [0]
    for later, share in zip(reversed(range(len(shares))), shares, strict=True):
        nearest = int(np.abs(before - share).argmin()) + 1
        cuts.append(min(max(nearest, cuts[-1] + 1), len(counts) - 1 - later))
    return np.take(labels, np.searchsorted(cuts, moments, side="right") - 1)
