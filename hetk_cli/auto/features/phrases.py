"""Whole texts become TF-IDF vectors of their words, and of their pairs of neighbouring words.

Only hashes are kept, so a model holds no word as it was written.
"""

import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from hetk_cli.auto.features.ngrams import GAPS, NGrams, scale_to_unit_length
from hetk_cli.runtime.threads import slices
from hetk_cli.sampling import sample_positions

_FEWEST_STRINGS = 2  # that must have a phrase, for it to be kept
_MOST_PHRASES = 100_000
_SAMPLE_STRINGS = 50_000
_STRINGS_AT_ONCE = 2000
_PAIR_MIXER = np.uint32(0x9E3779B1)

# In these scripts no space parts the words, so each character counts as one. So does an emoji.
_STANDS_ALONE = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}])"


@dataclass(frozen=True, eq=False)
class Phrases:
    """Reads the text `column`. A *phrase* is a word, or two in a row.

    Its weight is (1 + log count)·idf, and each string's vector has a length of 1.
    """

    column: int  # among the texts
    hashes: np.ndarray  # of the phrases that it knows, sorted
    idf: np.ndarray  # 1 + log((1 + strings) / (1 + strings with the phrase))

    @classmethod
    def fit(cls, column: int, strings: np.ndarray) -> "Phrases":
        distinct = pd.unique(strings)
        distinct = distinct[sample_positions(len(distinct), at_most=_SAMPLE_STRINGS)]
        once_a_string = []
        for part in slices(len(distinct), _STRINGS_AT_ONCE):
            owners, hashes = _phrases_of(distinct[part])
            once_a_string.append(pd.unique(owners << 32 | hashes).astype(np.uint32))
        hashes, counts = np.unique(np.concatenate(once_a_string), return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_PHRASES]
        kept = np.sort(commonest[counts[commonest] >= _FEWEST_STRINGS])
        idf = 1 + np.log((1 + len(distinct)) / (1 + counts[kept]))
        return cls(column=column, hashes=hashes[kept], idf=idf.astype(np.float32))

    def transform(self, strings: np.ndarray) -> NGrams:
        which, distinct = pd.factorize(strings)
        parts = slices(len(distinct), _STRINGS_AT_ONCE) or [slice(0)]
        vectors = scipy.sparse.vstack([self._vectors(distinct[part]) for part in parts], "csr")
        return NGrams(vectors=vectors, which=which)

    def _vectors(self, strings: np.ndarray) -> Any:
        owners, hashes = _phrases_of(strings)
        columns = self.hashes.searchsorted(hashes)
        is_known = self.hashes.take(columns, mode="clip") == hashes
        ones = np.ones(is_known.sum(), np.float32)
        shape = len(strings), len(self.hashes)
        vectors = scipy.sparse.csr_array((ones, (owners[is_known], columns[is_known])), shape=shape)
        vectors.data = (1 + np.log(vectors.data)) * self.idf[vectors.indices]
        scale_to_unit_length(vectors)
        return vectors


def has_several_words(strings: np.ndarray) -> bool:
    """Whether the strings that are not empty have more than two words on average."""
    filled = strings[strings != ""]
    sample = filled[sample_positions(len(filled), at_most=500)]
    return len(words_of(sample).flatten()) > 2 * len(sample)


def words_of(strings: Sequence[str] | np.ndarray) -> pa.ListArray:
    """Each string's words, in lower case. An empty string has one empty word."""
    folded = [unicodedata.normalize("NFKC", string.casefold()) for string in strings]
    spaced = pc.replace_substring_regex(pa.array(folded, pa.string()), _STANDS_ALONE, r" \1 ")
    plain = pc.replace_substring_regex(spaced, GAPS, " ")
    return pc.split_pattern(pc.utf8_trim(plain, " "), " ")


def _phrases_of(strings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every phrase: the position of its string, and its hash. Model files hold such hashes."""
    words = words_of(strings)
    owners = pc.list_parent_indices(words).to_numpy().astype(np.int64)
    coded = pc.dictionary_encode(words.flatten())
    of_distinct = [zlib.crc32(word.encode()) for word in coded.dictionary.to_pylist()]
    singles = np.array(of_distinct, np.uint32)[coded.indices.to_numpy()]
    is_pair = owners[1:] == owners[:-1]
    pairs = (singles[:-1] * _PAIR_MIXER + singles[1:])[is_pair]
    return np.concatenate([owners, owners[1:][is_pair]]), np.concatenate([singles, pairs])
