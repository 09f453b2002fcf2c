"""What a fit keeps in order to score new rows, at every point of its path at once.

Scores have the shape (rows, points, outputs). Regression has one output, the prediction. Two
classes have one, positive for the second class; more have one each, and the largest wins. Models
with probabilities score by log-odds or log-probabilities.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Radial
from hetk_cli.targets.scores import log_softmax, scores_of

_VALUES_AT_ONCE = 2**20
_NEVER = -1e3  # the score of a class that the training rows lack
_TIE = 1e-12  # the relative difference within which two distances are equal


class Predictor(ABC):
    is_calibrated = has_log_link = False
    knots: np.ndarray | None = None  # the times that its scores are for, if they are hazards
    reads_past = False  # whether it forecasts each row from the past of its series

    @abstractmethod
    def scores(self, rows: Rows) -> np.ndarray: ...

    def cost_per_row(self) -> float:
        """Rough nanoseconds of one core."""
        return 1e4

    def covariances(self, rows: Rows) -> np.ndarray | None:
        """Of what it does not know about a regression's function at these rows, if it can say."""
        return None

    def shares(self) -> dict[str, float]:
        """Of its members by name, if it has any."""
        return {}


class Wrapper(Predictor):
    """Changes the scores of another predictor."""

    predictor: Predictor

    def cost_per_row(self) -> float:
        return self.predictor.cost_per_row()

    def shares(self) -> dict[str, float]:
        return self.predictor.shares()

    @property
    def is_calibrated(self) -> bool:  # type: ignore[override]
        return self.predictor.is_calibrated

    @property
    def reads_past(self) -> bool:  # type: ignore[override]
        return self.predictor.reads_past


@dataclass(frozen=True, eq=False)
class Encoded(Wrapper):
    """Scores raw rows, by a predictor that has an encoder of its own."""

    encoder: Encoder
    predictor: Predictor

    def scores(self, rows: Rows) -> np.ndarray:
        return self.predictor.scores(self.encoder.transform(rows))

    def covariances(self, rows: Rows) -> np.ndarray | None:
        return self.predictor.covariances(self.encoder.transform(rows))


class OnBasis(Predictor):
    """Scores a row by its kernel values with some training rows."""

    kernel: Kernel
    basis: Rows

    def cost_per_row(self) -> float:
        return len(self.basis) * self.kernel.cost(self.basis)


@dataclass(frozen=True, eq=False)
class Expansion(OnBasis):
    """Σᵢ k(x, basis[i])·coefficients[i] + bias"""

    kernel: Kernel
    basis: Rows
    coefficients: np.ndarray
    bias: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        flat = self.coefficients.reshape(len(self.basis), self.bias.size)
        values = self.kernel.product(rows, self.basis, flat)
        return values.reshape(len(rows), *self.bias.shape) + self.bias


class Multinomial(Expansion):
    def scores(self, rows: Rows) -> np.ndarray:
        return log_softmax(super().scores(rows))


@dataclass(frozen=True, eq=False)
class SomeClasses(Wrapper):
    """Scores for all `classes`, from a predictor that knows only those that were `present`."""

    predictor: Predictor
    present: np.ndarray
    classes: int

    def scores(self, rows: Rows) -> np.ndarray:
        scores = self.predictor.scores(rows)
        full = np.full((*scores.shape[:2], self.classes), _NEVER)
        full[..., self.present] = scores * [-0.5, 0.5] if len(self.present) == 2 else scores
        return full


@dataclass(frozen=True, eq=False)
class NotNegative(Wrapper):
    predictor: Predictor

    def scores(self, rows: Rows) -> np.ndarray:
        return np.maximum(self.predictor.scores(rows), 0)

    def covariances(self, rows: Rows) -> np.ndarray | None:
        return self.predictor.covariances(rows)


@dataclass(frozen=True, eq=False)
class LogLink(Wrapper):
    """A mean, from a predictor of its logarithm."""

    predictor: Predictor
    has_log_link = True

    def scores(self, rows: Rows) -> np.ndarray:
        return self.undo(self.predictor.scores(rows))

    def covariances(self, rows: Rows) -> np.ndarray | None:
        inner, slopes = self.predictor.covariances(rows), self.scores(rows)[:, 0]
        return None if inner is None else slopes * inner * slopes.T

    @staticmethod
    def undo(logarithms: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(logarithms, -700, 700))  # within what a float can hold


class Exponential(LogLink):
    """Answers in the target's own units, from a model that was fitted on its logarithm."""


