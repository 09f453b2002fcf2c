"""What a row's nearest training rows, under the model's own kernel, say about its error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.threads import slices, spread

_NEIGHBOUR_COUNTS = np.array([1, 4, 16])
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Encoded training rows as a `reference`, with their `targets`.

    Errors that are smaller than `least` count as alike.
    """

    encoder: Encoder
    kernel: Kernel
    reference: Rows
    targets: np.ndarray
    least: float

    def describe(
        self, raw: Rows, predicted: np.ndarray, may_meet: np.ndarray | None = None
    ) -> np.ndarray:
        """Nine features of each row: three means, over its nearest 1, 4 and 16 reference rows.

        The means are of the gap from their targets to the prediction, of their distance, and of
        the spread among their targets. Each is given as its logarithm. `may_meet`, of shape
        (rows, reference rows), rules some neighbours out.
        """
        rows = self.encoder.transform(raw)
        count = min(_NEIGHBOUR_COUNTS[-1], len(self.targets) - 1)
        nearest, similarities = self._nearest(rows, count, may_meet)

        distances = -np.log(np.clip(similarities / self.kernel.diagonal(rows)[:, None], 1e-30, 1))
        gaps = self.targets[nearest] - predicted[:, None]
        spreads = np.abs(gaps - gaps.mean(axis=1, keepdims=True))

        counts = np.minimum(_NEIGHBOUR_COUNTS, count)
        means = [
            each.cumsum(axis=1)[:, counts - 1] / counts
            for each in (np.abs(gaps) + self.least, distances + 0.01, spreads + self.least)
        ]
        return np.log(np.hstack(means))

    @staticmethod
    def is_misread(coefficients: np.ndarray) -> bool:
        """Whether a fit whose last `coefficients` are those of `describe` has found a leak.

        Neighbours that disagree never make a row surer. But among a few alike rows, the others'
        errors are smaller where a row's own is left out and large, which new rows will not repeat.
        """
        of_gaps, _, of_spreads = coefficients[-3 * len(_NEIGHBOUR_COUNTS) :].reshape(3, -1)
        return bool(of_gaps.sum() + of_spreads.sum() < 0)

    def _nearest(
        self, rows: Rows, count: int, may_meet: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of each row's `count` neighbours, nearest first, and its kernel values."""
        nearest = np.empty((len(rows), count), np.intp)
        similarities = np.empty((len(rows), count))

        def find(part: slice) -> None:
            for batch in slices(part.stop - part.start, _ROWS_AT_ONCE):
                block = self.kernel.block(rows[part][batch], self.reference, np.float32)
                if may_meet is not None:
                    block = block * may_meet[part][batch]
                unordered = np.argpartition(block, -count)[:, -count:]
                order = np.argsort(-np.take_along_axis(block, unordered, axis=1))
                ordered = np.take_along_axis(unordered, order, axis=1)
                nearest[part][batch] = ordered
                similarities[part][batch] = np.take_along_axis(block, ordered, axis=1)

        spread(find, rows=len(rows), work_per_row=10 * len(self.targets))
        return nearest, similarities


class HeldOutNeighbours(NamedTuple):
    """A neighbourhood, and which of its rows each held-out row `may_meet` without a leak."""

    neighbourhood: Neighbourhood
    may_meet: np.ndarray
