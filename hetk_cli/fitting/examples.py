"""What a model keeps of its training rows, to show precedents and to say what a usual row is."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, UNSEEN, Schema
from hetk_cli.sampling import sample_positions

MOST_CELLS = 2_000_000
_QUANTILES = 200
_RARE = "(a rare level)"


@dataclass(frozen=True, eq=False)
class Examples:
    """All of the `among` training rows, or a random sample. `positions` count from 0.

    Their cells are `numbers` and `codes`. Where those are left out, each row is there as the model
    `encoded` it, and as one of `digests`, by which an equal row is recognised.
    """

    numbers: np.ndarray | None
    codes: np.ndarray | None
    targets: np.ndarray
    positions: np.ndarray
    among: int
    encoded: Rows | None = None
    digests: np.ndarray | None = None

    @classmethod
    def of(cls, raw: Rows, targets: np.ndarray, positions: np.ndarray | None) -> "Examples":
        room = max(1, MOST_CELLS // len(raw.layout.names))
        kept = sample_positions(len(raw), at_most=room)
        return cls(
            numbers=raw.numbers[kept],
            codes=raw.codes[kept],
            targets=targets[kept],
            positions=kept if positions is None else positions[kept],
            among=len(raw),
        )

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def has_cells(self) -> bool:
        return self.numbers is not None

    def cells(self, schema: Schema) -> pd.DataFrame:
        assert self.numbers is not None and self.codes is not None
        return _cells(self.numbers, self.codes, schema)

    def row_digests(self) -> np.ndarray:
        """What `digests_of` gives for these rows."""
        if self.digests is not None:
            return self.digests
        assert self.numbers is not None and self.codes is not None
        return _digests(self.numbers, self.codes)

    def of_target(self, position: int, has_classes: bool) -> "Examples":
        """Of rows with several targets: those that have this one, with it alone."""
        rows = np.flatnonzero(~np.isnan(self.targets[:, position]))
        return Examples(
            numbers=None if self.numbers is None else self.numbers[rows],
            codes=None if self.codes is None else self.codes[rows],
            targets=self.targets[rows, position].astype(np.intp if has_classes else np.float64),
            positions=self.positions[rows],
            among=self.among * len(rows) // len(self),
            digests=None if self.digests is None else self.digests[rows],
        )

    def without_cells(self, encoded: Rows | None) -> "Examples":
        return replace(self, numbers=None, codes=None, encoded=encoded, digests=self.row_digests())

    def with_cells(self, raw: Rows) -> "Examples":
        """`raw` holds these same rows, in order."""
        return replace(self, numbers=raw.numbers, codes=raw.codes)


@dataclass(frozen=True, eq=False)
class Marginals:
    """Each column's quantiles, in rising order. Nothing says which values met in a row.

    `answers` has those of the model's answers for the training rows. Earlier files lack it.
    """

    numbers: np.ndarray
    codes: np.ndarray
    answers: np.ndarray | None = None

    @classmethod
    def of(cls, raw: Rows, answers: np.ndarray) -> "Marginals":
        return cls(_quantiles(raw.numbers), _quantiles(raw.codes), _quantiles(answers))

    def cells(self, schema: Schema) -> pd.DataFrame:
        """Rows whose cells are drawn independently."""
        rng = np.random.default_rng(0)
        return _cells(rng.permuted(self.numbers, axis=0), rng.permuted(self.codes, axis=0), schema)


def cells_of(raw: Rows, schema: Schema) -> pd.DataFrame:
    """A frame from which `schema` makes these rows again. Dates are numbers of days."""
    return _cells(raw.numbers, raw.codes, schema)


def digests_of(raw: Rows) -> np.ndarray:
    """A 64-bit number for each raw row, which equal rows share. All unseen levels count as one."""
    return _digests(raw.numbers, raw.codes)


def _quantiles(columns: np.ndarray) -> np.ndarray:
    at = ((np.arange(_QUANTILES) + 0.5) * len(columns) / _QUANTILES).astype(np.intp)
    return np.sort(columns, axis=0)[at]


def _digests(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Model files hold these, so the formula is part of their format and is no library's.

    Each cell's bits are mixed in by the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
    """
    # Adding 0 turns −0 into 0. A cell is never infinite, and NaN has many bit patterns.
    bits = np.nan_to_num(numbers + 0.0, nan=np.inf).view(np.uint64)
    digests = np.zeros(len(numbers), np.uint64)
    for column in (*bits.T, *codes.T):
        digests = (digests ^ column) + np.uint64(0x9E3779B97F4A7C15)
        digests = (digests ^ (digests >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        digests = (digests ^ (digests >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        digests ^= digests >> np.uint64(31)
    return digests


def _cells(numbers: np.ndarray, codes: np.ndarray, schema: Schema) -> pd.DataFrame:
    columns = dict(zip(schema.numeric, numbers.T, strict=True))
    for (name, levels), own in zip(schema.levels.items(), codes.T, strict=True):
        places = np.maximum(own.astype(np.int64) - FIRST_LEVEL, -1)
        if (is_rare := own == UNSEEN).any():
            places[is_rare] = len(levels)
            levels = levels.append(pd.Index([_RARE], dtype=object))
        columns[name] = pd.Categorical.from_codes(places, levels)
    return pd.DataFrame(columns)
