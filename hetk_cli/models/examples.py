"""What a model keeps of its training rows, to show precedents and to say what a usual row is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, UNSEEN, Schema
from hetk_cli.storable import storable

MOST_CELLS = 2_000_000
_QUANTILES, _RARE = 200, "(a rare level)"


@storable
@dataclass(frozen=True, eq=False)
class Examples:
    """All of the `among` training rows, or a random sample. `positions` count from 0."""

    numbers: np.ndarray
    codes: np.ndarray
    targets: np.ndarray
    positions: np.ndarray
    among: int

    @classmethod
    def of(cls, raw: Rows, targets: np.ndarray, positions: np.ndarray | None) -> "Examples":
        room = max(1, MOST_CELLS // len(raw.layout.names))
        kept = np.sort(np.random.default_rng(0).choice(len(raw), min(room, len(raw)), False))
        places = kept if positions is None else positions[kept]
        return cls(raw.numbers[kept], raw.codes[kept], targets[kept], places, len(raw))

    def __len__(self) -> int:
        return len(self.positions)

    def cells(self, schema: Schema) -> pd.DataFrame:
        return _cells(self.numbers, self.codes, schema)


@storable
@dataclass(frozen=True, eq=False)
class Marginals:
    """Each column's quantiles, in rising order. Nothing says which values met in a row."""

    numbers: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, raw: Rows) -> "Marginals":
        at = ((np.arange(_QUANTILES) + 0.5) * len(raw) / _QUANTILES).astype(np.intp)
        return cls(np.sort(raw.numbers, axis=0)[at], np.sort(raw.codes, axis=0)[at])

    def cells(self, schema: Schema) -> pd.DataFrame:
        """Rows whose cells are drawn independently."""
        rng = np.random.default_rng(0)
        return _cells(rng.permuted(self.numbers, axis=0), rng.permuted(self.codes, axis=0), schema)


def _cells(numbers: np.ndarray, codes: np.ndarray, schema: Schema) -> pd.DataFrame:
    """A frame from which `schema` makes these rows again. Dates are numbers of days."""
    columns = dict(zip(schema.numeric, numbers.T, strict=True))
    for (name, levels), own in zip(schema.levels.items(), codes.T, strict=True):
        places = np.maximum(own.astype(np.int64) - FIRST_LEVEL, -1)
        if (is_rare := own == UNSEEN).any():
            places[is_rare], levels = len(levels), levels.append(pd.Index([_RARE], dtype=object))
        columns[name] = pd.Categorical.from_codes(places, levels)
    return pd.DataFrame(columns)
