"""What a row's nearest training rows, under the model's own kernel, say about its error."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.threads import slices, spread
from hetk_cli.storable import storable

_COUNTS = np.array([1, 4, 16])
_ROWS_AT_ONCE = 256


@storable
@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Encoded training rows, with their `targets`. Errors under `least` count as alike."""

    encoder: Encoder
    kernel: Kernel
    reference: Rows
    targets: np.ndarray
    least: float

    @staticmethod
    def is_misread(coefficients: np.ndarray) -> bool:
        """Whether a fit whose last `coefficients` are those of `describe` has found a leak.

        Neighbours that disagree never make a row surer. But among a few alike rows, the others'
        errors are smaller where a row's own is left out and large, which new rows will not repeat.
        """
        of_gaps, _, of_spreads = coefficients[-3 * len(_COUNTS) :].reshape(3, -1)
        return bool(of_gaps.sum() + of_spreads.sum() < 0)

    def describe(
        self, raw: Rows, predicted: np.ndarray, may_meet: np.ndarray | None = None
    ) -> np.ndarray:
        """Logarithms: of how far the nearest rows are, and their targets from the prediction."""
        rows, most = self.encoder.transform(raw), min(_COUNTS[-1], len(self.targets) - 1)
        nearest, values = np.empty((len(raw), most), np.intp), np.empty((len(raw), most))

        def find(part: slice) -> None:
            for at in slices(part.stop - part.start, _ROWS_AT_ONCE):
                block = self.kernel.block(rows[part][at], self.reference, np.float32)
                block = block if may_meet is None else block * may_meet[part][at]
                some = np.argpartition(block, -most)[:, -most:]
                order = np.argsort(-np.take_along_axis(block, some, 1))
                nearest[part][at] = np.take_along_axis(some, order, 1)
                values[part][at] = np.take_along_axis(block, nearest[part][at], 1)

        spread(find, len(raw), 10 * len(self.targets))
        distances = -np.log(np.clip(values / self.kernel.diagonal(rows)[:, None], 1e-30, 1))
        gaps, counts = self.targets[nearest] - predicted[:, None], np.minimum(_COUNTS, most)
        spreads = np.abs(gaps - gaps.mean(axis=1, keepdims=True))
        parts = np.abs(gaps) + self.least, distances + 0.01, spreads + self.least
        return np.log(np.hstack([each.cumsum(axis=1)[:, counts - 1] / counts for each in parts]))
