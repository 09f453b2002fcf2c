"""What held-out errors cannot show: how errors grow outside the training range, and far ahead."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.storable import storable

_DOUBLINGS = np.array([0.25, 0.5, 1, 2])  # as multiples of the longest held-out horizon
_LEAST_EFFECT = 0.3  # of a column across its whole range, in typical errors
_MOST_WIDTHS = 1e3


@storable
@dataclass(frozen=True, eq=False)
class Extrapolation:
    """A number's effect may well go on outside its range, from `low` to `high`, where a model
    levels off. So the error grows by its `effects` for each width of that range.

    Past the end of the column `clock`, the error is multiplied by √(1 + (horizon / doubling)²).
    """

    low: np.ndarray
    high: np.ndarray
    effects: np.ndarray
    clock: int | None = None
    doubling: float = np.inf

    @classmethod
    def fit(
        cls,
        raw: Rows,
        predict: Callable[[Rows], np.ndarray],
        probes: int,
        error: float,
        endless: Collection[str],
    ) -> "Extrapolation":
        """From about so many predictions. New rows are expected outside the `endless` columns."""
        low, high = np.fmin.reduce(raw.numbers), np.fmax.reduce(raw.numbers)
        count = int(np.clip(probes // max(len(low), 1), 5, 200))
        own, donors = (
            raw[at] for at in np.random.default_rng(0).integers(len(raw), size=(2, count))
        )
        intact, effects = predict(own), np.zeros(len(low))
        for k in np.flatnonzero(high > low):
            if raw.layout.numbers[k] not in endless:
                numbers = np.where(np.arange(len(low)) == k, donors.numbers, own.numbers)
                steps = (numbers[:, k] / 2 - own.numbers[:, k] / 2) / (high[k] / 2 - low[k] / 2)
                moves = (predict(replace(own, numbers=numbers)) - intact)[np.isfinite(steps)]
                slope = np.abs(moves).sum() / (np.nansum(np.abs(steps)) or 1)
                effects[k] = max(slope, _LEAST_EFFECT * error)
        return cls(low, high, effects)

    def with_clock(self, clock: int, horizons: np.ndarray, errors: np.ndarray) -> "Extrapolation":
        """The growth under which these held-out errors, if they are Laplace's, are likeliest."""
        doublings = _DOUBLINGS * (horizons.max() or 1)
        factors = np.hypot(1, horizons / doublings[:, None])
        losses = np.log((np.abs(errors) / factors).mean(axis=1) + 1e-300) + np.log(factors).mean(
            axis=1
        )
        return replace(self, clock=clock, doubling=float(doublings[losses.argmin()]))

    def factors(self, horizons: np.ndarray) -> np.ndarray:
        return np.hypot(1, np.minimum(np.fmax(horizons, 0) / self.doubling, _MOST_WIDTHS))

    def __call__(self, raw: Rows) -> tuple[np.ndarray, np.ndarray]:
        """For each row: a factor on its spread, and a further standard deviation."""
        with np.errstate(all="ignore"):
            beyond = np.maximum(self.low - raw.numbers, raw.numbers - self.high)
            widths = np.minimum(np.fmax(beyond / (self.high - self.low), 0), _MOST_WIDTHS)
        further = np.hypot.reduce(widths * self.effects, axis=1, initial=0)
        if self.clock is None:
            return np.ones(len(raw)), further
        return self.factors(raw.numbers[:, self.clock] - self.high[self.clock]), further
