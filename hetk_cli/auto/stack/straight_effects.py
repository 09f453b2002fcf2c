"""An effect that is straight over a number's whole training range goes on beyond that range.

Every member levels off there, which is safe for a curved effect and wrong for a straight one. So
the finished stack is probed along each number, and gets a slope outside where it drew a line inside.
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
# The share of an effect's variance that a line may miss: it goes on in full, or not at all.
_STRAIGHT = 0.015
_CURVED = 0.04


@dataclass(frozen=True, eq=False)
class Extended(Wrapper):
    """Adds `slopes` times how far each of some numbers lies beyond its range, in its widths."""

    predictor: Predictor
    slopes: np.ndarray

    def scores(self, rows: Any) -> np.ndarray:
        return self.predictor.scores(rows) + (rows.beyond * self.slopes).sum(axis=1)[:, None, None]

    def covariances(self, rows: Any) -> np.ndarray | None:
        return self.predictor.covariances(rows)


def straight_effects(
    predictor: Predictor, feature_map: FeatureMap, features: Features, y: np.ndarray
) -> dict[int, float]:
    """The slope, for each width of its range, of each of the table's numbers that has earned one."""
    sample = features[sample_positions(len(features), at_most=_PROBED_ROWS)]
    probes_of_a_column = len(sample) * len(_STOPS)
    affordable = _MOST_NANOSECONDS / (probes_of_a_column * (1 + predictor.cost_per_row()))
    count = int(min(affordable, _MOST_PROBED_COLUMNS))
    slopes = {}
    for column in _likeliest_first(feature_map, features, y)[:count]:
        knots = feature_map.knots[column]
        probes = sample[np.arange(len(sample)).repeat(len(_STOPS))]
        numbers = probes.numbers.copy()
        stops = knots.knots[0] * (1 - _STOPS) + knots.knots[-1] * _STOPS
        numbers[:, column] = np.tile(knots.places(stops), len(sample))
        curves = predictor.scores(replace(probes, numbers=numbers)).reshape(len(sample), -1)
        if slope := _earned_slope(curves):
            slopes[int(column)] = slope
    return slopes


def _likeliest_first(feature_map: FeatureMap, features: Features, y: np.ndarray) -> list[int]:
    """The table's numbers that could show a line, by their correlation with the target.

    Two values always lie on a line. A date has its own rules, in `models/lasting_trend`.
    """
    layout = feature_map.layout
    columns = [
        column
        for column, name in enumerate(layout.numbers)
        if len(feature_map.knots[column].knots) > 2 and name not in layout.dates
    ]
    rows = sample_positions(len(features), at_most=1000)
    places = features.numbers[np.ix_(rows, columns)]
    centred = y[rows] / (np.abs(y[rows]).max() or 1)
    centred -= centred.mean()
    strengths = np.abs(centred @ places) / (places.std(axis=0) + 1e-9)
    return [columns[position] for position in np.argsort(-strengths, kind="stable")]


def _earned_slope(curves: np.ndarray) -> float:
    """The slope of the one line that all these curves follow, less as they stray from it.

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
    return float(size * slope * np.interp(missed, (_STRAIGHT, _CURVED), (1, 0)))
