"""A trained network."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import slices, spread
from hetk_cli.storable import storable
from hetk_cli.targets.scores import log_softmax

_ROWS_AT_ONCE = 4096


@storable
@dataclass(frozen=True, eq=False)
class Embedding:
    """Which lines of the first layer's table belong to what.

    A number has one for each knot, from its entry in `starts`. Each column of codes has a lookup
    in `slots`, whose last entry serves any higher code. The n-grams of `vocabularies` come last.
    """

    starts: np.ndarray
    slots: tuple[np.ndarray, ...]
    vocabularies: tuple[np.ndarray, ...] = ()

    @property
    def lines(self) -> int:
        """About how many the table has."""
        own = *self.slots, *self.vocabularies
        return int(self.starts.max(initial=0)) + sum(map(len, own))

    def slots_of(self, codes: np.ndarray) -> np.ndarray:
        flat, offsets, lasts = self._flat
        return flat.take(np.minimum(codes, lasts) + offsets)

    def ngrams_of(self, features: Features) -> Any:
        """A CSR array, with a column for each n-gram of the vocabularies."""
        from scipy.sparse import hstack

        texts = zip(features.ngrams, self.vocabularies, strict=True)
        return hstack([own.vectors[own.which][:, known] for own, known in texts], "csr")

    @cached_property
    def _flat(self) -> tuple[np.ndarray, ...]:
        sizes = np.array([len(each) for each in self.slots], np.int32)
        flat = np.concatenate([sizes[:0], *self.slots], dtype=np.int32)
        return flat, sizes.cumsum(dtype=np.int32) - sizes, sizes - 1


@storable
@dataclass(frozen=True, eq=False)
class Network(Predictor):
    """centre + scale·last·relu(… relu(relu(Σ table[…] + biases[0])·hidden[0] + biases[1]) …)

    The weights are kept as float16, which halves the file. `is_softmax` makes log-probabilities.
    """

    embedding: Embedding
    table: np.ndarray
    hidden: np.ndarray  # (layers, width, width)
    biases: np.ndarray  # (layers + 1, width)
    last: np.ndarray  # (outputs, width)
    centre: np.ndarray
    scale: float
    is_softmax: bool = False
    is_calibrated: bool = False

    def __post_init__(self) -> None:
        """The compiled loop checks no bounds."""
        (lines, width), layers = self.table.shape, len(self.hidden)
        used = np.concatenate([[0], self.embedding.starts, *self.embedding.slots])
        shapes = self.hidden.shape[1:], self.biases.shape, self.last.shape[1]
        if shapes != ((width, width), (layers + 1, width), width) or width % 64:
            raise ValueError("The layers do not fit together.")
        if used.min() < 0 or used.max() >= lines:
            raise ValueError("The table lacks some lines.")

    def scores(self, rows: Any) -> np.ndarray:
        out = np.empty((len(rows), len(self.last)), np.float32)
        if len(rows) <= _ROWS_AT_ONCE // 16:
            self._fill(rows, out)
        else:
            spread(lambda part: self._fill(rows[part], out[part]), len(rows), self.cost_per_row())
        scores = (self.centre + self.scale * out.astype(np.float64))[:, None]
        return log_softmax(scores) if self.is_softmax else scores

    def cost_per_row(self) -> float:
        lines = 2 * len(self.embedding.starts) + len(self.embedding.slots)
        return (self.hidden.size / 2 + lines * self.table.shape[1]) / 20

    @cached_property
    def _float32(self) -> Any:
        parts = self.table, self.hidden, self.biases, self.last
        return tuple(np.ascontiguousarray(each, np.float32) for each in parts)

    def _fill(self, features: Features, out: np.ndarray) -> None:
        if features.ngrams and len(out) > _ROWS_AT_ONCE:
            for part in slices(len(out), _ROWS_AT_ONCE):
                self._fill(features[part], out[part])
            return
        table, layers, starts = self._float32[0], self._float32[1:], self.embedding.starts
        places, slots = features.numbers, self.embedding.slots_of(features.codes)
        of_text = table[:0]
        if features.ngrams:
            ngrams = self.embedding.ngrams_of(features)
            of_text = ngrams @ table[len(table) - ngrams.shape[1] :]
        if not is_little_work(len(out)):
            from hetk_cli.network.loops import forward

            scratch = np.empty((2, width := table.shape[1]), np.float32), np.empty(width, np.uintp)
            forward(table, starts, places, slots, of_text, *layers, *scratch, out)
            return
        at, shares = starts + places.astype(np.intp), (places % 1.0).astype(np.float64)[..., None]
        units = (table[at] * (1 - shares) + table[at + 1] * shares).sum(axis=1)
        units += table[slots].sum(axis=1) + (of_text if features.ngrams else 0)
        for weights, bias in zip([*self.hidden, self.last.T], self.biases, strict=True):
            units = np.maximum(units + bias, 0) @ weights
        out[:] = units
