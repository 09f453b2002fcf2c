"""Encoded rows: the arrays that kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

Index = np.ndarray | slice
LONGEST_TEXT = 400  # characters of a string whose spelling counts in a kernel


class Size(NamedTuple):
    """What a fit's time and memory depend on. `nbytes` leaves out the `characters` of text."""

    rows: int
    columns: int
    nbytes: float
    characters: float = 0

    def part(self, rows: int) -> "Size":
        share = rows / self.rows
        return Size(rows, self.columns, share * self.nbytes, share * self.characters)


@dataclass(frozen=True)
class Layout:
    """The table column behind each column of the arrays, so that kernels can go by name."""

    numbers: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    onehot: tuple[str, ...] = ()
    categorical: frozenset[str] = frozenset()
    dates: tuple[str, ...] = ()  # among `numbers`
    text: tuple[str, ...] = ()  # among `codes`

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.numbers + self.codes + self.onehot))


@dataclass(frozen=True, eq=False)
class Rows:
    """C-ordered float64 `numbers`, and categories as unsigned `codes` or as a `onehot` matrix."""

    numbers: np.ndarray
    codes: np.ndarray
    layout: Layout
    onehot: Any = None  # a CSR array
    for_matching: "Rows | None" = None  # with codes, where numbers have taken the place of levels
    row_weights: np.ndarray | None = None  # only while a kernel takes its width from their spread
    text: np.ndarray | None = None  # of raw rows: the strings of `layout.text`, "" where missing

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Index) -> "Rows":
        onehot = None if self.onehot is None else self.onehot[index]
        plain = None if self.for_matching is None else self.for_matching[index]
        numbers, codes = taken(self.numbers, index), taken(self.codes, index)
        text = None if self.text is None else taken(self.text, index)
        return Rows(numbers, codes, self.layout, onehot, plain, text=text)

    def column(self, name: str) -> list[np.ndarray]:
        """Views of a raw column's numbers, or of its codes and any text."""
        layout = self.layout
        parts = (layout.numbers, self.numbers), (layout.codes, self.codes), (layout.text, self.text)
        return [
            own[:, names.index(name)] for names, own in parts if name in names and own is not None
        ]

    def mixed(self, sources: np.ndarray) -> "Rows":
        """Raw rows of these rows' cells. `sources` has a column for each of the layout's names."""
        of_numbers, of_codes = np.split(sources, [self.numbers.shape[1]], axis=1)
        of_text = of_codes[:, [*map(self.layout.codes.index, self.layout.text)]]
        text = None if self.text is None else np.take_along_axis(self.text, of_text, axis=0)
        numbers = np.take_along_axis(self.numbers, of_numbers, axis=0)
        return Rows(
            numbers, np.take_along_axis(self.codes, of_codes, axis=0), self.layout, text=text
        )

    @property
    def widths(self) -> tuple[int, int, int]:
        onehot = 0 if self.onehot is None else self.onehot.shape[1]
        return self.numbers.shape[1], self.codes.shape[1], onehot

    @cached_property
    def number_norms(self) -> np.ndarray:
        return squared_norms(self.numbers)

    @cached_property
    def float32_numbers(self) -> np.ndarray:
        return self.numbers.astype(np.float32)

    @cached_property
    def onehot_norms(self) -> np.ndarray:
        return np.zeros(len(self)) if self.onehot is None else squared_norms(self.onehot)

    @property
    def nbytes(self) -> int:
        onehot = 0 if self.onehot is None else self.onehot.size * 12  # with a sparse index
        return self.numbers.nbytes + self.codes.nbytes + onehot

    @cached_property
    def size(self) -> Size:
        strings = () if self.text is None else self.text.flat
        characters = int(np.fromiter(map(len, strings), np.intp).clip(max=LONGEST_TEXT).sum())
        return Size(len(self), len(self.layout.names), self.nbytes, characters)

    @classmethod
    def of(cls, numbers: np.ndarray, codes: np.ndarray | None = None) -> "Rows":
        """Rows from bare arrays, with columns named `x0, x1, …` and `c0, c1, …`."""
        codes = np.empty((len(numbers), 0), np.uint16) if codes is None else codes
        names = tuple(f"c{k}" for k in range(codes.shape[1]))
        numeric = tuple(f"x{k}" for k in range(numbers.shape[1]))
        return cls(
            np.ascontiguousarray(numbers, np.float64),
            np.ascontiguousarray(codes, code_type([codes.max(initial=0)])),
            Layout(numeric, names, categorical=frozenset(names)),
        )


def code_type(largest_codes: Sequence[int]) -> type[np.unsignedinteger]:
    return np.uint16 if max(largest_codes, default=0) < 2**16 else np.uint32


def squared_norms(matrix: Any) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,ij->i", matrix, matrix)
    return matrix.power(2).sum(axis=1)


def taken(matrix: np.ndarray, index: Index) -> np.ndarray:
    if isinstance(index, slice):
        return matrix[index]
    return matrix.take(index, axis=0)  # several times quicker than fancy indexing
