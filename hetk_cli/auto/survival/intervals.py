"""Follow-up, cut at some knots into intervals that hold about as many events each."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.targets.survival import KNOTS
from hetk_cli.targets.targets import Targets

_EVENTS_OF_AN_INTERVAL = 5
_EVEN_KNOTS = 8  # so that a long tail with few events is not one straight line
_BASELINE_STEPS = 6
_HIGHEST_HAZARD = 20.0  # in an interval, such as a last one that nobody outlived


@dataclass(frozen=True, eq=False)
class Intervals:
    """Interval k ends at `knots[k]`. Each subject left in its interval `exits`.

    One that was censored there had lived through so much of it: its entry in `shares`.
    """

    knots: np.ndarray
    exits: np.ndarray
    shares: np.ndarray
    seen: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, targets: Targets) -> "Intervals":
        times = targets.values
        knots = _knots(times, targets.seen)
        exits = knots.searchsorted(times)
        starts = np.append(0, knots)[exits]
        lengths = knots[exits] - starts
        shares = np.divide(times - starts, lengths, out=np.ones(len(times)), where=lengths > 0)
        return cls(knots, exits, shares, seen=targets.seen, weights=targets.row_weights)

    def __len__(self) -> int:
        return len(self.knots)

    def of_subjects(self, rows: np.ndarray) -> "Intervals":
        return Intervals(
            self.knots, self.exits[rows], self.shares[rows], self.seen[rows], self.weights[rows]
        )

    @property
    def events(self) -> np.ndarray:
        """The weight of those in each interval."""
        return np.bincount(self.exits, self.weights * self.seen, minlength=len(self))

    @property
    def progress(self) -> np.ndarray:
        """The share of all events that came before the middle of each interval."""
        return (self.events.cumsum() - self.events / 2) / self.events.sum()

    def lived(self) -> np.ndarray:
        """Of shape (subjects, intervals): the share of each that was lived; an event's is half."""
        lived = (np.arange(len(self)) < self.exits[:, None]).astype(np.float32)
        lived[np.arange(len(lived)), self.exits] = np.where(self.seen, 0.5, self.shares)
        return lived

    def baseline(self, log_risks: np.ndarray) -> np.ndarray:
        """Each interval's likeliest hazard, for `log_risks` of shape (subjects, 1 or intervals).

        An event is known only to lie within its interval. Under a hazard z it is expected after the
        share 1/z − 1/(eᶻ − 1) of that, which gives these steps of the EM algorithm.
        """
        risks = np.broadcast_to(np.exp(log_risks), (len(self.exits), len(self)))
        rows = np.flatnonzero(self.seen)
        exits = self.exits[rows]
        lived = self.lived()
        lived[rows, exits] = 0
        of_survivors = np.einsum("i,ij,ij->j", self.weights, lived, risks)

        own_risks = risks[rows, exits]
        shares = np.full(len(rows), 0.5)
        for _ in range(_BASELINE_STEPS):
            of_events = np.bincount(exits, self.weights[rows] * own_risks * shares, len(self))
            hazards = self.events / np.maximum(of_survivors + of_events, 1e-300)
            z = np.clip(hazards[exits] * own_risks, 1e-4, _HIGHEST_HAZARD)
            shares = 1 / z - 1 / np.expm1(z)
        return hazards


def _knots(times: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Times of events, and then the longest follow-up."""
    of_events = np.sort(times[seen])
    distinct = np.unique(of_events)
    count = int(np.clip(len(of_events) // _EVENTS_OF_AN_INTERVAL, 4, KNOTS - _EVEN_KNOTS - 2))
    if len(distinct) <= count + _EVEN_KNOTS and len(distinct) < len(of_events) / 2:
        return np.union1d(distinct, times.max())
    by_events = np.quantile(of_events, np.linspace(0, 1, count + 1)[1:], method="lower")
    evenly = distinct[distinct.searchsorted(np.linspace(0, distinct[-1], _EVEN_KNOTS + 1)[1:-1])]
    at_the_start = distinct[:1][distinct[:1] == 0]
    return np.unique(np.concatenate([at_the_start, by_events, evenly, [times.max()]]))
