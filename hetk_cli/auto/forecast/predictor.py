"""The predictor of a table of series. It reads raw rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetk_cli.auto.forecast.corrections import Corrections
from hetk_cli.auto.forecast.structure import Forecasts, Structure
from hetk_cli.encoding.rows import Rows
from hetk_cli.models.naive import SeasonalNaive
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.threads import slices

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Forecaster(Predictor):
    """A blend by `weights` of: each structure's two forecasts, the naive one, and the corrections.

    A row after its series' last step is forecast from there. Any other row is forecast from the
    step before it.
    """

    structures: tuple[Structure, ...]
    corrections: tuple[Corrections, ...]
    names: tuple[str, ...]
    weights: np.ndarray
    floor: float  # 0, for a target that is never negative
    reads_past = True

    def scores(self, rows: Rows) -> np.ndarray:
        parts = [
            self.weights @ self.by_member(rows[part]) for part in slices(len(rows), _ROWS_AT_ONCE)
        ]
        return np.concatenate([np.empty(0), *parts])[:, None, None]

    def by_member(self, raw: Rows) -> np.ndarray:
        """The forecasts, of shape (members, rows)."""
        queries = self._naive.history.queries(raw)
        structural = [structure.forecasts(raw, queries) for structure in self.structures]
        lines = [line for forecasts in structural for line in forecasts]
        lines.append(self._naive.forecasts(queries))
        lines += [each.forecasts(raw, queries, consensus(structural)) for each in self.corrections]
        return np.maximum(lines, self.floor)

    def shares(self) -> dict[str, float]:
        return {name: float(w) for name, w in zip(self.names, self.weights, strict=True) if w}

    def cost_per_row(self) -> float:
        return 5000 + sum(2000 + each.predictor.cost_per_row() for each in self.corrections)

    @cached_property
    def _naive(self) -> SeasonalNaive:
        return SeasonalNaive(self.structures[0].history)


def consensus(structural: list[Forecasts]) -> np.ndarray:
    """The forecast that is corrected. No held-out row has a say in it."""
    return np.mean([each.with_trend for each in structural], axis=0)
