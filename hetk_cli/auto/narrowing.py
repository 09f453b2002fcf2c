"""On a wide table, the costly members read only the numbers that tell most, and differ most.

A split's training rows choose them, so its held-out scores stay honest. A number's *relevance* is
how far its score beats luck, alone or beside a leading number. Numbers are then taken in turn, each
discounted by its likeness to those already taken, as in minimum redundancy and maximum relevance
(Peng, Long and Ding, IEEE PAMI, 2005). The trees and the linear members still read all.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.whitening import warped_by_prior
from hetk_cli.auto.gp.components import Component
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.members import MemberFit, MemberTask
from hetk_cli.auto.starting_point import StartingPoint
from hetk_cli.encoding.rows import Layout
from hetk_cli.models.predictors import Predictor, Wrapper

_WIDE = 128  # of a table's own numbers, above which they are narrowed
_FEWEST = 48  # that are kept
_MOST = 160
_MOST_ROWS = 4000
_SHARE_OF_RELEVANCE = 0.9  # that those which are kept should hold
_LUCK = 2.0  # a z-score that says nothing among so many
_ROUNDS = 12  # in each of which the numbers are scored again


def is_wide(layout: Layout) -> bool:
    return len(layout.numbers) > _WIDE


@dataclass(frozen=True, eq=False)
class OnSomeNumbers(Wrapper):
    """A predictor that reads only the numbers at these `positions`."""

    predictor: Predictor
    positions: np.ndarray

    def scores(self, rows: Any) -> np.ndarray:
        return self.predictor.scores(_with_numbers(rows, self.positions))

    def covariances(self, rows: Any) -> np.ndarray | None:
        return self.predictor.covariances(_with_numbers(rows, self.positions))


@dataclass(frozen=True, eq=False)
class Narrowing:
    """The `positions` of the numbers to keep, out of so many; and the table with those alone."""

    positions: np.ndarray
    out_of: int
    feature_map: FeatureMap
    features: Features

    @classmethod
    def of(cls, task: MemberTask) -> "Narrowing":
        """The numbers that other columns offer are all kept."""
        knots = task.feature_map.knots
        own = len(task.feature_map.layout.numbers)
        rows = task.rng.permutation(task.split.train)[:_MOST_ROWS]
        numbers = _standardised(warped_by_prior(task.feature_map.rises, task.features[rows])[:own])
        start = StartingPoint.of(task, clock=None)
        gradients, _ = start.objective[rows].derivatives(start.f[:, rows])
        kept = _least_redundant(numbers, _relevances(numbers, gradients))
        positions = np.concatenate([np.sort(kept), np.arange(own, len(knots))])
        return cls(
            positions=positions,
            out_of=len(knots),
            feature_map=replace(task.feature_map, knots=tuple(knots[at] for at in positions)),
            features=_with_numbers(task.features, positions),
        )

    def narrowed(self, task: MemberTask) -> MemberTask:
        return replace(task, feature_map=self.feature_map, features=self.features)

    def widened(self, fit: MemberFit) -> MemberFit:
        """The fit of a `narrowed` task, as one that takes all of the features."""
        kernel = fit.kernel and LearntKernel(tuple(map(self._widened, fit.kernel.components)))
        return fit._replace(predictor=OnSomeNumbers(fit.predictor, self.positions), kernel=kernel)

    def _widened(self, component: Component) -> Component:
        rises = np.zeros((self.out_of, component.rises.shape[1]), np.float32)
        rises[self.positions] = component.rises
        projection = component.projection
        if projection:
            of_kept, of_levels = np.split(projection.weights, [len(self.positions)], axis=1)
            of_all = np.zeros((len(of_kept), self.out_of), np.float32)
            of_all[:, self.positions] = of_kept
            projection = replace(projection, weights=np.hstack([of_all, of_levels]))
        return replace(component, rises=rises, projection=projection)


def _with_numbers(features: Features, positions: np.ndarray) -> Features:
    beyond = None if features.beyond is None else features.beyond.take(positions, axis=1)
    return replace(features, numbers=features.numbers.take(positions, axis=1), beyond=beyond)


def _standardised(lines: np.ndarray) -> np.ndarray:
    """Each line with a mean of 0 and a length of 1, or all 0."""
    lines = (lines - lines.mean(axis=1, keepdims=True)).astype(np.float32)
    lengths = np.linalg.norm(lines, axis=1, keepdims=True)
    return lines / np.where(lengths > 1e-6, lengths, np.inf)


def _relevances(numbers: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """By how much each number's best z-score exceeds luck. Both have a line for each column.

    A number is scored as a straight line, as a bowl, and in its products with the leading numbers.
    Each round takes out of the gradients what the best term explains, so that the next can show.
    """
    rows = numbers.shape[1]
    squares = _standardised(np.square(numbers))
    residuals = _standardised(gradients)
    best = np.zeros(len(numbers))

    def z_scores(terms: np.ndarray, of: np.ndarray) -> np.ndarray:
        return np.sqrt(rows * np.square(terms @ of.T).mean(axis=1))

    for _ in range(_ROUNDS):
        straight = z_scores(numbers, residuals)
        bowls = z_scores(squares, residuals)
        place = np.maximum(straight, bowls).argmax()
        products = z_scores(numbers, _standardised(residuals * numbers[place]))
        # The more far-fetched a term, the more it must show.
        best = np.maximum.reduce([best, straight, bowls - _LUCK / 4, products - _LUCK / 2])
        leader = numbers[place] if straight[place] >= bowls[place] else squares[place]
        residuals = _standardised(residuals - np.outer(residuals @ leader, leader))
    return np.maximum(best - _LUCK, 0) + 0.01 * best  # which still ranks those within luck


def _least_redundant(numbers: np.ndarray, relevances: np.ndarray) -> np.ndarray:
    """The positions of the numbers to keep, until the rest hold little more of the relevance."""
    novelties = np.ones(len(numbers))  # √(1 − r²), for the likest of those that are kept
    kept: list[int] = []
    taken = 0.0
    while len(kept) < _MOST:
        worths = relevances * novelties
        worths[kept] = -1
        best = int(worths.argmax())
        left = np.square(worths[worths > 0]).sum()
        if len(kept) >= _FEWEST and taken >= _SHARE_OF_RELEVANCE * (taken + left):
            break
        kept.append(best)
        taken += worths[best] ** 2
        likenesses = np.square(numbers @ numbers[best])
        novelties = np.minimum(novelties, np.sqrt(np.maximum(1 - likenesses, 0)))
    return np.array(kept)
