"""Quantiles, intervals and spread, all from one distribution for each row."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.targets.families import Family
from hetk_cli.targets.quantile_tables import normal_scores
from hetk_cli.uncertainty.blanks import Blanks
from hetk_cli.uncertainty.extrapolation import Extrapolation
from hetk_cli.uncertainty.location_scale import LocationScale

_WIDEST = 0.9999  # as far as a table of quantiles reaches


@dataclass(frozen=True, eq=False)
class Distribution:
    """A `family`, widened for rows outside the training range and for rows with blank cells.

    It was learnt from so many held-out `rows`. `floor` is 0 for a target that is never negative.
    """

    family: Family
    rows: int
    floor: float = -math.inf
    extrapolation: Extrapolation | None = None
    blanks: Blanks | None = None

    def quantiles(self, raw: Rows, predicted: np.ndarray, levels: Any) -> np.ndarray:
        """The quantiles of each row's true value, of shape (rows, levels)."""
        levels = self.checked(levels)
        with_median = np.append(levels, 0.5)
        if self.blanks:
            found = self.blanks.quantiles(self.family, raw, predicted, with_median)
        else:
            found = self.family.quantiles(raw, predicted, with_median)
        found, median = np.hsplit(found, [-1])
        if self.extrapolation:
            self._widen_outside(found, raw, predicted=predicted, median=median, levels=levels)
        return np.maximum(found, np.minimum(predicted, self.floor)[:, None])

    def _widen_outside(
        self,
        quantiles: np.ndarray,
        raw: Rows,
        *,
        predicted: np.ndarray,
        median: np.ndarray,
        levels: np.ndarray,
    ) -> None:
        """Move apart, in place, the `quantiles` of the rows that lie outside the training range."""
        assert self.extrapolation is not None
        factors, further = self.extrapolation(raw)
        is_outside = (factors > 1) | (further > 0)
        factors = factors[is_outside, None]
        further = further[is_outside, None]
        predicted = predicted[is_outside, None]
        scores = normal_scores(levels)

        centres = median[is_outside]
        if self.extrapolation.clock is not None and isinstance(self.family, LocationScale):
            # The held-out periods' bias may grow with the horizon, or may have been their luck.
            biases = factors * (centres - predicted)
            centres = predicted + biases * (biases * scores >= 0)
        spreads = np.hypot(factors * (quantiles - median)[is_outside], further * scores)
        moved = centres + np.sign(scores) * spreads
        quantiles[is_outside] = moved.round() if self.family.is_discrete else moved

    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        """The standard deviation of each row's true value."""
        factors, further = self.extrapolation(raw) if self.extrapolation else (1, 0)
        if self.blanks:
            usual = self.blanks.std(self.family, raw, predicted)
        else:
            usual = self.family.std(raw, predicted)
        return np.hypot(factors * usual, further)

    def ends_of(self, level: float) -> np.ndarray:
        """The levels of the two quantiles that hold this share between them."""
        if not 0 < level < 1:
            raise InputError(f"An interval's level lies between 0 and 1, such as 0.9, not {level}.")
        if level > self.widest + 1e-9:
            raise InputError(
                f"The model's {self.rows:,} held-out rows are too few for an interval of "
                f"{level:g}. Ask for {math.floor(1000 * self.widest) / 1000:g} or less."
            )
        return np.array([1 - level, 1 + level]) / 2

    def checked(self, given: Any) -> np.ndarray:
        """The levels that a user has `given`, or an error if it cannot give those quantiles."""
        try:
            levels = np.array(given, np.float64, ndmin=1)
        except (TypeError, ValueError):
            levels = np.empty(0)
        if levels.ndim > 1 or not len(levels) or not ((levels > 0) & (levels < 1)).all():
            raise InputError(f"Quantiles lie between 0 and 1, such as 0.1 and 0.9, not {given}.")
        if (farthest := np.abs(2 * levels - 1)).max() > self.widest + 1e-9:
            least = math.ceil(5000 * (1 - self.widest)) / 10_000
            raise InputError(
                f"The model's {self.rows:,} held-out rows are too few for the quantile "
                f"{levels[farthest.argmax()]:g}. Ask for {least:g} to {1 - least:g}."
            )
        return levels

    @property
    def widest(self) -> float:
        """The highest level of an interval."""
        return self.rows / (self.rows + 1) if self.family.rests_on_rows else _WIDEST
