"""The terms of the learnt kernel, and rows in the form in which those read them.

Rows are kept in *tiles* of `LANES` rows, so that the compiled loops work on whole vectors. A tiled
array has the shape (tiles, columns, LANES).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.knots import Bins, heights_of
from hetk_cli.auto.features.ngrams import NGrams
from hetk_cli.runtime.lanes import LANES, aligned

_COST_OF_A_BREAK = 4  # that a row which breaks a run adds, in columns of codes


@dataclass(frozen=True, eq=False)
class Projection:
    """Further coordinates: `weights` times the warped numbers and the indicators of `levels`."""

    levels: np.ndarray  # a column and a code in each line
    weights: np.ndarray  # (axes, numbers + levels)

    def inputs(self, warped: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """What the weights multiply. All three arrays have the shape (…, columns, rows)."""
        indicators = codes[..., self.levels[:, 0], :] == self.levels[:, 1:]
        return np.concatenate([warped, indicators], axis=-2, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Component:
    """One term of the kernel, amplitude·exp(−d): an RBF if it is `squared`, else a Laplace kernel.

    With a `tip`, √(d + tip²) − tip takes the place of d. An RBF then becomes a Matérn ½ kernel
    whose peak is rounded, so that its gradient stays finite.
    """

    squared: bool
    amplitude: float
    rises: np.ndarray  # of each warp from each knot to the next: (numbers, KNOTS)
    code_weights: np.ndarray
    text_weights: np.ndarray
    projection: Projection | None = None
    tip: float = 0.0

    @property
    def name(self) -> str:
        profile = "Matérn" if self.tip else "RBF" if self.squared else "Laplace"
        return f"oblique {profile}" if self.projection else profile

    @property
    def width(self) -> int:
        """How many coordinates it has: the warped numbers, and then their projections."""
        return len(self.rises) + (len(self.projection.weights) if self.projection else 0)

    @cached_property
    def heights(self) -> np.ndarray:
        """Each warp's height at each knot."""
        return heights_of(self.rises)

    def warped(self, bins: Bins) -> np.ndarray:
        """The numbers under its warps."""
        return bins.warped(self.heights, self.rises)

    def fill_coordinates(self, bins: Bins, codes: np.ndarray, out: np.ndarray) -> None:
        """Write the coordinates of tiled rows into `out`."""
        numbers = len(self.rises)
        warped = self.warped(bins)
        out[:, :numbers] = warped
        if self.projection:
            out[:, numbers:] = self.projection.weights @ self.projection.inputs(warped, codes)


class Runs(NamedTuple):
    """Rows that are sorted by some `columns` of codes come in runs that share the first few.

    Those are the `head`, and their part of a distance is worked out once for each run.
    """

    columns: np.ndarray
    head: int
    is_new: np.ndarray  # whether each row starts a run

    @classmethod
    def none(cls, columns: int) -> "Runs":
        return cls(columns=np.arange(columns, dtype=np.uintp), head=0, is_new=np.empty(0, bool))

    @classmethod
    def of(cls, codes: np.ndarray, columns: np.ndarray) -> "Runs":
        """With the head that saves most work, for `codes` that are sorted by these `columns`."""
        codes = codes[:, columns]
        lengths = np.arange(1 + len(columns))
        breaks = np.zeros((len(codes), len(lengths)), bool)  # for a head of each length
        breaks[1:, 1:] = np.logical_or.accumulate(codes[1:] != codes[:-1], axis=1)
        head = int(np.argmin(breaks.mean(axis=0) * (lengths + _COST_OF_A_BREAK) - lengths))
        return cls(columns=columns.astype(np.uintp), head=head, is_new=breaks[:, head].copy())


@dataclass(frozen=True, eq=False)
class Points:
    """So many rows as the compiled loops read them: in tiles, and warped for each component."""

    count: int
    bins: Bins
    numbers: np.ndarray  # (tiles, each component's coordinates in turn, LANES)
    codes: np.ndarray
    texts: tuple[NGrams, ...]
    runs: Runs

    @property
    def width(self) -> int:
        """The `count`, filled up to whole tiles."""
        return len(self.codes) * LANES


def text_distances(a: Points, b: Points) -> np.ndarray:
    """One less the cosine of each pair of strings, of shape (texts, a.count, b.width)."""
    distances = aligned((len(a.texts), a.count, b.width), np.float32)
    for out, left, right in zip(distances, a.texts, b.texts, strict=True):
        np.subtract(1, left[: a.count].cosines(right), out=out)
    return distances


def tiled(rows: np.ndarray, dtype: type) -> np.ndarray:
    """A matrix whose rows fill whole tiles, in those tiles."""
    tiles = rows.reshape(len(rows) // LANES, LANES, rows.shape[1]).swapaxes(1, 2)
    out = aligned(tiles.shape, dtype)
    out[:] = tiles
    return out
