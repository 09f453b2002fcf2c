"""Which rows are held out, and the fold of each other row."""

from dataclasses import replace

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from hetk_cli.data.table import Table
from hetk_cli.encoding.folds import assign_folds, most_folds
from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError

HELD_OUT = -1


def repeat_seed(seed: int, repeat: int) -> int:
    """Runs with neighbouring seeds share no split."""
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0]) if repeat else seed


def held_out(targets: Targets, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of the rows: whole groups, or else classes in proportion."""
    mask = np.zeros(len(targets), bool)
    if not share:
        return mask
    if most_folds(targets) * (1 - share) < 2:
        raise InputError(f"Holding out {share:.0%} leaves too little to train on. Lower holdout.")
    if targets.groups is not None:
        splitter = GroupShuffleSplit(1, test_size=share, random_state=seed)
        mask[next(splitter.split(mask, groups=targets.groups))[1]] = True
        return mask
    rows, strata = np.arange(len(targets)), None
    if targets.classes:
        shared = rows[np.bincount(targets.values)[targets.values] > 1]  # a lone row stays to train
        if (1 - share) * len(shared) >= 1:
            rows = shared
        if min(share, 1 - share) * len(shared) > targets.classes:
            strata = targets.values[shared]
    mask[train_test_split(rows, test_size=share, random_state=seed, stratify=strata)[1]] = True
    return mask


def split(table: Table, folds: int, holdout: float, seed: int) -> np.ndarray:
    """The fold of each row, or `HELD_OUT`."""
    targets = Targets.of(table)
    if table.is_reversed:  # the choice of the positive class must not move a row
        targets = replace(targets, values=1 - targets.values)
    kept = np.flatnonzero(~held_out(targets, holdout, seed))
    if (units := most_folds(targets[kept])) < folds:
        what = "rows" if targets.groups is None else "groups"
        raise InputError(
            f"{table.name} has {units} {what} to cross-validate on, too few for {folds} folds. "
            "Lower --folds."
        )
    assignment = np.full(len(targets), HELD_OUT, np.int32)
    assignment[kept] = assign_folds(targets[kept], folds, seed)
    return assignment
