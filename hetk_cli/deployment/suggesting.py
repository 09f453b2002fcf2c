"""Which candidate rows to try next, by expected improvement (Jones, Schonlau and Welch, 1998).

A batch is chosen one row at a time, each as if those before it had come out as predicted: the
kriging believer (Ginsbourger, Le Riche and Carraro, 2010). That leaves their neighbours no doubt.
"""

import logging

import numpy as np
import pandas as pd
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import UNSEEN
from hetk_cli.errors import InputError
from hetk_cli.models.fitted import Fitted

log = logging.getLogger(__name__)

COLUMNS = ["prediction", "std", "expected_improvement"]
_SHORTLIST = 2000
_WAY_OUT = "Fit a regression with --model auto, and without --compact."


def suggestions(model: Fitted, raw: Rows, sign: int, count: int) -> pd.DataFrame:
    """The best first, under their positions in `raw`. A `sign` of 1 maximises, and −1 minimises."""
    if model.classes is not None or model.is_compact or model.examples is None:
        kind = "one of classes" if model.classes is not None else "one without its training rows"
        raise InputError(f"suggest needs a full regression model, not {kind}. {_WAY_OUT}")
    tried, schema = model.examples, model.inputs.schema
    known = Rows(tried.numbers, tried.codes, raw.layout)
    rows = _untried(raw, known)
    scores, exposures = model.scores(raw[rows]), model.inputs.exposures(raw[rows])
    std, means = model.std(raw[rows], scores), sign * scores[:, 0]
    # With noise, the best row is the one that is believed best, not the luckiest.
    leaders = np.argsort(-sign * tried.targets)[:_SHORTLIST]
    best = float((sign * model.scores(schema.rows(tried.cells(schema).iloc[leaders]))).max())
    at = np.argsort(-expected_improvement(means, std, best), kind="stable")[:_SHORTLIST]
    if (covariances := model.predictor.covariances(model.encoded(raw[rows[at]]))) is None:
        raise InputError(f"This model cannot say what it does not know. {_WAY_OUT}")
    covariances *= np.outer(exposures[at], exposures[at])
    chosen, gains = _batch(means[at], covariances, best, min(count, len(at)))
    figures = np.column_stack([scores[at[chosen], 0], std[at[chosen]], gains])
    return pd.DataFrame(figures, rows[at[chosen]], COLUMNS)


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


def _untried(candidates: Rows, tried: Rows) -> np.ndarray:
    """The first of each kind of candidate, unless it is a training row."""
    cells = pd.DataFrame(np.vstack([np.hstack([r.numbers, r.codes]) for r in (tried, candidates)]))
    is_new = ~cells.duplicated().to_numpy()[len(tried) :] | (candidates.codes == UNSEEN).any(axis=1)
    if not is_new.any():
        raise InputError("Every candidate is a training row. Give some that have not been tried.")
    if not is_new.all():
        log.info(f"Left out {(~is_new).sum():,} candidates that are training rows, or repeats.")
    return np.flatnonzero(is_new)
