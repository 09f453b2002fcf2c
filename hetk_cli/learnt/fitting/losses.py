"""How targets become a ridge problem, and how its held-out predictions are judged."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr, ndtri, softmax

from hetk_cli.encoding.rows import Index
from hetk_cli.encoding.targets import Targets

_LEAST_PRECISION = 2e-3
_BIAS_STEP = 0.3
_LEAST_CHANCE = 0.1


class Slopes(NamedTuple):
    """A loss, and its derivatives: by held-out means and variances, and by its own unknowns."""

    value: float
    by_mean: np.ndarray
    by_variance: np.ndarray | float = 0.0
    by_own: np.ndarray | float = 0.0


class Squares:
    """Ridge on standardised targets, judged by the logarithm of its mean squared error.

    `weights` have a mean of 1.
    """

    unknowns = 0
    has_penalty = True

    def __init__(self, targets: Targets, weights: np.ndarray) -> None:
        columns, self.weights = targets.columns, weights
        self.centre = np.average(columns, axis=0, weights=weights)
        span = np.abs(columns - self.centre).max() or 1.0  # so that no square overflows
        shares = (columns - self.centre) / span
        self.scale = span * np.sqrt(np.average(np.square(shares), axis=0, weights=weights))
        self.values = (columns - self.centre) / np.where(self.scale, self.scale, 1)

    def problem(self, rows: Index, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """What ridge is to fit, and what each row adds to the diagonal."""
        return self.values[rows], penalty / self.weights[rows]

    def chances(self, least: float) -> np.ndarray:
        """Each row's chance, of at `least` this, that a random batch is open to it."""
        return np.ones(len(self.weights))

    def weighted(self, factors: np.ndarray) -> Self:
        """With heavier rows. What `revise` notes is shared with this loss."""
        heavier = copy(self)
        heavier.weights = self.weights * factors
        return heavier

    def revise(self, rows: Index, means: np.ndarray, variances: np.ndarray) -> None:
        """Take note of what the other rows predict for each of these."""

    def slopes(self, rows: Index, means: np.ndarray, _: np.ndarray, own: np.ndarray) -> Slopes:
        errors, weights = means - self.values[rows], self.weights[rows, None]
        mean = (weights * np.square(errors)).mean() + 1e-12
        return Slopes(len(errors) * np.log(mean) / 2, weights * errors / mean)


class OfClasses(Squares):
    labels: np.ndarray

    def chances(self, least: float) -> np.ndarray:
        """Common classes are thinned out, so that a batch holds more of the rare ones."""
        counts = np.bincount(self.labels)
        rare = np.quantile(counts, 0.25, method="lower")
        return np.clip(np.sqrt(rare / counts), min(1, max(2 * least, _LEAST_CHANCE)), 1)[
            self.labels
        ]


class Indicators(OfClasses):
    """Ridge on a column for each class, judged by the log loss of a softmax that is learnt too."""

    def __init__(self, targets: Targets, weights: np.ndarray) -> None:
        super().__init__(targets, weights)
        self.labels, self.unknowns = targets.values, 1 + targets.classes
        self.log_shares = np.log(np.bincount(self.labels, weights))
        self.sharpness = (1 if targets.classes == 2 else 1.5) / self.scale.mean()

    def slopes(self, rows: Index, means: np.ndarray, _: np.ndarray, own: np.ndarray) -> Slopes:
        sharpness, weights = self.sharpness * np.exp(own[0]), self.weights[rows]
        scores = np.tile(self.log_shares + _BIAS_STEP * own[1:], (len(means), 1))
        scored = slice(-means.shape[1], None)  # of two classes, only the second
        scores[:, scored] += sharpness * means
        excess, true = softmax(scores, axis=1), (np.arange(len(means)), self.labels[rows])
        value = -weights @ np.log(excess[true] + 1e-300)
        excess[true] -= 1
        excess *= weights[:, None]
        by_mean = sharpness * excess[:, scored]
        by_own = np.append(np.vdot(by_mean, means), _BIAS_STEP * excess.sum(axis=0))
        return Slopes(value, by_mean, by_own=by_own)


class Probit(OfClasses):
    """Two classes by expectation propagation: each label stands in as a number with a precision.

    A row that the others already predict well gets little precision, and costs the fit nothing.
    """

    has_penalty = False

    def __init__(self, targets: Targets, weights: np.ndarray) -> None:
        self.labels, self.signs, self.weights = targets.values, 2.0 * targets.values - 1, weights
        share = np.clip(np.average(targets.values, weights=weights), 1e-6, 1 - 1e-6)
        self.centre, self.scale = np.array([1.2 * ndtri(share)]), np.ones(1)
        self.values, self.precisions = np.empty((len(weights), 1)), np.empty(len(weights))
        self.revise(slice(None), np.zeros_like(self.values), np.full(len(weights), 0.5))

    def problem(self, rows: Index, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        return self.values[rows], 1 / (self.precisions[rows] * self.weights[rows])

    def revise(self, rows: Index, means: np.ndarray, variances: np.ndarray) -> None:
        margins, _, hazards = self._judged(rows, means, variances)
        curvatures = hazards * (margins + hazards) / (1 + variances)
        precisions = np.maximum(curvatures / (1 - variances * curvatures), _LEAST_PRECISION)
        pulls = self.signs[rows] * hazards / np.sqrt(1 + variances)
        self.precisions[rows] = precisions
        self.values[rows] = means + (pulls * (variances + 1 / precisions))[:, None]

    def slopes(
        self, rows: Index, means: np.ndarray, variances: np.ndarray, own: np.ndarray
    ) -> Slopes:
        margins, logs, hazards = self._judged(rows, means, variances)
        weights = self.weights[rows]
        by_mean = -weights * self.signs[rows] * hazards / np.sqrt(1 + variances)
        by_variance = weights * hazards * margins / (2 * (1 + variances))
        return Slopes(-weights @ logs, by_mean[:, None], by_variance)

    def _judged(
        self, rows: Index, means: np.ndarray, variances: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Each label's margin z, log Φ(z) and φ(z)/Φ(z)."""
        margins = self.signs[rows] * (means[:, 0] + self.centre) / np.sqrt(1 + variances)
        logs = log_ndtr(margins)
        return margins, logs, np.exp(-np.square(margins) / 2 - logs) / np.sqrt(2 * np.pi)
