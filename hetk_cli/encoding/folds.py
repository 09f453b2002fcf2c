"""Folds: shuffled, with classes in proportion and groups together; or else in time order."""

import warnings

import numpy as np

from hetk_cli.encoding.targets import Targets

HELD_OUT = -1  # in place of a fold: the row plays no part in choosing a model
EARLIEST = -2  # nothing comes before the row in time, so it is only ever trained on


def most_folds(targets: Targets) -> int:
    return len(targets if targets.groups is None else np.unique(targets.groups))


def assign_folds(targets: Targets, count: int, seed: int) -> np.ndarray:
    """The fold of each row."""
    if not targets.classes and targets.groups is None:  # KFold's, without the second to import it
        order = np.random.RandomState(seed).permutation(len(targets))
        folds = np.empty_like(order)
        for fold, rows in enumerate(np.array_split(order, count)):
            folds[rows] = fold
        return folds
    # Here, since a saved model predicts without scikit-learn, which is slow to import.
    from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

    stratify = targets.classes and np.bincount(targets.values).max() >= count
    if targets.groups is None:
        splitter = StratifiedKFold if stratify else KFold
    else:
        splitter = StratifiedGroupKFold if stratify else GroupKFold
    splits = splitter(count, shuffle=True, random_state=seed)
    folds = np.empty(len(targets), np.int64)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # reported with its name
        for fold, (_, test) in enumerate(splits.split(folds, targets.values, targets.groups)):
            folds[test] = fold
    return folds


def validation_folds(targets: Targets, count: int, seed: int) -> np.ndarray:
    """The fold in which each row is scored. Rows with times are cut into `count` + 1 periods."""
    if targets.times is None:
        return assign_folds(targets, count, seed)
    return periods(targets.times, np.arange(1, count + 1) / (count + 1), [EARLIEST, *range(count)])


def most_validation_folds(targets: Targets) -> int:
    return most_folds(targets) if targets.times is None else len(np.unique(targets.times)) - 1


def periods(times: np.ndarray, shares: np.ndarray, labels: list[int]) -> np.ndarray:
    """Cut rows near the rising `shares`. No moment is split, and no period is empty."""
    _, moments, counts = np.unique(times, return_inverse=True, return_counts=True)
    before, cuts = counts.cumsum() / len(times), [0]
    for later, share in zip(reversed(range(len(shares))), shares, strict=True):
        nearest = int(np.abs(before - share).argmin()) + 1
        cuts.append(min(max(nearest, cuts[-1] + 1), len(counts) - 1 - later))
    return np.take(labels, np.searchsorted(cuts, moments, side="right") - 1)


def sides(targets: Targets, folds: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a fold trains on, and those that it scores."""
    is_scored = folds == fold
    trains = ~is_scored & (folds != HELD_OUT)
    if targets.times is not None:
        if fold != HELD_OUT:
            trains &= folds < fold
        if targets.groups is not None:  # a period may cut through a group
            trains &= ~np.isin(targets.groups, targets.groups[is_scored])
    return np.flatnonzero(trains), np.flatnonzero(is_scored)
