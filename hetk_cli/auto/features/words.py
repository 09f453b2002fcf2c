"""Strings become counts of their common words. Unlike n-grams, an ONNX graph can read those."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from hetk_cli.auto.features.ngrams import NGrams
from hetk_cli.data.columns.casing import casings

SEPARATORS = ' \t\n,;:.!?-_/|&@()"、，'  # part of the format: stored models read by these
_WORD = re.compile(f"[^{re.escape(SEPARATORS)}]+")
_MOST_WORDS = 2000


@dataclass(frozen=True, eq=False)
class Words:
    """The `vocabulary` is in lower case. A word counts in its usual casings, and as in `spellings`.

    A string's vector holds each word's count, over the root of the number of all its words.
    """

    vocabulary: tuple[str, ...]
    spellings: tuple[str, ...]  # further ways to write them, such as McDonald

    @classmethod
    def fit(cls, strings: np.ndarray, *, fewest_rows: int) -> "Words":
        """Keeps no word or spelling that fewer than `fewest_rows` of the strings have."""
        rows_of_word = Counter[str]()
        rows_of_spelling = Counter[str]()
        for string, rows in Counter(strings).items():
            spellings = set(_WORD.findall(string))
            rows_of_spelling.update(dict.fromkeys(spellings, rows))
            rows_of_word.update(dict.fromkeys(map(str.lower, spellings), rows))
        common = [word for word, rows in rows_of_word.items() if rows >= fewest_rows]
        commonest = set(sorted(common, key=lambda word: (-rows_of_word[word], word))[:_MOST_WORDS])
        unusual = [
            spelling
            for spelling, rows in rows_of_spelling.items()
            if rows >= fewest_rows
            and spelling.lower() in commonest
            and spelling not in casings(spelling.lower())
        ]
        return cls(vocabulary=tuple(sorted(commonest)), spellings=tuple(sorted(unusual)))

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each way to write a word, and that word's position in the vocabulary."""
        own = {word: position for position, word in enumerate(self.vocabulary)}
        recased = {
            casing: own[word] for word in self.vocabulary for casing in sorted(casings(word))
        }
        return recased | {spelling: own[spelling.lower()] for spelling in self.spellings} | own

    def transform(self, strings: np.ndarray) -> NGrams:
        which, distinct = pd.factorize(strings)
        columns: list[int] = []
        weights: list[float] = []
        ends = [0]
        for string in distinct:
            words = _WORD.findall(string)
            counts = Counter(self.positions[word] for word in words if word in self.positions)
            columns += counts.keys()
            weights += (count / len(words) ** 0.5 for count in counts.values())
            ends.append(len(columns))
        parts = np.array(weights, np.float32), np.array(columns, np.int32), np.array(ends, np.int32)
        vectors = scipy.sparse.csr_array(parts, shape=(len(distinct), len(self.vocabulary) + 1))
        return NGrams(vectors, which)
