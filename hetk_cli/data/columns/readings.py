"""Text that reads two ways, such as 1.234 or 01/02/2024, and how one way is chosen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from hetk_cli.data.columns.cells import Cells
from hetk_cli.errors import InputError


@dataclass(frozen=True)
class Notation:
    """A kind of value with two conventions. `option` is a field of `ReadOptions` and `Column`."""

    kind: Literal["numeric", "date"]
    noun: str
    option: Literal["decimal", "date_order"]
    conventions: Mapping[str, str]  # the option's values, and what each means

    @property
    def flag(self) -> str:
        return "--" + self.option.replace("_", "-")


@dataclass(frozen=True, eq=False)
class Readings:
    """A column's rows under each convention: NaN or NaT where missing or unreadable."""

    cells: Cells
    notation: Notation
    filled: np.ndarray
    values: Mapping[str, np.ndarray]
    offsets: np.ndarray | None = None  # of dates: minutes ahead of UTC, or NaN with no zone
    short_years: np.ndarray | None = None  # of dates: the rows that leave out their century

    @cached_property
    def _readable(self) -> dict[str, np.ndarray]:
        return {convention: ~np.isnan(values) for convention, values in self.values.items()}

    @property
    def readable(self) -> np.ndarray:
        """The rows that some convention reads."""
        return np.logical_or(*self._readable.values())

    @property
    def strays(self) -> np.ndarray:
        """The filled rows that no convention reads."""
        return self.filled & ~self.readable

    @cached_property
    def ambiguous(self) -> np.ndarray:
        """The rows that both conventions read, differently."""
        return np.logical_and(*self._readable.values()) & np.not_equal(*self.values.values())

    @cached_property
    def proven(self) -> str | None:
        """The convention that reads more rows, unless a stray cell would decide for many."""
        counts = {convention: rows.sum() for convention, rows in self._readable.items()}
        lead = max(counts.values()) - min(counts.values())
        return max(counts, key=counts.__getitem__) if 20 * lead > self.ambiguous.sum() else None

    def under(self, convention: str | None, way_out: str) -> np.ndarray:
        """The values. Raises on a cell that `convention` cannot read, or that needs one."""
        cells, notation = self.cells, self.notation
        if (unreadable := self.strays).any():
            if unreadable[0] and not unreadable[-1]:
                way_out += " If the row is a further heading, pass --skip-rows."
            raise cells.error(unreadable, f"is not {notation.noun}. {way_out}")
        if convention is None and self.ambiguous.any():
            raise self.undecided()
        convention = convention or next(iter(self.values))
        if (foreign := self.filled & ~self._readable[convention]).any():
            raise cells.error(
                foreign,
                f"is not {notation.noun} with {notation.conventions[convention]}. "
                f"Correct the cell, or set {notation.flag} to suit the whole file.",
            )
        return self.values[convention]

    def undecided(self) -> InputError:
        choices = " or ".join(
            f"{self.notation.flag} {value} ({meaning})"
            for value, meaning in self.notation.conventions.items()
        )
        return self.cells.error(self.ambiguous, f"can be read in two ways. Pass {choices}.")


def consensus(proofs: Iterable[str | None], otherwise: str | None) -> str | None:
    """The convention that columns prove; None if they disagree; `otherwise` if they prove none."""
    proven = set(proofs) - {None}
    if not proven:
        return otherwise
    return proven.pop() if len(proven) == 1 else None
