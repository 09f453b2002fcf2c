"""scikit-learn's metrics, with row weights, for every point of a path at once.

Its own functions validate their input on each call, which costs more than a fit on a small table.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hetk_cli.targets.kinds import ScoreReading
from hetk_cli.targets.scores import predicted_classes, probabilities

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets

PROBABILITY_METRICS = ("log_loss", "brier")
NEEDS_POSITIVE = ("f1", "average_precision")  # with two classes, they judge the second alone
CLASS_METRICS = (
    *("accuracy", "kappa", "auc", "balanced_accuracy"),
    *NEEDS_POSITIVE,
    *PROBABILITY_METRICS,
)
REGRESSION_METRICS = ("r2", "rmse", "mae")
SERIES_METRIC = "mase"  # it applies only to the rows of series
QUANTILE_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])  # of the pinball loss

_LOSSES = (
    "rmse",
    "mae",
    "pinball",
    "cost",
    SERIES_METRIC,
    "integrated_brier",
    *PROBABILITY_METRICS,
)


class Ranking(NamedTuple):
    """The distinct scores, highest first, and the weight of the rows that have each."""

    scores: np.ndarray
    hits: np.ndarray  # rows of the class
    false_alarms: np.ndarray  # rows of other classes


def sign_of(metric: str) -> int:
    """The factor that makes more of `metric` better."""
    return -1 if metric in _LOSSES or metric.endswith("_deviance") else 1


def evaluate(
    targets: Targets,
    scores: np.ndarray,
    has_probabilities: bool = False,
    cut: float | np.ndarray = 0.0,
) -> dict[str, np.ndarray]:
    """As `metrics_of`, for scores of a number or of classes."""
    return metrics_of(targets, scores, ScoreReading(cut=cut, has_probabilities=has_probabilities))


def metrics_of(
    targets: Targets, scores: np.ndarray, reading: ScoreReading
) -> dict[str, np.ndarray]:
    """Each metric that applies, by point, for scores of shape (rows, points, outputs).

    A metric is NaN where it is undefined, as AUC is on rows of one class. It is also NaN at a
    point with a score that is NaN, so that a broken fit cannot win.
    """
    if targets.weights is not None and not (has_weight := targets.weights > 0).all():
        targets = targets[has_weight]
        scores = scores[has_weight]
    with np.errstate(all="ignore"):
        return targets.kind.measure(targets, scores, reading)


def regression_metrics(targets: Targets, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """R², RMSE, MAE and any MASE by point, for predictions of shape (rows, points)."""
    truth = targets.values
    errors = predicted - truth[:, None]
    mean_square = targets.average(np.square(errors))
    variance = targets.average(np.square(truth - targets.average(truth)))
    if not np.ptp(truth):  # equal values may leave a variance that is only rounding
        variance = np.array(np.nan)
    metrics = {
        "r2": 1 - mean_square / variance,
        "rmse": np.sqrt(mean_square),
        "mae": targets.average(np.abs(errors)),
    }
    if targets.naive_errors is not None:
        weights = targets.row_weights * np.isfinite(targets.naive_errors)
        metrics[SERIES_METRIC] = np.nan_to_num(weights / targets.naive_errors) @ np.abs(errors)
        metrics[SERIES_METRIC] /= weights.sum()
    return metrics


def class_metrics(
    targets: Targets, scores: np.ndarray, *, cut: float | np.ndarray, has_probabilities: bool
) -> dict[str, np.ndarray]:
    """The metrics of classes by point, for scores of shape (rows, points, outputs)."""
    metrics = _from_confusion(targets, predicted_classes(scores, cut))
    areas = np.array([_areas(targets, at_point) for at_point in scores.swapaxes(0, 1)])
    metrics["auc"] = areas[:, 0]
    metrics["average_precision"] = areas[:, 1]
    if has_probabilities:
        metrics |= _of_probabilities(targets, scores)
    is_broken = np.isnan(scores).any(axis=(0, 2))
    return {name: np.where(is_broken, np.nan, values) for name, values in metrics.items()}


def ranked(scores: np.ndarray, is_of_class: np.ndarray, weights: np.ndarray) -> Ranking:
    """Sort the rows by falling score, and pool those that tie."""
    order = np.argsort(-scores)
    scores = scores[order]
    weights = weights[order]
    hits = weights * is_of_class[order]
    starts = np.flatnonzero(np.append(True, scores[1:] != scores[:-1]))
    return Ranking(
        scores=scores[starts],
        hits=np.add.reduceat(hits, starts),
        false_alarms=np.add.reduceat(weights - hits, starts),
    )


def robust_deviation(residuals: np.ndarray) -> float:
    """The standard deviation, if they are normal. A few outliers do not change it."""
    sizes = np.abs(residuals)
    return float(1.4826 * np.median(sizes) or sizes.mean() or 1)


def pinball_losses(truth: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Each row's mean loss over `QUANTILE_LEVELS`, for which `quantiles` has a column each."""
    excess = truth[:, None] - quantiles
    return np.maximum(QUANTILE_LEVELS * excess, (QUANTILE_LEVELS - 1) * excess).mean(axis=1)


def _from_confusion(targets: Targets, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """The metrics that count right and wrong calls, for classes of shape (rows, points)."""
    classes = targets.kind.class_count
    points = predicted.shape[1]
    bins = (predicted + classes * np.arange(points)).ravel()
    weights = targets.row_weights.repeat(points)
    is_right = (predicted == targets.values[:, None]).ravel()

    # The weight of each class's rows, of the rows called so, and of those called so rightly.
    actual = np.bincount(targets.values, targets.weights, classes)
    called = np.bincount(bins, weights, points * classes).reshape(points, classes)
    right = np.bincount(bins, weights * is_right, called.size).reshape(called.shape)

    accuracy = right.sum(axis=1) / actual.sum()
    by_chance = called @ actual / actual.sum() ** 2
    occurs = called + actual > 0
    f1 = np.where(occurs, 2 * right / (called + actual), 0)
    mean_f1 = f1.sum(axis=1) / occurs.sum(axis=1)
    return {
        "accuracy": accuracy,
        "kappa": (accuracy - by_chance) / (1 - by_chance),
        "balanced_accuracy": (right / actual)[:, actual > 0].mean(axis=1),
        "f1": f1[:, 1] if targets.kind.has_positive_class else mean_f1,
    }


def _areas(targets: Targets, scores: np.ndarray) -> tuple[float, float]:
    """AUC and average precision. With several classes, their means over those that occur."""
    first_scored_class = 1 if targets.kind.has_positive_class else 0
    aucs = []
    precisions = []
    for label, column in enumerate(scores.T, start=first_scored_class):
        _, hits, false_alarms = ranked(column, targets.values == label, targets.row_weights)
        found = hits.cumsum()
        false = false_alarms.cumsum()
        if found[-1] and false[-1]:
            aucs.append(false_alarms @ (2 * found - hits) / (2 * found[-1] * false[-1]))
            precisions.append(hits @ (found / (found + false)) / found[-1])
    if not aucs:
        return np.nan, np.nan
    return sum(aucs) / len(aucs), sum(precisions) / len(aucs)


def _of_probabilities(targets: Targets, scores: np.ndarray) -> dict[str, np.ndarray]:
    chances = probabilities(scores)
    of_truth = chances[np.arange(len(chances)), :, targets.values]
    brier = targets.average(np.square(chances).sum(axis=-1) - 2 * of_truth + 1)
    return {
        "log_loss": -targets.average(np.log(np.maximum(of_truth, np.finfo(float).eps))),
        "brier": brier / 2 if targets.kind.has_positive_class else brier,
    }
