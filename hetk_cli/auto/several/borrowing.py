"""A target's prediction is improved by the others', as in stacked single-target regression
(Spyromitros-Xioufis, Tsoumakas, Groves and Vlahavas, Machine Learning, 2016).

The weights are averaged over two normal priors. Under the first, a target leans a little on those
whose predictions resemble its own. Under the second it may follow them altogether, as a target that
was seldom measured should. An unrelated target's rows speak for neither, and it stays as it is.
"""

from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.targets.targets import Targets

_FEWEST_ROWS = 10
_LEANING = 0.3  # the first prior's centre, for one other target that is just like it
_LEANING_DEVIATION = 0.1
_FOLLOWING_DEVIATION = 0.7  # of the target's own spread, over all the others together
_ODDS_OF_FOLLOWING = 0.05
_LOGIT_SPREAD = 2.0
_NEWTON_STEPS = 8


class _Posterior(NamedTuple):
    weights: np.ndarray
    log_evidence: float


def borrowed_weights(scores: np.ndarray, own: int, targets: Targets) -> np.ndarray:
    """What to add to the output `own`, for each unit by which each output is above its mean.

    `scores` has the shape (rows, outputs), is centred, and is held out from the rows' `targets`.
    """
    deviations = scores.std(axis=0)
    if len(targets) < _FEWEST_ROWS or not np.ptp(targets.values):
        return np.zeros(len(deviations))
    units = np.where(deviations > 0, deviations, np.inf)
    standard = scores / units
    others = np.arange(len(units)) != own
    likeness = standard.T @ standard[:, own] / len(standard) * others

    # Leaning on another target takes as much off one's own prediction as the two have in common.
    leaning = np.diag(others * 1.0)
    leaning[own] = -likeness
    leaning *= deviations[own]
    centres = _LEANING * likeness * np.abs(likeness) / (1 + _LEANING * likeness @ likeness)
    spreads = _LEANING_DEVIATION * np.sqrt((likeness**2 + 0.05) / max(1, likeness @ likeness))
    spread = _LOGIT_SPREAD if targets.kind.has_classes else targets.kind.deviation(targets.values)
    following = np.eye(len(units)) * spread * _FOLLOWING_DEVIATION / np.sqrt(others.sum())

    start = scores[:, own]
    worth = float(len(targets.units))
    if not targets.kind.has_classes:
        worth /= _variance_inflation(standard, errors=targets.values - start)
    priors = [(leaning @ centres, leaning * spreads), (np.zeros(len(units)), following)]
    found = [
        _posterior(standard, start, targets, worth=worth, mean=mean, root=root)
        for mean, root in priors
    ]
    log_odds = found[1].log_evidence - found[0].log_evidence + np.log(_ODDS_OF_FOLLOWING)
    follows = scipy.special.expit(log_odds)
    return ((1 - follows) * found[0].weights + follows * found[1].weights) / units


def _variance_inflation(columns: np.ndarray, errors: np.ndarray) -> float:
    """How many times less the rows say about the weights than they would with even noise.

    It is large where one wild row has both the error and the leverage h. This is the sandwich
    variance HC2 over the usual one (MacKinnon and White, Journal of Econometrics, 1985). With
    residuals r, that is the mean of r² / (1 − h) weighted by h, over its plain mean. Only
    what is beyond chance counts.
    """
    count = columns.shape[1]
    to_weights = np.linalg.solve(columns.T @ columns + count * np.eye(count), columns.T)
    leverages = np.sum(columns * to_weights.T, axis=1)
    residuals = errors - errors.mean() - columns @ (to_weights @ errors)
    if not leverages.any() or not residuals.any():
        return 1.0
    variances = np.square(residuals) / (1 - leverages)
    inflation = np.average(variances, weights=leverages) / variances.mean()
    standard_error = 2 / np.sqrt(len(errors))  # of that ratio, under even normal noise
    return max(1.0, float(inflation / (1 + 2 * standard_error)))


def _posterior(
    columns: np.ndarray,
    start: np.ndarray,
    targets: Targets,
    *,
    worth: float,
    mean: np.ndarray,
    root: np.ndarray,
) -> _Posterior:
    """For weights that are `mean` + `root`·u, with standard normal u. By Laplace's approximation.

    Together the rows count as `worth` independent ones. The scores are centred, so an intercept is
    fitted beside them.
    """
    y = targets.values
    has_classes = targets.kind.has_classes
    weights = targets.with_unit_weights().row_weights * worth / len(targets)
    design = np.column_stack([columns @ root, np.ones(len(y))])
    penalties = np.append(np.ones(len(root)), 1e-9)
    offsets = start + columns @ mean
    point = np.zeros(design.shape[1])
    point[-1] = scipy.special.logit(targets.average(y)) if has_classes else targets.average(y)
    for _ in range(_NEWTON_STEPS):
        f = offsets + design @ point
        if has_classes:
            chances = scipy.special.expit(f)
            loss = weights @ (np.logaddexp(0, f) - y * f)
            slopes = weights * (chances - y)
            curvatures = weights * chances * (1 - chances)
        else:
            variance = targets.average(np.square(f - y)) + 1e-12 * y.var()
            loss = weights.sum() * np.log(variance) / 2
            slopes = weights * (f - y) / variance
            curvatures = weights / variance
        hessian = design.T * curvatures @ design + np.diag(penalties)
        log_evidence = -loss - penalties @ np.square(point) / 2 - np.linalg.slogdet(hessian)[1] / 2
        penalties[-1] = 1e-9 * curvatures.mean()
        point -= np.linalg.solve(hessian, design.T @ slopes + np.append(point[:-1], 0))
    return _Posterior(weights=mean + root @ point[:-1], log_evidence=float(log_evidence))
