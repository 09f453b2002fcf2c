"""What trees may split on: the numbers, and several views of each category.

A level's mean target is an *ordered target statistic* (Prokhorenkova and others, CatBoost, NeurIPS
2018): a training row sees only the units before it in a random order. Pairs of columns with many
levels have such means too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np
import pandas as pd

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.members import MemberJob
from hetk_cli.encoding.schema import UNSEEN
from hetk_cli.storable import storable

_TURNS, _PRIOR_ROWS = 20, 2.0
_COMMON = 300  # rows of a level, among which one row's own target is no leak worth the noise
_FEW_LEVELS, _MANY_LEVELS, _PAIRED_COLUMNS, _INDICATORS = 3, 30, 8, 4
_MOST_MEANS, _MOST_PAIRED_ROWS = 10, 500_000


@storable
@dataclass(frozen=True, eq=False)
class LevelStatistics:
    """`values` has a line for each statistic, and a column for each of the sorted `keys`."""

    columns: tuple[int, ...]
    keys: np.ndarray
    values: np.ndarray

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        at = self.keys.searchsorted(keys := _keys(codes, self.columns))
        is_known = self.keys.take(at, mode="clip") == keys
        return self.values.take(at, axis=1, mode="clip") * is_known


@storable
@dataclass(frozen=True, eq=False)
class TreeColumns:
    """The numbers; the codes, since levels often sort in a telling order; the indicators of some
    `levels`, each a column and a code; and the `statistics`.
    """

    levels: np.ndarray
    statistics: tuple[LevelStatistics, ...]

    def table(self, features: Features, width: int) -> np.ndarray:
        """A line for each column, `width` long."""
        parts = [*self.plain(features), *(each(features.codes) for each in self.statistics)]
        table = np.zeros((sum(map(len, parts)), width), np.float32)
        np.concatenate(parts, out=table[:, : len(features)], casting="unsafe")
        return table

    def plain(self, features: Features) -> list[np.ndarray]:
        codes = features.codes.T
        return [features.numbers.T, codes, codes[self.levels[:, 0]] == self.levels[:, 1:]]


class TrainingColumns:
    """Yields the training rows' columns one by one. After that, `for_new_rows` is whole."""

    def __init__(self, job: MemberJob) -> None:
        self._job, self._statistics = job, list[LevelStatistics]()
        counts = [np.bincount(column) for column in job.features.codes.T]
        self._sizes = np.array([np.count_nonzero(each) for each in counts])
        levels = [
            (column, code)
            for column, (own, size) in enumerate(zip(counts, self._sizes, strict=True))
            for code in np.argsort(-own, kind="stable")[: min(size, _INDICATORS) * (size > 2)]
        ]
        self._levels = np.reshape(levels, (-1, 2)).astype(np.uint32)

    @property
    def for_new_rows(self) -> TreeColumns:
        return TreeColumns(self._levels, tuple(self._statistics))

    def __iter__(self) -> Iterator[np.ndarray]:
        job, train = self._job, self._job.split.train
        targets, turns = job.targets, np.full(len(job.targets), _TURNS)
        turns[train] = targets[train].units.turns(_TURNS, int(job.rng.integers(2**31)))
        numbers, codes, indicators = self.for_new_rows.plain(job.features)
        yield from chain(numbers, (_as_if_new(each, turns) for each in codes), indicators)
        excess = targets.columns - targets[train].average(targets.columns[train])
        excess = excess[:, :_MOST_MEANS].T * targets.row_weights / (np.abs(excess).max() or 1)
        many = [k for k in np.argsort(-self._sizes) if self._sizes[k] > _MANY_LEVELS]
        paired = many[: _PAIRED_COLUMNS * (len(targets) <= _MOST_PAIRED_ROWS)]
        by_turn = [np.flatnonzero(turns == turn) for turn in range(_TURNS + 1)]
        for columns in *zip(np.flatnonzero(self._sizes > _FEW_LEVELS)), *combinations(paired, 2):
            yield from self._means(tuple(map(int, columns)), by_turn, excess)

    def _means(
        self, columns: tuple[int, ...], by_turn: list[np.ndarray], excess: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Rows outside the split's training rows have the last turn, and inform none."""
        targets, values = self._job.targets, []
        which, keys = pd.factorize(_keys(self._job.features.codes, columns), sort=True)
        for own in excess:
            means, (sums, totals) = np.empty(len(which), np.float32), np.zeros((2, len(keys)))
            for rows in by_turn:
                at = which[rows]
                if rows is by_turn[-1] and targets.units.are_rows:
                    common = (totals + _PRIOR_ROWS >= _COMMON)[which]
                    means[common] = (sums / (totals + _PRIOR_ROWS))[which[common]]
                means[rows] = sums[at] / (totals[at] + _PRIOR_ROWS)
                sums += np.bincount(at, own[rows], len(keys))
                totals += np.bincount(at, targets.row_weights[rows], len(keys))
            values.append((sums / (totals + _PRIOR_ROWS)).astype(np.float32))
            yield means
        if len(columns) > 1:
            values.append(np.bincount(which).astype(np.float32))
            yield values[-1][which] - 1  # the other rows, as a new row would count them
        self._statistics.append(LevelStatistics(columns, keys, np.array(values)))


def _as_if_new(codes: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Unseen, where no training row of another turn has the level.

    A new level has no place in the levels' order, so the trees must not learn to count on one.
    """
    is_in = np.zeros((codes.max() + 1, _TURNS + 1), bool)
    is_in[codes, turns] = True
    return np.where(is_in[:, :_TURNS].sum(axis=1)[codes] > (turns < _TURNS), codes, UNSEEN)


def _keys(codes: np.ndarray, columns: tuple[int, ...]) -> np.ndarray:
    keys = codes[:, columns[0]].astype(np.int64)
    return keys if len(columns) == 1 else keys << 32 | codes[:, columns[1]]
