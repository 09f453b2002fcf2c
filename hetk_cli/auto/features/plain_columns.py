"""The table as a textbook model sees it: standardised numbers, not warped, and one-hot levels."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.whitening import sample_of, warped_by_prior

_FEWEST_ROWS_OF_A_LEVEL = 2
_MOST_LEVELS = 200
_REACH = 0.5  # widths past its training range, up to which a number goes on


@dataclass(frozen=True, eq=False)
class PlainColumns:
    """Makes a dense matrix of features. Its columns are the numbers, and then some `levels`."""

    rises: np.ndarray  # of each number's straight warp, which gives it a deviation of 1
    levels: np.ndarray  # (levels, 2): a column of codes, and a code
    centres: np.ndarray

    @classmethod
    def of(cls, feature_map: FeatureMap, features: Features) -> "PlainColumns":
        return features.shared(partial(cls._fit, feature_map), name="plain columns")

    @classmethod
    def _fit(cls, feature_map: FeatureMap, features: Features) -> "PlainColumns":
        sample = sample_of(features, columns=len(feature_map.knots))
        deviations = warped_by_prior(feature_map.straight_rises, sample).std(axis=1, keepdims=True)
        rises = feature_map.straight_rises / np.where(deviations > 1e-9, deviations, np.inf)
        levels = _commonest_levels(features)
        uncentred = cls(rises=rises, levels=levels, centres=np.zeros(len(rises) + len(levels)))
        return cls(rises=rises, levels=levels, centres=uncentred(sample).mean(axis=0))

    def __call__(self, features: Features) -> np.ndarray:
        """The matrix, of shape (rows, columns)."""
        numbers = warped_by_prior(self.rises, features).T
        if features.beyond is not None:
            numbers = numbers + np.clip(features.beyond, -_REACH, _REACH) * self.rises.sum(axis=1)
        indicators = features.codes[:, self.levels[:, 0]] == self.levels[:, 1]
        return np.hstack([numbers, indicators]) - self.centres

    @property
    def owners(self) -> np.ndarray:
        """A number from 0 for each column. The levels of one category share theirs."""
        _, of_levels = np.unique(self.levels[:, 0], return_inverse=True)
        return np.append(np.arange(len(self.rises)), len(self.rises) + of_levels)


def _commonest_levels(features: Features) -> np.ndarray:
    found = []
    for column, codes in enumerate(features.codes.T):
        counts = np.bincount(codes)
        is_telling = (counts >= _FEWEST_ROWS_OF_A_LEVEL) & (counts < len(codes))
        found += [(-counts[code], column, code) for code in np.flatnonzero(is_telling)]
    kept = sorted(level[1:] for level in sorted(found)[:_MOST_LEVELS])
    return np.array(kept, np.uint32).reshape(-1, 2)
