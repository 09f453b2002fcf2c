"""Raw rows become the rows that a kernel sees, under one of three encodings."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from hetk_cli.encoding.folds import assign_folds, most_folds
from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.encoding.scaling import Scaler, Scaling
from hetk_cli.encoding.schema import FIRST_LEVEL, UNSEEN
from hetk_cli.encoding.targets import Targets

EncodingName = Literal["hetero", "ohe", "target"]
_CROSS_FIT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Encoder:
    """What was learnt from the training rows.

    `lookups` has an array for each categorical column, indexed by code: the one-hot column for
    `ohe`, the encoded values for `target`. Codes beyond it were not seen in training.
    """

    name: EncodingName
    scaler: Scaler
    lookups: tuple[np.ndarray, ...] = ()

    def transform(self, raw: Rows) -> Rows:
        if self.name == "target" and self.lookups:
            numbers = np.hstack([raw.numbers, *_look_up(self.lookups, raw.codes)])
            return _all_numeric(self.scaler.transform(numbers), raw)
        numbers = self.scaler.transform(raw.numbers)
        if self.name == "ohe" and self.lookups:
            widths = [int(lookup.max()) + 1 for lookup in self.lookups]
            owners = tuple(
                n for n, w in zip(raw.layout.codes, widths, strict=True) for _ in range(w)
            )
            layout = Layout(raw.layout.numbers, (), owners, raw.layout.categorical)
            onehot = _one_hot(np.column_stack(_look_up(self.lookups, raw.codes)), widths)
            return Rows(numbers, raw.codes[:, :0].copy(), layout, onehot)
        return Rows(numbers, raw.codes, raw.layout)


@dataclass(frozen=True)
class Encoding:
    """How to encode. The last three fields matter to `target` alone."""

    name: EncodingName = "hetero"
    scaling: Scaling = "standard"
    smoothing: float = 10.0
    cross_fit: bool = True
    seed: int = 0

    def fit(self, raw: Rows, targets: Targets) -> tuple[Encoder, Rows]:
        """The encoder for new rows, and the training rows encoded.

        Cross-fitted training rows differ from `encoder.transform(raw)`: each is target-encoded
        from other folds, so that its own target does not leak into it.
        """
        if self.name != "target" or not raw.codes.size:
            lookups = tuple(map(_one_hot_columns, raw.codes.T)) if self.name == "ohe" else ()
            encoder = Encoder(self.name, Scaler.fit(raw.numbers, self.scaling), lookups)
            return encoder, encoder.transform(raw)
        lookups = self._level_means(raw.codes, targets)
        encoded = np.hstack(_look_up(lookups, raw.codes))
        count = min(_CROSS_FIT_FOLDS, most_folds(targets))
        if self.cross_fit and count > 1:
            folds = assign_folds(targets, count, self.seed)
            for fold in range(count):
                others = self._level_means(raw.codes[folds != fold], targets[folds != fold])
                encoded[folds == fold] = np.hstack(_look_up(others, raw.codes[folds == fold]))
        numbers = np.hstack([raw.numbers, encoded])
        scaler = Scaler.fit(numbers, self.scaling)
        return Encoder(self.name, scaler, lookups), _all_numeric(scaler.transform(numbers), raw)

    def _level_means(self, codes: np.ndarray, targets: Targets) -> tuple[np.ndarray, ...]:
        """(n·level mean + s·overall mean) / (n + s), by code and column of the target."""
        overall = (columns := targets.columns).mean(axis=0)
        lookups = []
        for column in codes.T:
            counts = np.bincount(column, minlength=FIRST_LEVEL)
            excess = [np.bincount(column, y, FIRST_LEVEL) for y in (columns - overall).T]
            lookups.append(overall + (excess / (np.maximum(counts, 1) + self.smoothing)).T)
        return tuple(lookups)


def _one_hot_columns(codes: np.ndarray) -> np.ndarray:
    seen = np.bincount(codes, minlength=FIRST_LEVEL) > 0
    seen[:FIRST_LEVEL] = True
    return np.where(seen, np.cumsum(seen) - 1, UNSEEN)


def _look_up(lookups: tuple[np.ndarray, ...], codes: np.ndarray) -> list[np.ndarray]:
    return [
        lookup[np.where(column < len(lookup), column, UNSEEN)]
        for lookup, column in zip(lookups, codes.T, strict=True)
    ]


def _one_hot(positions: np.ndarray, widths: list[int]) -> Any:
    columns = (positions + (np.cumsum(widths) - widths)).ravel().astype(np.int32)
    starts = np.arange(len(positions) + 1, dtype=np.int32) * len(widths)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(positions), sum(widths)))


def _all_numeric(numbers: np.ndarray, raw: Rows) -> Rows:
    each = (numbers.shape[1] - raw.numbers.shape[1]) // raw.codes.shape[1]
    names = raw.layout.numbers + tuple(name for name in raw.layout.codes for _ in range(each))
    return Rows(numbers, raw.codes[:, :0].copy(), Layout(names, categorical=raw.layout.categorical))
