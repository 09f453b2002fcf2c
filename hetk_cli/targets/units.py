"""Which rows may inform which. Whatever is learnt from targets takes its folds from here."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hetk_cli.targets.panel import in_lasting_groups

HELD_OUT = -1  # in place of a fold: the row plays no part in choosing a model
EARLIEST = -2  # nothing comes before the row in time, so it is only ever trained on
_MANY_GROUPS = 2000  # beyond which scikit-learn's loop over stratified groups takes seconds


class Split(NamedTuple):
    """The positions of rows to learn from, and of rows that those may be used to predict."""

    train: np.ndarray
    test: np.ndarray

    @classmethod
    def whole(cls, rows: int) -> "Split":
        """The split that learns from all rows, and holds none out."""
        return cls(train=np.arange(rows), test=np.arange(0))


@dataclass(frozen=True, eq=False)
class Units:
    """The parts of a table that can be taken as independent: rows, groups, or periods of time.

    A row may be predicted only from other `groups`, and from earlier `times`. In a panel,
    whose groups run through time, it may be predicted from its own group's past. Folds keep the
    classes, or `strata`, in proportion.
    """

    weights: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    strata: np.ndarray | None = None

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's unit, from 0. Where the units are periods, n rows make √n of them."""
        if self.groups is not None and not self.are_periods:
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

    @cached_property
    def are_periods(self) -> bool:
        """Whether the units are periods of time.

        With groups they are so in a panel, and where each group lies within one moment, as copies
        of a row do.
        """
        if self.times is None or self.groups is None:
            return self.times is not None
        if self._is_lasting.any():
            return True
        _, firsts, labels = np.unique(self.groups, return_index=True, return_inverse=True)
        return bool((self.times == self.times[firsts][labels]).all())

    @cached_property
    def _is_lasting(self) -> np.ndarray:
        """Marks the rows whose group runs through a panel, and so may be split."""
        if self.times is None or self.groups is None:
            return np.zeros(len(self.weights), bool)
        return in_lasting_groups(self.groups, self.times)

    @cached_property
    def _whole_groups(self) -> np.ndarray | None:
        """The groups that are never split. Each row of a lasting group is one by itself."""
        if self.groups is None or not self._is_lasting.any():
            return self.groups
        if self._is_lasting.all():
            return None
        alone = self.groups.max() + 1 + np.arange(len(self.groups))
        return np.where(self._is_lasting, alone, self.groups)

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
        groups = self._whole_groups
        return len(self.weights) if groups is None else len(np.unique(groups))

    @property
    def most_validation_folds(self) -> int:
        return self.most_folds if self.times is None else len(np.unique(self.times)) - 1

    def folds(self, count: int, seed: int) -> np.ndarray:
        """The fold of each row: shuffled, with groups together, whatever the times."""
        groups = self._whole_groups
        if self.strata is not None and groups is not None and self.most_folds > _MANY_GROUPS:
            return _dealt_folds(groups, self.strata, count, seed)
        return self._scikit_learn_folds(count, seed)

    def _scikit_learn_folds(self, count: int, seed: int) -> np.ndarray:
        folds = np.empty(len(self.weights), np.int64)
        groups = self._whole_groups
        if self.strata is None and groups is None:  # KFold's, without the second to import it
            order = np.random.RandomState(seed).permutation(len(folds))
            for fold, rows in enumerate(np.array_split(order, count)):
                folds[rows] = fold
            return folds
        # Here, since a saved model predicts without scikit-learn, which is slow to import.
        from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

        stratify = self.strata is not None and np.bincount(self.strata).max() >= count
        if groups is None:
            splitter = StratifiedKFold if stratify else KFold
        else:
            splitter = StratifiedGroupKFold if stratify else GroupKFold
        splits = splitter(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # reported with its name
            for fold, (_, test) in enumerate(splits.split(folds, self.strata, groups)):
                folds[test] = fold
        return folds

    def turns(self, count: int, seed: int) -> np.ndarray:
        """Up to `count` sets of whole units, numbered so that each may learn from those before."""
        order = np.random.default_rng(seed).permutation(len(self))
        return (self.labels if self.are_periods else order[self.labels]) * count // len(self)

    def validation_folds(self, count: int, seed: int) -> np.ndarray:
        """The fold in which a search scores each row. Times are cut into `count` + 1 periods."""
        if self.times is None:  # stored fits are keyed by these folds
            return self._scikit_learn_folds(count, seed)
        return periods(self.times, np.arange(1, count + 1) / (count + 1), [EARLIEST, *range(count)])

    def split(self, folds: np.ndarray, fold: int) -> Split:
        is_scored = folds == fold
        trains = ~is_scored & (folds != HELD_OUT)
        if self.times is not None:
            if fold != HELD_OUT:
                trains &= folds < fold
            if (groups := self._whole_groups) is not None:  # a period may cut through a group
                trains &= ~np.isin(groups, groups[is_scored])
        return Split(np.flatnonzero(trains), np.flatnonzero(is_scored))

    def splits(self, count: int, seed: int, every: bool = False) -> list[Split]:
        """Those of up to `count` folds whose training rows can stand in for all rows.

        They have two classes or more; and in time order they are the later half, the latest first,
        unless `every` period is wanted.
        """
        if (count := min(count, self.most_validation_folds)) < 2:
            return []
        folds = (
            self.folds(count, seed) if self.times is None else self.validation_folds(count, seed)
        )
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


def splits_among(splits: Sequence[Split], rows: np.ndarray) -> list[Split]:
    """The splits of these sorted `rows`, by position among them. Lopsided ones are left out."""
    own = (Split(*(np.flatnonzero(np.isin(rows, side)) for side in split)) for split in splits)
    return [split for split in own if len(split.train) and len(split.test)]


def _dealt_folds(groups: np.ndarray, strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Shuffled groups are dealt out like cards, in order of their class and then of their size.

    A group's class is the rarest among its rows.
    """
    labels = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(labels)
    rarity = np.bincount(strata).argsort().argsort()[strata]
    classes = np.full(len(sizes), rarity.max())
    np.minimum.at(classes, labels, rarity)
    order = np.lexsort([np.random.default_rng(seed).permutation(len(sizes)), sizes, classes])
    folds = np.empty(len(sizes), np.int64)
    folds[order] = np.arange(len(sizes)) % count
    return folds[labels]


def periods(times: np.ndarray, shares: np.ndarray, labels: list[int]) -> np.ndarray:
    """Cut rows near the rising `shares`. No moment is split, and no period is empty."""
    _, moments, counts = np.unique(times, return_inverse=True, return_counts=True)
    before, cuts = counts.cumsum() / len(times), [0]
    for later, share in zip(reversed(range(len(shares))), shares, strict=True):
        nearest = int(np.abs(before - share).argmin()) + 1
        cuts.append(min(max(nearest, cuts[-1] + 1), len(counts) - 1 - later))
    return np.take(labels, np.searchsorted(cuts, moments, side="right") - 1)
