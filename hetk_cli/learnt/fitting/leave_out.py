"""The loss of ridge on a batch, with each row predicted from the others, and its gradient.

With A = (K + noise)⁻¹, a = A·y and D the diagonal of A, the held-out residuals are D⁻¹·a. Where
rows have groups, D keeps the blocks of A within each group, which holds whole groups out.
"""

from typing import NamedTuple

import numpy as np

from hetk_cli.learnt.fitting.inverse import inverse
from hetk_cli.learnt.fitting.losses import Squares
from hetk_cli.learnt.metric import CONSTANT, Metric
from hetk_cli.learnt.pairs import Points, similarities, slopes, text_distances

_JITTER = 3e-5  # of the kernel's diagonal: what float32 needs to stay positive definite


class Gradient(NamedTuple):
    """Derivatives by logarithms, except for the loss's own unknowns."""

    loss: float
    by_metric: list[Metric]
    by_penalty: float
    by_own: np.ndarray | float
    means: np.ndarray  # with only the row itself held out, as are the `variances`
    variances: np.ndarray


def jitter(points: Points) -> float:
    return _JITTER * (CONSTANT + sum(metric.amplitude for metric in points.metrics))


def held_out_gradient(
    points: Points,
    loss: Squares,
    rows: np.ndarray,
    groups: np.ndarray | None,
    penalty: float,
    own: np.ndarray,
) -> Gradient:
    count, texts = points.count, text_distances(points, points)
    parts = [similarities(k, points, points, texts) for k in range(len(points.metrics))]
    values, penalties = loss.problem(rows, penalty)
    noise = penalties + jitter(points)
    system = sum(parts[1:], parts[0] + CONSTANT)[:, :count]
    system[np.diag_indices(count)] += noise
    A = inverse(system)
    a, diagonal = A @ values.astype(np.float32), A.diagonal().astype(np.float64)
    residuals = a / diagonal[:, None]
    alone = values - residuals, np.maximum(1 / diagonal - noise, 0)

    if groups is None:
        judged = loss.slopes(rows, *alone, own)
        u = judged.by_mean / diagonal[:, None]
        middle = (u * residuals).sum(axis=1) - judged.by_variance / np.square(diagonal)
        left = A * middle.astype(np.float32)
    else:
        together = groups[:, None] == groups
        spreads = inverse(A * together)
        residuals, variances = spreads @ a, np.maximum(spreads.diagonal() - noise, 0)
        judged = loss.slopes(rows, values - residuals, variances, own)
        u = spreads @ judged.by_mean.astype(np.float32)
        middle = _symmetric_product(u, residuals) * together
        if np.any(judged.by_variance):
            middle -= (spreads * np.float32(judged.by_variance)) @ spreads
        left = A @ middle
    by_kernel = _symmetric_product(A @ u.astype(np.float32), a)
    by_kernel -= left @ A

    for part in parts:
        part[:, :count] *= by_kernel
        part[:, count:] = 0
    by_metric = [slopes(k, points, texts, part) for k, part in enumerate(parts)]
    by_penalty = by_kernel.diagonal() @ penalties if loss.has_penalty else 0.0
    return Gradient(judged.value, by_metric, by_penalty, judged.by_own, *alone)


def _symmetric_product(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """(u·vᵀ + v·uᵀ) / 2"""
    return np.hstack([u, v]) @ (np.hstack([v, u]).T / 2)
