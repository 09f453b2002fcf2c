"""A linear mean function along time (GPML, section 2.7). Unlike a kernel's effect, it goes on."""

from dataclasses import dataclass

import numpy as np
import scipy

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.gp.likelihoods import Likelihood, Loss, Normal
from hetk_cli.auto.link import Link
from hetk_cli.encoding.one_hot import indicators
from hetk_cli.encoding.rows import Index

_PENALTY = 3.0  # in rows, on the other columns' effects
_MOST_CORRELATION = 0.8  # with time, of a column that may explain a part of the trend away
# The columns of the slope and the intercept are scaled up, so that the penalty leaves them alone.
_SCALE_OF_SLOPE = 30
_SCALE_OF_INTERCEPT = 10


@dataclass(frozen=True, eq=False)
class Trend:
    """A straight line in time, given by its `heights` at the knots of the number `clock`."""

    clock: int
    heights: np.ndarray

    @classmethod
    def fit(cls, clock: int, feature_map: FeatureMap, features: Features, sites: Normal) -> "Trend":
        """Fit the line by weighted least squares.

        All other columns are fitted beside it, so that their drift is not taken for a trend.
        """
        knots = feature_map.knots[clock].knots
        straight = (knots - knots[0]) / (knots[-2] - knots[0]) - 0.5  # the last knot is far ahead
        times = cls(clock, straight)(features)[:, 0]

        root_weights = sites.variances**-0.5 / np.sqrt(np.mean(1 / sites.variances))
        matrix = _design_matrix(times, features).multiply(root_weights[:, None]).tocsr()
        weighted = root_weights * sites.means[:, 0]
        solution = scipy.sparse.linalg.lsqr(matrix, weighted, damp=_PENALTY**0.5)[0]
        return cls(clock, heights=_SCALE_OF_SLOPE * solution[0] * straight)

    def __call__(self, features: Features) -> np.ndarray:
        """The line's height at each row, of shape (rows, 1)."""
        places = features.numbers[:, self.clock, None]
        return np.interp(places, np.arange(len(self.heights)), self.heights)


def _design_matrix(times: np.ndarray, features: Features) -> "scipy.sparse.sparray":
    """Columns for time, the intercept, the numbers that differ from time, and the levels."""
    places = features.numbers
    others = (places - places.mean(axis=0)) / (places.std(axis=0) + 1e-9)
    with_time = np.abs(others.T @ (times - times.mean()))
    is_apart = with_time < _MOST_CORRELATION * len(times) * times.std()
    intercept = np.full(len(times), _SCALE_OF_INTERCEPT)
    numbers = np.column_stack([_SCALE_OF_SLOPE * times, intercept, others[:, is_apart]])
    codes = features.codes.T.astype(np.intp)
    levels = [indicators(column, width=column.max() + 1) for column in codes]
    return scipy.sparse.hstack([scipy.sparse.csr_array(numbers), *levels])


class WithOffsets(Likelihood):
    """Another likelihood, of f + `offsets`."""

    def __init__(self, inner: Likelihood, offsets: np.ndarray) -> None:
        self.inner = inner
        self.offsets = offsets
        self.size = inner.size
        self.has_fixed_sites = inner.has_fixed_sites

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        means, variances = self.inner.sites(rows, theta)
        return Normal(means - self.offsets[rows], variances)

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        return self.inner.loss(rows, weights, self._shifted(rows, cavity), theta)

    def link(self, theta: np.ndarray) -> Link:
        return self.inner.link(theta).without_ceiling()

    def through_sites(self, by_log_variances: np.ndarray) -> np.ndarray:
        return self.inner.through_sites(by_log_variances)

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        self.inner.update_sites(rows, self._shifted(rows, cavity))

    def learn_dispersion(self, rows: Index, cavity: Normal) -> None:
        self.inner.learn_dispersion(rows, self._shifted(rows, cavity))

    def _shifted(self, rows: Index, cavity: Normal) -> Normal:
        return Normal(cavity.means + self.offsets[rows], cavity.variances)
