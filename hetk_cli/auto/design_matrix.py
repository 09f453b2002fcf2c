"""The linear member's matrix, its solver, and the model that its weights make."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.whitening import warped_by_prior
from hetk_cli.auto.objectives import Objective
from hetk_cli.encoding.base import look_up
from hetk_cli.models.predictors import Predictor

_LEAST_DEVIATION = 0.3  # by which a number is divided, so that a nearly constant one stays small
_PENALTY_ON_BIAS = 1e-3
_MOST_ITERATIONS = 40
_SETTLED = 0.02  # twice a step's gain, in nats


@dataclass(frozen=True, eq=False)
class LinearModel(Predictor):
    """bias + the warped numbers times their `slopes` + the `effects` of each column's codes."""

    rises: np.ndarray
    slopes: np.ndarray
    effects: tuple[np.ndarray, ...]
    bias: np.ndarray

    def scores(self, rows: Any) -> np.ndarray:
        of_numbers = np.einsum("ji,jk->ik", warped_by_prior(self.rises, rows), self.slopes)
        of_levels = sum(look_up(self.effects, rows.codes))
        return (self.bias + of_numbers + of_levels)[:, None]

    def cost_per_row(self) -> float:
        return 10 * (len(self.slopes) + len(self.effects))


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignMatrix:
    """Standardised numbers and one-hot levels.

    Its *weights* have the shape (1 + numbers + levels, outputs). The first line is the bias.
    """

    numbers: np.ndarray
    levels: Any  # a CSR array
    rises: np.ndarray  # of the numbers' warps
    centres: np.ndarray
    scales: np.ndarray
    first_levels: np.ndarray  # the position among the levels at which each column's begin

    @classmethod
    def of(cls, features: Features, feature_map: FeatureMap) -> "DesignMatrix":
        numbers = warped_by_prior(feature_map.rises, features).T.astype(np.float32)
        centres = numbers.mean(axis=0)
        scales = np.maximum(numbers.std(axis=0), _LEAST_DEVIATION)

        codes = features.codes.T.astype(np.intp)
        ends = np.cumsum([0, *(codes.max(axis=1, initial=1) + 1)])
        rows = np.indices(codes.shape)[1].ravel()
        columns = (codes + ends[:-1, None]).ravel()
        ones = np.ones(codes.size, np.float32)
        return cls(
            numbers=(numbers - centres) / scales,
            levels=scipy.sparse.csr_array((ones, (rows, columns)), shape=(len(numbers), ends[-1])),
            rises=feature_map.rises,
            centres=centres,
            scales=scales,
            first_levels=ends[:-1],
        )

    def __getitem__(self, rows: np.ndarray) -> "DesignMatrix":
        return replace(self, numbers=self.numbers[rows], levels=self.levels[rows])

    def zero_weights(self, outputs: int) -> np.ndarray:
        return np.zeros((1 + self.numbers.shape[1] + self.levels.shape[1], outputs))

    def outputs(self, weights: np.ndarray) -> np.ndarray:
        """The matrix times the weights, of shape (outputs, rows)."""
        bias, slopes, effects = np.split(weights.astype(np.float32), [1, 1 + len(self.scales)])
        return (bias + self.numbers @ slopes + self.levels @ effects).T

    def solve(
        self, objective: Objective, *, offsets: np.ndarray, penalty: float, guess: np.ndarray
    ) -> np.ndarray:
        """The weights w that minimise objective(offsets + outputs(w)) + penalty·|w|²/2.

        The method is nonlinear conjugate gradients (Polak and Ribière, 1969), with one Newton step
        along each direction.
        """
        weights = guess
        f = offsets + self.outputs(weights)
        penalties = np.append(_PENALTY_ON_BIAS, np.full(len(weights) - 1, penalty))[:, None]
        direction = np.zeros_like(weights)
        last_gradient = np.zeros_like(weights)
        for _ in range(_MOST_ITERATIONS):
            by_f, curvatures = objective.derivatives(f)
            gradient = self._transposed_times(by_f.T) + penalties * weights
            last_square = np.vdot(last_gradient, last_gradient) or np.inf
            carried = np.vdot(gradient, gradient - last_gradient) / last_square
            direction = max(carried, 0) * direction - gradient
            last_gradient = gradient

            unit = direction / (np.abs(direction).max() or 1)
            change = self.outputs(unit)
            bend = np.vdot(curvatures, change**2) + np.vdot(penalties * unit, unit)
            length = -np.vdot(gradient, unit) / (bend or np.inf)
            weights = weights + length * unit
            f = f + np.float32(length) * change
            if bend * length**2 < _SETTLED * objective.unit:
                break
        return weights

    def to_model(self, weights: np.ndarray) -> LinearModel:
        """The model with these weights, which takes numbers that are not standardised."""
        bias, slopes, *effects = np.split(weights, [1, *(1 + len(self.scales) + self.first_levels)])
        slopes = slopes / self.scales[:, None]
        bias = bias - self.centres @ slopes
        return LinearModel(rises=self.rises, slopes=slopes, effects=tuple(effects), bias=bias)

    def _transposed_times(self, values: np.ndarray) -> np.ndarray:
        return np.vstack([values.sum(axis=0), self.numbers.T @ values, self.levels.T @ values])
