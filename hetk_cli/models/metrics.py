"""scikit-learn's metrics, for every point of a path at once.

Its own functions validate their input on each call, which costs more than a fit on a small table.
"""

import numpy as np

from hetk_cli.encoding.targets import Targets
from hetk_cli.models.predictors import predicted_classes, probabilities

PROBABILITY_METRICS = ("log_loss", "brier")
CLASS_METRICS = ("accuracy", "kappa", "auc", "balanced_accuracy", "f1", *PROBABILITY_METRICS)
REGRESSION_METRICS = ("r2", "rmse", "mae")
METRICS = CLASS_METRICS + REGRESSION_METRICS
LOWER_IS_BETTER = frozenset({"rmse", "mae", *PROBABILITY_METRICS})


def sign_of(metric: str) -> int:
    """The factor that makes more of `metric` better."""
    return -1 if metric in LOWER_IS_BETTER else 1


def evaluate(
    targets: Targets, scores: np.ndarray, has_probabilities: bool = False
) -> dict[str, np.ndarray]:
    """Each metric that applies, by point, for scores of shape (rows, points, outputs).

    A metric is NaN where it is undefined, as AUC is on rows of one class, and at a point with a
    score that is NaN, so that a broken fit cannot win.
    """
    with np.errstate(all="ignore"):
        if not targets.classes:
            return _regression(targets.values, scores[..., 0])
        metrics = _from_confusion(targets, predicted_classes(scores))
        metrics["auc"] = np.array([_auc(targets.values, each) for each in scores.swapaxes(0, 1)])
        metrics |= _of_probabilities(targets, scores) if has_probabilities else {}
    is_broken = np.isnan(scores).any(axis=(0, 2))
    return {name: np.where(is_broken, np.nan, values) for name, values in metrics.items()}


def _regression(y: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    errors = predicted - y[:, None]
    squared = np.square(errors).mean(axis=0)
    r2 = 1 - squared / (y.var() if np.ptp(y) else np.nan)  # rounding gives a constant a variance
    return {"r2": r2, "rmse": np.sqrt(squared), "mae": np.abs(errors).mean(axis=0)}


def _from_confusion(targets: Targets, predicted: np.ndarray) -> dict[str, np.ndarray]:
    y, classes, (rows, points) = targets.values, targets.classes, predicted.shape
    cells = predicted + classes * np.arange(points)
    actual = np.bincount(y, minlength=classes)
    called = np.bincount(cells.ravel(), minlength=points * classes).reshape(points, classes)
    right = np.bincount(cells[predicted == y[:, None]], minlength=called.size).reshape(called.shape)
    accuracy, chance = right.sum(axis=1) / rows, called @ actual / rows**2
    f1 = 2 * right / np.maximum(called + actual, 1)
    return {
        "accuracy": accuracy,
        "kappa": (accuracy - chance) / (1 - chance),
        "balanced_accuracy": (right / actual)[:, actual > 0].mean(axis=1),
        "f1": f1[:, 1] if classes == 2 else f1.sum(axis=1) / (called + actual > 0).sum(axis=1),
    }


def _auc(y: np.ndarray, scores: np.ndarray) -> float:
    """With several classes, the mean over those that occur of one against the rest."""
    areas = []
    for label, column in enumerate(scores.T, start=scores.shape[1] == 1):
        inside, outside = column[y == label], np.sort(column[y != label])
        if len(inside) and len(outside):
            below = outside.searchsorted(inside, "left") + outside.searchsorted(inside, "right")
            areas.append(below.sum() / (2 * len(inside) * len(outside)))
    return sum(areas) / len(areas) if areas else np.nan


def _of_probabilities(targets: Targets, scores: np.ndarray) -> dict[str, np.ndarray]:
    p = probabilities(scores)
    of_truth = p[np.arange(len(p)), :, targets.values]
    brier = (np.square(p).sum(axis=-1) - 2 * of_truth + 1).mean(axis=0)
    return {
        "log_loss": -np.log(np.maximum(of_truth, np.finfo(float).eps)).mean(axis=0),
        "brier": brier / 2 if targets.classes == 2 else brier,
    }
