"""Rare levels, such as names and free text, which a model file holds only as digests.

Prediction needs to know whether a new cell equals a training level, and not how that level is
spelt. A digest answers the first without telling the second.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from hetk_cli.data.columns.respelling import meaning

_PREFIX = "(rare level "
_FEWEST_ROWS = 5  # that must share a level for it to stay readable
_FEW_LEVELS = 20  # up to so many are an ordinary category, however short the table


def with_rare_hidden(levels: pd.Index, counts: np.ndarray, *, is_text: bool) -> pd.Index:
    """`levels` in the same order, with a digest in place of each that could single out a row.

    `counts` holds the number of training rows of each level.
    """
    is_mostly_unique = 2 * np.count_nonzero(counts == 1) > counts.sum()
    if len(levels) <= _FEW_LEVELS and not is_text and not is_mostly_unique:
        return levels
    meanings = [meaning(level, False) for level in levels]
    spellings = Counter(meanings)
    stored = []
    for level, meant, count in zip(levels, meanings, counts, strict=True):
        if count >= _FEWEST_ROWS or is_hidden(level):
            stored.append(level)
        elif spellings[meant] == 1:
            stored.append(_digest(meant, kind=b"meaning"))
        else:
            stored.append(_digest(level, kind=b"spelling"))
    return pd.Index(stored, dtype=levels.dtype)


def find_hidden(levels: pd.Index, texts: Iterable[str]) -> np.ndarray:
    """The position in `levels` of the hidden level that each text stands for, or −1."""
    texts = list(texts)
    by_spelling = levels.get_indexer([_digest(text, kind=b"spelling") for text in texts])
    by_meaning = levels.get_indexer(
        [_digest(meaning(text, False), kind=b"meaning") for text in texts]
    )
    return np.where(by_spelling >= 0, by_spelling, by_meaning)


def is_hidden(level: str) -> bool:
    return level.startswith(_PREFIX)


def _digest(text: str, *, kind: bytes) -> str:
    encoded = text.encode(errors="surrogatepass")
    return f"{_PREFIX}{hashlib.blake2b(encoded, digest_size=8, person=kind).hexdigest()})"
