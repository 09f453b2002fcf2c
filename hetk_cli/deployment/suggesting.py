"""Which candidate rows to try next, by expected improvement (Jones, Schonlau and Welch, 1998).

A batch is chosen one row at a time, each as if those before it had come out as predicted: the
kriging believer (Ginsbourger, Le Riche and Carraro, 2010). That leaves their neighbours no doubt.
"""

import logging

import numpy as np
import pandas as pd
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.trials import Trials, fingerprints

log = logging.getLogger(__name__)

COLUMNS = ["prediction", "std", "expected_improvement"]
_SHORTLIST = 2000
_WAY_OUT = "Fit a regression with --model auto, and without --compact."
_NO_DOUBT = f"This model cannot say what it does not know. {_WAY_OUT}"


def suggestions(
    model: Fitted, raw: Rows, sign: int, count: int, features: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The best first, under their positions in `raw`. A `sign` of 1 maximises, and −1 minimises.

    `features` are the typed cells from which `raw` was made. They tell unseen levels apart.
    """
    trials = _trials_of(model)
    untried = _untried(fingerprints(raw, features), trials)
    candidates = raw[untried]
    scores = model.scores(candidates)
    std = model.std(candidates, scores)
    means = sign * scores[:, 0]
    best = trials.highest if sign > 0 else -trials.lowest

    shortlist = np.argsort(-expected_improvement(means, std, best), kind="stable")[:_SHORTLIST]
    covariances = model.predictor.covariances(model.encoded(candidates[shortlist]))
    if covariances is None:
        raise InputError(_NO_DOUBT)
    exposures = model.inputs.exposures(candidates[shortlist])
    covariances *= np.outer(exposures, exposures)

    turns, gains = _batch(means[shortlist], covariances, best, count=min(count, len(shortlist)))
    chosen = shortlist[turns]
    figures = np.column_stack([scores[chosen, 0], std[chosen], gains])
    return pd.DataFrame(figures, index=untried[chosen], columns=COLUMNS)


def expected_improvement(means: np.ndarray, deviations: np.ndarray, best: float) -> np.ndarray:
    """E[max(f − best, 0)] = σ·(z·Φ(z) + φ(z)), where z = (mean − best) / σ."""
    deviations = np.maximum(deviations, 1e-9 * (np.abs(means - best) + 1e-100))
    z = (means - best) / deviations
    return deviations * (z * scipy.special.ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


def _batch(
    means: np.ndarray, covariances: np.ndarray, best: float, count: int
) -> tuple[list[int], list[float]]:
    chosen, gains, variances = list[int](), [], covariances.diagonal().copy()
    root, jitter = np.zeros((count, len(means))), 1e-6 * variances.max() + 1e-300
    for turn in range(count):  # a Cholesky factorisation, pivoted by improvement
        gain = expected_improvement(means, np.sqrt(np.maximum(variances, 0)), best)
        gain[chosen] = -np.inf
        chosen.append(at := int(np.lexsort([means, gain])[-1]))
        gains.append(gain[at])
        root[turn] = (covariances[at] - root[:, at] @ root) / np.sqrt(max(variances[at], jitter))
        variances, best = variances - np.square(root[turn]), max(best, means[at])
    return chosen, gains


def _trials_of(model: Fitted) -> Trials:
    """The model's record of what was tried, or else one made from the training rows it holds."""
    if model.kind.has_classes or model.is_compact or model.examples is None:
        kind = "one of classes" if model.kind.has_classes else "one without its training rows"
        raise InputError(f"suggest needs a full regression model, not {kind}. {_WAY_OUT}")
    if model.trials:
        return model.trials
    if not model.has_cells:
        raise InputError(_NO_DOUBT)
    schema = model.inputs.schema
    return Trials.of(model, schema.rows(model.examples.cells(schema)), model.examples.targets)


def _untried(candidates: np.ndarray, trials: Trials) -> np.ndarray:
    """The positions of the fingerprints that are neither among the `trials` nor repeats."""
    is_finished = np.isin(candidates, trials.finished)
    is_failed = np.isin(candidates, trials.failed) & ~is_finished
    is_tried = is_finished | is_failed
    is_repeat = pd.Series(candidates).duplicated().to_numpy() & ~is_tried
    reasons = {
        "tried with a result": is_finished,
        "tried without one (the target is empty in training)": is_failed,
        "repeating another candidate": is_repeat,
    }
    counts = ", ".join(f"{rows.sum():,} {why}" for why, rows in reasons.items() if rows.any())
    if is_tried.all():
        advice = "Give some that have not been tried."
        if is_failed.any():
            advice += " If rows without a target are only planned, fit the model without them."
        raise InputError(f"Every candidate is a training row: {counts}. {advice}")
    is_new = ~(is_tried | is_repeat)
    if not is_new.all():
        log.info(f"Left out {(~is_new).sum():,} candidates: {counts}.")
    return np.flatnonzero(is_new)
