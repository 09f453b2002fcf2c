"""The rows that every library trains on and is tested on, and the loss on the latter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from hetk_cli.data.table import Table
from hetk_cli.errors import InputError


class Part(NamedTuple):
    features: pd.DataFrame
    target: np.ndarray


def shuffled_split(
    table: Table, seed: int, holdout: float, most_train: int | None, most_test: int
) -> tuple[Part, Part]:
    """The first rows of a shuffle train, and the next test. No group is on both sides."""
    groups = np.arange(len(table.target)) if table.groups is None else table.groups
    codes, distinct = pd.factorize(groups)
    places = np.argsort(np.random.RandomState(seed).permutation(len(distinct)))
    order = np.argsort(places[codes], kind="stable")
    train = order[: int((1 - holdout) * len(order))][:most_train]
    test = order[~np.isin(codes[order], codes[train])][:most_test]
    if any(len(np.unique(table.target[rows])) < 2 for rows in (train, test)):
        raise InputError(
            f"{table.name} splits into {len(train):,} rows to train on and {len(test):,} to test, "
            f"and '{table.target_name}' does not vary in both. It needs more rows."
        )
    first, second = (Part(table.features.iloc[rows], table.target[rows]) for rows in (train, test))
    return first, second


def widened_split(
    split: Callable[[int], tuple[Part, Part]], times: int, seed: int
) -> tuple[Part, Part]:
    """With so many `times` the columns. The new ones are copies whose rows are shuffled."""
    rng = np.random.default_rng(seed)

    def widened(part: Part) -> Part:
        own = part.features.reset_index(drop=True)
        copies = [
            own.sample(frac=1, random_state=rng, ignore_index=True).add_suffix(f" (copy {number})")
            for number in range(1, times)
        ]
        return part._replace(features=pd.concat([own, *copies], axis=1))

    train, test = split(seed)
    return widened(train), widened(test)


def regression_loss(truth: np.ndarray, predicted: np.ndarray) -> float:
    return root_mean_squared_error(truth, predicted) / truth.std()


def class_loss(truth: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> float:
    """1 − AUC, as a mean over the test rows' classes. One unseen in training is at chance."""
    columns = dict(zip(classes, probabilities.T, strict=True))
    areas = [
        roc_auc_score(truth == each, columns[each]) if each in columns else 0.5
        for each in np.unique(truth)
    ]
    return 1 - float(np.mean(areas))
