"""What held-out errors cannot show: how errors grow outside the training range, and far ahead."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.uncertainty.probing import Swaps

# Doublings, as multiples of the longest held-out horizon, with their powers. The variance of a
# random walk grows as the horizon, and that of a wrong slope as its square.
_GROWTHS = (0.25, 2), (0.5, 2), (1, 2), (1, 1), (3, 1)
_LEAST_EFFECT = 0.3  # of a column across its whole range, in typical errors
_MOST_WIDTHS = 1e3


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """A number's effect may well go on outside its range, from `low` to `high`, where a model
    levels off. So the error grows by its `effects` for each width of that range.

    Past the end of the column `clock`, the variance grows by (horizon / doubling)^power of itself.
    Without a clock, the target's level may `wander` along a date. At w widths outside its range,
    that adds a variance of wander²·(w + w²): that of a random walk, and of its unknown drift.
    """

    low: np.ndarray
    high: np.ndarray
    effects: np.ndarray
    clock: int | None = None
    doubling: float = np.inf
    power: int = 2
    wander: np.ndarray | None = None

    @classmethod
    def fit(
        cls, raw: Rows, swaps: Swaps, error: float, endless: Collection[str]
    ) -> "Extrapolation":
        """`error` is a typical one. New rows are expected outside the `endless` columns."""
        low = np.fmin.reduce(raw.numbers)
        high = np.fmax.reduce(raw.numbers)
        effects = np.zeros(len(low))
        for k in np.flatnonzero(high > low):
            name = raw.layout.numbers[k]
            if name in endless:
                continue
            effects[k] = _LEAST_EFFECT * error
            if name in swaps.moves:
                # In halves, so that no difference overflows.
                steps = swaps.donors.numbers[:, k] / 2 - swaps.own.numbers[:, k] / 2
                steps /= high[k] / 2 - low[k] / 2
                moves = swaps.moves[name][np.isfinite(steps)]
                slope = np.abs(moves).sum() / (np.nansum(np.abs(steps)) or 1)
                effects[k] = max(slope, effects[k])
        return cls(low, high, effects)

    def with_clock(self, clock: int, horizons: np.ndarray, errors: np.ndarray) -> "Extrapolation":
        """The growth under which these held-out errors, if they are Laplace's, are likeliest."""
        sizes = np.abs(errors) if errors.any() else np.ones(len(errors))

        def loss(growth: Extrapolation) -> float:
            factors = growth.factors(horizons)
            return np.log((sizes / factors).mean()) + np.log(factors).mean()

        longest = float(horizons.max() or 1)
        growths = (replace(self, clock=clock, doubling=d * longest, power=p) for d, p in _GROWTHS)
        return min(growths, key=loss)

    def factors(self, horizons: np.ndarray) -> np.ndarray:
        ahead = np.minimum(np.fmax(horizons, 0) / self.doubling, _MOST_WIDTHS)
        return np.sqrt(1 + ahead**self.power)

    def __call__(self, raw: Rows) -> tuple[np.ndarray, np.ndarray]:
        """For each row: a factor on its spread, and a further standard deviation."""
        with np.errstate(all="ignore"):
            beyond = np.maximum(self.low - raw.numbers, raw.numbers - self.high)
            widths = np.minimum(np.fmax(beyond / (self.high - self.low), 0), _MOST_WIDTHS)
        further = np.hypot.reduce(widths * self.effects, axis=1, initial=0)
        if self.wander is not None:
            strayed = self.wander * np.sqrt(widths + np.square(widths))
            further = np.hypot(further, np.hypot.reduce(strayed, axis=1, initial=0))
        if self.clock is None:
            return np.ones(len(raw)), further
        return self.factors(raw.numbers[:, self.clock] - self.high[self.clock]), further
