"""The routes from numbers and codes to a Gram matrix. Only `hetero` uses our kernels.

The tiled routes are the quickest that we could make of one-hot with NumPy and SciPy: half of the
symmetric matrix, on all threads, each tile finished while it is in the cache.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import gen_batches
from sklearn.utils.extmath import safe_sparse_dot

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.elementary import RBF, Linear
from hetk_cli.runtime.threads import limit_threads, thread_count

GAMMA = 0.1
_TILE = 512

GramKernel = Literal["linear", "rbf"]
RouteName = Literal[
    "hetero", "dense", "sparse", "dense-tiled", "sparse-tiled", "row-loop", "naive-loop"
]


@dataclass(frozen=True, eq=False)
class Sample:
    """Random rows, and the Gram matrix that is wanted of them."""

    numbers: np.ndarray
    codes: np.ndarray
    kernel: GramKernel
    dtype: str = "float64"

    @classmethod
    def draw(
        cls, rows: int, numeric: int, levels: Iterable[int], kernel: GramKernel, seed: int
    ) -> "Sample":
        """Standard normal numbers, and codes uniform over each column's `levels`."""
        rng, limits = np.random.default_rng(seed), list(levels)
        numbers = rng.normal(size=(rows, numeric))
        return cls(numbers, rng.integers(limits, size=(rows, len(limits))), kernel)

    def __len__(self) -> int:
        return len(self.codes)

    def head(self, rows: int) -> "Sample":
        return replace(self, numbers=self.numbers[:rows], codes=self.codes[:rows])

    def empty_gram(self) -> np.ndarray:
        return np.empty((len(self), len(self)), self.dtype)

    def one_hot(self) -> Any:
        """CSR, with a column for each level that occurs."""
        count, columns = self.codes.shape
        levels, axes = np.unique(self.codes * columns + np.arange(columns), return_inverse=True)
        ones, starts = np.ones(axes.size, self.dtype), np.arange(count + 1) * columns
        return sparse.csr_matrix((ones, axes.ravel(), starts), (count, len(levels)))

    def features(self) -> Any:
        numbers = sparse.csr_matrix(self.numbers, dtype=self.dtype)
        return sparse.hstack([numbers, self.one_hot()], format="csr")

    def bytes_for(self, route: RouteName) -> float:
        width = self.numbers.shape[1] + (self.one_hot().shape[1] if "dense" in route else 0)
        grams = 2 if route in ("dense", "sparse") else 1  # the library may make a temporary
        return np.dtype(self.dtype).itemsize * len(self) * (grams * len(self) + width)


def hetero(sample: Sample) -> np.ndarray:
    rows = Rows.of(sample.numbers, sample.codes)
    kernel = RBF(gamma=GAMMA) if sample.kernel == "rbf" else Linear()
    return kernel.block(rows, rows, np.dtype(sample.dtype).type)


def dense_tiled(sample: Sample) -> np.ndarray:
    features = sample.features().toarray()
    halved_norms = np.einsum("ij,ij->i", features, features) / 2
    return _by_tiles(sample, halved_norms, lambda i, j: features[i] @ features[j].T)


def sparse_tiled(sample: Sample) -> np.ndarray:
    """The numbers stay dense, for BLAS."""
    numbers, one_hot = sample.numbers.astype(sample.dtype), sample.one_hot()
    strips = {each.start: one_hot[each] for each in gen_batches(len(sample), _TILE)}
    transposed = {start: strip.T.tocsr() for start, strip in strips.items()}

    def dots(i: slice, j: slice) -> np.ndarray:
        tile = safe_sparse_dot(strips[i.start], transposed[j.start], dense_output=True)
        if numbers.size:
            tile += numbers[i] @ numbers[j].T
        return tile

    return _by_tiles(sample, (np.square(numbers).sum(axis=1) + sample.codes.shape[1]) / 2, dots)


def row_loop(sample: Sample) -> np.ndarray:
    """The thesis's implementation: NumPy compares one row with all the others."""
    numbers, codes, gram = sample.numbers, sample.codes, sample.empty_gram()

    def fill(strip: slice) -> None:
        for i in range(strip.start, strip.stop):
            if sample.kernel == "linear":
                gram[i] = numbers @ numbers[i] + (codes == codes[i]).sum(axis=1)
            else:
                squares = np.square(numbers - numbers[i]).sum(axis=1)
                gram[i] = np.exp(-GAMMA * (squares + 2 * (codes != codes[i]).sum(axis=1)))

    _on_threads(fill, gen_batches(len(sample), 64))
    return gram


def naive_loop(sample: Sample) -> np.ndarray:
    """Plain Python, over pairs of rows and their values."""
    rows = list(zip(sample.numbers.tolist(), sample.codes.tolist(), strict=True))
    gram = sample.empty_gram()
    for (i, (x, c)), (j, (z, d)) in combinations_with_replacement(enumerate(rows), 2):
        matches = sum(a == b for a, b in zip(c, d, strict=True))
        if sample.kernel == "linear":
            value = matches + sum(a * b for a, b in zip(x, z, strict=True))
        else:
            value = math.exp(-GAMMA * (math.dist(x, z) ** 2 + 2 * (len(c) - matches)))
        gram[i, j] = gram[j, i] = value
    return gram


ROUTES: dict[RouteName, Callable[[Sample], np.ndarray]] = {
    "hetero": hetero,
    "dense": lambda sample: _by_scikit_learn(sample.features().toarray(), sample.kernel),
    "sparse": lambda sample: _by_scikit_learn(sample.features(), sample.kernel),
    "dense-tiled": dense_tiled,
    "sparse-tiled": sparse_tiled,
    "row-loop": row_loop,
    "naive-loop": naive_loop,
}


def _by_scikit_learn(features: Any, kernel: GramKernel) -> np.ndarray:
    return pairwise_kernels(features, metric=kernel, filter_params=True, gamma=GAMMA)


def _by_tiles(
    sample: Sample, halved_norms: np.ndarray, dots: Callable[[slice, slice], np.ndarray]
) -> np.ndarray:
    gram = sample.empty_gram()

    def fill(corner: tuple[slice, slice]) -> None:
        i, j = corner
        tile = dots(i, j)
        if sample.kernel == "rbf":
            tile -= halved_norms[i, None]
            tile -= halved_norms[j]
            tile *= 2 * GAMMA
            np.exp(tile, out=tile)
        gram[i, j] = tile
        if i != j:
            gram[j, i] = tile.T

    _on_threads(fill, combinations_with_replacement(gen_batches(len(sample), _TILE), 2))
    return gram


def _on_threads(fill: Callable[[Any], None], pieces: Iterable[Any]) -> None:
    with ThreadPoolExecutor(thread_count()) as pool, limit_threads(1):  # BLAS must not fight them
        list(pool.map(fill, pieces))
