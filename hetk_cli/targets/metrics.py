"""scikit-learn's metrics, with row weights, for every point of a path at once.

Its own functions validate their input on each call, which costs more than a fit on a small table.
"""

import numpy as np

from hetk_cli.targets.scores import predicted_classes, probabilities
from hetk_cli.targets.targets import Targets

PROBABILITY_METRICS = ("log_loss", "brier")
NEEDS_POSITIVE = ("f1", "average_precision")  # with two classes, they judge the second alone
CLASS_METRICS = (
    *("accuracy", "kappa", "auc", "balanced_accuracy"),
    *NEEDS_POSITIVE,
    *PROBABILITY_METRICS,
)
REGRESSION_METRICS = ("r2", "rmse", "mae")
DEVIANCES = {name: f"{name}_deviance" for name in ("poisson", "tweedie", "student")}
METRICS = (*CLASS_METRICS, *REGRESSION_METRICS, *DEVIANCES.values())
LOWER_IS_BETTER = frozenset({"rmse", "mae", *PROBABILITY_METRICS, *DEVIANCES.values()})
TWEEDIE_POWER, STUDENT_FREEDOM = 1.5, 4
QUANTILE_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])  # of the pinball loss


def sign_of(metric: str) -> int:
    """The factor that makes more of `metric` better."""
    return -1 if metric in LOWER_IS_BETTER else 1


def evaluate(
    targets: Targets,
    scores: np.ndarray,
    has_probabilities: bool = False,
    cut: float | np.ndarray = 0.0,
) -> dict[str, np.ndarray]:
    """Each metric that applies, by point, for scores of shape (rows, points, outputs).

    A metric is NaN where it is undefined, as AUC is on rows of one class, and at a point with a
    score that is NaN, so that a broken fit cannot win.
    """
    if targets.weights is not None and not (counts := targets.weights > 0).all():
        targets, scores = targets[counts], scores[counts]
    with np.errstate(all="ignore"):
        if not targets.classes:
            return _regression(targets, scores[..., 0])
        metrics = _from_confusion(targets, predicted_classes(scores, cut))
        areas = [_areas(targets, each) for each in scores.swapaxes(0, 1)]
        metrics["auc"], metrics["average_precision"] = np.transpose(areas)
        metrics |= _of_probabilities(targets, scores) if has_probabilities else {}
    is_broken = np.isnan(scores).any(axis=(0, 2))
    return {name: np.where(is_broken, np.nan, values) for name, values in metrics.items()}


def ranked(
    scores: np.ndarray, is_inside: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, highest first, and the weight at each of rows inside and outside."""
    order = np.argsort(-scores)
    scores, weights = scores[order], weights[order]
    inside = weights * is_inside[order]
    starts = np.flatnonzero(np.append(True, scores[1:] != scores[:-1]))
    return (
        scores[starts],
        np.add.reduceat(inside, starts),
        np.add.reduceat(weights - inside, starts),
    )


def _regression(targets: Targets, predicted: np.ndarray) -> dict[str, np.ndarray]:
    y, average = targets.values, targets.average
    errors = predicted - y[:, None]
    squared = average(np.square(errors))
    variance = average(np.square(y - average(y))) if np.ptp(y) else np.nan  # not just rounding
    found = {"r2": 1 - squared / variance, "rmse": np.sqrt(squared), "mae": average(np.abs(errors))}
    if targets.likelihood in DEVIANCES:
        found[DEVIANCES[targets.likelihood]] = average(_deviances(targets, predicted))
    return found


def _deviances(targets: Targets, predicted: np.ndarray) -> np.ndarray:
    """Student's has the scale of the true values, so that models compare."""
    y = targets.values[:, None]
    if targets.likelihood == "student":
        errors = (predicted - y) / robust_deviation(y - np.median(y))
        return (STUDENT_FREEDOM + 1) * np.log1p(np.square(errors) / STUDENT_FREEDOM)
    mean = np.maximum(predicted, 1e-9 * (y.mean() or 1))  # a mean of 0 would rule out an event
    if targets.likelihood == "poisson":
        return 2 * (y * np.log(np.where(y, y, 1) / mean) - y + mean)
    return 4 * np.square(np.sqrt(y) - np.sqrt(mean)) / np.sqrt(mean)  # at `TWEEDIE_POWER`


def robust_deviation(residuals: np.ndarray) -> float:
    """The standard deviation, if they are normal; a few outliers do not change it."""
    sizes = np.abs(residuals)
    return float(1.4826 * np.median(sizes) or sizes.mean() or 1)


def pinball_losses(truth: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Each row's mean over `QUANTILE_LEVELS`, for which `quantiles` has a column each."""
    excess = truth[:, None] - quantiles
    return np.maximum(QUANTILE_LEVELS * excess, (QUANTILE_LEVELS - 1) * excess).mean(axis=1)


def _from_confusion(targets: Targets, predicted: np.ndarray) -> dict[str, np.ndarray]:
    y, classes, points = targets.values, targets.classes, predicted.shape[1]
    cells = (predicted + classes * np.arange(points)).ravel()
    weights, is_right = targets.row_weights.repeat(points), (predicted == y[:, None]).ravel()
    actual = np.bincount(y, targets.weights, classes)
    called = np.bincount(cells, weights, points * classes).reshape(points, classes)
    right = np.bincount(cells, weights * is_right, called.size).reshape(called.shape)
    accuracy, chance = right.sum(axis=1) / actual.sum(), called @ actual / actual.sum() ** 2
    occurs = called + actual > 0
    f1 = np.where(occurs, 2 * right / (called + actual), 0)
    return {
        "accuracy": accuracy,
        "kappa": (accuracy - chance) / (1 - chance),
        "balanced_accuracy": (right / actual)[:, actual > 0].mean(axis=1),
        "f1": f1[:, 1] if classes == 2 else f1.sum(axis=1) / occurs.sum(axis=1),
    }


def _areas(targets: Targets, scores: np.ndarray) -> tuple[float, float]:
    """AUC and average precision. With several classes, means over those that occur."""
    weights, aucs, precisions = targets.row_weights, [], []
    for label, column in enumerate(scores.T, start=scores.shape[1] == 1):
        _, inside, outside = ranked(column, targets.values == label, weights)
        found, false = inside.cumsum(), outside.cumsum()
        if found[-1] and false[-1]:
            aucs.append(outside @ (2 * found - inside) / (2 * found[-1] * false[-1]))
            precisions.append(inside @ (found / (found + false)) / found[-1])
    return (sum(aucs) / len(aucs), sum(precisions) / len(aucs)) if aucs else (np.nan, np.nan)


def _of_probabilities(targets: Targets, scores: np.ndarray) -> dict[str, np.ndarray]:
    p = probabilities(scores)
    of_truth = p[np.arange(len(p)), :, targets.values]
    brier = targets.average(np.square(p).sum(axis=-1) - 2 * of_truth + 1)
    return {
        "log_loss": -targets.average(np.log(np.maximum(of_truth, np.finfo(float).eps))),
        "brier": brier / 2 if targets.classes == 2 else brier,
    }
