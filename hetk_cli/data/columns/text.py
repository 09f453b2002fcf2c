"""Whether a categorical column is text: its spelling may carry meaning, as a code's does not."""

import re
from collections.abc import Sequence

_MANY_LEVELS = 20
_SAMPLE = 500
_WORDS = re.compile(r"[^\W\d_]{3}|\w \w|[^\W\x00-\u2e7f]{2}")  # Chinese has words of two letters
_AMOUNT = re.compile(r"[$€£]?\d+(\.\d+)? ?([^\W\d_]{1,4}|%)")
_HASH = re.compile(r"[0-9a-fA-F-]{8,}|[^\d\s]*\d+")  # or one prefix and a counter


def reads_as_text(levels: Sequence[str]) -> bool:
    """Many levels, most of them words or amounts with a unit."""
    if len(levels) <= _MANY_LEVELS:
        return False
    sample = levels[:: 1 + len(levels) // _SAMPLE]
    return 2 * sum(map(_is_spelt, sample)) > len(sample)


def _is_spelt(level: str) -> bool:
    if _AMOUNT.fullmatch(level):
        return True
    return len(level) > 4 and bool(_WORDS.search(level)) and not _HASH.fullmatch(level)
