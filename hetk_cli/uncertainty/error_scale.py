"""The error to expect at a row. A small ridge model learns its logarithm from held-out errors."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.runtime.threads import slices
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty.error_features import Clues, Surroundings
from hetk_cli.uncertainty.neighbourhood import HeldOutNeighbours, Neighbourhood

_FOLDS = 10
_PENALTIES = np.logspace(-1, 4, 11)
_STRETCHES = np.linspace(0.8, 1.8, 11)
_ROWS_AT_ONCE = 10_000


class ErrorScale(ABC):
    @abstractmethod
    def __call__(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        """The size of error to expect at each row, up to a common factor."""


@dataclass(frozen=True, eq=False)
class RidgeScale(ErrorScale):
    """exp(features·coefficients + bias), which grows for a row that is unlike all known ones."""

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
        *,
        endless: Collection[str],
        neighbours: HeldOutNeighbours | None = None,
        ignored: Collection[str] = (),
    ) -> tuple["RidgeScale", np.ndarray]:
        """The scale, and its out-of-fold values, from held-out predictions in random order.

        New rows are expected beyond the range of the `endless` columns. The `ignored` columns make
        no row strange.
        """
        surroundings = Surroundings.fit(raw, targets, predicted, dates=endless, ignored=ignored)
        units = targets.units.labels
        is_other_unit = units[:, None] != units[: len(surroundings.landmarks)]
        features, distance = surroundings.describe(raw, predicted, may_meet=is_other_unit)
        errors = np.abs(targets.values - predicted)
        log_errors = np.log(errors + least_error(errors))

        def fit_with(neighbours: HeldOutNeighbours | None) -> tuple[Clues, _RidgeFit]:
            clues, more = Clues.fit(raw, predicted, neighbours=neighbours, endless=endless)
            return clues, _ridge(np.hstack([features, more]), log_errors, folds=units % _FOLDS)

        clues, ridge = fit_with(neighbours)
        if neighbours and Neighbourhood.is_misread(ridge.coefficients):
            clues, ridge = fit_with(None)
        ridge = _stretched(ridge, errors)
        scale = cls(
            surroundings=surroundings,
            coefficients=ridge.coefficients,
            bias=ridge.bias,
            edge=float(np.quantile(distance, 0.99)),
            deviation=targets.kind.deviation(targets.values),
            clues=clues,
        )
        return scale, scale._expected(ridge.out_of_fold, distance)

    def __call__(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        expected = np.empty(len(raw))
        for part in slices(len(raw), _ROWS_AT_ONCE):
            features, distance = self.surroundings.describe(raw[part], predicted[part])
            if self.clues:
                features = np.hstack([features, self.clues.describe(raw[part], predicted[part])])
            expected[part] = self._expected(features @ self.coefficients + self.bias, distance)
        return expected

    def _expected(self, logarithm: np.ndarray, distance: np.ndarray) -> np.ndarray:
        strangeness = np.square(np.expm1(-np.maximum(distance - self.edge, 0)))  # from 0 to 1
        return np.hypot(np.exp(logarithm), strangeness * self.deviation)


def least_error(errors: np.ndarray) -> float:
    """What is added to errors before their logarithm is taken, or lucky hits would rule the fit."""
    return 0.2 * float(np.median(errors) or errors.mean() or 1)


class _RidgeFit(NamedTuple):
    coefficients: np.ndarray
    bias: float
    out_of_fold: np.ndarray


def _ridge(features: np.ndarray, y: np.ndarray, *, folds: np.ndarray) -> _RidgeFit:
    """Ridge regression, at the penalty whose out-of-fold values are best."""
    centre = features.mean(axis=0)
    mean = y.mean()
    X = features - centre
    y = y - mean

    def solutions(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """A column of coefficients for each penalty."""
        values, vectors = np.linalg.eigh(gram)
        return vectors @ ((vectors.T @ moments)[:, None] / (values[:, None] + _PENALTIES))

    gram = X.T @ X
    moments = X.T @ y
    out_of_fold = np.empty((len(y), len(_PENALTIES)))
    for fold in np.unique(folds):
        rows = folds == fold
        own = X[rows]
        out_of_fold[rows] = own @ solutions(gram - own.T @ own, moments - own.T @ y[rows])

    best = np.square(out_of_fold - y[:, None]).sum(axis=0).argmin()
    coefficients = solutions(gram, moments)[:, best]
    bias = float(mean - centre @ coefficients)
    return _RidgeFit(coefficients, bias, out_of_fold=mean + out_of_fold[:, best])


def _stretched(ridge: _RidgeFit, errors: np.ndarray) -> _RidgeFit:
    """With the contrasts between rows that give the best intervals.

    A fit of the errors' logarithms understates those contrasts.
    """
    middle = float(ridge.out_of_fold.mean())
    contrasts = ridge.out_of_fold - middle
    stretch = min(_STRETCHES, key=lambda factor: _misfit(errors, np.exp(factor * contrasts)))
    return _RidgeFit(
        coefficients=stretch * ridge.coefficients,
        bias=middle + stretch * (ridge.bias - middle),
        out_of_fold=middle + stretch * contrasts,
    )


def _misfit(errors: np.ndarray, expected: np.ndarray) -> float:
    """The pinball loss of 90% intervals in proportion to `expected`."""
    excess = errors - expected * np.quantile(errors / expected, 0.9)
    return float(np.maximum(0.9 * excess, -0.1 * excess).mean())
