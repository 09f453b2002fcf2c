"""The rows of each step. Random ones show the broad shape, and one row's neighbours the detail."""

import numpy as np

from hetk_cli.learnt.features import Features
from hetk_cli.learnt.metric import Metric
from hetk_cli.learnt.pairs import Points, similarities, text_distances

_CANDIDATES = 64
_CENTRES_AT_ONCE = 4


class Batches:
    """Batches from a `pool` of rows, which have these `chances` of being open to a random one."""

    def __init__(
        self, features: Features, pool: np.ndarray, chances: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.features, self.pool, self.chances, self.rng = features[pool], pool, chances, rng
        self.waiting, self.visits, self.drawn = pool[:0], np.zeros(len(pool)), 0

    def plain(self, size: int) -> np.ndarray:
        if len(self.waiting) < size:
            self.waiting = self.rng.permutation(self.pool[self._kept()])
        batch, self.waiting = np.split(self.waiting, [size])
        return batch

    def near(self, size: int, metric: Metric) -> np.ndarray:
        if len(self.pool) <= size:
            return self.pool
        if not self.drawn % _CENTRES_AT_ONCE:
            self.centres = self.rng.choice(self._kept(), _CANDIDATES)
            pair = (
                Points.of([metric], self.features),
                Points.of([metric], self.features[self.centres]),
            )
            self.alike = similarities(0, *pair, text_distances(*pair))
        self.drawn += 1
        # The least visited, or rows in sparse regions would seldom be in a batch.
        alike = self.alike[:, self.visits[self.centres].argmin()]
        untied = alike * self.rng.uniform(1, 1.001, len(alike))
        nearest = np.argpartition(-untied, size)[:size]
        self.visits[nearest] += 1
        return self.pool[nearest]

    def of_levels(self, size: int, column: int) -> np.ndarray:
        """All rows of some levels. Other batches seldom hold two rows of a rare one."""
        codes = self.features.codes[:, column]
        turns = self.rng.random(int(codes.max()) + 1)[codes] + 1e-9 * self.rng.random(len(codes))
        return self.pool[np.argsort(turns)[:size]]

    def _kept(self) -> np.ndarray:
        return np.flatnonzero(self.rng.random(len(self.pool)) < self.chances)
