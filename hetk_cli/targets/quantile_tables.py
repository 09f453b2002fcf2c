"""A distribution of any shape, as its quantiles at fixed normal scores."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import scipy

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets

TABLE_SCORES = np.linspace(-4, 4, 65)  # a table has the quantiles at these normal scores
# The probability that each entry stands for. The far tails are guessed, and count for nothing.
TABLE_MASSES = np.exp(-np.square(TABLE_SCORES) / 2) * (np.abs(TABLE_SCORES) <= 3)
TABLE_MASSES /= TABLE_MASSES.sum()

_FEWEST_PERIODS = 4  # that held-out periods count as, however alike their errors


def normal_scores(levels: np.ndarray) -> np.ndarray:
    """The standard normal's quantiles. Importing SciPy's would slow a short `hetk predict`."""
    return np.array([NormalDist().inv_cdf(level) for level in levels])


def quantile_table(values: np.ndarray, weights: np.ndarray, *, rows: int) -> np.ndarray:
    """The table of weighted `values` that come from so many `rows`.

    The k-th of n values is the quantile at k/(n + 1). Past the ends, the tails are normal.
    """
    order = np.argsort(values)
    values = values[order]
    shares = weights[order] / weights.sum()
    levels = (rows * (shares.cumsum() - shares / 2) + 0.5) / (rows + 1)
    scores = scipy.special.ndtri(levels)

    median = np.interp(0, scores, values)
    within_sample = np.clip(TABLE_SCORES, min(scores[0], -0.1), max(scores[-1], 0.1))
    stretch = np.ones(len(TABLE_SCORES))
    np.divide(TABLE_SCORES, within_sample, out=stretch, where=within_sample != 0)
    return median + (np.interp(within_sample, scores, values) - median) * stretch


def effective_size(errors: np.ndarray, targets: Targets) -> float:
    """How many independent rows would show the errors' middle, and their size, as well."""
    size = min(targets.units.effective_size(_ranks(each)) for each in (errors, np.abs(errors)))
    if targets.clock is None or not targets.units.are_periods or size <= _FEWEST_PERIODS:
        return size
    # An error of the level lasts from one period into the next. With the correlation ρ between
    # neighbours, n periods count as n·(1 − ρ)/(1 + ρ), as in an autoregression of order 1.
    periods = targets.units.labels
    means = np.bincount(periods, np.sign(errors)) / np.bincount(periods)
    correlation = max(float(means[1:] @ means[:-1] / (means @ means or 1)), 0)
    return max(size * (1 - correlation) / (1 + correlation), _FEWEST_PERIODS)


def interval_reach(size: float) -> float:
    """The half-width of a normal prediction interval of 90%, from a sample of this size."""
    return scipy.special.stdtrit(max(size - 1, 1), 0.95) * np.sqrt(1 + 1 / size)


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, as a column."""
    return values.argsort().argsort()[:, None] / len(values)
