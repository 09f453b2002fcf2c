"""The members' shares, from their held-out scores: those of the highest posterior.

Each `blend_…` function takes `scores` of shape (members, rows, outputs), which are NaN in the rows
that were never held out; the targets of all rows; and the members' prior counts.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.gp.likelihoods import origin_of_logarithm, student_weights
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.predictors import LogLink
from hetk_cli.targets.numbers import Amount
from hetk_cli.targets.scores import probabilities, scores_of
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty.calibration import Calibration, calibrate


class Blend(NamedTuple):
    """calibration(bias + Σ weight·member)

    The members' `shares` sum to 1. A weight is a share times any factor on the member's scale.
    """

    shares: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    calibration: Calibration | None = None

    @classmethod
    def by_prior(cls, prior_counts: np.ndarray, outputs: int) -> "Blend":
        """The blend for when no row was held out."""
        shares = prior_counts / prior_counts.sum()
        return cls(shares=shares, weights=shares, bias=np.zeros(outputs))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """From scores of shape (members, rows, outputs) to the shape (rows, outputs)."""
        blended = np.tensordot(self.weights, scores, 1) + self.bias
        return self.calibration(blended) if self.calibration else blended


def held_out_rows(scores: np.ndarray) -> np.ndarray:
    """The positions of the rows that have held-out scores."""
    return np.flatnonzero(np.isfinite(scores[0, :, 0]))


def blend_of_classes(scores: np.ndarray, targets: Targets, prior_counts: np.ndarray) -> Blend:
    """Fit the shares together with a calibration curve, by log loss."""
    rows = held_out_rows(scores)
    # The curve acts on the evidence for each class, apart from how common it is.
    base_rates = scores_of(np.bincount(targets.values, targets.weights) / len(targets))
    evidence = scores[:, rows] - base_rates
    factors = _tempering(scores[:, rows], targets[rows])
    calibration, shares = calibrate(
        factors[:, None, None] * evidence,
        targets[rows],
        prior_counts=prior_counts,
        base_rates=base_rates,
        bias_std=TUNING.class_bias_std,
    )
    weights = shares * factors
    return Blend(shares, weights, bias=-base_rates * weights.sum(), calibration=calibration)


def blend_of_numbers(scores: np.ndarray, targets: Targets, prior_counts: np.ndarray) -> Blend:
    """Fit the shares by least squares."""
    rows = held_out_rows(scores)
    # A skewed target is scaled about its least value, or its tail would set a bias that swamps
    # the small values.
    is_skewed = origin_of_logarithm(targets.values) is not None
    pivot = targets.values.min() if is_skewed else None
    held_out = targets[rows].with_unit_weights()
    return _least_squares(scores[:, rows, 0], held_out, prior_counts, pivot=pivot)


def robust_blend(scores: np.ndarray, targets: Targets, prior_counts: np.ndarray) -> Blend:
    """Fit the shares by least squares, in which outliers weigh little."""
    rows = held_out_rows(scores)
    held_out = targets[rows]
    residuals = held_out.values - np.average(scores[:, rows, 0], axis=0, weights=prior_counts)
    working = replace(held_out, weights=held_out.row_weights * student_weights(residuals))
    return _least_squares(scores[:, rows, 0], working, prior_counts)


def blend_of_log_means(scores: np.ndarray, targets: Targets, prior_counts: np.ndarray) -> Blend:
    """Fit the shares by one step of iteratively reweighted least squares, from the prior's."""
    assert isinstance(targets.kind, Amount)
    rows = held_out_rows(scores)
    held_out = targets[rows]
    log_means = np.average(scores[:, rows, 0], axis=0, weights=prior_counts)
    means = LogLink.undo(log_means)
    working = replace(
        held_out,
        values=log_means + held_out.values / means - 1,
        weights=held_out.row_weights * means ** (2 - targets.kind.variance_power),
    )
    return _least_squares(scores[:, rows, 0], working.with_unit_weights(), prior_counts)


