"""What a fit keeps in order to score new rows, at every point of its path at once.

Scores have the shape (rows, points, outputs). Regression has one output, the prediction. Two
classes have one, positive for the second class; more have one each, and the largest wins. Models
with probabilities score by log-odds or log-probabilities.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.special import expit, log_softmax, softmax

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Radial
from hetk_cli.storable import storable

_DISTANCES_AT_ONCE = 2**20
_NEVER = -1e3  # the score of a class that the training rows lack
_TIE = 1e-12  # the relative difference within which two distances are equal


class Predictor(Protocol):
    def scores(self, rows: Rows) -> np.ndarray: ...


def predicted_classes(scores: np.ndarray) -> np.ndarray:
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(-1)


def probabilities(scores: np.ndarray) -> np.ndarray:
    return expit(scores * [-1, 1]) if scores.shape[-1] == 1 else softmax(scores, axis=-1)


def scores_of(probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(probabilities, 1e-300))
    return np.diff(logs) if logs.shape[-1] == 2 else logs


@storable
@dataclass(frozen=True, eq=False)
class Expansion:
    """Σᵢ k(x, basis[i])·coefficients[i] + bias"""

    kernel: Kernel
    basis: Rows
    coefficients: np.ndarray
    bias: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        flat = self.coefficients.reshape(len(self.basis), self.bias.size)
        values = self.kernel.product(rows, self.basis, flat)
        return values.reshape(len(rows), *self.bias.shape) + self.bias


@storable
class Multinomial(Expansion):
    def scores(self, rows: Rows) -> np.ndarray:
        return log_softmax(super().scores(rows), axis=-1)


@storable
@dataclass(frozen=True, eq=False)
class SomeClasses:
    """Scores for all `classes`, from a predictor that knows only those that were `present`."""

    predictor: Predictor
    present: np.ndarray
    classes: int

    def scores(self, rows: Rows) -> np.ndarray:
        scores = self.predictor.scores(rows)
        full = np.full((*scores.shape[:2], self.classes), _NEVER)
        full[..., self.present] = scores * [-0.5, 0.5] if len(self.present) == 2 else scores
        return full


@storable
@dataclass(frozen=True, eq=False)
class OneVsOne:
    """Votes of a machine for each pair of classes, with their summed margins to break ties.

    A row has a coefficient against each other class, in order. A pair's machine is positive for
    its later class, and `bias` lists the pairs as `itertools.combinations` does.
    """

    kernel: Kernel
    basis: Rows
    coefficients: np.ndarray
    bias: np.ndarray
    labels: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        _, points, others = self.coefficients.shape
        step = max(1, 4 * _DISTANCES_AT_ONCE // (points * others**2))
        starts = range(0, max(len(rows), 1), step)
        return np.concatenate([self._votes(rows[start : start + step]) for start in starts])

    def _votes(self, rows: Rows) -> np.ndarray:
        _, points, others = self.coefficients.shape
        no_bias = np.zeros((points, others))
        members = (np.flatnonzero(self.labels == label) for label in range(others + 1))
        parts = [
            Expansion(self.kernel, self.basis[own], self.coefficients[own], no_bias).scores(rows)
            for own in members
        ]
        votes, margins = np.zeros((2, len(rows), points, others + 1))
        for pair, (early, late) in enumerate(combinations(range(others + 1), 2)):
            value = parts[early][..., late - 1] + parts[late][..., early] + self.bias[:, pair]
            votes[..., late] += value > 0
            votes[..., early] += value <= 0
            margins[..., late] += value
            margins[..., early] -= value
        return votes + margins / (3 * (np.abs(margins) + 1))  # too little to outweigh a vote


@storable
@dataclass(frozen=True, eq=False)
class Neighbours:
    """The kernel-weighted mean of `values` over the nearest `counts[point]` rows.

    `values` is one column of numbers, or one for each class with the row's weight in its own.
    """

    kernel: Radial
    basis: Rows
    values: np.ndarray
    counts: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        means = np.empty((len(rows), len(self.counts), self.values.shape[1]))
        step = max(1, _DISTANCES_AT_ONCE // len(self.basis))
        for start in range(0, len(rows), step):
            distances = self.kernel.distance(rows[start : start + step], self.basis)
            for point, count in enumerate(self.counts):
                means[start : start + step, point] = self._mean(distances, count)
        return means if means.shape[-1] == 1 else scores_of(means / means.sum(-1, keepdims=True))

    def _mean(self, distances: np.ndarray, count: int) -> np.ndarray:
        # Weights are relative to the nearest row, so that they cannot all underflow.
        gamma, nearest = self.kernel.form.gamma, distances.min(axis=1)
        if count >= len(self.basis):
            weights = np.exp(gamma * (nearest[:, None] - distances))
        else:
            i, j, shares = _nearest(distances, count)
            entries = shares * np.exp(gamma * (nearest[i] - distances[i, j]))
            weights = sparse.csr_array((entries, (i, j)), distances.shape)
        return weights @ self.values / weights.sum(axis=1)[:, None]


def _nearest(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of each row's `count` least distances, and the share of a place that each has.

    Categories make ties common. Those for the last places share them, so row order plays no part.
    """
    last = np.partition(distances, count - 1, axis=1)[:, count - 1]
    i, j = np.nonzero(distances <= last[:, None] * (1 + _TIE))
    is_tied = distances[i, j] >= last[i] * (1 - _TIE)
    places = count - np.bincount(i, ~is_tied)
    return i, j, np.where(is_tied, (places / np.bincount(i, is_tied))[i], 1)
