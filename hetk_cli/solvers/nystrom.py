"""Nyström features Φ = K[:, centres]·T, with ΦΦᵀ ≈ K. Φ itself is never stored.

They precondition the exact iterative solvers, and are the model where the user asks for centres.
"""

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.solvers.gram import checked_diagonal

_CHUNK = 2**21  # kernel values at a time
_RANK_CUTOFF = 1e-7  # `moments` squares the condition number, so weaker directions would be noise
BYTES_PER_SQUARED_CENTRE = 56


class Nystrom:
    def __init__(self, kernel: Kernel, rows: Rows, centres: int, seed: int = 0) -> None:
        self.kernel, self.rows = kernel, rows
        checked_diagonal(kernel, rows)
        self.index = np.sort(np.random.default_rng(seed).permutation(_distinct(rows))[:centres])
        self.centres = rows[self.index]
        values, vectors = np.linalg.eigh(kernel.block(self.centres, self.centres))
        strong = values > max(_RANK_CUTOFF * values[-1], 0)
        self.whitening = vectors[:, strong] / np.sqrt(values[strong])

    @classmethod
    def preconditioner(cls, kernel: Kernel, rows: Rows, memory: float) -> "Nystrom":
        """As many centres as cost about a few products with the full matrix to set up."""
        affordable = np.sqrt(memory / BYTES_PER_SQUARED_CENTRE)
        return cls(kernel, rows, int(max(1, min(8 * np.sqrt(len(rows)), affordable, 2000))))

    def project(self, v: np.ndarray) -> np.ndarray:
        """Φᵀv"""
        return self.whitening.T @ self.kernel.product(self.centres, self.rows, v)

    def expand(self, w: np.ndarray) -> np.ndarray:
        """Φw"""
        return self.kernel.product(self.rows, self.centres, self.whitening @ w)

    def times(self, v: np.ndarray) -> np.ndarray:
        return self.expand(self.project(v))

    def moments(self, weights: np.ndarray) -> np.ndarray:
        """Φᵀ·diag(weights)·Φ"""
        total = np.zeros((len(self.centres),) * 2)
        counted = np.flatnonzero(weights)
        step = _CHUNK // len(self.centres)
        for start in range(0, len(counted), step):
            chunk = counted[start : start + step]
            block = self.kernel.block(self.rows[chunk], self.centres)
            block *= np.sqrt(weights[chunk])[:, None]
            total += block.T @ block
        return self.whitening.T @ total @ self.whitening


def _distinct(rows: Rows) -> np.ndarray:
    """Where each distinct row first occurs, so that repeating a row changes no centre."""
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(rows))
    if rows.onehot is not None:
        hashes = rows.onehot @ rng.random(rows.onehot.shape[1])
    for column in (*rows.numbers.T, *rows.codes.T):
        hashes += rng.random() * column
    return np.sort(np.unique(hashes, return_index=True)[1])
