"""How a series' level moves: the first entries of every state, and what they foretell.

From one step to the next, each entry decays, gets a random push, and may feed an earlier one:

| entry | is |
|---|---|
| 0 | the level, a random walk |
| 1, 2, 3 | slopes that feed it: one that soon fades, one that lasts long, and a constant one |
| 4, 5, 6 | Ornstein-Uhlenbeck processes: swings that die away, over three lengths of time |
| 7, 8 | a short, smooth swing, and the slope that feeds it |
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

FEEDS = np.array([-1, 0, 0, 0, -1, -1, -1, -1, 7])  # the entry that each is added to, if any
LOADINGS = np.array([1.0, 0, 0, 0, 1, 1, 1, 1, 0])  # of each entry in the series' value
SIZE = len(FEEDS)
LEVEL = 0
SLOPES = slice(1, 4)
CONSTANT_SLOPE = 3
SMOOTH_SWING = 7

_SHORTEST_SWING = 1.5  # steps
_SMOOTH_STEPS = 3.0


class Outlook(NamedTuple):
    """For some horizons: each entry's part in the value then, and the variance that pushes of
    variance 1 on it add until then. Both have the shape (horizons, entries)."""

    loadings: np.ndarray
    spreads: np.ndarray


@dataclass(frozen=True)
class Motion:
    """Its lengths of time go by the steps that such series are usually forecast for."""

    usual_horizon: int

    @property
    def decays(self) -> np.ndarray:
        """The factor by which each entry shrinks in a step."""
        horizon = self.usual_horizon
        slopes = [horizon / 2, 3 * horizon, np.inf]
        swings = [_SHORTEST_SWING, np.sqrt(_SHORTEST_SWING * horizon), horizon]
        return np.exp(-1 / np.array([np.inf, *slopes, *swings, _SMOOTH_STEPS, _SMOOTH_STEPS]))

    def outlook(self, horizons: np.ndarray) -> Outlook:
        """With the transition T and the loadings z: zᵀTʰ, and Σ (zᵀTʲ)² over j < h.

        Both are built up from the binary digits of h, so a far horizon costs little more.
        """
        distinct, which = np.unique(horizons, return_inverse=True)
        transition = np.diag(self.decays)
        transition[FEEDS[FEEDS >= 0], np.flatnonzero(FEEDS >= 0)] = 1
        doubled_sums = np.outer(LOADINGS, LOADINGS)
        powers = np.tile(np.eye(SIZE), (len(distinct), 1, 1))
        spreads = np.zeros((len(distinct), SIZE))
        for digit in range(int(distinct.max(initial=0)).bit_length()):
            has_digit = distinct >> digit & 1 == 1
            so_far = powers[has_digit]
            spreads[has_digit] += (so_far * (doubled_sums @ so_far)).sum(axis=1)
            powers[has_digit] = transition @ so_far
            doubled_sums = doubled_sums + transition.T @ doubled_sums @ transition
            transition = transition @ transition
        return Outlook(loadings=(LOADINGS @ powers)[which], spreads=spreads[which])
