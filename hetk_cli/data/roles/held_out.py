"""A test file: labelled rows, read as a model that was trained on the table would read them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hetk_cli.data.batches import read_whole, typed_frame
from hetk_cli.data.columns.names import Names
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.copies import equal_rows, find_copies_in, groups_with_copies, joined_groups
from hetk_cli.data.roles.groups import read_groups
from hetk_cli.data.roles.truth import read_events_again, read_truth
from hetk_cli.data.roles.weights import read_weights
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Outcome, Table
from hetk_cli.errors import InputError
from hetk_cli.targets.several import overall


def with_test_file(table: Table, spec: TableSpec) -> Table:
    if spec.test is None:
        return table
    try:
        features, raw = read_whole(Path(spec.test).expanduser(), table.columns, spec)
        return _tested(table, features, raw, spec)
    except InputError as error:
        raise InputError(f"--test {spec.test}: {error}") from error


def with_test_frame(table: Table, raw: RawTable, spec: TableSpec) -> Table:
    return _tested(table, typed_frame(raw.cells, table.columns), raw, spec)


def _labels(
    table: Table, raw: RawTable, spec: TableSpec
) -> tuple[np.ndarray, np.ndarray | None, list[Outcome]]:
    """The `target`, `events` and `outcomes` of all test rows. The first is NaN without labels."""
    names = Names(raw.cells.columns)
    truths = []
    for own in table.by_target():
        name = names.find(own.target_name, "--target")
        truths.append(
            read_truth(raw, name, kind=own.kind, classes=own.classes or None, options=spec)
        )
    if table.outcomes:
        outcomes = [
            replace(old, values=new) for old, new in zip(table.outcomes, truths, strict=True)
        ]
        return overall(np.column_stack(truths)), None, outcomes
    if table.event is None:
        return truths[0], None, []
    events = read_events_again(raw, table.event, spec)
    return np.where(np.isnan(events), np.nan, truths[0]), events, []


def _tested(table: Table, features: pd.DataFrame, raw: RawTable, spec: TableSpec) -> Table:
    names = Names(raw.cells.columns)
    truth, events, outcomes = _labels(table, raw, spec)
    if not len(rows := np.flatnonzero(~np.isnan(truth))):
        raise InputError(f"No row has a value in '{table.target_name}'. Give labelled rows.")
    weights = None
    if spec.weight and spec.weight in names:
        labelled = replace(raw, cells=raw.cells.iloc[rows])
        weights = read_weights(labelled, names.find(spec.weight, "--weight"), spec)
    groups = None
    if spec.group and spec.group in names:
        cells = raw.cells[names.find(spec.group, "--group")].iloc[rows]
        groups = read_groups(cells) if cells.nunique() > 1 else None
    note = f"Held-out scores are on {len(rows):,} test rows."
    if spec.group and groups is None:
        note += f" They have no groups in '{spec.group}', so their intervals may be too narrow."
    if spec.group_copies:
        groups = joined_groups(equal_rows(features.iloc[rows]), groups)
    elif table.copies is not None:  # so that a score's interval counts each set of copies once
        copies = find_copies_in(features.iloc[rows], truth[rows], has_classes=False)
        groups = groups_with_copies(copies, groups, times=None)
    test = Table(
        name=table.name,
        features=features.iloc[rows].reset_index(drop=True),
        columns=table.columns,
        target=truth[rows],
        target_name=table.target_name,
        classes=table.classes,
        groups=groups,
        weights=weights,
        likelihood=table.likelihood,
        event=table.event,
        events=None if events is None else events[rows] == 1,
        outcomes=tuple(replace(each, values=each.values[rows]) for each in outcomes),
    )
    return replace(table, test=test, notes=(*table.notes, note))
