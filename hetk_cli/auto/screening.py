"""Finds the ratios and products of two columns that explain what a few trees leave unexplained.

Each candidate is cut into bins at its quantiles. Its score is Rao's χ² for giving each bin a value
of its own, on top of the trees. It is kept if that beats the scores of both its columns by more
than luck would among so many candidates.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from hetk_cli.auto.features.pairs import ColumnPair
from hetk_cli.auto.members import MemberTask
from hetk_cli.auto.starting_point import Linked, StartingPoint
from hetk_cli.auto.trees.member import BoostedTrees
from hetk_cli.runtime.threads import on_threads, slices
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.units import Split

_FEWEST_ROWS = 500
_MOST_ROWS = 8000
_MOST_COLUMNS = 64
_MOST_OUTPUTS = 10
_FEWEST_SECONDS = 10  # of a time limit, under which the members need all of it
_MOST_PAIRS = 12
_FEWEST_VALUES = 10  # of a column that may be in a pair
_BINS = 16
_ROWS_FOR_BORDERS = 256
_WILDEST = 4  # root mean squares, to which a residual of a number is cut
_MARGIN = 10  # of χ², beyond the 2·log(candidates) that the luckiest of them gains
_TREES = BoostedTrees(rate=0.2, most_trees=100)


def telling_pairs(numbers: np.ndarray, task: MemberTask) -> tuple[ColumnPair, ...]:
    """The best pairs among the raw `numbers`, going by the training rows of the task's split."""
    rows = task.rng.permutation(task.split.train)[:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS or task.targets.outputs > _MOST_OUTPUTS:
        return ()
    if task.deadline.seconds < _FEWEST_SECONDS:
        return ()
    numbers = numbers[rows]
    columns = _eligible(task)
    has_every_class = len(np.unique(task.targets.values[rows])) >= task.targets.kind.class_count
    if not 2 <= len(columns) <= _MOST_COLUMNS or not has_every_class:
        return ()

    scorer = Scorer(*_derivatives_after_trees(task, rows))
    alone = dict(zip(columns, scorer(numbers.T[columns]), strict=True))
    pairs = [
        ColumnPair(a, b, is_ratio)
        for a, b in combinations(columns, 2)
        for is_ratio in (True, False)
    ]
    by_columns = np.asfortranarray(numbers)

    def scores_of(part: slice) -> np.ndarray:
        return scorer(np.array([pair.values(by_columns) for pair in pairs[part]]))

    parts = on_threads(scores_of, slices(len(pairs), 64), work=20 * len(pairs) * len(rows))
    gains = np.concatenate(parts) - [max(alone[pair.first], alone[pair.second]) for pair in pairs]
    least = (_MARGIN + 2 * np.log(len(pairs))) * np.sqrt(task.targets.outputs)
    best = np.argsort(-gains, kind="stable")[:_MOST_PAIRS]
    return tuple(pairs[position] for position in best if gains[position] > least)


def _eligible(task: MemberTask) -> list[int]:
    layout = task.feature_map.layout
    return [
        column
        for column, name in enumerate(layout.numbers)
        if name not in layout.dates and len(task.feature_map.knots[column].knots) >= _FEWEST_VALUES
    ]


def _derivatives_after_trees(task: MemberTask, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradients and curvatures of these rows' loss, after a few trees."""
    train, test = np.split(np.arange(len(rows)), [3 * len(rows) // 4])
    task = replace(
        task,
        features=task.features[rows],
        targets=task.targets[rows].with_unit_weights(),
        split=Split(train, test),
    )
    trees = _TREES.fit(task).predictor
    assert isinstance(trees, Linked)
    f = trees.predictor.scores(task.features)[:, 0].T
    gradients, curvatures = StartingPoint.of(task, clock=None).objective.derivatives(f)
    if not task.targets.kind.has_classes:  # or one outlier would vouch for any bin that it is in
        limit = _WILDEST * np.sqrt(np.mean(np.square(gradients)))
        gradients = np.clip(gradients, -limit, limit)
    return gradients, curvatures


class Scorer:
    """χ² = Σ over bins of (Σ gradient)² / Σ curvature, over the dispersion of the gradients."""

    def __init__(self, gradients: np.ndarray, curvatures: np.ndarray) -> None:
        self._gradients = np.ascontiguousarray(gradients.T, np.float64)
        dispersions = np.square(self._gradients).sum(axis=0) / curvatures.sum(axis=1)
        self._variances = np.ascontiguousarray(curvatures.T * dispersions + 1e-30, np.float64)

    def __call__(self, candidates: np.ndarray) -> np.ndarray:
        """The score of each line of `candidates`, which has the shape (candidates, rows)."""
        from hetk_cli.auto.features.loops import sum_by_bin

        sample = np.sort(
            candidates[:, sample_positions(candidates.shape[1], at_most=_ROWS_FOR_BORDERS)]
        )
        known = np.isfinite(sample).sum(axis=1, keepdims=True)
        borders = np.take_along_axis(sample, known * np.arange(1, _BINS) // _BINS, axis=1)
        sums = np.zeros((2, len(candidates), _BINS + 1, self._gradients.shape[1]))
        candidates = np.ascontiguousarray(candidates)
        sum_by_bin(candidates, borders, self._gradients, self._variances, *sums)
        of_one_row = self._variances.mean(axis=0)  # keeps a bin of a few sure rows in check
        return (np.square(sums[0]) / (sums[1] + 5 * of_one_row)).sum(axis=(1, 2))
