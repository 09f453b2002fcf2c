"""The training rows that a model keeps, to show precedents and to say what a usual row is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, Schema
from hetk_cli.storable import storable

MOST_CELLS = 2_000_000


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
        """A frame from which `schema` makes these rows again. Dates are numbers of days."""
        columns = dict(zip(schema.numeric, self.numbers.T, strict=True))
        for (name, levels), codes in zip(schema.levels.items(), self.codes.T, strict=True):
            places = np.maximum(codes.astype(np.int64) - FIRST_LEVEL, -1)
            columns[name] = pd.Categorical.from_codes(places, levels)
        return pd.DataFrame(columns)
