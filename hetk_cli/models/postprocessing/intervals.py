"""Conformal intervals: the prediction, give or take a multiple of the error expected at the row.

A small ridge model learns that error's logarithm from held-out errors. The multiple is a quantile
of the real errors over the expected ones, which makes the share of rows covered come out right.
See Lei et al., Distribution-Free Predictive Inference for Regression, 2018, section 5.2.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import scipy

from hetk_cli.encoding.base import Encoder, Hetero
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Laplace
from hetk_cli.storable import storable

FEWEST_ROWS = 10
_MOST_ROWS = 10_000
_LANDMARKS, _FOLDS = 150, 10
_PENALTIES = np.logspace(-1, 4, 11)
_STRETCHES = np.linspace(0.8, 1.8, 11)  # of the contrasts, which the fit of a logarithm understates
_BATCH = 10_000


@storable
@dataclass(frozen=True, eq=False)
class Surroundings:
    """Describes a row by its similarity to some training rows, and by its prediction."""

    encoder: Encoder
    kernel: Kernel
    landmarks: Rows
    whitening: np.ndarray
    steps: np.ndarray  # quantiles of the prediction
    caps: np.ndarray  # on numbers. New rows always have later dates, which makes them no stranger

    @classmethod
    def fit(
        cls, raw: Rows, targets: Targets, predicted: np.ndarray, dates: Collection[str]
    ) -> "Surroundings":
        """The rows come in random order."""
        encoder, rows = Hetero().fit(raw, targets)
        kernel, landmarks = Laplace().scaled_to(rows), rows[: min(_LANDMARKS, len(rows) // 2)]
        values, vectors = np.linalg.eigh(kernel.block(landmarks, landmarks))
        whitening = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])
        steps = np.unique(np.quantile(predicted, [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1]))
        is_date = [name in dates for name in raw.layout.numbers]
        caps = np.where(is_date, np.fmax.reduce(raw.numbers), np.inf)
        return cls(encoder, kernel, landmarks, whitening, steps, caps)

    def describe(
        self, raw: Rows, predicted: np.ndarray, may_meet: np.ndarray | bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features of each row, and its distance to the nearest landmark that it `may_meet`."""
        raw = replace(raw, numbers=np.minimum(raw.numbers, self.caps))
        similarity = self.kernel.block(self.encoder.transform(raw), self.landmarks)
        ramps = np.clip((predicted[:, None] - self.steps[:-1]) / np.diff(self.steps), 0, 1)
        distance = -np.log(np.clip((similarity * may_meet).max(axis=1), 1e-300, 1))
        return np.hstack([similarity @ self.whitening, ramps]), distance


