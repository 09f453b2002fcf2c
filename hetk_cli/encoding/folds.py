"""Shuffled folds that keep classes in proportion and groups together."""

import warnings

import numpy as np

from hetk_cli.encoding.targets import Targets


def most_folds(targets: Targets) -> int:
    return len(targets if targets.groups is None else np.unique(targets.groups))


def assign_folds(targets: Targets, count: int, seed: int) -> np.ndarray:
    """The fold of each row."""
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
