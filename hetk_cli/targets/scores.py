import numpy as np

_SUREST = 100.0


def predicted_classes(scores: np.ndarray, cut: float | np.ndarray = 0.0) -> np.ndarray:
    """Of two classes, the second where the score is above `cut`; of more, the furthest above."""
    scores = scores - cut
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(-1)


def probabilities(scores: np.ndarray) -> np.ndarray:
    if scores.shape[-1] > 1:
        return np.exp(log_softmax(scores))
    odds = np.exp(np.minimum(np.concatenate([-scores, scores], axis=-1), _SUREST))
    return odds / (1 + odds)


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Along the last axis. Importing SciPy's would add a quarter to a short `hetk predict`."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def scores_of(probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(probabilities, 1e-300))
    return np.diff(logs) if logs.shape[-1] == 2 else logs
