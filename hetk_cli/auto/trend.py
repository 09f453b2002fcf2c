"""A linear mean function along time (GPML, section 2.7). Unlike a kernel's effect, it goes on."""

from dataclasses import dataclass

import numpy as np
import scipy

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.gp.likelihoods import Likelihood, Link, Loss, Normal
from hetk_cli.encoding.rows import Index
from hetk_cli.storable import storable

_PENALTY = 3.0  # in rows, on the other columns' effects


@storable
@dataclass(frozen=True, eq=False)
class Trend:
    """Its `heights` at the knots of the number `clock`."""

    clock: int
    heights: np.ndarray

    @classmethod
    def fit(cls, clock: int, feature_map: FeatureMap, features: Features, sites: Normal) -> "Trend":
        """By least squares beside all other columns, whose drift is then not taken for a trend."""
        knots, places = feature_map.knots[clock].knots, features.numbers
        straight = (knots - knots[0]) / (knots[-2] - knots[0]) - 0.5
        times = cls(clock, straight)(features)[:, 0]
        others = (places - places.mean(axis=0)) / (places.std(axis=0) + 1e-9)
        is_apart = np.abs(others.T @ (times - times.mean())) < 0.8 * len(times) * times.std()
        levels = [
            scipy.sparse.csr_array((np.ones(len(c)), c, np.arange(len(c) + 1)))
            for c in features.codes.T.astype(np.intp)
        ]
        # The slope and the intercept are scaled up, so that the penalty leaves them alone.
        free = scipy.sparse.csr_array(
            np.column_stack([30 * times, np.full(len(times), 10), others[:, is_apart]])
        )
        roots = sites.variances**-0.5 / np.sqrt(np.mean(1 / sites.variances))
        matrix = scipy.sparse.hstack([free, *levels]).multiply(roots[:, None]).tocsr()
        solution = scipy.sparse.linalg.lsqr(matrix, roots * sites.means[:, 0], _PENALTY**0.5)[0]
        return cls(clock, 30 * solution[0] * straight)

    def __call__(self, features: Features) -> np.ndarray:
        places = features.numbers[:, self.clock, None]
        return np.interp(places, np.arange(len(self.heights)), self.heights)


class WithOffsets(Likelihood):
    """Another likelihood, of f + `offsets`."""

    def __init__(self, inner: Likelihood, offsets: np.ndarray) -> None:
        self.inner, self.offsets = inner, offsets
        self.size, self.has_fixed_sites = inner.size, inner.has_fixed_sites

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
