"""The objective: the loss of a batch when each unit is predicted from the others, and its gradient.

With A = (K + Σ)⁻¹ for the sites' variances Σ, and α = A·y for their means, the held-out residuals
are D⁻¹α. D is the diagonal of A (GPML, equation 5.12), or its blocks within each unit.
"""

from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.hyperparameters import Hyperparameters
from hetk_cli.auto.gp.inference import INTERCEPT_VARIANCE, jitter
from hetk_cli.auto.gp.kernel import text_distances
from hetk_cli.auto.gp.likelihoods import Likelihood, Normal
from hetk_cli.solvers.float32 import inverse


class Batch(NamedTuple):
    """`units` labels the rows that are left out together, or is `None` if each goes alone."""

    rows: np.ndarray
    features: Features
    weights: np.ndarray
    units: np.ndarray | None


def leave_out_loss(
    parameters: Hyperparameters, likelihood: Likelihood, batch: Batch, jitters: float = 1.0
) -> tuple[float, np.ndarray, Normal]:
    """The loss, its gradient by `parameters.vector`, and each row's cavity."""
    kernel, theta, count = parameters.kernel(), parameters.named["likelihood"], len(batch.rows)
    points = kernel.points(batch.features)
    terms = kernel.terms(points, texts := text_distances(points, points))
    y, site_variances = likelihood.sites(batch.rows, theta)
    site_variances = site_variances / batch.weights
    noise = site_variances + jitters * jitter(kernel)
    system = terms[0][:, :count] + INTERCEPT_VARIANCE
    for term in terms[1:]:
        system += term[:, :count]
    system[np.diag_indices(count)] += noise
    A = inverse(system)
    alpha, diagonal = A @ y.astype(np.float32), A.diagonal().astype(np.float64)
    residuals = alpha / diagonal[:, None]
    cavity = Normal(y - residuals, np.maximum(1 / diagonal - noise, 0))

    # By K, the loss has the derivative sym(A·u·αᵀ) − A·M·A. This sums GPML's equation 5.13 first.
    if batch.units is None:
        loss = likelihood.loss(batch.rows, batch.weights, cavity, theta)
        u = loss.by_mean / diagonal[:, None]
        M = (u * residuals).sum(axis=1) - loss.by_variance / np.square(diagonal)
        AM = A * M.astype(np.float32)
    else:
        together = batch.units[:, None] == batch.units
        covariances = inverse(A * together)
        residuals = covariances @ alpha
        held_out = Normal(y - residuals, np.maximum(covariances.diagonal() - noise, 0))
        loss = likelihood.loss(batch.rows, batch.weights, held_out, theta)
        u = covariances @ loss.by_mean.astype(np.float32)
        M = _symmetric_product(u, residuals) * together
        if np.any(loss.by_variance):
            M -= (covariances * np.float32(loss.by_variance)) @ covariances
        AM = A @ M
    by_kernel = _symmetric_product(A @ u.astype(np.float32), alpha)
    by_kernel -= AM @ A

    by_noise = by_kernel.diagonal() - loss.by_variance  # a cavity's variance is less the site's
    by_theta = loss.by_theta + likelihood.through_sites(by_noise * site_variances)
    gradient = parameters.gradient(kernel.gradient(points, texts, terms, by_kernel), by_theta)
    return loss.value, gradient, cavity


def _symmetric_product(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """(u·vᵀ + v·uᵀ) / 2"""
    return np.hstack([u, v]) @ (np.hstack([v, u]).T / 2)
