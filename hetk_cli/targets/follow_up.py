"""Statistics of times to an event, of which some are *censored*: only known to be longer.

All take row weights, and treat ties as scikit-survival does: an event comes before a censoring.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets

_BRIER_SPAN = 0.1, 0.9  # quantiles of the rows' times
_BRIER_TIMES = 50


class StepCurve(NamedTuple):
    """A chance that starts at 1, and falls to `chances[k]` at `times[k]`."""

    times: np.ndarray
    chances: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.append(1, self.chances)[self.times.searchsorted(times, side="right")]


def kaplan_meier(targets: Targets, *, of_censoring: bool = False) -> StepCurve:
    """The chance of no event so far (Kaplan and Meier, 1958); or of no censoring so far."""
    times, which = np.unique(targets.values, return_inverse=True)
    leaving = np.bincount(which, targets.row_weights)
    events = np.bincount(which, targets.row_weights * targets.seen)
    at_risk = leaving[::-1].cumsum()[::-1]
    falls = events
    if of_censoring:
        falls = leaving - events
        at_risk = at_risk - events
    hazards = np.divide(falls, at_risk, out=np.zeros(len(times)), where=falls > 0)
    return StepCurve(times, chances=np.maximum(1 - hazards, 0).cumprod())


def survival_at(cumulative_hazards: np.ndarray, knots: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Of shape (rows, times), from hazards at the `knots` that rise evenly between those.

    Past the last knot they stay as they are.
    """
    knots, columns = np.unique(knots, return_index=True)
    hazards = cumulative_hazards[:, columns]
    if knots[0] > 0:
        knots = np.append(0, knots)
        hazards = np.column_stack([np.zeros(len(hazards)), hazards])
    places = np.interp(times, knots, np.arange(len(knots)))
    before = places.astype(np.intp)
    after = np.minimum(before + 1, len(knots) - 1)
    rises = hazards[:, after] - hazards[:, before]
    return np.exp(-hazards[:, before] - (places - before) * rises)


def brier_times(times: np.ndarray) -> np.ndarray:
    """Those over which the Brier score is integrated: evenly, through the middle of the rows'."""
    first, last = np.quantile(times, _BRIER_SPAN)
    return np.linspace(first, last, _BRIER_TIMES)


def integrated_brier(targets: Targets, survival: np.ndarray, times: np.ndarray) -> float:
    """The mean over evenly spaced `times` of the squared error of `survival`, (rows, times).

    A row whose fate is known by then counts as 1 over the chance that it would be (Graf, Schmoor,
    Sauerbrei and Schumacher, Statistics in Medicine, 1999).
    """
    uncensored = kaplan_meier(targets, of_censoring=True)

    def inverse(at: np.ndarray) -> np.ndarray:
        chances = uncensored.at(at)
        return np.divide(1, chances, out=np.zeros(len(at)), where=chances > 0)

    shares = targets.row_weights / targets.row_weights.sum()
    has_left = targets.values[:, None] <= times
    of_events = (shares * targets.seen * inverse(targets.values)) @ (np.square(survival) * has_left)
    of_survivors = shares @ (np.square(1 - survival) * ~has_left) * inverse(times)
    return float(np.trapezoid(of_events + of_survivors) / (len(times) - 1))


def concordance(targets: Targets, risks: np.ndarray) -> float:
    """Harrell's C: of the pairs in which one row's event is known to come first, the share in which
    that row has the higher risk. Equal risks count half."""
    from hetk_cli.targets.pair_counts import count_pairs

    latest_first = np.lexsort([targets.seen, -targets.values])
    ranks = np.unique(risks, return_inverse=True)[1]
    agreeing, pairs = count_pairs(
        np.ascontiguousarray(targets.values[latest_first], np.float64),
        targets.seen[latest_first],
        ranks[latest_first],
        np.ascontiguousarray(targets.row_weights[latest_first], np.float64),
    )
    return agreeing / pairs if pairs else np.nan
