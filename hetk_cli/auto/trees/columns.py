"""What trees may split on: the numbers, and several views of each category.

A level's mean target is an *ordered target statistic* (Prokhorenkova and others, CatBoost, NeurIPS
2018): the training units take *turns* in a random order, and a row sees only the turns before its
own. Pairs of columns with many levels have such means too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.members import MemberTask
from hetk_cli.encoding.schema import UNSEEN

_TURNS = 20  # of the training rows. All other rows come after those, in a last turn
_PRIOR_ROWS = 2.0  # that draw a level's mean towards the overall mean
_COMMON = 300  # rows of a level, from which one row hardly moves its mean
_INDICATORS = 4  # of a column's commonest levels
_FEW_LEVELS = 3  # up to which a column needs no means
_MANY_LEVELS = 30  # beyond which a column is paired with others
_MOST_PAIRED_COLUMNS = 8
_MOST_PAIRED_ROWS = 500_000
_MOST_MEANS = 10  # one for each class


@dataclass(frozen=True, eq=False)
class LevelStatistics:
    """Statistics of the levels of one column, or of the pairs of levels of two `columns`."""

    columns: tuple[int, ...]
    keys: np.ndarray  # of the levels or pairs, sorted
    values: np.ndarray  # (statistics, keys)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """The rows' statistics, of shape (statistics, rows). Those of a new level are 0."""
        keys = _keys(codes, self.columns)
        positions = self.keys.searchsorted(keys)
        is_known = self.keys.take(positions, mode="clip") == keys
        return self.values.take(positions, axis=1, mode="clip") * is_known


@dataclass(frozen=True, eq=False)
class TreeColumns:
    """The columns of new rows: numbers, codes, indicators of some levels, and `statistics`.

    The codes are there because levels often sort in a telling order.
    """

    levels: np.ndarray  # (indicators, 2): a column and a code
    statistics: tuple[LevelStatistics, ...]

    def table(self, features: Features, width: int) -> np.ndarray:
        """All the columns, of shape (columns, width): the rows, and then zeros as padding."""
        parts = [features.numbers.T, features.codes.T, self.indicators(features)]
        parts += [statistics(features.codes) for statistics in self.statistics]
        table = np.zeros((sum(map(len, parts)), width), np.float32)
        np.concatenate(parts, out=table[:, : len(features)], casting="unsafe")
        return table

    def indicators(self, features: Features) -> np.ndarray:
        """Whether each row has each of the `levels`, of shape (indicators, rows)."""
        return features.codes.T[self.levels[:, 0]] == self.levels[:, 1:]


