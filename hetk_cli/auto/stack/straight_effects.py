"""An effect that is straight over a number's whole training range goes on beyond that range.

The members level off there, at once or soon. That is safe for a curved effect, and wrong for a
straight one. So the finished stack is probed along each number, and any line that it drew goes on.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.models.predictors import Predictor, Wrapper
from hetk_cli.sampling import sample_positions

_PROBED_ROWS = 16
_STOPS = np.linspace(0, 1, 7)  # along a number's range
_MOST_PROBED_COLUMNS = 40
_MOST_NANOSECONDS = 2e8  # for all the probes
_MOST_MISSED = 0.03  # the share of a straight effect's variance that its line may miss


@dataclass(frozen=True, eq=False)
class Extended(Wrapper):
    """Outside their range, some numbers' `slopes` take over from the predictor."""

    predictor: Predictor
    slopes: np.ndarray  # for each width of a number's range; 0 where the effect is not straight

    def scores(self, rows: Any) -> np.ndarray:
        if rows.beyond is None:
            return self.predictor.scores(rows)
        at_the_edge = replace(rows, beyond=rows.beyond * (self.slopes == 0))
        further = (rows.beyond * self.slopes).sum(axis=1)
        return self.predictor.scores(at_the_edge) + further[:, None, None]

    def covariances(self, rows: Any) -> np.ndarray | None:
        return self.predictor.covariances(rows)


def extended(
    predictor: Predictor, feature_map: FeatureMap, features: Features, y: np.ndarray
) -> Predictor:
    """The predictor, with a slope for each open-ended number whose effect is straight."""
    if not feature_map.open_ended:
        return predictor
    sample = features[sample_positions(len(features), at_most=_PROBED_ROWS)]
    probes_of_a_column = len(sample) * len(_STOPS)
    affordable = _MOST_NANOSECONDS / (probes_of_a_column * (1 + predictor.cost_per_row()))
    count = int(min(affordable, _MOST_PROBED_COLUMNS))
    slopes = np.zeros(len(feature_map.knots))
    for column in _likeliest_first(feature_map, features, y)[:count]:
        knots = feature_map.knots[column]
        probes = sample[np.arange(len(sample)).repeat(len(_STOPS))]
        numbers = probes.numbers.copy()
        stops = knots.knots[0] * (1 - _STOPS) + knots.knots[-1] * _STOPS
        numbers[:, column] = np.tile(knots.places(stops), len(sample))
        curves = predictor.scores(replace(probes, numbers=numbers)).reshape(len(sample), -1)
        slopes[column] = _common_slope(curves)
    return Extended(predictor, slopes) if slopes.any() else predictor


def _likeliest_first(feature_map: FeatureMap, features: Features, y: np.ndarray) -> list[int]:
    """The open-ended numbers, by their correlation with the target."""
    columns = feature_map.open_ended
    rows = sample_positions(len(features), at_most=1000)
    places = features.numbers[rows].take(columns, axis=1)
    centred = y[rows] / (np.abs(y[rows]).max() or 1)
    centred -= centred.mean()
    strengths = np.abs(centred @ places) / (places.std(axis=0) + 1e-9)
    return [columns[position] for position in np.argsort(-strengths, kind="stable")]


def _common_slope(curves: np.ndarray) -> float:
    """The slope of the one line that all these curves follow; or 0, if they stray from it.

    `curves` has the scores of some rows at each of `_STOPS`.
    """
    centred = curves - curves.mean(axis=1, keepdims=True)
    size = np.abs(centred).max()
    if not size:
        return 0.0
    centred /= size
    stops = _STOPS - _STOPS.mean()
    slope = centred.mean(axis=0) @ stops / (stops @ stops)
    missed = np.square(centred - slope * stops).sum() / np.square(centred).sum()
    return float(size * slope) if missed <= _MOST_MISSED else 0.0
