"""The scale of a compact model's errors: a small network, in place of neighbouring rows."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.encoding.rows import Rows
from hetk_cli.network.predictor import Network
from hetk_cli.uncertainty.error_scale import ErrorScale


@dataclass(frozen=True, eq=False)
class NetworkScale(ErrorScale):
    """exp(network(row)) · exposure^power. `exposure` is a position among the raw numbers."""

    feature_map: FeatureMap
    network: Network
    exposure: int | None = None
    power: float = 0.0

    def __call__(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        scale = np.exp(self.network.scores(self.feature_map.transform(raw))[:, 0, 0])
        if self.exposure is None:
            return scale
        return scale * raw.numbers[:, self.exposure] ** self.power


def power_law(exposures: np.ndarray, log_scales: np.ndarray) -> float:
    """The p in scale ∝ exposure^p, by least squares on logarithms, and from 0 to 1."""
    if np.ptp(exposures) == 0:
        return 0.0
    centred = np.log(exposures) - np.log(exposures).mean()
    return float(np.clip(centred @ log_scales / (centred @ centred), 0, 1))
