"""How far one column's new cells have shifted from the training ones, counted batch by batch.

A *shift* is the largest difference between two shares of the rows: those up to some value, as in
Kolmogorov and Smirnov's test, or those with some level. Its *limit* is what chance exceeds in only
a given share of samples.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.encoding.schema import MISSING, UNSEEN

_LEAST_SHARE = 0.025  # of a level that is counted by itself
_FEWEST_ROWS = 8  # likewise: in a small table, a rare level may seem common by chance


class Sampling(NamedTuple):
    """How many independent rows stand behind each side, and the chance of a false alarm.

    `coarseness` is how far the training shares may be off for having been stored as quantiles.
    """

    training: float
    new: float
    false_alarm: float
    coarseness: float

    @property
    def error(self) -> float:
        """The standard error of a difference in shares, over √(share·(1 − share))."""
        return float(np.sqrt(1 / self.training + 1 / self.new))


class Shift(NamedTuple):
    size: float
    limit: float


class Tally(ABC):
    """The new cells of one column, as counts that stay small however many rows come."""

    @abstractmethod
    def add(self, cells: np.ndarray) -> None: ...

    @abstractmethod
    def shift(self, sampling: Sampling) -> Shift: ...


class NumberTally(Tally):
    """Counts cells below, and up to, each training quantile. Missing ones are counted apart."""

    def __init__(self, training: np.ndarray) -> None:
        known = np.sort(training[~np.isnan(training)])
        self._edges = np.unique(known[:: max(1, len(known) // 200)])
        self._training = self._counts(training)
        self._new = np.zeros_like(self._training)

    def add(self, cells: np.ndarray) -> None:
        self._new += self._counts(cells)

    def shift(self, sampling: Sampling) -> Shift:
        """That of the known values, or that of the share which is missing: whichever is surer."""
        old, new = self._training, self._new
        sampling = sampling._replace(false_alarm=sampling.false_alarm / 2)
        shifts = [_of_shares(old[-2:] / old[-2:].sum(), new[-2:] / new[-2:].sum(), sampling)]
        if old[-2] and new[-2]:
            known = old[-2] / old[-2:].sum(), new[-2] / new[-2:].sum()
            error = sampling._replace(
                training=sampling.training * known[0], new=sampling.new * known[1]
            ).error
            # The bound of Dvoretzky, Kiefer, Wolfowitz and Massart. It holds with ties too.
            limit = error * np.sqrt(np.log(2 / sampling.false_alarm) / 2)
            size = np.abs(old[:-2] / old[-2] - new[:-2] / new[-2]).max()
            shifts.append(Shift(float(size), limit=float(limit + sampling.coarseness / known[0])))
        return max(shifts, key=lambda each: each.size / each.limit)

    def _counts(self, cells: np.ndarray) -> np.ndarray:
        """The last two are of the known cells, and of the missing ones."""
        known = np.sort(cells[~np.isnan(cells)])
        below, up_to = (known.searchsorted(self._edges, side) for side in ("left", "right"))
        return np.concatenate([below, up_to, [len(known), len(cells) - len(known)]])


class LevelTally(Tally):
    """Counts the codes of the `common` levels, and all others together."""

    def __init__(self, training: np.ndarray) -> None:
        codes, counts = np.unique(training, return_counts=True)
        is_common = counts / len(training) >= _LEAST_SHARE
        self.common = np.union1d(codes[is_common & (codes != UNSEEN)], [MISSING])
        self._training = self.counts(training)
        self._new = np.zeros_like(self._training)

    def add(self, cells: np.ndarray) -> None:
        self._new += self.counts(cells)

    def shift(self, sampling: Sampling) -> Shift:
        # The share of the others is off by the sum of all the common levels' errors.
        coarseness = sampling.coarseness * np.sqrt(len(self.common))
        shares = np.array([each / each.sum() for each in (self._training, self._new)])
        is_apart = np.append(shares[0, :-1] * sampling.training >= _FEWEST_ROWS, False)
        is_apart[0] = True  # the missing cells
        old, new = np.column_stack([shares[:, is_apart], shares[:, ~is_apart].sum(axis=1)])
        return _of_shares(old, new, sampling._replace(coarseness=coarseness))

    def counts(self, codes: np.ndarray) -> np.ndarray:
        """One for each of the `common` codes, and one for the rest."""
        of_common = np.bincount(codes, minlength=self.common[-1] + 1)[self.common]
        return np.append(of_common, len(codes) - of_common.sum())


def _of_shares(old: np.ndarray, new: np.ndarray, sampling: Sampling) -> Shift:
    """A test of two proportions for each share, with Yates's and Bonferroni's corrections."""
    pooled = np.average([old, new], axis=0, weights=[sampling.training, sampling.new])
    reach = -scipy.special.ndtri(sampling.false_alarm / (2 * len(old)))
    # The last term allows for the skew of a small count (Cornish and Fisher).
    limits = reach * sampling.error * np.sqrt(pooled * (1 - pooled)) + sampling.coarseness
    limits += sampling.error**2 * (0.5 + (reach**2 - 1) / 6 * np.abs(1 - 2 * pooled))
    at = np.argmax(np.abs(new - old) / limits)
    return Shift(float(abs(new[at] - old[at])), limit=float(limits[at]))
