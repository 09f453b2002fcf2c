"""Whether a categorical column is text: its spelling may carry meaning, as a code's does not."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from hetk_cli.sampling import sample_positions

_MANY_LEVELS = 20
_SAMPLE = 500
_BYTES_OF_A_SENTENCE = 50
_SIGNS = ("Mn", "Mc", "So")
_WORDS = re.compile(r"[^\W\d_]{3}|\w \w|[^\W\x00-\u2e7f]{2}")  # Chinese has words of two letters
_AMOUNT = re.compile(r"[$€£]?\d+(\.\d+)? ?([^\W\d_]{1,4}|%)")
_HASH = re.compile(r"[0-9a-fA-F-]{8,}|[^\d\s]*\d+")  # or one prefix and a counter


def reads_as_text(levels: Sequence[str]) -> bool:
    """Many levels, most of them words or amounts with a unit."""
    if len(levels) <= _MANY_LEVELS:
        return False
    return _share(_is_spelt, levels) > 0.5


def reads_as_prose(levels: Sequence[str]) -> bool:
    """Whole sentences, as in a review. Two rows share such a cell only if one copies the other."""
    return len(levels) > _MANY_LEVELS and _share(_is_sentence, levels) > 0.5


def are_serials(levels: Sequence[str]) -> bool:
    """Single runs of digits and letters, such as 6296-DDOOR."""
    return _share(_is_serial, levels) > 0.9


def _share(test: Callable[[str], bool], levels: Sequence[str]) -> float:
    sample = [levels[at] for at in sample_positions(len(levels), at_most=_SAMPLE)]
    return sum(map(test, sample)) / len(sample)


def _is_sentence(level: str) -> bool:
    return len(level.encode(errors="replace")) > _BYTES_OF_A_SENTENCE


def _is_serial(level: str) -> bool:
    return bool(re.fullmatch(r"[\w#/.-]*\d[\w#/.-]*", level)) and not _AMOUNT.fullmatch(level)


def _is_spelt(level: str) -> bool:
    if _AMOUNT.fullmatch(level):
        return True
    is_long = len(level.encode(errors="replace")) > 4  # in bytes, as a Chinese sign says more
    if not level.isascii():  # vowel signs and emoji spell too, though `re` sees no letter in them
        level = "".join("a" if unicodedata.category(c) in _SIGNS else c for c in level)
    return is_long and bool(_WORDS.search(level)) and not _HASH.fullmatch(level)
