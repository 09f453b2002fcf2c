"""The objective: the loss of a batch when each unit is predicted from the others, and its gradient.

Let A = (K + Σ)⁻¹ for the sites' variances Σ, and α = A·y for their means. The held-out residuals
are then D⁻¹α, where D is the diagonal of A (GPML, equation 5.12), or its blocks within each unit.

By K, the loss has the derivative sym(A·u·αᵀ) − A·M·A. That sums GPML's equation 5.13 over the rows
first: u is D⁻¹ times the derivative by the means, and M has the pattern of D.
"""

from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.components import text_distances
from hetk_cli.auto.gp.hyperparameters import Hyperparameters
from hetk_cli.auto.gp.likelihoods import Likelihood, Loss, Normal
from hetk_cli.auto.gp.prior import INTERCEPT_VARIANCE, jitter
from hetk_cli.solvers.float32 import inverse


class Batch(NamedTuple):
    """Some training rows. Any `units` label those that are left out together."""

    rows: np.ndarray
    features: Features
    weights: np.ndarray
    units: np.ndarray | None


class BatchLoss(NamedTuple):
    value: float
    gradient: np.ndarray  # by the hyperparameters' vector
    cavity: Normal  # of each row, given all the others


class _System(NamedTuple):
    """A batch that is conditioned on its sites: their means `y` and variances `noise`, A and α."""

    y: np.ndarray
    noise: np.ndarray
    A: np.ndarray
    alpha: np.ndarray

    @property
    def diagonal(self) -> np.ndarray:
        return self.A.diagonal().astype(np.float64)

    @property
    def residuals(self) -> np.ndarray:
        """Each row's, when it alone is left out."""
        return self.alpha / self.diagonal[:, None]

    @property
    def cavity(self) -> Normal:
        return Normal(self.y - self.residuals, np.maximum(1 / self.diagonal - self.noise, 0))


class _LeftOut(NamedTuple):
    """The loss, with u and A·M for its gradient."""

    loss: Loss
    u: np.ndarray
    AM: np.ndarray


def leave_out_loss(
    parameters: Hyperparameters, likelihood: Likelihood, batch: Batch, jitters: float = 1.0
) -> BatchLoss:
    """The loss of a batch. `jitters` multiplies what is added to the diagonal against rounding."""
    kernel = parameters.kernel()
    theta = parameters.named["likelihood"]
    points = kernel.points(batch.features)
    texts = text_distances(points, points)
    terms = kernel.terms(points, texts)

    y, site_variances = likelihood.sites(batch.rows, theta)
    site_variances = site_variances / batch.weights
    system = _conditioned(terms, y, noise=site_variances + jitters * jitter(kernel))
    leave_out = _rows_left_out if batch.units is None else _units_left_out
    loss, u, AM = leave_out(system, likelihood, batch, theta)

    by_kernel = _symmetric_product(system.A @ u.astype(np.float32), system.alpha)
    by_kernel -= AM @ system.A
    by_noise = by_kernel.diagonal() - loss.by_variance  # a cavity's variance is less the site's
    by_theta = loss.by_theta + likelihood.through_sites(by_noise * site_variances)
    by_component = kernel.gradient(points, texts=texts, terms=terms, by_kernel=by_kernel)
    return BatchLoss(loss.value, parameters.gradient(by_component, by_theta), system.cavity)


def _conditioned(terms: np.ndarray, y: np.ndarray, *, noise: np.ndarray) -> _System:
    count = len(y)
    matrix = terms[0][:, :count] + INTERCEPT_VARIANCE
    for term in terms[1:]:
        matrix += term[:, :count]
    matrix[np.diag_indices(count)] += noise
    A = inverse(matrix)
    return _System(y=y, noise=noise, A=A, alpha=A @ y.astype(np.float32))


def _rows_left_out(
    system: _System, likelihood: Likelihood, batch: Batch, theta: np.ndarray
) -> _LeftOut:
    diagonal = system.diagonal
    loss = likelihood.loss(batch.rows, batch.weights, system.cavity, theta)
    u = loss.by_mean / diagonal[:, None]
    M = (u * system.residuals).sum(axis=1) - loss.by_variance / np.square(diagonal)
    return _LeftOut(loss, u=u, AM=system.A * M.astype(np.float32))


def _units_left_out(
    system: _System, likelihood: Likelihood, batch: Batch, theta: np.ndarray
) -> _LeftOut:
    assert batch.units is not None
    are_together = batch.units[:, None] == batch.units
    covariances = inverse(system.A * are_together)  # D⁻¹
    residuals = covariances @ system.alpha
    held_out = Normal(system.y - residuals, np.maximum(covariances.diagonal() - system.noise, 0))

    loss = likelihood.loss(batch.rows, batch.weights, held_out, theta)
    u = covariances @ loss.by_mean.astype(np.float32)
    M = _symmetric_product(u, residuals) * are_together
    if np.any(loss.by_variance):
        M -= (covariances * np.float32(loss.by_variance)) @ covariances
    return _LeftOut(loss, u=u, AM=system.A @ M)


def _symmetric_product(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """(u·vᵀ + v·uᵀ) / 2"""
    return np.hstack([u, v]) @ (np.hstack([v, u]).T / 2)
