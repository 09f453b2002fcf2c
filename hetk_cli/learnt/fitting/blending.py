"""The members' held-out predictions settle their weights, and calibrate the probabilities."""

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

from hetk_cli.encoding.targets import Targets

_MOST_CELLS = 400_000  # rows times classes that are looked at
_PULL_TO_MEAN = 0.05  # of the best member's squared error
_PULL_TOGETHER = 10.0  # in nats, on the squared differences between the weights
_LEAST_WEIGHT = 0.01  # so that the rows keep an order where nothing could be learnt


def blend(held_out: np.ndarray, targets: Targets, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each member's weight, and the bias. `held_out` has the shape (members, rows, outputs)."""
    # Where time ran out for one member, another stands in for it.
    held_out = np.where(np.isnan(held_out), np.fmax.reduce(held_out), held_out)
    known = np.flatnonzero(~np.isnan(held_out[0, :, 0]))
    known = known[:: 1 + len(known) * targets.outputs // _MOST_CELLS]
    held_out, values, weights = held_out[:, known], targets.values[known], weights[known]
    centres = np.average(held_out, axis=1, weights=weights)
    held_out = held_out - centres[:, None]
    if targets.classes:
        shares, bias = _of_classes(held_out, values, targets.classes, weights)
    else:
        shares, bias = _of_numbers(held_out[..., 0], values, weights)
    return shares, bias - shares @ centres


def _of_numbers(
    held_out: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Least squares with no weight below zero, drawn towards the plain mean."""
    members, mean = len(held_out), np.average(values, weights=weights)
    roots = np.sqrt(weights) / (np.abs(values - mean).max() or 1.0)
    given, wanted = held_out * roots, (values - mean) * roots
    pull = np.sqrt(_PULL_TO_MEAN * np.square(given - wanted).sum(axis=1).min()) + 1e-9
    system = np.vstack([given.T, pull * np.eye(members)])
    return nnls(system, np.append(wanted, np.full(members, pull / members)))[0], np.array([mean])


def _of_classes(
    held_out: np.ndarray, labels: np.ndarray, classes: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least log loss. As in Platt's method, a little doubt in the labels keeps it finite."""
    members, spreads = len(held_out), held_out.std(axis=(1, 2)) + 1e-12
    scores = (held_out * [0, 1] if classes == 2 else held_out) / spreads[:, None, None]
    counts = np.bincount(labels, minlength=classes)
    doubt = (1 / (counts + 2))[labels, None]
    wanted = weights[:, None] * (
        (1 - doubt) * np.eye(classes)[labels] + doubt * counts / len(labels)
    )

    def loss(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        shares, bias = np.split(unknowns, [members])
        logs = log_softmax(np.tensordot(shares, scores, 1) + bias, axis=1)
        excess, apart = np.exp(logs) * weights[:, None] - wanted, shares - shares.mean()
        by_share = np.tensordot(scores, excess, 2) + 2 * _PULL_TOGETHER * apart
        value = _PULL_TOGETHER * apart @ apart - np.vdot(logs, wanted)
        return value / len(labels), np.append(by_share, excess.sum(axis=0)) / len(labels)

    start = np.append(np.full(members, 1 / members), np.log(wanted.sum(axis=0) + 1e-9))
    bounds = [(_LEAST_WEIGHT, None)] * members + [(None, None)] * classes
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x
    shares, bias = np.split(best, [members])
    return shares / spreads, np.diff(bias) if classes == 2 else bias
