"""The predictive distribution of a plain number: its prediction, plus a scaled error."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.targets.families import Family
from hetk_cli.targets.quantile_tables import (
    TABLE_MASSES,
    TABLE_SCORES,
    effective_size,
    interval_reach,
    normal_scores,
    quantile_table,
)
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty.error_scale import ErrorScale

_ROWS_OF_A_KNOT = 100
_MOST_KNOTS = 12
_POOLED_ROWS = 100  # imagined at each knot, with the errors of all predictions
_MIRRORED_ROWS = 40  # imagined too, with those errors negated


@dataclass(frozen=True, eq=False)
class LocationScale(Family):
    """y = prediction + scale·ratio

    The ratio's quantiles are those of the held-out rows, as in conformal prediction (Lei et al.,
    Distribution-Free Predictive Inference for Regression, 2018, section 5.2). `table` has a line
    of them for each of the `knots` of the prediction, so that skew can change along it.
    """

    scale: ErrorScale
    knots: np.ndarray
    table: np.ndarray

    @classmethod
    def fit(
        cls, scale: ErrorScale, ratios: np.ndarray, predicted: np.ndarray, targets: Targets
    ) -> "LocationScale":
        """From the held-out rows' `ratios` of their errors to their scales."""
        size = effective_size(ratios, targets)
        count = int(np.clip(size // _ROWS_OF_A_KNOT, 1, _MOST_KNOTS))
        knots = np.unique(np.quantile(predicted, (np.arange(count) + 0.5) / count))
        places = np.interp(predicted, knots, range(len(knots)))

        with_mirrored = np.concatenate([ratios, -ratios])
        tables = np.empty((len(knots), len(TABLE_SCORES)))
        for knot in range(len(knots)):
            nearness = np.maximum(1 - np.abs(places - knot), 0) + _POOLED_ROWS / size
            weights = np.outer([1, min(1, _MIRRORED_ROWS / size)], nearness * targets.row_weights)
            tables[knot] = quantile_table(with_mirrored, weights.ravel(), rows=len(ratios))

        # Few units vouch for less than their rows would, so the tables widen as a normal interval
        # does: around the middle half, since mirrored errors of one sign have no firm median.
        middles = tables[:, np.abs(TABLE_SCORES) < 0.7].mean(axis=1, keepdims=True)
        widened = (tables - middles) * interval_reach(size) / interval_reach(len(ratios))
        return cls(scale=scale, knots=knots, table=middles + widened)

    def quantiles(self, raw: Rows, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
        scores = normal_scores(levels)
        at_knots = np.array([np.interp(scores, TABLE_SCORES, line) for line in self.table])
        ratios = np.column_stack([np.interp(predicted, self.knots, each) for each in at_knots.T])
        return predicted[:, None] + self.scale(raw, predicted)[:, None] * ratios

    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        means = self.table @ TABLE_MASSES
        variances = np.square(self.table - means[:, None]) @ TABLE_MASSES
        return self.scale(raw, predicted) * np.interp(predicted, self.knots, np.sqrt(variances))
