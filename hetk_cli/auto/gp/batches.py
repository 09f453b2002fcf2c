"""The rows of each step of the optimiser.

Four kinds of batch take turns, since each shows what the others miss. Random rows show the broad
shape, and one row's neighbours the detail. Every row of a few levels shows what a rare level is
worth. Several rows each of a few classes serve where random rows would seldom share a class.
"""

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.hyperparameters import Hyperparameters
from hetk_cli.auto.gp.leave_out import Batch
from hetk_cli.auto.tuning import TUNING
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Units

_CANDIDATE_CENTRES = 64
_BATCHES_OF_A_SEARCH = 4  # that share one set of candidates and their kernel values


class Batches:
    """Draws batches from a random *pool* of the `rows`. Its own arrays follow the pool's order."""

    def __init__(
        self, features: Features, targets: Targets, rows: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.row_count = len(rows)
        self._rng = rng
        room = np.clip(TUNING.pool_cells // len(features.layout.names), *TUNING.pool_rows)
        self._pool = rng.permutation(rows)[:room].copy()  # a view would keep all rows alive
        self._features = features[self._pool]
        self._weights = targets.row_weights[self._pool]
        self._units = _left_out_together(targets[self._pool].units)

        self._strata = targets.kind.strata(targets.values[self._pool])
        self._stratum_sizes = np.bincount(self._strata)
        self._chances = _chances_of_rows(self._strata, self._stratum_sizes)
        self._sparse_columns = [
            codes
            for codes in self._features.codes.T
            if np.count_nonzero(np.bincount(codes)) > TUNING.sparse_levels
        ]

        self._waiting = self._pool[:0]  # for a random batch
        self._visits = np.zeros(len(self._pool))  # in batches of neighbours
        self._neighbour_batches = 0

    def draw(self, step: int, size: int, parameters: Hyperparameters) -> Batch:
        """The batch for this step, of about `size` rows."""
        if step % 4 == 2 and self._sparse_columns:
            codes = self._sparse_columns[step // 4 % len(self._sparse_columns)]
            return self._batch(self._of_levels(size, codes))
        if step % 2 and step > TUNING.random_steps:
            return self._batch(self._neighbours(size, parameters))
        if len(self._stratum_sizes) * TUNING.rows_of_a_class > 2 * size:
            return self._batch(self._of_classes(size))
        chosen = self._random(size)
        return self._batch(chosen, factors=1 / self._chances[chosen])

    def _batch(self, chosen: np.ndarray, factors: np.ndarray | float = 1.0) -> Batch:
        return Batch(
            rows=self._pool[chosen],
            features=self._features[chosen],
            weights=self._weights[chosen] * factors,
            units=None if self._units is None else self._units[chosen],
        )

    def _random(self, size: int) -> np.ndarray:
        if len(self._waiting) < size:
            self._waiting = self._rng.permutation(self._thinned())
        chosen, self._waiting = np.split(self._waiting, [size])
        return chosen

    def _neighbours(self, size: int, parameters: Hyperparameters) -> np.ndarray:
        """The rows that are nearest to one row, under the kernel so far."""
        if len(self._pool) <= size:
            return np.arange(len(self._pool))
        if self._neighbour_batches % _BATCHES_OF_A_SEARCH == 0:
            self._centres = self._rng.choice(self._thinned(), _CANDIDATE_CENTRES)
            centres = self._features[self._centres]
            self._similarity = parameters.kernel().first.block(self._features, centres, np.float32)
        self._neighbour_batches += 1

        # The least visited centre, or rows in sparse regions would seldom be in a batch.
        similarity = self._similarity[:, self._visits[self._centres].argmin()]
        untied = similarity * self._rng.uniform(1, 1.001, len(similarity))
        nearest = np.argpartition(-untied, size)[:size]
        self._visits[nearest] += 1
        return nearest

    def _of_levels(self, size: int, codes: np.ndarray) -> np.ndarray:
        """All rows of some random levels of these `codes`."""
        turn_of_level = self._rng.random(int(codes.max()) + 1)
        turns = turn_of_level[codes] + 1e-9 * self._rng.random(len(codes))
        return np.argsort(turns)[:size]

    def _of_classes(self, size: int) -> np.ndarray:
        """Several rows each of some random classes."""
        chances = TUNING.rows_of_a_class / self._stratum_sizes[self._strata]
        kept = np.flatnonzero(self._rng.random(len(self._pool)) < chances)
        return kept[self._of_levels(size, self._strata[kept])]

    def _thinned(self) -> np.ndarray:
        """A random part of the pool, with fewer rows of the common strata."""
        return np.flatnonzero(self._rng.random(len(self._pool)) < self._chances)


def _left_out_together(units: Units) -> np.ndarray | None:
    """A label that the rows share which are left out together; or `None`, if each goes alone."""
    if units.are_rows:
        return None
    # Short periods would teach the kernel to bridge short gaps, and new rows lie far ahead.
    return units.turns(TUNING.periods, seed=0) if units.are_periods else units.labels


def _chances_of_rows(strata: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each row's chance to be open to a random batch, which so holds more of the rare strata."""
    rare_size = np.quantile(sizes[sizes > 0], 0.25, method="lower")
    least = min(1, max(2 * TUNING.batch_rows[1] / len(strata), TUNING.least_chance))
    return np.clip(np.sqrt(rare_size / sizes[strata]), least, 1)
