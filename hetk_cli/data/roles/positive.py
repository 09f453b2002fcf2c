"""Which of two classes is the positive one, where the user has not said."""

import re
from collections.abc import Sequence

import numpy as np

# Labels that say by themselves which is the event: the negative one, then the positive one.
KNOWN_PAIRS = {
    ("0", "1"),
    ("-1", "1"),
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("f", "t"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("n", "p"),
    ("absent", "present"),
    ("off", "on"),
    ("nein", "ja"),
    ("nee", "ja"),
    ("nej", "ja"),
    ("non", "oui"),
    ("no", "si"),
    ("no", "sí"),
    ("no", "sì"),
    ("não", "sim"),
    ("falsch", "wahr"),
    ("faux", "vrai"),
    ("falso", "verdadero"),
}
_NEGATION = r"(not|non|no)[-_ ]?"


def default_positive(
    labels: Sequence[object], positions: np.ndarray, weights: np.ndarray | None = None
) -> int:
    """The place of the positive class among two `labels`, of which `positions` gives each row's.

    It is the rarer class, unless the labels are a known pair such as no and yes. Of two classes
    that are equally common, it is the second.
    """
    first, second = (plain_label(label) for label in labels)
    if _is_negative_of(first, second):
        return 1
    if _is_negative_of(second, first):
        return 0
    sizes = np.bincount(positions, weights=weights, minlength=2)
    if np.isclose(sizes[0], sizes[1], rtol=1e-6, atol=0):  # as under weights that balance them
        sizes = np.bincount(positions, minlength=2)
    return 0 if sizes[0] < sizes[1] else 1


def _is_negative_of(negative: str, positive: str) -> bool:
    if (negative, positive) in KNOWN_PAIRS:
        return True
    return re.fullmatch(_NEGATION + re.escape(positive), negative) is not None


def plain_label(label: object) -> str:
    """In lower case, and with 1.0 or +1 as 1."""
    text = str(label).strip().casefold()
    whole_number = re.fullmatch(r"\+?(-?\d+)([.,]0*)?", text)
    return whole_number[1] if whole_number else text
