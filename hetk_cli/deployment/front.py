"""The expected gain on a Pareto front, in the volume that it dominates.

For independent normal outcomes Y, that gain is the integral of P(Y beats z) over all points z that
the front does not dominate (Emmerich, Giannakoglou and Naujoks, 2006). The integral is taken over
Sobol points, so any number of goals will do. More is better in every goal.
"""

import numpy as np
import scipy

_POINTS = 2**13
_MOST_OPEN_POINTS = 2048
_DEVIATIONS = 3.0
_MARGIN = 0.1  # of the front's extent, by which the reference point lies below it


def pareto_front(outcomes: np.ndarray) -> np.ndarray:
    """Those of the rows that no other is at least as good as in every goal."""
    left = outcomes[np.argsort(-outcomes.sum(axis=1), kind="stable")]
    front = []
    while len(left):
        front.append(left[0])
        left = left[(left > left[0]).any(axis=1)]
    return np.reshape(front, (len(front), outcomes.shape[1]))


def reference_point(front: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """The corner from which volume counts: a little worse than the front, in every goal.

    A front of a point or two says little of the trade-offs, so the usual outcome also bounds it.
    """
    worst = np.median(tried, axis=0)
    if len(front):
        worst = np.minimum(worst, front.min(axis=0))
    return worst - _MARGIN * (tried.max(axis=0) - worst)


class OpenRegion:
    """What lies above the `reference` and is not dominated, as points that each stand for a volume.

    It reaches as far as outcomes with these `means` and `deviations` could.
    """

    def __init__(
        self, front: np.ndarray, reference: np.ndarray, means: np.ndarray, deviations: np.ndarray
    ) -> None:
        extent = np.maximum((means + _DEVIATIONS * deviations).max(axis=0) - reference, 0)
        sobol = scipy.stats.qmc.Sobol(len(reference), seed=0)
        self._points = reference + extent * sobol.random(_POINTS)
        self._volume = extent.prod() / _POINTS
        for outcome in front:
            self.add(outcome)
        if len(self._points) > _MOST_OPEN_POINTS:
            self._volume *= len(self._points) / _MOST_OPEN_POINTS
            self._points = self._points[:_MOST_OPEN_POINTS]

    def add(self, outcome: np.ndarray) -> None:
        """Take out all that this outcome dominates."""
        self._points = self._points[(self._points > outcome).any(axis=1)]

    def expected_gains(self, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """For each candidate, from arrays of shape (candidates, goals)."""
        chances = np.ones((len(means), len(self._points)))
        for points, mean, deviation in zip(self._points.T, means.T, deviations.T, strict=True):
            chances *= scipy.special.ndtr((mean[:, None] - points) / (deviation[:, None] + 1e-100))
        return self._volume * chances.sum(axis=1)
