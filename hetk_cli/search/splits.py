"""Which rows are held out, and the fold of each other row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from hetk_cli.calendars.timeline import Timeline
from hetk_cli.data.roles.series import as_numbers
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import EARLIEST, HELD_OUT, periods

_NEAR = 0.2  # a held-out share may miss the one asked for by this part of it


def repeat_seed(seed: int, repeat: int) -> int:
    """Runs with neighbouring seeds share no split."""
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0]) if repeat else seed


def held_out(targets: Targets, share: float, seed: int, folds: int = 1) -> np.ndarray:
    """A mask of about `share` of the rows: the latest, whole groups, or classes in proportion."""
    mask = np.zeros(len(targets), bool)
    if not share:
        return mask
    if targets.times is not None:
        return periods(targets.times, np.array([1 - share]), [False, True])
    if targets.units.most_folds * (1 - share) < 2:
        raise InputError(f"Holding out {share:.0%} leaves too little to train on. Lower holdout.")
    if targets.groups is not None:
        return _whole_groups(targets.groups, share, seed, folds)
    rows, strata = np.arange(len(targets)), None
    if targets.kind.has_classes:
        shared = rows[np.bincount(targets.values)[targets.values] > 1]  # a lone row stays to train
        if (1 - share) * len(shared) >= 1:
            rows = shared
        if min(share, 1 - share) * len(shared) > targets.kind.class_count:
            strata = targets.values[shared]
    mask[train_test_split(rows, test_size=share, random_state=seed, stratify=strata)[1]] = True
    return mask


def _whole_groups(groups: np.ndarray, share: float, seed: int, folds: int) -> np.ndarray:
    """That share of the groups, unless they are so uneven that it is another share of the rows."""
    mask = np.zeros(len(groups), bool)
    splitter = GroupShuffleSplit(1, test_size=share, random_state=seed)
    mask[next(splitter.split(mask, groups=groups))[1]] = True
    if _is_near(mask.mean(), share):
        return mask
    names, sizes = np.unique(groups, return_counts=True)
    lacking, chosen = share * len(groups), []
    for group in np.random.default_rng(seed).permutation(len(names)):
        if sizes[group] <= lacking + _NEAR * share * len(groups) and sizes[group] < 2 * lacking:
            chosen.append(group)
            lacking -= sizes[group]
    chosen = chosen[: max(len(names) - folds, 0)]  # each fold needs a group
    return np.isin(groups, names[chosen or [sizes.argmin()]])


def _is_near(actual: float, share: float) -> bool:
    return abs(actual - share) <= _NEAR * share


def split(table: Table, folds: int, holdout: float, seed: int) -> np.ndarray:
    """The fold of each row, or `HELD_OUT`, or `EARLIEST`."""
    if table.timeline and table.timeline.is_declared:
        return _rolling_origins(table, table.timeline, folds, has_holdout=bool(holdout))
    targets = table.targets
    if table.is_reversed:  # the choice of the positive class must not move a row
        targets = replace(targets, values=1 - targets.values)
    if table.copies is None or table.group_name:
        return _split_rows(table.name, targets, folds, holdout, seed)
    # One row stands for its copies, so that classes stay in proportion as they do without groups.
    firsts = np.unique(table.copies, return_index=True)[1]
    distinct = replace(targets[firsts], groups=None)
    return _split_rows(table.name, distinct, folds, holdout, seed)[table.copies]


def _rolling_origins(
    table: Table, timeline: Timeline, folds: int, *, has_holdout: bool
) -> np.ndarray:
    """The latest steps, in windows of one horizon each. They take up to two thirds of all."""
    steps = timeline.steps(as_numbers(table.features[timeline.clock]))
    distinct, ranks = np.unique(steps, return_inverse=True)
    labels = [*range(folds), *([HELD_OUT] if has_holdout else [])]
    longest = 2 * len(distinct) // 3 // len(labels)
    if longest < (timeline.horizon or 1):
        raise InputError(
            f"{table.name} has {len(distinct):,} periods, too few for {len(labels)} windows of "
            f"{timeline.horizon or 1:,} after a past to learn from. Lower --folds or --horizon."
        )
    horizon = timeline.horizon or min(timeline.usual_horizon, max(1, longest * 3 // 4))
    windows_back = (len(distinct) - 1 - ranks) // horizon
    return np.take([*labels[::-1], EARLIEST], windows_back, mode="clip").astype(np.int32)


def _split_rows(name: str, targets: Targets, folds: int, holdout: float, seed: int) -> np.ndarray:
    kept = np.flatnonzero(~held_out(targets, holdout, seed, folds))
    if targets[kept].units.most_validation_folds < folds:
        what = "rows" if targets.groups is None else "groups"
        units = f"{targets[kept].units.most_folds} {what}"
        if targets.times is not None:
            units = f"{len(np.unique(targets.times[kept]))} moments in time"
        raise InputError(
            f"{name} has {units} to cross-validate on, too few for {folds} folds. Lower --folds."
        )
    assignment = np.full(len(targets), HELD_OUT, np.int32)
    assignment[kept] = targets[kept].units.validation_folds(folds, seed)
    if targets.times is not None:
        _require_a_past(targets, assignment)
    return assignment


def _require_a_past(targets: Targets, folds: np.ndarray) -> None:
    for fold in {*range(folds.max() + 1), HELD_OUT} & set(folds):
        past = targets.values[targets.units.split(folds, fold).train]
        if len(past) < 2 and targets.groups is not None:
            raise InputError(
                "The same groups recur over time, so no earlier row belongs to another group. "
                "Keep either --time or --group."
            )
        if targets.kind.has_classes and not np.ptp(past):
            raise InputError(
                "The earliest rows are all of one class, so nothing can be learnt from them. "
                "Lower --folds, or leave those rows out."
            )


def holdout_warnings(table: Table, folds: np.ndarray, share: float) -> Iterator[str]:
    """For `folds` with a line for each repeat."""
    has_windows = table.timeline and table.timeline.is_declared
    if not share or has_windows or (table.groups is None and table.times is None):
        return
    actual = max((folds == HELD_OUT).mean(axis=1), key=lambda each: abs(each - share))
    if _is_near(actual, share) or abs(actual - share) * len(table.target) < 5:
        return
    whole = "groups" if table.times is None else "moments in time"
    yield (
        f"{actual:.0%} of the rows are held out, not {share:.0%}: whole {whole} allow nothing "
        "nearer. Choose another --holdout, or a finer column."
    )
