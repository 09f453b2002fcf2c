"""The predictor that blends the members."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.models.predictors import Predictor
from hetk_cli.targets.scores import log_softmax


@dataclass(frozen=True, eq=False)
class Stack(Predictor):
    """bias + Σ weight·member. For classes a calibration follows, unless it `is_calibrated`."""

    members: tuple[Predictor, ...]
    weights: np.ndarray
    bias: np.ndarray
    is_calibrated: bool = False
    names: tuple[str, ...] = ()  # of the members; one that has a fit for each split recurs
    named_shares: tuple[tuple[str, float], ...] = ()  # if empty, the shares follow the weights

    def scores(self, rows: Rows) -> np.ndarray:
        scores = np.tile(self.bias, (len(rows), 1, 1))
        for member, weight in zip(self.members, self.weights, strict=True):
            if weight:
                scores += weight * member.scores(rows)
        return log_softmax(scores) if self.is_calibrated and len(self.bias) > 1 else scores

    def covariances(self, rows: Rows) -> np.ndarray | None:
        """Those of a mixture of the members: their own covariances, plus their disagreement."""
        own = [member.covariances(rows) for member in self.members]
        has_own = np.array([each is not None for each in own])
        if not has_own.any():
            return None
        shares = self.weights / (self.weights.sum() or 1)
        known = np.array([each for each in own if each is not None])
        within = np.average(known, axis=0, weights=shares[has_own] + 1e-30)
        means = np.array([member.scores(rows)[:, 0, 0] for member in self.members])
        deviations = means - shares @ means
        return within + (shares * deviations.T) @ deviations

    def shares(self) -> dict[str, float]:
        if self.named_shares:
            return dict(self.named_shares)
        shares = dict.fromkeys(self.names, 0.0)
        for name, weight in zip(self.names, self.weights, strict=False):
            shares[name] += float(weight / self.weights.sum())
        return shares

    def cost_per_row(self) -> float:
        return sum(member.cost_per_row() for member in self.members)
