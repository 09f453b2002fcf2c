"""The knots of a number, and a value's place among them.

A *place* of 2.5 lies halfway from knot 2 to knot 3. A *warp* is a rising function of the place,
straight from each knot to the next.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.sampling import sample_positions

KNOTS = 37  # the most that a column has

_SAMPLE_ROWS = 100_000
_ROW_QUANTILES = (*np.linspace(0, 1, 15), 0.005, 0.02, 0.98, 0.995)
_VALUE_QUANTILES = np.linspace(0, 1, 17)  # these resolve a column that is mostly zero
_DEVIATION_OF_RANKS = 0.29  # that of a uniform share
_DEVIATIONS_IN_SPAN = 3.3  # of a normal, from its 5% to its 95% quantile
_WILD = 4  # spans of the usual knots, from which a knot beyond them is taken for a slip
_SPANS_AHEAD = 10  # of the training times, for which a clock's warp runs on


@dataclass(frozen=True, eq=False)
class QuantileKnots:
    """The knots of one number, and its warp's rise from each to the next under the prior."""

    column: str
    knots: np.ndarray
    rises: np.ndarray  # padded with zeros to `KNOTS`
    median: float

    @classmethod
    def fit(cls, column: str, values: np.ndarray, is_clock: bool = False) -> "QuantileKnots":
        """Place knots at quantiles of the values. A clock gets one more, far ahead."""
        values = values[sample_positions(len(values), at_most=_SAMPLE_ROWS)]
        values = np.sort(values[~np.isnan(values)])
        distinct = np.unique(values)
        if len(distinct) < 2:
            return cls(column, knots=np.zeros(1), rises=np.zeros(KNOTS), median=0.0)

        knots = distinct
        if len(distinct) + is_clock > KNOTS:
            knots = np.union1d(_at(values, _ROW_QUANTILES), _at(distinct, _VALUE_QUANTILES))
        rises = (_rises_by_rank(knots, values) + _rises_by_width(knots, distinct)) / 2
        if is_clock:
            knots = np.append(knots, knots[-1] + _SPANS_AHEAD * np.ptp(knots))
            rises = np.append(rises, _SPANS_AHEAD * sum(rises))
        rises = np.pad(rises, (0, KNOTS - len(rises)))
        return cls(column, knots=knots, rises=rises, median=values[len(values) // 2])

    def places(self, values: np.ndarray) -> np.ndarray:
        """Each value's place. A missing one gets the median's, and none lies beyond the ends."""
        filled = np.where(np.isnan(values), self.median, values)
        places = np.interp(filled, self.knots, np.arange(len(self.knots)))
        if not (is_finite := np.isfinite(places)).all():  # a slope overflows between close knots
            places = np.where(is_finite, places, self.knots[1:].searchsorted(filled, "right"))
        return places

    def straight_rises(self) -> np.ndarray:
        """The rises of a warp that is a straight line, but flat out to any wild value."""
        knots = self.knots / 2  # so that no difference overflows
        low, high = _at(knots, (0.1, 0.9))
        span = (high - low) or 1.0
        is_tame = np.abs(knots - np.clip(knots, low, high)) / _WILD <= span
        rises = np.diff(np.clip(knots, knots[is_tame][0], knots[is_tame][-1])) / span
        return np.pad(rises, (0, KNOTS - len(rises)))


class Bins(NamedTuple):
    """Places, as what a warp needs: the bin that each lies in, and how far into it.

    `indices` point into a flattened array of shape (numbers, KNOTS).
    """

    indices: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, places: np.ndarray) -> "Bins":
        """For places of shape (…, numbers, rows)."""
        floors = np.floor(places)
        first_bins = KNOTS * np.arange(places.shape[-2])[:, None]
        indices = floors.astype(np.intp)
        indices += first_bins
        return cls(indices=indices, shares=np.subtract(places, floors, out=floors))

    def warped(self, heights: np.ndarray, rises: np.ndarray) -> np.ndarray:
        """The places under warps with these heights and rises, both of shape (numbers, KNOTS)."""
        # The indices are in range, and "wrap" is the mode that spends least on checking them.
        warped = rises.take(self.indices, mode="wrap")
        warped *= self.shares
        warped += heights.take(self.indices, mode="wrap")
        return warped


def heights_of(rises: np.ndarray) -> np.ndarray:
    """Each warp's height at each knot, from 0 at the first."""
    return rises.cumsum(axis=1) - rises


def _rises_by_rank(knots: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Those of the warp that gives each value its standardised rank."""
    ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / 2 / len(ordered)
    return np.diff(ranks) / _DEVIATION_OF_RANKS


def _rises_by_width(knots: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Those of the straight warp that standardises robustly, but no more than 1 in any bin."""
    # In halves, so that no difference overflows.
    span = np.ptp(_at(distinct, (0.05, 0.95)) / 2) or np.inf
    widths = np.minimum(np.diff(knots / 2), span)
    return np.minimum(_DEVIATIONS_IN_SPAN * (widths / span), 1)


def _at(ordered: np.ndarray, quantiles: np.ndarray | tuple[float, ...]) -> np.ndarray:
    """The sorted values that are nearest to these quantiles."""
    return ordered[np.rint(np.multiply(quantiles, len(ordered) - 1)).astype(np.intp)]