class TrainingColumns:
    """Yields the training columns that follow the numbers. After that, `for_new_rows` is whole."""

    def __init__(self, task: MemberTask) -> None:
        self._task = task
        self._statistics: list[LevelStatistics] = []
        counts = [np.bincount(column) for column in task.features.codes.T]
        self._level_counts = np.array([np.count_nonzero(each) for each in counts])
        levels = [
            (column, code)
            for column, level_count in enumerate(self._level_counts)
            if level_count > 2
            for code in np.argsort(-counts[column], kind="stable")[: min(level_count, _INDICATORS)]
        ]
        self._levels = np.reshape(levels, (-1, 2)).astype(np.uint32)

    @property
    def for_new_rows(self) -> TreeColumns:
        return TreeColumns(levels=self._levels, statistics=tuple(self._statistics))

    def __iter__(self) -> Iterator[np.ndarray]:
        features = self._task.features
        turns = self._turns()
        for codes in features.codes.T:
            yield _as_if_new(codes, turns)
        yield from self.for_new_rows.indicators(features)

        rows_by_turn = [np.flatnonzero(turns == turn) for turn in range(_TURNS + 1)]
        excesses = self._excesses()
        for columns in self._with_means():
            yield from self._statistics_of(columns, rows_by_turn, excesses)

    def _turns(self) -> np.ndarray:
        targets = self._task.targets
        train = self._task.split.train
        turns = np.full(len(targets), _TURNS)
        turns[train] = targets[train].units.turns(_TURNS, seed=int(self._task.rng.integers(2**31)))
        return turns

    def _excesses(self) -> np.ndarray:
        """How far each row's weighted target is above the mean, of shape (means, rows)."""
        targets = self._task.targets
        train = self._task.split.train
        excesses = targets.columns - targets[train].average(targets.columns[train])
        largest = np.abs(excesses).max() or 1
        return excesses[:, :_MOST_MEANS].T * targets.row_weights / largest

    def _with_means(self) -> list[tuple[int, ...]]:
        """The columns, and the pairs of columns, whose levels get means."""
        counts = self._level_counts
        singles = [(int(column),) for column in np.flatnonzero(counts > _FEW_LEVELS)]
        if len(self._task.targets) > _MOST_PAIRED_ROWS:
            return [*singles]
        largest = [int(column) for column in np.argsort(-counts) if counts[column] > _MANY_LEVELS]
        return [*singles, *combinations(largest[:_MOST_PAIRED_COLUMNS], 2)]

    def _statistics_of(
        self, columns: tuple[int, ...], rows_by_turn: list[np.ndarray], excesses: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Yield each statistic as the table's rows see it, and keep it as new rows will."""
        which, keys = pd.factorize(_keys(self._task.features.codes, columns), sort=True)
        values = []
        for excess in excesses:
            of_rows, of_levels = self._ordered_means(which, excess, rows_by_turn)
            values.append(of_levels)
            yield of_rows
        if len(columns) > 1:
            counts = np.bincount(which).astype(np.float32)
            values.append(counts)
            yield counts[which] - 1  # the other rows, as a new row would count them
        self._statistics.append(LevelStatistics(columns, keys=keys, values=np.array(values)))

    def _ordered_means(
        self, which: np.ndarray, excess: np.ndarray, rows_by_turn: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean by the turns before its own, and each level's mean by all rows.

        `which` holds each row's level.
        """
        targets = self._task.targets
        level_count = which.max() + 1
        means = np.empty(len(which), np.float32)
        sums = np.zeros(level_count)
        totals = np.zeros(level_count)
        for turn, rows in enumerate(rows_by_turn):
            if turn == _TURNS and targets.units.are_rows:
                # In a common level, all training rows get the one mean of all training rows. That
                # spares them the noise of the early turns, and leaks next to nothing.
                is_common = totals[which] + _PRIOR_ROWS >= _COMMON * np.maximum(
                    targets.row_weights, 1
                )
                means[is_common] = (sums / (totals + _PRIOR_ROWS))[which[is_common]]
            levels = which[rows]
            means[rows] = sums[levels] / (totals[levels] + _PRIOR_ROWS)
            sums += np.bincount(levels, excess[rows], minlength=level_count)
            totals += np.bincount(levels, targets.row_weights[rows], minlength=level_count)
        return means, (sums / (totals + _PRIOR_ROWS)).astype(np.float32)


def _as_if_new(codes: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """The codes, with `UNSEEN` where no training row of another turn has the level.

    A new level has no place in the levels' order, so the trees must not learn to count on one.
    """
    is_in_turn = np.zeros((codes.max() + 1, _TURNS + 1), bool)
    is_in_turn[codes, turns] = True
    training_turns = is_in_turn[:, :_TURNS].sum(axis=1)[codes]
    other_turns = training_turns - (turns < _TURNS)
    return np.where(other_turns > 0, codes, UNSEEN)


def _keys(codes: np.ndarray, columns: tuple[int, ...]) -> np.ndarray:
    """One integer for each row's level, or pair of levels."""
    keys = codes[:, columns[0]].astype(np.int64)
    return keys if len(columns) == 1 else keys << 32 | codes[:, columns[1]]
