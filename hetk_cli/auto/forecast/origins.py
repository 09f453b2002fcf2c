"""Rolling origins: the forecasts that teach the members, and those that judge them."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.forecast.panel import Panel
from hetk_cli.encoding.history import Queries
from hetk_cli.targets.units import Split

_FEWEST_STEPS = 6  # of a table, for any to be held out
_FEWEST_KNOWN = 3  # values of a series by the cut, for its later ones to be judged
_HORIZONS_HELD_OUT = 4
_FEWEST_PAIRS = 12_000  # of a value and an origin. A short table has several origins for a value
_MOST_PAIRS = 60_000
_MOST_ORIGINS_OF_A_VALUE = 8
_MOST_WINDOWS = 16
_MOST_IN_WINDOWS = 10_000
_NEAR_SHARE = 0.3  # of the horizons, which are drawn evenly in their logarithm


@dataclass(frozen=True, eq=False)
class RollingOrigins:
    """`queries` for the values in some `cells`, at horizons up to `horizon`.

    The split's training queries lie wholly before the `cut`, and its test queries wholly after it.
    Those `in_windows` are among the latter: they cover the steps after the cut once each, from
    origins that lie one horizon apart.
    """

    horizon: int
    cut: int
    queries: Queries
    cells: np.ndarray
    split: Split
    in_windows: np.ndarray

    @classmethod
    def of(cls, panel: Panel, rng: np.random.Generator) -> "RollingOrigins":
        history = panel.history
        horizon = history.timeline.horizon_within(history.span)
        cut = _cut(panel, horizon)

        count = np.clip(len(panel.filled) * _MOST_ORIGINS_OF_A_VALUE, 0, _FEWEST_PAIRS)
        count = np.clip(len(panel.filled), count, _MOST_PAIRS)
        drawn = np.resize(rng.permutation(panel.filled), count)
        is_near = rng.random(count) < _NEAR_SHARE
        shares = rng.random(count)
        horizons = np.where(is_near, (horizon + 1) ** shares, 1 + horizon * shares).astype(np.int64)
        origins = history.cell_steps[drawn] - horizons

        windows_start = max(cut, panel.last_step - _MOST_WINDOWS * horizon)
        late = rng.permutation(panel.filled[history.cell_steps[panel.filled] > windows_start])
        late = late[:_MOST_IN_WINDOWS]
        windows_back = 1 + (panel.last_step - history.cell_steps[late]) // horizon
        window_origins = np.maximum(panel.last_step - horizon * windows_back, cut)

        cells = np.concatenate([drawn, late])
        queries = Queries(
            series=history.cell_series[cells],
            steps=history.cell_steps[cells],
            origins=np.concatenate([origins, window_origins]),
        )
        kept = np.flatnonzero(queries.origins >= history.firsts[queries.series] + _FEWEST_KNOWN - 1)
        queries = queries.take(kept)
        is_judged = (queries.origins >= cut) & (panel.counts_until(cut) >= _FEWEST_KNOWN)[
            queries.series
        ]
        return cls(
            horizon=horizon,
            cut=cut,
            queries=queries,
            cells=cells[kept],
            split=Split(train=np.flatnonzero(queries.steps <= cut), test=np.flatnonzero(is_judged)),
            in_windows=kept[is_judged] >= count,
        )

    @property
    def judged(self) -> Queries:
        return self.queries.take(self.split.test)

    @property
    def judged_cells(self) -> np.ndarray:
        return self.cells[self.split.test]

    @property
    def independent_forecasts(self) -> float:
        """About how many the judged ones are worth, as their windows overlap and series agree."""
        judged = self.judged
        windows = (judged.steps.max() - self.cut) / self.horizon
        return float(windows * np.sqrt(len(np.unique(judged.series))))


def _cut(panel: Panel, horizon: int) -> int:
    """It holds out a few horizons, but no more than a third of the rows."""
    history = panel.history
    if history.span < _FEWEST_STEPS:
        return panel.last_step
    steps = history.cell_steps[panel.filled]
    longest = _HORIZONS_HELD_OUT * max(horizon, history.timeline.usual_horizon)
    # Where a few series run on after the rest, most would otherwise never be judged.
    usual_end = int(np.median(history.lasts))
    return min(max(usual_end - longest, int(np.quantile(steps, 2 / 3))), panel.last_step - 1)
