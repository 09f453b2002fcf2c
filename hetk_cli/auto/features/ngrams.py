"""Strings become TF-IDF vectors of character n-grams, so that similar ones are near each other."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from hetk_cli.encoding.rows import LONGEST_TEXT, Index, squared_norms
from hetk_cli.runtime.lanes import LANES
from hetk_cli.runtime.one_off import is_little_work
from hetk_cli.runtime.threads import slices, spread
from hetk_cli.sampling import sample_positions
from hetk_cli.storable import storable

_BITS = 18  # of an n-gram's hash
_LENGTHS = (3, 4)
_WORDLIKE = 0x2600  # from here on a character is a symbol or, in East Asian scripts, nearly a word
_SAMPLE, _STRINGS_AT_ONCE = 20_000, 500
_GAPS = r"[^\pL\pN\pM\p{So}]+"  # what is neither a letter, a digit, a mark nor an emoji
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_NUMBER = re.compile(r"[$€£]?(\d+(?:\.\d+)?)")


@storable
@dataclass(frozen=True, eq=False)
class NGrams:
    """A unit vector for each distinct string, and `which` of them each row has."""

    vectors: Any  # a CSR array
    which: np.ndarray

    def __getitem__(self, index: Index) -> "NGrams":
        return replace(self, which=self.which[index])

    @property
    def cost(self) -> float:
        """Rough nanoseconds for one of the `cosines`."""
        return 3 + 0.12 * self.vectors.nnz / self.vectors.shape[0]

    def cosines(self, other: "NGrams") -> np.ndarray:
        """Between each of its rows and each of the other's. Equal strings are compared once."""
        (a, i), (b, j) = (np.unique(each.which, return_inverse=True) for each in (self, other))
        if is_little_work(len(a)):
            return (other.vectors[b] @ self.vectors[a].T).toarray().T[np.ix_(i, j)]
        from hetk_cli.kernels.cpu.loops import fill_dots
        from hetk_cli.kernels.cpu.onehot import Sparse, empty_panel, sliced

        def sparse(vectors: Any, rows: np.ndarray) -> Sparse:
            starts, stops = vectors.indptr[[rows, rows + 1]].astype(np.uintp)
            columns = vectors.indices.astype(np.int32, copy=False).view(np.uint32)
            return Sparse(starts, stops, columns, vectors.data)

        left, right, out = (
            sparse(self.vectors, a),
            sparse(other.vectors, b),
            np.empty((len(a), len(b)), "f4"),
        )

        def fill(part: slice) -> None:
            room = empty_panel(right, 2**_BITS), np.zeros(LANES, np.float32)
            fill_dots(sliced(left, part), right, *room, out[part])

        spread(fill, len(a), len(b) * self.cost)
        return out.take(j, axis=1).take(i, axis=0)

    def folded(self, width: int) -> Any:
        """A vector for each row, with the hashes folded into fewer columns."""
        own = self.vectors
        vectors = scipy.sparse.coo_array(
            (own.data, (own.tocoo().row, own.indices % width)), (own.shape[0], width)
        )
        return vectors.tocsr()[self.which]


@storable
@dataclass(frozen=True, eq=False)
class TfIdf:
    """On hashed n-grams. `seen` lists the training hashes, and `counts` the strings with each.

    Models of format 2 read letters and digits alone, and not `every_script`.
    """

    seen: np.ndarray
    counts: np.ndarray
    strings: int
    every_script: bool = False

    @classmethod
    def fit(cls, strings: np.ndarray) -> "TfIdf":
        distinct = pd.unique(strings)
        distinct = distinct[sample_positions(len(distinct), at_most=_SAMPLE)]
        counts = np.zeros(2**_BITS, np.int32)
        for part in slices(len(distinct), _STRINGS_AT_ONCE):
            np.add.at(counts, _ngrams(distinct[part], True).indices, np.int32(1))
        seen = np.flatnonzero(counts).astype(np.int32)
        return cls(seen, counts[seen], len(distinct), True)

    def only(self, hashes: np.ndarray) -> "TfIdf":
        """As if no other n-gram had been seen."""
        is_kept = np.isin(self.seen, hashes)
        return replace(self, seen=self.seen[is_kept], counts=self.counts[is_kept])

    def transform(self, strings: np.ndarray) -> NGrams:
        which, distinct = pd.factorize(strings)
        parts = []
        for start in range(0, max(len(distinct), 1), _STRINGS_AT_ONCE):
            part = _ngrams(distinct[start : start + _STRINGS_AT_ONCE], self.every_script)
            part.data = self._idf[part.indices]
            part.data /= np.sqrt(squared_norms(part)).repeat(np.diff(part.indptr))
            parts.append(part)
        return NGrams(scipy.sparse.vstack(parts, "csr"), which)

    @cached_property
    def _idf(self) -> np.ndarray:
        idf = np.full(2**_BITS, 1 + np.log1p(self.strings), np.float32)
        idf[self.seen] -= np.log1p(self.counts)
        return idf


def leading_numbers(strings: np.ndarray) -> np.ndarray:
    """796 for `796 CC`, and NaN for a string that starts with no number."""
    which, distinct = pd.factorize(strings)
    found = (_NUMBER.match(string[:30]) for string in distinct)
    return np.array([float(match[1]) if match else np.nan for match in found])[which]


def _words(strings: Iterable[str], every_script: bool) -> Iterable[str]:
    """In lower case, and with one space for any punctuation."""
    folded = [string[:LONGEST_TEXT].casefold() for string in strings]
    if not every_script:
        return (re.sub(r"[\W_]+", " ", string) for string in folded)
    composed = pa.array([unicodedata.normalize("NFKC", string) for string in folded], pa.string())
    return pc.replace_substring_regex(composed, _GAPS, " ").to_pylist()


def _ngrams(strings: Iterable[str], every_script: bool) -> Any:
    """A CSR array that marks the n-grams in each string. Even an empty string has one."""
    padded = [f" {each.strip() or '_'} " for each in _words(strings, every_script)]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32)
    owners = np.arange(len(padded), dtype=np.int32).repeat([len(each) for each in padded])
    hashes, rows, columns = np.zeros(len(letters) + 1, np.uint64), [], []
    is_wordlike = (letters >= _WORDLIKE) & every_script
    for length in range(1, max(_LENGTHS) + 1):
        hashes = (hashes[:-1] + letters[length - 1 :]) * _MIXER
        counts = owners[: len(hashes)] == owners[length - 1 :]
        if length not in _LENGTHS:
            counts &= is_wordlike[: len(hashes)] & is_wordlike[length - 1 :]
        rows.append(owners[: len(hashes)][counts])
        columns.append((hashes[counts] >> np.uint64(64 - _BITS)).astype(np.int32))
    at = np.concatenate(rows), np.concatenate(columns)
    return scipy.sparse.csr_array((np.ones(len(at[0]), np.float32), at), (len(padded), 2**_BITS))
