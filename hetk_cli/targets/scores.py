"""Scores: the numbers that a model gives for a row, before they become an answer.

Their last axis holds the *outputs*. A regression has one, the prediction. Two classes have one,
which is positive for the second class. More classes have one each, and the largest wins. A model
with probabilities scores by log-odds, or by log-probabilities.
"""

import numpy as np

_SUREST = 100.0  # log-odds whose probability rounds to 1


def predicted_classes(scores: np.ndarray, cut: float | np.ndarray = 0.0) -> np.ndarray:
    """The position of the class that each row's scores stand for.

    Of two classes it is the second where the score is above `cut`. Of more, it is the one whose
    score is furthest above its own cut.
    """
    margins = scores - cut
    if margins.shape[-1] == 1:
        return (margins[..., 0] > 0).astype(np.intp)
    return margins.argmax(axis=-1)


def probabilities(scores: np.ndarray) -> np.ndarray:
    """Turn log-odds or log-probabilities into probabilities, with a column for each class."""
    if scores.shape[-1] > 1:
        return np.exp(log_softmax(scores))
    log_odds = np.concatenate([-scores, scores], axis=-1)
    odds = np.exp(np.minimum(log_odds, _SUREST))
    return odds / (1 + odds)


def scores_of(probabilities: np.ndarray) -> np.ndarray:
    """The inverse of `probabilities`: log-odds for two classes, and else log-probabilities."""
    logs = np.log(np.maximum(probabilities, 1e-300))
    return np.diff(logs) if logs.shape[-1] == 2 else logs


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Normalise logits along the last axis.

    SciPy has this too, but importing it would add a quarter to a short `hetk predict`.
    """
    shifted = scores - scores.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted
