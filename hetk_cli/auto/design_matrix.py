"""The matrix of a linear model, and its solver for any objective."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from hetk_cli.auto.objectives import Objective

_PENALTY_ON_BIAS = 1e-3
_MOST_ITERATIONS = 40
_SETTLED = 0.02  # twice a step's gain, in nats


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """A `dense` and a `sparse` block of float32 columns.

    Its *weights* have the shape (1 + columns, outputs). The first line is the bias.
    """

    dense: np.ndarray
    sparse: Any  # a CSR array

    @classmethod
    def of_dense(cls, matrix: np.ndarray) -> "DesignMatrix":
        no_columns = scipy.sparse.csr_array((len(matrix), 0), dtype=np.float32)
        return cls(dense=matrix.astype(np.float32), sparse=no_columns)

    def __getitem__(self, rows: np.ndarray) -> "DesignMatrix":
        return replace(self, dense=self.dense[rows], sparse=self.sparse[rows])

    def zero_weights(self, outputs: int) -> np.ndarray:
        return np.zeros((1 + self.dense.shape[1] + self.sparse.shape[1], outputs))

    def outputs(self, weights: np.ndarray) -> np.ndarray:
        """The matrix times the weights, of shape (outputs, rows)."""
        bias, on_dense, on_sparse = np.split(
            weights.astype(np.float32), [1, 1 + self.dense.shape[1]]
        )
        return (bias + self.dense @ on_dense + self.sparse @ on_sparse).T

    def solve(
        self,
        objective: Objective,
        *,
        offsets: np.ndarray,
        penalty: float | np.ndarray,
        guess: np.ndarray,
    ) -> np.ndarray:
        """The weights w that minimise objective(offsets + outputs(w)) + Σ penalty·w²/2.

        The method is nonlinear conjugate gradients (Polak and Ribière, 1969), with one Newton step
        along each direction. `penalty` may have an entry for each column.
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

    def _transposed_times(self, values: np.ndarray) -> np.ndarray:
        return np.vstack([values.sum(axis=0), self.dense.T @ values, self.sparse.T @ values])
