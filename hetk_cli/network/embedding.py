"""The first layer is a table of vectors. This says which of its lines belong to what."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from hetk_cli.encoding.schema import FIRST_LEVEL, MISSING
from hetk_cli.network.inputs import Knots, NetworkRows


@dataclass(frozen=True, eq=False)
class Embedding:
    """The lines of the numbers' knots come first, then those of levels, then those of n-grams."""

    starts: np.ndarray  # the line of each number's first knot
    slots: tuple[np.ndarray, ...]  # each column's line by code. The last serves any higher code
    vocabularies: tuple[np.ndarray, ...] = ()  # each text column's n-grams that have a line

    @classmethod
    def of(
        cls, rows: NetworkRows, *, knots: Sequence[Knots], least_rows: int, most_ngrams: int = 2000
    ) -> "Embedding":
        """Levels and n-grams of `least_rows` get a line. A column's other levels share one."""
        ends = np.cumsum([0, *(len(number.knots) for number in knots)])
        line = ends[-1]
        slots = []
        for codes in rows.codes.T:
            counts = np.append(np.bincount(codes, minlength=FIRST_LEVEL), 0)
            is_common = counts >= least_rows
            is_common[MISSING] = counts[MISSING] > 0
            slots.append((line + is_common * is_common.cumsum()).astype(np.int32))
            line += 1 + is_common.sum()
        vocabularies = []
        for text in rows.ngrams:
            counts = np.bincount(text.which, minlength=text.vectors.shape[0]) @ (text.vectors > 0)
            commonest = np.argsort(-counts, kind="stable")[:most_ngrams]
            kept = commonest[counts[commonest] >= least_rows]
            vocabularies.append(np.sort(kept).astype(np.int32))
        return cls(starts=ends[:-1], slots=tuple(slots), vocabularies=tuple(vocabularies))

    @property
    def lines(self) -> int:
        """About how many lines the table has."""
        of_others = sum(len(each) for each in (*self.slots, *self.vocabularies))
        return int(self.starts.max(initial=0)) + of_others

    def slots_of(self, codes: np.ndarray) -> np.ndarray:
        """The line of each code, in the shape of `codes`: (rows, columns)."""
        all_slots, offsets, highest_codes = self._joined_slots
        return all_slots.take(np.minimum(codes, highest_codes) + offsets)

    def ngrams_of(self, rows: NetworkRows) -> Any:
        """A CSR array, with a column for each n-gram of the vocabularies."""
        texts = zip(rows.ngrams, self.vocabularies, strict=True)
        blocks = [text.vectors[text.which][:, vocabulary] for text, vocabulary in texts]
        return scipy.sparse.hstack(blocks, format="csr")

    @cached_property
    def _joined_slots(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sizes = np.array([len(each) for each in self.slots], np.int32)
        all_slots = np.concatenate([np.empty(0, np.int32), *self.slots], dtype=np.int32)
        return all_slots, sizes.cumsum(dtype=np.int32) - sizes, sizes - 1