def _tempering(logits: np.ndarray, targets: Targets) -> np.ndarray:
    """A factor of at most 1 for each member, which holds its logits near the best member's scale.

    On few rows a kernel's logits can be ten times too wide. They would then drown the other members
    at any share that the prior allows.
    """
    rows = np.arange(len(targets))
    of_truth = np.array([probabilities(each)[rows, targets.values] for each in logits])
    log_losses = -targets.average(np.log(np.maximum(of_truth, 1e-12)).T)
    deviations = np.sqrt(logits.var(axis=1).mean(axis=1))
    widest = TUNING.boldest_member * max(deviations[log_losses.argmin()], TUNING.modest_logits)
    return widest / np.maximum(deviations, widest)


def _least_squares(
    predicted: np.ndarray, targets: Targets, counts: np.ndarray, pivot: float | None = None
) -> Blend:
    """The best blend of predictions of shape (members, rows).

    Weights that do not sum to 1 scale the blend about the `pivot`, or else about the mean. With a
    pivot there is no further bias. In time order the sum is 1 and there is no bias either, or one
    period's luck would shift all others.
    """
    is_sum_free = targets.times is None
    has_bias = is_sum_free and pivot is None
    errors = predicted - targets.values
    mean_errors = targets.average(errors.T) * has_bias
    if pivot is None:
        pivot = float(targets.average(targets.values))

    # The blend's errors are (the weights, their sum − 1) times these lines.
    lines = np.vstack([errors - mean_errors[:, None], targets.values - pivot])
    lines *= np.sqrt(targets.row_weights) / (np.abs(lines).max() or 1.0)
    weights = _likeliest_weights(lines, targets, counts, is_sum_free=is_sum_free)
    bias = np.array([pivot * (1 - weights.sum()) - weights @ mean_errors])
    return Blend(shares=weights / weights.sum(), weights=weights, bias=bias)


def _likeliest_weights(
    lines: np.ndarray, targets: Targets, counts: np.ndarray, is_sum_free: bool
) -> np.ndarray:
    """Minimise n/2·log(squared error) − Σ count·log(weight) + Σ count·Σ weight.

    The last two terms are gamma priors: a Dirichlet one on the shares, with a sum near 1.
    """
    gram = lines @ lines.T
    best = gram.diagonal()[:-1].argmin()
    n = _effective_size(lines[best], targets)
    # One imagined row for each weight, or a blend could fit a few rows exactly and be sure of it.
    imagined = gram[best, best] * len(counts) / n + 1e-14 * gram.trace() + 1e-300

    def weights_at(logs: np.ndarray) -> np.ndarray:
        weights = counts * np.exp(logs)
        return weights / (counts.sum() if is_sum_free else weights.sum())

    def loss_and_gradient(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(logs)
        mix = np.append(weights, weights.sum() - 1)
        pulls = gram @ mix
        squares = max(mix @ pulls, 0) + imagined
        loss = n / 2 * np.log(squares) - counts @ np.log(weights) + counts.sum() * weights.sum()
        gradient = weights * (n * (pulls[:-1] + pulls[-1]) / squares + counts.sum()) - counts
        return loss, gradient if is_sum_free else gradient - weights * gradient.sum()

    found = scipy.optimize.minimize(
        loss_and_gradient,
        np.zeros(len(counts)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-20, 5)] * len(counts),
        tol=1e-12,
    )
    return weights_at(found.x)


def _effective_size(errors: np.ndarray, targets: Targets) -> float:
    """So many normal errors would pin down the mean square as well. Long tails count for less."""
    squares = np.square(errors / (np.abs(errors).max() or 1.0))
    tails = np.clip(squares.var() / (2 * squares.mean() ** 2 + 1e-300), 1, TUNING.longest_tails)
    return targets.units.effective_size(errors[:, None]) / tails