@dataclass(frozen=True, eq=False)
class OneVsOne(OnBasis):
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
        order = np.argsort(self.labels, kind="stable")
        ends = np.cumsum(np.bincount(self.labels, minlength=others + 1))[:-1]
        basis = self.basis[order]
        by_class = np.split(self.coefficients[order].reshape(len(order), points * others), ends)
        scores = np.empty((len(rows), points, others + 1))
        step = max(1, 8 * _VALUES_AT_ONCE // (points * others**2 + 8 * len(basis)))
        for start in range(0, len(rows), step):
            blocks = np.split(self.kernel.block(basis, rows[start : start + step]), ends)
            scores[start : start + step] = self._votes(by_class, blocks).T
        return scores

    def _votes(self, by_class: list[np.ndarray], blocks: list[np.ndarray]) -> np.ndarray:
        """From each class's coefficients, and its rows' kernel values with the new rows."""
        classes, points, rows = len(blocks), len(self.bias), blocks[0].shape[1]
        parts = np.empty((classes, points, classes - 1, rows))  # what a class adds to its machines
        for coefficients, block, part in zip(by_class, blocks, parts, strict=True):
            np.matmul(coefficients.T, block, out=part.reshape(-1, rows))
        votes, margins = np.zeros((2, classes, points, rows))
        biases = np.split(self.bias.T[..., None], np.cumsum(np.arange(classes - 1, 1, -1)))
        for early, bias in enumerate(biases):
            values = parts[early, :, early:].swapaxes(0, 1) + parts[early + 1 :, :, early] + bias
            late_wins = values > 0
            votes[early + 1 :] += late_wins
            votes[early] += len(values) - late_wins.sum(axis=0)
            margins[early + 1 :] += values
            margins[early] -= values.sum(axis=0)
        return votes + margins / (3 * (np.abs(margins) + 1))  # too little to outweigh a vote


@dataclass(frozen=True, eq=False)
class Neighbours(OnBasis):
    """The kernel-weighted mean of `values` over the nearest `counts[point]` rows.

    `values` is one column of numbers, or one for each class with the class's weight in its own.
    A row counts as many times as `copies` says, which need not be a whole number.
    """

    kernel: Radial
    basis: Rows
    values: np.ndarray
    counts: np.ndarray
    copies: np.ndarray | None = None

    def scores(self, rows: Rows) -> np.ndarray:
        means = np.empty((len(rows), len(self.counts), self.values.shape[1]))
        step = max(1, _VALUES_AT_ONCE // len(self.basis))
        for start in range(0, len(rows), step):
            distances = self.kernel.distance(rows[start : start + step], self.basis)
            for point, count in enumerate(self.counts):
                means[start : start + step, point] = self._mean(distances, count)
        return means if means.shape[-1] == 1 else scores_of(means / means.sum(-1, keepdims=True))

    def _mean(self, distances: np.ndarray, count: int) -> np.ndarray:
        # Kernel values are relative to the nearest row's, so that they cannot all underflow.
        gamma, nearest = self.kernel.form.gamma, distances.min(axis=1)
        copies = np.ones(len(self.basis)) if self.copies is None else self.copies
        if count >= copies.sum():
            says = copies * np.exp(gamma * (nearest[:, None] - distances))
        else:
            i, j, places = _nearest(distances, count, copies)
            entries = places * np.exp(gamma * (nearest[i] - distances[i, j]))
            says = scipy.sparse.csr_array((entries, (i, j)), distances.shape)
        return says @ self.values / says.sum(axis=1)[:, None]


def _nearest(
    distances: np.ndarray, count: int, copies: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of the distances that fill each row's `count` places, and how many each has.

    Categories make ties common. Those for the last places share them, so row order plays no part.
    """
    last = _last_distance(distances, count, copies)
    i, j = np.nonzero(distances <= last[:, None] * (1 + _TIE))
    is_tied = distances[i, j] >= last[i] * (1 - _TIE)
    left = count - np.bincount(i, copies[j] * ~is_tied)
    return i, j, copies[j] * np.where(is_tied, (left / np.bincount(i, copies[j] * is_tied))[i], 1)


def _last_distance(distances: np.ndarray, count: int, copies: np.ndarray) -> np.ndarray:
    """For each row, the distance at which `count` places are full."""
    if (copies == 1).all():
        return np.partition(distances, count - 1, axis=1)[:, count - 1]
    order, each = np.argsort(distances, axis=1), np.arange(len(distances))
    before = (np.cumsum(copies[order[:, :-1]], axis=1) < count).sum(axis=1)
    return distances[each, order[each, before]]
