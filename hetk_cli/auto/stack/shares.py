"""The members' shares, from their held-out scores: those of the highest posterior."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.gp.likelihoods import LogGaussian, student_weights
from hetk_cli.auto.tuning import TUNING
from hetk_cli.data.roles.likelihood import WITH_LOG_LINK
from hetk_cli.models.predictors import LogLink
from hetk_cli.targets.metrics import TWEEDIE_POWER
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

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        blended = np.tensordot(self.weights, scores, 1) + self.bias
        return self.calibration(blended) if self.calibration else blended


def best_blend(scores: np.ndarray, targets: Targets, prior_counts: np.ndarray) -> Blend:
    """For `scores` of shape (members, rows, outputs), which are NaN in rows never held out."""
    known = np.flatnonzero(np.isfinite(scores[0, :, 0]))
    if not len(known):
        shares = prior_counts / prior_counts.sum()
        return Blend(shares, weights=shares, bias=np.zeros(targets.outputs))
    if not targets.classes:
        held_out = scores[:, known, 0]
        working = _working(np.average(held_out, 0, prior_counts), targets[known])
        is_skewed = targets.likelihood == "gaussian" and LogGaussian(targets).origin is not None
        return _least_squares(
            held_out, working, prior_counts, targets.values.min() if is_skewed else None
        )
    # The curve acts on the evidence for each class, apart from how common it is.
    base_rates = scores_of(np.bincount(targets.values, targets.weights) / len(targets))
    evidence = scores[:, known] - base_rates
    factors = _tempering(scores[:, known], targets[known])
    calibration, shares = calibrate(
        factors[:, None, None] * evidence,
        targets[known],
        prior_counts=prior_counts,
        base_rates=base_rates,
        bias_std=TUNING.class_bias_std,
    )
    weights = shares * factors
    return Blend(shares, weights, bias=-base_rates * weights.sum(), calibration=calibration)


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


def _working(scores: np.ndarray, targets: Targets) -> Targets:
    """Values and weights on which least squares takes one step of IRLS, from these scores."""
    y, weights = targets.values, targets.row_weights
    if targets.likelihood == "student":
        return replace(targets, weights=weights * student_weights(y - scores))
    if targets.likelihood in WITH_LOG_LINK:
        means, power = LogLink.undo(scores), 1 if targets.likelihood == "poisson" else TWEEDIE_POWER
        targets = replace(
            targets, values=scores + y / means - 1, weights=weights * means ** (2 - power)
        )
    return targets.with_unit_weights()


def _least_squares(
    held_out: np.ndarray, targets: Targets, counts: np.ndarray, pivot: float | None
) -> Blend:
    """Minimise n/2·log(squared error) − Σ count·log(weight) + Σ count·Σ weight.

    The last two terms are gamma priors: a Dirichlet one on the shares, with a sum near 1. In time
    order the sum is 1 and there is no bias, or one period's luck would shift all others. A skewed
    target is scaled about its least value, or its tail would set a bias that swamps the small ones.
    """
    is_free, y = targets.times is None, targets.values
    errors, has_bias = held_out - y, is_free and pivot is None
    centres = targets.average(errors.T) * has_bias
    pivot = float(targets.average(y)) if pivot is None else pivot
    lines = np.vstack([errors - centres[:, None], y - pivot])
    lines *= np.sqrt(targets.row_weights) / (np.abs(lines).max() or 1.0)
    gram = lines @ lines.T
    size = _effective_size(lines[best := gram.diagonal()[:-1].argmin()], targets)
    # One imagined row for each weight, or a blend could fit a few rows exactly and be sure of it.
    imagined = gram[best, best] * len(counts) / size + 1e-14 * gram.trace() + 1e-300

    def weights_at(logs: np.ndarray) -> np.ndarray:
        weights = counts * np.exp(logs)
        return weights / (counts.sum() if is_free else weights.sum())

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        mix = np.append(weights := weights_at(logs), weights.sum() - 1)
        squares = max(mix @ (pulls := gram @ mix), 0) + imagined
        by_log = weights * (size * (pulls[:-1] + pulls[-1]) / squares + counts.sum()) - counts
        value = size / 2 * np.log(squares) - counts @ np.log(weights) + counts.sum() * weights.sum()
        return value, by_log if is_free else by_log - weights * by_log.sum()

    start, bounds = np.zeros(len(counts)), [(-20, 5)] * len(counts)
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12
    )
    weights = weights_at(found.x)
    bias = np.array([pivot * (1 - weights.sum()) - weights @ centres])
    return Blend(shares=weights / weights.sum(), weights=weights, bias=bias)


def _effective_size(errors: np.ndarray, targets: Targets) -> float:
    """So many normal errors would pin down the mean square as well. Long tails count for less."""
    squares = np.square(errors / (np.abs(errors).max() or 1.0))
    tails = np.clip(squares.var() / (2 * squares.mean() ** 2 + 1e-300), 1, TUNING.longest_tails)
    return targets.units.effective_size(errors[:, None]) / tails
