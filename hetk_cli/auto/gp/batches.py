"""The rows of each step. Kinds of batch take turns, since each shows what the others miss."""

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.hyperparameters import Hyperparameters
from hetk_cli.auto.gp.leave_out import Batch
from hetk_cli.auto.tuning import TUNING
from hetk_cli.data.roles.likelihood import WITH_LOG_LINK
from hetk_cli.targets.targets import Targets

_CANDIDATES = 64
_CENTRES_AT_ONCE = 4


class Batches:
    """Draws from a random pool of the `rows`."""

    def __init__(
        self, features: Features, targets: Targets, rows: np.ndarray, rng: np.random.Generator
    ) -> None:
        room = np.clip(TUNING.pool_cells // len(features.layout.names), *TUNING.pool_rows)
        self.rows, self.rng = len(rows), rng
        self.pool = rng.permutation(rows)[:room].copy()  # a view would keep all rows alive
        self.features, self.weights = features[self.pool], targets.row_weights[self.pool]
        units = targets[self.pool].units
        # Short periods would teach the kernel to bridge short gaps, and new rows lie far ahead.
        labels = units.turns(TUNING.periods, 0) if units.are_periods else units.labels
        self.units = None if units.are_rows else labels
        values = targets.values[self.pool]
        has_events = targets.likelihood in WITH_LOG_LINK  # which are then a class of their own
        self.labels = values if targets.classes else (has_events & (values > 0)).astype(np.intp)
        self.waiting, self.visits, self.drawn = self.pool[:0], np.zeros(len(self.pool)), 0
        # Common classes are thinned out, so that a batch holds more of the rare ones.
        self.counts = counts = np.bincount(self.labels)
        rare = np.quantile(counts[counts > 0], 0.25, method="lower")
        least = min(1, max(2 * TUNING.batch_rows[1] / len(self.pool), TUNING.least_chance))
        self.chances = np.clip(np.sqrt(rare / counts[self.labels]), least, 1)
        columns = self.features.codes.T
        self.sparse = [
            c for c in columns if np.count_nonzero(np.bincount(c)) > TUNING.sparse_levels
        ]

    def draw(self, step: int, size: int, parameters: Hyperparameters) -> Batch:
        if step % 4 == 2 and self.sparse:
            return self._batch(self._of_levels(size, self.sparse[step // 4 % len(self.sparse)]))
        if step % 2 and step > TUNING.random_steps:
            return self._batch(self._neighbours(size, parameters))
        if len(self.counts) * TUNING.rows_of_a_class > 2 * size:
            return self._batch(self._of_classes(size))
        return self._batch(at := self._random(size), 1 / self.chances[at])

    def _batch(self, at: np.ndarray, factors: np.ndarray | float = 1.0) -> Batch:
        units = None if self.units is None else self.units[at]
        return Batch(self.pool[at], self.features[at], self.weights[at] * factors, units)

    def _random(self, size: int) -> np.ndarray:
        """These show the broad shape."""
        if len(self.waiting) < size:
            self.waiting = self.rng.permutation(self._thinned())
        batch, self.waiting = np.split(self.waiting, [size])
        return batch

    def _neighbours(self, size: int, parameters: Hyperparameters) -> np.ndarray:
        """Those of one row show the detail."""
        if len(self.pool) <= size:
            return np.arange(len(self.pool))
        if not self.drawn % _CENTRES_AT_ONCE:
            self.centres = self.rng.choice(self._thinned(), _CANDIDATES)
            kernel = parameters.kernel().first
            self.similarity = kernel.block(self.features, self.features[self.centres], np.float32)
        self.drawn += 1
        # The least visited, or rows in sparse regions would seldom be in a batch.
        similarity = self.similarity[:, self.visits[self.centres].argmin()]
        untied = similarity * self.rng.uniform(1, 1.001, len(similarity))
        nearest = np.argpartition(-untied, size)[:size]
        self.visits[nearest] += 1
        return nearest

    def _of_levels(self, size: int, codes: np.ndarray) -> np.ndarray:
        """All rows of some levels. Other batches seldom hold two rows of a rare one."""
        turns = self.rng.random(int(codes.max()) + 1)[codes] + 1e-9 * self.rng.random(len(codes))
        return np.argsort(turns)[:size]

    def _of_classes(self, size: int) -> np.ndarray:
        """Several rows each of some classes, where random rows would seldom share one."""
        chances = TUNING.rows_of_a_class / self.counts[self.labels]
        kept = np.flatnonzero(self.rng.random(len(self.pool)) < chances)
        return kept[self._of_levels(size, self.labels[kept])]

    def _thinned(self) -> np.ndarray:
        return np.flatnonzero(self.rng.random(len(self.pool)) < self.chances)
