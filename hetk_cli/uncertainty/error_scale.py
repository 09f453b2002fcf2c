"""The error to expect at a row. A small ridge model learns its logarithm from held-out errors."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.encoding.base import Encoder, Hetero
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Laplace
from hetk_cli.runtime.threads import slices
from hetk_cli.storable import storable
from hetk_cli.targets.metrics import robust_deviation
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty.neighbourhood import Neighbourhood

_LANDMARKS, _FOLDS = 150, 10
_PENALTIES = np.logspace(-1, 4, 11)
_STRETCHES = np.linspace(0.8, 1.8, 11)  # of the contrasts, which the fit of a logarithm understates
_BATCH = 10_000
_COLUMNS, _FEWEST_OF_A_LEVEL = 60, 15

Neighbours = (
    tuple[Neighbourhood, np.ndarray] | None
)  # and which of its rows each held-out one may meet


class ErrorScale(ABC):
    @abstractmethod
    def __call__(self, raw: Rows, predicted: np.ndarray) -> np.ndarray: ...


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
        cls,
        raw: Rows,
        targets: Targets,
        predicted: np.ndarray,
        dates: Collection[str],
        ignored: Collection[str],
    ) -> "Surroundings":
        """The rows come in random order. The `ignored` columns make no row strange."""
        encoder, rows = Hetero().fit(raw, targets)
        kernel = Laplace(weights=dict.fromkeys(ignored, 0.0)).scaled_to(rows)
        landmarks = rows[: min(_LANDMARKS, len(rows) // 2)]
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
class Clues:
    """Further features, standardised and kept to the held-out rows' range: each column's own
    effect, which landmarks blur, and what any `neighbourhood` says.
    """

    numbers: np.ndarray  # the columns that count
    levels: np.ndarray  # a column and a code in each line
    neighbourhood: Neighbourhood | None
    limits: np.ndarray  # lowest, highest, centre and scale

    @classmethod
    def fit(
        cls, raw: Rows, predicted: np.ndarray, neighbours: Neighbours, endless: Collection[str]
    ) -> tuple["Clues", np.ndarray]:
        numbers = np.flatnonzero([name not in endless for name in raw.layout.numbers])[:_COLUMNS]
        counted = [
            (count, k, code)
            for k, codes in enumerate(raw.codes.T)
            for code, count in enumerate(np.bincount(codes))
            if _FEWEST_OF_A_LEVEL <= count < len(raw)
        ]
        levels = np.reshape(sorted(counted, reverse=True)[:_COLUMNS], (-1, 3))[:, 1:].astype(
            np.intp
        )
        bare = cls(numbers, levels, neighbours and neighbours[0], np.empty(0))
        values = bare._values(raw, predicted, neighbours and neighbours[1])
        values = np.where(np.isnan(values).all(axis=0), 0, values)
        low, centre, high = np.nanquantile(values, [0.01, 0.5, 0.99], axis=0).reshape(3, -1)
        shares = np.nan_to_num(
            (np.clip(values, low, high) - centre) / np.where(high > low, high - low, 1)
        )
        scale = shares.std(axis=0) * (high - low)
        own = len(numbers) + len(levels)
        scale[:own] *= np.sqrt(own)  # together they weigh as much as the landmarks
        clues = replace(bare, limits=np.array([low, high, centre, np.where(scale, scale, 1)]))
        return clues, clues._standardised(values)

    def describe(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        return self._standardised(self._values(raw, predicted, None))

    def _values(self, raw: Rows, predicted: np.ndarray, may_meet: np.ndarray | None) -> np.ndarray:
        parts = [
            raw.numbers[:, self.numbers] / 2,
            raw.codes[:, self.levels[:, 0]] == self.levels[:, 1],
        ]
        if self.neighbourhood:
            parts.append(self.neighbourhood.describe(raw, predicted, may_meet))
        return np.hstack(parts)

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        low, high, centre, scale = self.limits
        return np.nan_to_num((np.clip(values, low, high) - centre) / scale)


@storable
@dataclass(frozen=True, eq=False)
class RidgeScale(ErrorScale):
    surroundings: Surroundings
    coefficients: np.ndarray
    bias: float
    edge: float  # the distance beyond which the training rows say little
    deviation: float  # of the target: the error to expect far beyond that
    clues: Clues | None = None

    @classmethod
    def fit(
        cls,
        raw: Rows,
        targets: Targets,
        predicted: np.ndarray,
        endless: Collection[str],
        neighbours: Neighbours = None,
        ignored: Collection[str] = (),
    ) -> tuple["RidgeScale", np.ndarray]:
        """From held-out predictions in random order. It comes with its out-of-fold values."""
        surroundings = Surroundings.fit(raw, targets, predicted, endless, ignored)
        units, landmarks = targets.units.labels, len(surroundings.landmarks)
        features, distance = surroundings.describe(
            raw, predicted, units[:, None] != units[:landmarks]
        )
        errors = np.abs(targets.values - predicted)
        logs = np.log(errors + least_error(errors))
        clues, more = Clues.fit(raw, predicted, neighbours, endless)
        coefficients, bias, left_out = _ridge(np.hstack([features, more]), logs, units % _FOLDS)
        if neighbours and Neighbourhood.is_misread(coefficients):
            clues, more = Clues.fit(raw, predicted, None, endless)
            coefficients, bias, left_out = _ridge(np.hstack([features, more]), logs, units % _FOLDS)
        middle = float(left_out.mean())
        stretch = min(_STRETCHES, key=lambda by: _misfit(errors, np.exp(by * (left_out - middle))))
        coefficients, bias = stretch * coefficients, middle + stretch * (bias - middle)
        left_out = middle + stretch * (left_out - middle)
        edge = float(np.quantile(distance, 0.99))
        span = np.ptp(targets.values) or 1.0  # so that no square overflows
        deviation = float(span * (targets.values / span).std())
        if targets.likelihood == "student":
            deviation = robust_deviation(targets.values - np.median(targets.values))
        scale = cls(surroundings, coefficients, bias, edge, deviation, clues)
        return scale, scale._expected(left_out, distance)

    def __call__(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        expected = np.empty(len(raw))
        for part in slices(len(raw), _BATCH):
            features, distance = self.surroundings.describe(raw[part], predicted[part])
            if self.clues:
                features = np.hstack([features, self.clues.describe(raw[part], predicted[part])])
            expected[part] = self._expected(features @ self.coefficients + self.bias, distance)
        return expected

    def _expected(self, logarithm: np.ndarray, distance: np.ndarray) -> np.ndarray:
        strangeness = np.square(np.expm1(-np.maximum(distance - self.edge, 0)))  # from 0 to 1
        return np.hypot(np.exp(logarithm), strangeness * self.deviation)


def least_error(errors: np.ndarray) -> float:
    """What is added before a logarithm, or lucky hits would rule the fit."""
    return 0.2 * float(np.median(errors) or errors.mean() or 1)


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
