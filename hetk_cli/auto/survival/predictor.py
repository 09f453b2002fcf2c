"""The predictor of cumulative hazards. It reads raw rows."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.models.predictors import Predictor
from hetk_cli.targets.survival import KNOTS

_HIGHEST_LOG_RISK = 30


@dataclass(frozen=True, eq=False)
class Hazards(Predictor):
    """In interval k, the hazard is `baseline[k]`·exp(Σⱼ log-riskⱼ·`effects[j, k]`).

    Each of the `risks` predicts a relative risk: the first for all of follow-up, and each other
    for one period of it. `ends` has the time at which each interval ends.
    """

    risks: tuple[Predictor, ...]
    effects: np.ndarray
    baseline: np.ndarray
    ends: np.ndarray

    @property
    def knots(self) -> np.ndarray:  # type: ignore[override]
        return _padded(self.ends)

    def scores(self, rows: Rows) -> np.ndarray:
        return self.cumulative(log_risks(self.risks, rows))[:, None]

    def cumulative(self, log_risks: np.ndarray) -> np.ndarray:
        """The scores, from each predictor's log-risks of shape (rows, predictors)."""
        hazards = self.baseline * np.exp(np.minimum(log_risks @ self.effects, _HIGHEST_LOG_RISK))
        return _padded(hazards.cumsum(axis=1))

    def shares(self) -> dict[str, float]:
        return self.risks[0].shares()

    def cost_per_row(self) -> float:
        return 10 * KNOTS + sum(each.cost_per_row() for each in self.risks)


def log_risks(risks: tuple[Predictor, ...], rows: Rows) -> np.ndarray:
    """Of shape (rows, predictors)."""
    found = np.log(np.hstack([each.scores(rows)[:, 0] for each in risks]))
    return np.clip(found, -_HIGHEST_LOG_RISK, _HIGHEST_LOG_RISK)


def _padded(values: np.ndarray) -> np.ndarray:
    """Every model has as many scores, so the last interval's is repeated."""
    return values[..., np.minimum(np.arange(KNOTS), values.shape[-1] - 1)]
