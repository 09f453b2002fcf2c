"""Strings become TF-IDF vectors of character n-grams, so that similar ones are near each other."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from hetk_cli.encoding.rows import Index, squared_norms
from hetk_cli.storable import storable

_BITS = 18  # of an n-gram's hash
_LENGTHS = (3, 4)
_LONGEST = 400  # characters of a string that count
_STRINGS_AT_ONCE = 20_000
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
    """On hashed n-grams. `seen` lists the training hashes, and `counts` the strings with each."""

    seen: np.ndarray
    counts: np.ndarray
    strings: int

    @classmethod
    def fit(cls, strings: np.ndarray) -> "TfIdf":
        distinct = pd.unique(strings)[:_STRINGS_AT_ONCE]
        seen, counts = np.unique(_ngrams(distinct).indices, return_counts=True)
        return cls(seen, counts.astype(np.int32), len(distinct))

    def only(self, hashes: np.ndarray) -> "TfIdf":
        """As if no other n-gram had been seen."""
        is_kept = np.isin(self.seen, hashes)
        return TfIdf(self.seen[is_kept], self.counts[is_kept], self.strings)

    def transform(self, strings: np.ndarray) -> NGrams:
        which, distinct = pd.factorize(strings)
        parts = []
        for start in range(0, max(len(distinct), 1), _STRINGS_AT_ONCE):
            part = _ngrams(distinct[start : start + _STRINGS_AT_ONCE])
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


def _ngrams(strings: Iterable[str]) -> Any:
    """A CSR array that marks the n-grams in each string. Even an empty string has one."""
    words = (re.sub(r"[\W_]+", " ", string[:_LONGEST].casefold()).strip() for string in strings)
    padded = [f" {each or '_'} " for each in words]
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32)
    owners = np.arange(len(padded), dtype=np.int32).repeat([len(each) for each in padded])
    hashes, rows, columns = np.zeros(len(letters) + 1, np.uint64), [], []
    for length in range(1, max(_LENGTHS) + 1):
        hashes = (hashes[:-1] + letters[length - 1 :]) * _MIXER
        if length in _LENGTHS:
            is_whole = owners[: len(hashes)] == owners[length - 1 :]
            rows.append(owners[: len(hashes)][is_whole])
            columns.append((hashes[is_whole] >> np.uint64(64 - _BITS)).astype(np.int32))
    at = np.concatenate(rows), np.concatenate(columns)
    return scipy.sparse.csr_array((np.ones(len(at[0]), np.float32), at), (len(padded), 2**_BITS))
