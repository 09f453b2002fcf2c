"""A forecast's distribution: a structure's own deviations, held to the errors that were made."""

from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.auto.forecast.structure import Structure
from hetk_cli.encoding.rows import Rows
from hetk_cli.targets.families import Family
from hetk_cli.targets.quantile_tables import (
    TABLE_MASSES,
    TABLE_SCORES,
    normal_scores,
    quantile_table,
)

_PRIOR_FORECASTS = 3.0  # imagined, whose errors are as the structure expects
_PRIOR_WIDENING = 1.25  # as a structure knows nothing of the errors in its own amplitudes
_DOUBT = 0.8  # the share by which one independent forecast would understate a series' wandering
_POWERS = np.linspace(-0.3, 0.3, 13)


@dataclass(frozen=True, eq=False)
class ForecastSpread(Family):
    """z = its forecast + deviation·(horizon / `usual_horizon`)^`power`·ratio, in the series' unit.

    The ratio's quantiles are in the `table`. Past the `longest_horizon` that was held out, only
    the structure's deviation goes on growing.
    """

    structure: Structure
    table: np.ndarray
    usual_horizon: float = 1.0
    longest_horizon: int = 1
    power: float = 0.0
    rests_on_rows = False

    @classmethod
    def unchecked(cls, structure: Structure) -> "ForecastSpread":
        """For series too short to hold any step out."""
        return cls(structure, table=_PRIOR_WIDENING * (1 + _DOUBT) * TABLE_SCORES)

    @classmethod
    def fit(
        cls,
        structure: Structure,
        *,
        errors: np.ndarray,
        deviations: np.ndarray,
        horizons: np.ndarray,
        independent: float,
    ) -> "ForecastSpread":
        """From held-out `errors` and the `deviations` expected of them, worth so many forecasts."""
        ratios = errors / deviations
        trust = independent / (independent + _PRIOR_FORECASTS)
        usual = float(np.exp(np.log(horizons).mean()))
        sizes = np.abs(ratios) + 1e-12
        # The likeliest power, were the errors Laplace's.
        power = trust * min(_POWERS, key=lambda each: (sizes / (horizons / usual) ** each).mean())
        ratios = ratios / (horizons / usual) ** power

        # One period's bias says little of the next one's, so the errors count mirrored too.
        mirrored = _PRIOR_FORECASTS / independent
        weights = np.repeat([1 + mirrored, mirrored], len(ratios))
        seen = quantile_table(np.append(ratios, -ratios), weights, rows=len(ratios))
        seen -= np.interp(0, TABLE_SCORES, seen)
        # Errors that were larger than expected are believed sooner than smaller ones.
        expected = _PRIOR_WIDENING * TABLE_SCORES
        mixed = np.sqrt(trust * np.square(seen) + (1 - trust) * np.square(expected))
        # Noise shows at every step, but how far a series wanders shows only once in a forecast.
        mixed *= 1 + _DOUBT * _wandering(deviations, horizons) / (1 + independent)
        table = np.sign(TABLE_SCORES) * np.maximum(mixed, np.abs(seen))
        return replace(
            cls(structure, table),
            usual_horizon=usual,
            longest_horizon=int(horizons.max()),
            power=float(power),
        )

    def quantiles(self, raw: Rows, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self._at(raw, predicted, np.interp(normal_scores(levels), TABLE_SCORES, self.table))

    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        values = self._at(raw, predicted, self.table[TABLE_MASSES > 0])
        masses = TABLE_MASSES[TABLE_MASSES > 0]
        return np.sqrt(np.square(values - (values @ masses)[:, None]) @ masses)

    def _at(self, raw: Rows, predicted: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """The value of each row at each of these ratios."""
        scaling = self.structure.scaling
        queries = self.structure.history.queries(raw)
        growth = (
            np.minimum(queries.horizons, self.longest_horizon) / self.usual_horizon
        ) ** self.power
        moves = np.outer(self.structure.deviations(queries) * growth, ratios)
        scaled = scaling.scaled(predicted, queries.series)[:, None] + moves
        return scaling.unscaled(scaled, queries.series[:, None])


def _wandering(deviations: np.ndarray, horizons: np.ndarray) -> float:
    """The part of the farthest forecasts' deviation that the nearest lack, as a share of it."""
    near = np.square(deviations[horizons == horizons.min()]).mean()
    far = np.square(deviations[horizons == horizons.max()]).mean()
    return float(np.sqrt(max(1 - near / far, 0)))
