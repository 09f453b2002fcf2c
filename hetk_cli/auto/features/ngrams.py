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

_HASH_BITS = 18
_HASHES = 2**_HASH_BITS
_HASH_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LENGTHS = (3, 4)
_WORDLIKE = 0x2600  # from here on a character is a symbol or, in East Asian scripts, nearly a word
_SAMPLE_STRINGS = 20_000
_STRINGS_AT_ONCE = 500
GAPS = r"[^\pL\pN\pM\p{So}]+"  # what is neither a letter, a digit, a mark nor an emoji
_NUMBER = re.compile(r"[$€£]?(\d+(?:\.\d+)?)")


@dataclass(frozen=True, eq=False)
class NGrams:
    """One text column: a unit vector for each distinct string, and `which` of them each row has."""

    vectors: Any  # a CSR array
    which: np.ndarray

    def __getitem__(self, index: Index) -> "NGrams":
        return replace(self, which=self.which[index])

    @property
    def cost(self) -> float:
        """Rough nanoseconds for one of the `cosines`."""
        return 3 + 0.12 * self.vectors.nnz / self.vectors.shape[0]

    def cosines(self, other: "NGrams") -> np.ndarray:
        """The cosine between each of its rows and each of the other's, as float32."""
        # Equal strings are compared once.
        own_strings, own_rows = np.unique(self.which, return_inverse=True)
        other_strings, other_rows = np.unique(other.which, return_inverse=True)
        if is_little_work(len(own_strings)):
            cosines = (other.vectors[other_strings] @ self.vectors[own_strings].T).toarray().T
            return cosines[np.ix_(own_rows, other_rows)]

        from hetk_cli.kernels.cpu.loops import fill_dots
        from hetk_cli.kernels.cpu.onehot import empty_panel, sliced

        left = self._for_loops(own_strings)
        right = other._for_loops(other_strings)
        cosines = np.empty((len(own_strings), len(other_strings)), np.float32)

        def fill(part: slice) -> None:
            panel = empty_panel(right, _HASHES)
            fill_dots(sliced(left, part), right, panel, np.zeros(LANES, np.float32), cosines[part])

        spread(fill, rows=len(own_strings), work_per_row=len(other_strings) * self.cost)
        return cosines.take(other_rows, axis=1).take(own_rows, axis=0)

    def folded(self, width: int) -> Any:
        """A CSR array with a vector for each row, whose hashes are folded into `width` columns."""
        strings = self.vectors.tocoo().row
        columns = self.vectors.indices % width
        shape = self.vectors.shape[0], width
        vectors = scipy.sparse.coo_array((self.vectors.data, (strings, columns)), shape=shape)
        return vectors.tocsr()[self.which]

    def _for_loops(self, strings: np.ndarray) -> Any:
        """The vectors of these strings, as the compiled loops read them."""
        from hetk_cli.kernels.cpu.onehot import Sparse

        starts, stops = self.vectors.indptr[[strings, strings + 1]].astype(np.uintp)
        columns = self.vectors.indices.astype(np.int32, copy=False).view(np.uint32)
        return Sparse(starts, stops, columns, self.vectors.data)


@dataclass(frozen=True, eq=False)
class TfIdf:
    """Weighs each hashed n-gram by how rare it was among so many training `strings`."""

    seen: np.ndarray  # the hashes of training
    counts: np.ndarray  # the strings that had each
    strings: int
    every_script: bool = False  # models of format 2 read letters and digits alone

    @classmethod
    def fit(cls, strings: np.ndarray) -> "TfIdf":
        distinct = pd.unique(strings)
        distinct = distinct[sample_positions(len(distinct), at_most=_SAMPLE_STRINGS)]
        counts = np.zeros(_HASHES, np.int32)
        for part in slices(len(distinct), _STRINGS_AT_ONCE):
            np.add.at(counts, _ngrams(distinct[part], every_script=True).indices, np.int32(1))
        seen = np.flatnonzero(counts).astype(np.int32)
        return cls(seen=seen, counts=counts[seen], strings=len(distinct), every_script=True)

    def only(self, hashes: np.ndarray) -> "TfIdf":
        """As if no other n-gram had been seen."""
        is_kept = np.isin(self.seen, hashes)
        return replace(self, seen=self.seen[is_kept], counts=self.counts[is_kept])

    def transform(self, strings: np.ndarray) -> NGrams:
        which, distinct = pd.factorize(strings)
        parts = []
        for start in range(0, max(len(distinct), 1), _STRINGS_AT_ONCE):
            some = distinct[start : start + _STRINGS_AT_ONCE]
            vectors = _ngrams(some, every_script=self.every_script)
            vectors.data = self._idf[vectors.indices]
            scale_to_unit_length(vectors)
            parts.append(vectors)
        return NGrams(vectors=scipy.sparse.vstack(parts, "csr"), which=which)

    @cached_property
    def _idf(self) -> np.ndarray:
        """1 + log((1 + strings) / (1 + strings with the hash)), for every hash."""
        idf = np.full(_HASHES, 1 + np.log1p(self.strings), np.float32)
        idf[self.seen] -= np.log1p(self.counts)
        return idf


def scale_to_unit_length(vectors: Any) -> None:
    """Divide each row of a CSR array by its length, in place."""
    vectors.data /= np.sqrt(squared_norms(vectors)).repeat(np.diff(vectors.indptr))


def leading_numbers(strings: np.ndarray) -> np.ndarray:
    """The number that each string starts with, such as 796 for `796 CC`; or NaN."""
    which, distinct = pd.factorize(strings)
    matches = (_NUMBER.match(string[:30]) for string in distinct)
    return np.array([float(match[1]) if match else np.nan for match in matches])[which]


def _normalised(strings: Iterable[str], every_script: bool) -> Iterable[str]:
    """In lower case, and with one space for any punctuation."""
    folded = [string[:LONGEST_TEXT].casefold() for string in strings]
    if not every_script:
        return (re.sub(r"[\W_]+", " ", string) for string in folded)
    composed = pa.array([unicodedata.normalize("NFKC", string) for string in folded], pa.string())
    return pc.replace_substring_regex(composed, GAPS, " ").to_pylist()


def _ngrams(strings: Iterable[str], *, every_script: bool) -> Any:
    """A CSR array that marks the hashed n-grams in each string. Even an empty string has one.

    All strings are joined, and one rolling hash grows by a character in each pass.
    """
    padded = [f" {string.strip() or '_'} " for string in _normalised(strings, every_script)]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32)
    owners = np.arange(len(padded), dtype=np.int32).repeat([len(string) for string in padded])
    is_wordlike = (letters >= _WORDLIKE) & every_script

    hashes = np.zeros(len(letters) + 1, np.uint64)
    rows = []
    columns = []
    for length in range(1, max(_LENGTHS) + 1):
        hashes = (hashes[:-1] + letters[length - 1 :]) * _HASH_MIXER
        firsts = slice(len(hashes))
        lasts = slice(length - 1, None)
        is_ngram = owners[firsts] == owners[lasts]
        if length not in _LENGTHS:  # one or two characters count only where they are words
            is_ngram &= is_wordlike[firsts] & is_wordlike[lasts]
        rows.append(owners[firsts][is_ngram])
        columns.append((hashes[is_ngram] >> np.uint64(64 - _HASH_BITS)).astype(np.int32))

    positions = np.concatenate(rows), np.concatenate(columns)
    ones = np.ones(len(positions[0]), np.float32)
    return scipy.sparse.csr_array((ones, positions), shape=(len(padded), _HASHES))
