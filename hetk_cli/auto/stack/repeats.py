"""A new row that equals some training rows is predicted from their targets too.

Copies stay in one fold, so the stack is tuned and judged on fresh rows, and smooths their noise
away. But equal rows share that noise. It is a random effect of each distinct row, whose estimate is

    (k·prediction + Σ weight·target) / (k + Σ weight),

summed over the equal training rows. This is Bühlmann's credibility formula (Experience Rating and
Credibility, ASTIN Bulletin, 1967). For classes it blends probabilities with the classes' counts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.models.predictors import Predictor, Wrapper
from hetk_cli.targets.scores import probabilities, scores_of
from hetk_cli.targets.targets import Targets

_MOST_COINCIDENCES = 0.05  # the share of the repeated rows that may have an equal in another group
_HIGHEST_PRIOR_WEIGHT = 30.0  # beyond which equal rows tell next to nothing
_PRIOR_WEIGHTS_TRIED = 25


@dataclass(frozen=True, eq=False)
class WithRepeats(Wrapper):
    """Each of the sorted `keys` is the hash, under `salts`, of a distinct training row.

    `weights` has the total weight of its rows, and `sums` their weighted targets: one column of
    numbers, or one for each class. The `prior_weight` is the formula's k.
    """

    predictor: Predictor
    salts: np.ndarray
    keys: np.ndarray
    weights: np.ndarray
    sums: np.ndarray
    prior_weight: float

    def scores(self, rows: Any) -> np.ndarray:
        scores = self.predictor.scores(rows)
        keys = _hashes(rows, self.salts)
        at = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        is_repeat = self.keys[at] == keys
        if not is_repeat.any():
            return scores
        has_classes = self.sums.shape[1] > 1
        fresh = scores[is_repeat, 0]
        blended = _credible(
            probabilities(fresh) if has_classes else fresh,
            sums=self.sums[at[is_repeat]],
            weights=self.weights[at[is_repeat]],
            prior_weight=self.prior_weight,
        )
        scores[is_repeat, 0] = scores_of(blended) if has_classes else blended
        return scores

    def covariances(self, rows: Any) -> np.ndarray | None:
        return self.predictor.covariances(rows)

    @property
    def has_log_link(self) -> bool:  # type: ignore[override]
        return self.predictor.has_log_link


def with_repeats(
    predictor: Predictor, features: Features, targets: Targets, held_out: np.ndarray
) -> Predictor:
    """The `predictor`, with the targets of equal rows blended in where that has been seen to help.

    The `targets` have groups. Without those, equal rows meet across folds, which gives the gain.
    `held_out` has the rows' scores by models that saw none of their group, or NaN.
    """
    assert targets.groups is not None
    columns = features.column_count
    salts = np.random.default_rng(0).integers(2**64, size=columns, dtype=np.uint64) | np.uint64(1)
    keys, distinct = np.unique(_hashes(features, salts), return_inverse=True)
    is_repeated = np.bincount(distinct)[distinct] > 1
    judges = np.flatnonzero(is_repeated & np.isfinite(held_out).all(axis=1))
    if not len(judges) or _coincide_across_groups(distinct, is_repeated, targets.groups):
        return predictor

    has_classes = targets.kind.has_classes
    truth = np.eye(targets.kind.class_count)[targets.values] if has_classes else targets.columns
    weighted = targets.row_weights[:, None] * truth
    weights = np.bincount(distinct, targets.row_weights)
    sums = np.column_stack([np.bincount(distinct, column) for column in weighted.T])
    prior_weight = _best_prior_weight(
        probabilities(held_out[judges]) if has_classes else held_out[judges],
        targets[judges],
        sums_of_others=sums[distinct[judges]] - weighted[judges],
        weights_of_others=weights[distinct[judges]] - targets.row_weights[judges],
    )
    if prior_weight >= _HIGHEST_PRIOR_WEIGHT:
        return predictor
    return WithRepeats(
        predictor, salts=salts, keys=keys, weights=weights, sums=sums, prior_weight=prior_weight
    )


def _coincide_across_groups(
    distinct: np.ndarray, is_repeated: np.ndarray, groups: np.ndarray
) -> bool:
    """Whether different groups have equal rows. A new row's equal may then be a stranger's."""
    a_group_of_row = np.empty(distinct.max() + 1, groups.dtype)
    a_group_of_row[distinct] = groups
    spans_groups = np.bincount(distinct, groups != a_group_of_row[distinct]) > 0
    return bool(spans_groups[distinct[is_repeated]].mean() > _MOST_COINCIDENCES)


def _best_prior_weight(
    fresh: np.ndarray, targets: Targets, sums_of_others: np.ndarray, weights_of_others: np.ndarray
) -> float:
    """The k under which these rows are best predicted from the other rows that equal them."""
    scale = np.abs(targets.values).max() or 1.0  # so that no square overflows

    def loss(prior_weight: float) -> float:
        blended = _credible(fresh, sums_of_others, weights_of_others, prior_weight)
        if targets.kind.has_classes:
            return -targets.average(np.log(blended[np.arange(len(targets)), targets.values])).item()
        return targets.average(np.square((blended[:, 0] - targets.values) / scale)).item()

    # No number of rows that agree proves that the next one will.
    lowest = 1 / len(targets)
    tried = np.geomspace(lowest, _HIGHEST_PRIOR_WEIGHT, _PRIOR_WEIGHTS_TRIED)
    return float(min(tried, key=loss))


def _credible(
    fresh: np.ndarray, sums: np.ndarray, weights: np.ndarray, prior_weight: float
) -> np.ndarray:
    return (prior_weight * fresh + sums) / (prior_weight + weights)[:, None]


def _hashes(features: Features, salts: np.ndarray) -> np.ndarray:
    """The sum of each cell's bits times its column's odd salt, modulo 2⁶⁴."""
    cells = np.hstack([features.numbers.view(np.uint32), features.codes], dtype=np.uint64)
    return cells @ salts