@storable
@dataclass(frozen=True, eq=False)
class Intervals:
    """`ratios` rise, and `shares` of the rows' weight have a ratio no higher."""

    surroundings: Surroundings
    coefficients: np.ndarray
    bias: float
    edge: float  # the distance beyond which the training rows say little
    deviation: float  # of the target: the error to expect far beyond that
    floor: float  # 0 for a target that is never negative
    ratios: np.ndarray
    shares: np.ndarray
    size: float | None = None  # the effective number of held-out rows, if it is not their count

    @classmethod
    def fit(
        cls, raw: Rows, targets: Targets, predicted: np.ndarray, dates: Collection[str], seed: int
    ) -> "Intervals":
        """From rows with a held-out prediction."""
        some = np.random.default_rng(seed).permutation(len(raw))[:_MOST_ROWS]
        raw, targets, predicted = raw[some], targets[some], predicted[some]
        surroundings = Surroundings.fit(raw, targets, predicted, dates)
        units, landmarks = targets.units.labels, len(surroundings.landmarks)
        features, distance = surroundings.describe(
            raw, predicted, units[:, None] != units[:landmarks]
        )
        errors = np.abs(targets.values - predicted)
        least = 0.2 * (np.median(errors) or errors.mean() or 1)  # or lucky hits would rule the fit
        coefficients, bias, left_out = _ridge(features, np.log(errors + least), units % _FOLDS)
        middle = float(left_out.mean())
        stretch = min(_STRETCHES, key=lambda by: _misfit(errors, np.exp(by * (left_out - middle))))
        coefficients, bias = stretch * coefficients, middle + stretch * (bias - middle)
        left_out = middle + stretch * (left_out - middle)
        edge = float(np.quantile(distance, 0.99))
        span = np.ptp(targets.values) or 1.0  # so that no square overflows
        deviation = float(span * (targets.values / span).std())
        ratios = errors / _expected(left_out, distance, edge, deviation)
        order = np.argsort(ratios)
        shares = np.cumsum(targets.row_weights[order]) / targets.row_weights.sum()
        size = targets.units.effective_size(shares[np.argsort(order), None])
        parts = surroundings, coefficients, bias, edge, deviation, -math.inf
        return cls(*parts, ratios[order], shares, size)

    def around(self, raw: Rows, predicted: np.ndarray, level: float) -> np.ndarray:
        """The lower and the upper end for each row."""
        multiple, half = self._multiple(level), np.empty(len(raw))
        for start in range(0, len(raw), _BATCH):
            part = slice(start, start + _BATCH)
            features, distance = self.surroundings.describe(raw[part], predicted[part])
            logarithm = features @ self.coefficients + self.bias
            half[part] = multiple * _expected(logarithm, distance, self.edge, self.deviation)
        lower = np.maximum(predicted - half, np.minimum(predicted, self.floor))
        return np.column_stack([lower, predicted + half])

    def _multiple(self, level: float) -> float:
        count = len(self.ratios)
        if level * (count + 1) / count - 1e-9 > 1:
            raise InputError(
                f"The model's {count:,} held-out rows are too few for an interval of {level:g}. "
                f"Ask for {math.floor(1000 * count / (count + 1)) / 1000:g} or less."
            )
        size = self.size or count
        if (needed := level * (size + 1) / size - 1e-9) <= self.shares[-1]:  # with the new row
            return self.ratios[self.shares.searchsorted(needed)]
        # So few units vouch for no quantile this high. Theirs is stretched as a normal
        # prediction interval is, by an unknown mean and deviation.
        tail, inner = (1 + level) / 2, self.ratios[self.shares.searchsorted(level - 1e-9)]
        stretch = scipy.special.stdtrit(max(size - 1, 1), tail) / scipy.special.ndtri(tail)
        return inner * stretch * math.sqrt(1 + 1 / size)


def _expected(
    logarithm: np.ndarray, distance: np.ndarray, edge: float, deviation: float
) -> np.ndarray:
    strangeness = np.square(np.expm1(-np.maximum(distance - edge, 0)))  # from 0 to 1
    return np.hypot(np.exp(logarithm), strangeness * deviation)


def _misfit(errors: np.ndarray, expected: np.ndarray) -> float:
    """The pinball loss of 90% intervals in proportion to `expected`."""
    excess = errors - expected * np.quantile(errors / expected, 0.9)
    return float(np.maximum(0.9 * excess, -0.1 * excess).mean())


def _ridge(
    features: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """Coefficients, bias and out-of-fold values, at the penalty for which those are best."""
    centre, mean = features.mean(axis=0), y.mean()
    X, y = features - centre, y - mean

    def solutions(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(gram)
        return vectors @ ((vectors.T @ moments)[:, None] / (values[:, None] + _PENALTIES))

    gram, moments, left_out = X.T @ X, X.T @ y, np.empty((len(y), len(_PENALTIES)))
    for rows in (folds == fold for fold in np.unique(folds)):
        own = X[rows]
        left_out[rows] = own @ solutions(gram - own.T @ own, moments - own.T @ y[rows])
    best = np.square(left_out - y[:, None]).sum(axis=0).argmin()
    coefficients = solutions(gram, moments)[:, best]
    return coefficients, float(mean - centre @ coefficients), mean + left_out[:, best]
