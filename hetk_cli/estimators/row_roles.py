"""Row ids and copies of rows in X. The estimators treat them as the commands do, and say so."""

import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.roles.copies import copies_notice, find_copies, groups_with_copies
from hetk_cli.data.roles.row_ids import row_id_notice, row_ids
from hetk_cli.errors import DataWarning
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.targets.several import overall


def without_row_ids(frame: pd.DataFrame, target: np.ndarray, keep: Collection[str]) -> pd.DataFrame:
    """The columns to learn from. Those to `keep` stay, whatever they look like."""
    if not (ids := row_ids(frame, target, keep)):
        return frame
    notice = row_id_notice(ids, "naming it in categorical= or numeric=")
    warnings.warn(notice, DataWarning, stacklevel=5)
    return frame.drop(columns=ids)


def with_copies_grouped(training: TrainingSet) -> TrainingSet:
    """With groups that keep the copies of a row in one fold, if the table has any."""
    targets = training.targets
    columns = [*training.raw.numbers.T, *training.raw.codes.T]
    copies = find_copies(columns, overall(targets.values), has_classes=targets.kind.has_classes)
    groups = groups_with_copies(copies, targets.groups, targets.times)
    if copies is None or groups is targets.groups:
        return training
    warnings.warn(copies_notice(copies, "group_copies=False"), DataWarning, stacklevel=3)
    return replace(training, targets=replace(targets, groups=groups))
