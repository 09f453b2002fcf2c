"""Elo ratings from errors: on each table, every pair of methods plays one game."""

import numpy as np
import pandas as pd

ANCHOR, _ANCHOR_ELO = "RandomForest (default)", 1000
_IMAGINED_WINS = 0.05  # for each side of each pair, so that no strength is infinite
_ROUNDS = 2000


def elo(errors: pd.DataFrame) -> pd.Series:
    """For a line of errors for each table, and a column for each method. A tie counts half.

    The Bradley-Terry strengths come from Zermelo's iteration (Hunter, Annals of Statistics, 2004).
    The `ANCHOR` has 1000; without that method, their mean does.
    """
    own, other = errors.to_numpy()[:, :, None], errors.to_numpy()[:, None]
    wins = ((own < other) + (own == other) / 2).sum(axis=0) + _IMAGINED_WINS
    np.fill_diagonal(wins, 0)
    strengths = np.ones(len(wins))
    for _ in range(_ROUNDS):
        strengths = wins.sum(axis=1) / ((wins + wins.T) / (strengths[:, None] + strengths)).sum(1)
        strengths /= strengths.mean()
    ratings = pd.Series(400 * np.log10(strengths), errors.columns)
    return ratings - ratings.get(ANCHOR, ratings.mean()) + _ANCHOR_ELO
