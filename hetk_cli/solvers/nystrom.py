"""Nyström features Φ = K[:, centres]·T, with ΦΦᵀ ≈ K.

They precondition the exact iterative solvers, and are the model where the user asks for centres.
"""

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.lanes import padded
from hetk_cli.runtime.limits import NEVER, Deadline
from hetk_cli.runtime.threads import slices
from hetk_cli.solvers.gram import checked_diagonal
from hetk_cli.solvers.systems import LARGEST_AT_ONCE, inverse_root

_CHUNK = 2**21  # kernel values at a time
_MOST_GUIDING = 2000
BYTES_PER_SQUARED_CENTRE = 56


def guiding_centres(rows: int, memory: float) -> int:
    """For a preconditioner: as many as cost about a few products with the full matrix to set up."""
    affordable = np.sqrt(memory / BYTES_PER_SQUARED_CENTRE)
    return int(max(1, min(padded(int(7 * np.sqrt(rows))), affordable, _MOST_GUIDING)))


class Nystrom:
    # Directions weaker than this would be noise, since `moments` squares the condition number.
    precision = 1e-7

    def __init__(
        self, kernel: Kernel, rows: Rows, centres: int, seed: int = 0, deadline: Deadline = NEVER
    ) -> None:
        self.kernel, self.rows = kernel, rows
        checked_diagonal(kernel, rows)
        self.index = choose_centres(rows, centres, np.random.default_rng(seed))
        self.centres = rows[self.index]
        self.whitening = self._whitened(kernel.block(self.centres, self.centres), deadline)

    def project(self, v: np.ndarray) -> np.ndarray:
        """Φᵀv"""
        return self.whitening.T @ self.kernel.product(self.centres, self.rows, v)

    def expand(self, w: np.ndarray) -> np.ndarray:
        """Φw"""
        return self.kernel.product(self.rows, self.centres, self.whitening @ w)

    def times(self, v: np.ndarray, deadline: Deadline = NEVER) -> np.ndarray:
        deadline.check()
        return self.expand(self.project(v))

    def diagonal(self, deadline: Deadline = NEVER) -> np.ndarray:
        """Of ΦΦᵀ, roughly: the mean of a sample stands for all rows."""
        sample = self.rows[np.random.default_rng(1).integers(len(self.rows), size=256)]
        held = np.square(self.kernel.block(sample, self.centres) @ self.whitening).sum()
        return self.kernel.diagonal(self.rows) * held / (self.kernel.diagonal(sample).sum() or 1)

    def moments(self, row_weights: np.ndarray, deadline: Deadline = NEVER) -> np.ndarray:
        """Φᵀ·diag(row_weights)·Φ"""
        count, counted = len(self.centres), np.flatnonzero(row_weights)
        total, step = np.zeros((count, count)), max(_CHUNK // count, 256)
        for part in slices(len(counted), step):
            deadline.check()
            block = self.kernel.block(self.rows[counted[part]], self.centres)
            block *= np.sqrt(row_weights[counted[part]])[:, None]
            total += block.T @ block
        out = np.empty((self.whitening.shape[1],) * 2)
        for part in slices(len(out), step):
            deadline.check()
            out[part] = self.whitening[:, part].T @ total @ self.whitening
        return out

    def _whitened(self, matrix: np.ndarray, deadline: Deadline) -> np.ndarray:
        """T. Weak directions are dropped or, where finding them would take long, damped."""
        if len(matrix) > LARGEST_AT_ONCE:
            return inverse_root(matrix, self.precision / 10, deadline)
        values, vectors = np.linalg.eigh(matrix)
        strong = values > max(self.precision * values[-1], 0)
        return vectors[:, strong] / np.sqrt(values[strong])


def choose_centres(rows: Rows, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` random rows among the distinct ones, so that repeating a row changes none."""
    salts, hashes = np.random.default_rng(0), np.zeros(len(rows))
    if rows.onehot is not None:
        hashes = rows.onehot @ salts.random(rows.onehot.shape[1])
    for column in (*rows.numbers.T, *rows.codes.T):
        hashes += salts.random() * column.astype(np.float64)
    return np.sort(rng.permutation(np.sort(np.unique(hashes, return_index=True)[1]))[:count])
