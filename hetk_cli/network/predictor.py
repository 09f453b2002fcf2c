"""A trained network."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hetk_cli.models.predictors import Predictor
from hetk_cli.network.embedding import Embedding
from hetk_cli.network.inputs import NetworkRows
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import slices, spread
from hetk_cli.targets.scores import log_softmax

_ROWS_AT_ONCE = 4096
_FEW_ROWS = 256  # that one thread scores sooner than several could start


@dataclass(frozen=True, eq=False)
class Network(Predictor):
    """centre + scale·last·relu(… relu(relu(Σ table[…] + biases[0])·hidden[0] + biases[1]) …)

    The weights are kept as float16, which halves the file. `is_softmax` makes log-probabilities.
    """

    embedding: Embedding
    table: np.ndarray  # (lines, width)
    hidden: np.ndarray  # (layers, width, width)
    biases: np.ndarray  # (layers + 1, width)
    last: np.ndarray  # (outputs, width)
    centre: np.ndarray
    scale: float
    is_softmax: bool = False
    is_calibrated: bool = False

    def __post_init__(self) -> None:
        # The compiled loop checks no bounds.
        lines, width = self.table.shape
        shapes = self.hidden.shape[1:], self.biases.shape, self.last.shape[1]
        if shapes != ((width, width), (len(self.hidden) + 1, width), width) or width % 64:
            raise ValueError("The layers do not fit together.")
        used = np.concatenate([[0], self.embedding.starts, *self.embedding.slots])
        if used.min() < 0 or used.max() >= lines:
            raise ValueError("The table lacks some lines.")

    def scores(self, rows: Any) -> np.ndarray:
        out = np.empty((len(rows), len(self.last)), np.float32)
        if len(rows) <= _FEW_ROWS:
            self._fill(rows, out)
        else:
            spread(lambda part: self._fill(rows[part], out[part]), len(rows), self.cost_per_row())
        scores = (self.centre + self.scale * out.astype(np.float64))[:, None]
        return log_softmax(scores) if self.is_softmax else scores

    def cost_per_row(self) -> float:
        lines = 2 * len(self.embedding.starts) + len(self.embedding.slots)
        return (self.hidden.size / 2 + lines * self.table.shape[1]) / 20

    @cached_property
    def _in_float32(self) -> tuple[np.ndarray, ...]:
        weights = self.table, self.hidden, self.biases, self.last
        return tuple(np.ascontiguousarray(each, np.float32) for each in weights)

    def _fill(self, rows: NetworkRows, out: np.ndarray) -> None:
        """Write the last layer's outputs into `out`, of shape (rows, outputs)."""
        if rows.ngrams and len(out) > _ROWS_AT_ONCE:
            for part in slices(len(out), _ROWS_AT_ONCE):
                self._fill(rows[part], out[part])
            return
        table, hidden, biases, last = self._in_float32
        slots = self.embedding.slots_of(rows.codes)
        of_text = table[:0]
        if rows.ngrams:
            ngrams = self.embedding.ngrams_of(rows)
            of_text = ngrams @ table[len(table) - ngrams.shape[1] :]
        if is_little_work(len(out)):
            out[:] = self._outputs_by_numpy(rows.numbers, slots, of_text)
            return
        from hetk_cli.network.loops import forward

        width = table.shape[1]
        scratch = np.empty((2, width), np.float32), np.empty(width, np.uintp)
        starts = self.embedding.starts
        forward(table, starts, rows.numbers, slots, of_text, hidden, biases, last, *scratch, out)

    def _outputs_by_numpy(
        self, places: np.ndarray, slots: np.ndarray, of_text: np.ndarray
    ) -> np.ndarray:
        """What the compiled loop gives, without the wait for the compiler to load."""
        table = self._in_float32[0]
        below = self.embedding.starts + places.astype(np.intp)
        shares = (places % 1.0).astype(np.float64)[..., None]
        units = (table[below] * (1 - shares) + table[below + 1] * shares).sum(axis=1)
        units += table[slots].sum(axis=1) + (of_text if len(of_text) else 0)
        for weights, bias in zip([*self.hidden, self.last.T], self.biases, strict=True):
            units = np.maximum(units + bias, 0) @ weights
        return units
