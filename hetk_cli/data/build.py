"""A raw table and the user's choices become a typed table."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.checks.classes import require_plain_labels
from hetk_cli.data.checks.common import listed
from hetk_cli.data.checks.marks import require_unmarked
from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.clock import CLOCKS
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.columns.marks import unmarked
from hetk_cli.data.columns.names import Names
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles import outcomes
from hetk_cli.data.roles.calendar import with_calendar
from hetk_cli.data.roles.copies import (
    copies_notice,
    equal_rows,
    find_copies_in,
    groups_with_copies,
    joined_groups,
)
from hetk_cli.data.roles.exposure import require_exposures
from hetk_cli.data.roles.groups import read_groups
from hetk_cli.data.roles.row_ids import row_id_notice, row_ids
from hetk_cli.data.roles.settled import NOTHING_SETTLED, Settled
from hetk_cli.data.roles.subjects import dropped_subjects
from hetk_cli.data.roles.times import read_times, without_stray_times
from hetk_cli.data.roles.weights import read_weights
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Column, Table
from hetk_cli.errors import InputError
from hetk_cli.targets.panel import in_lasting_groups


def build_table(raw: RawTable, spec: TableSpec, settled: Settled = NOTHING_SETTLED) -> Table:
    """The rows that have a target. The first of the table's notes gives the task, and why.

    What `spec` leaves open is decided as a stored run `settled` it, or else by the defaults.
    """
    names = Names(raw.cells.columns)
    targets = _target_names(raw, names, spec)
    outcomes.require_compatible(spec)
    event = names.find(spec.event, "--event") if spec.event else None
    forced = _forced_kinds(names, spec)
    features = _feature_names(raw, names, spec, targets)
    group = names.find(spec.group, "--group") if spec.group else None
    weight = names.find(spec.weight, "--weight") if spec.weight else None
    time = names.find(spec.time, "--time") if spec.time else None
    exposure = names.find(spec.exposure, "--exposure") if spec.exposure else None
    dropped = {names.find(name, "--drop") for name in spec.drop}
    if time in (*targets, event or ""):
        raise InputError(f"'{time}' is the target. Choose another column for --time.")
    keys = _series_names(names, spec, features, time)
    forced |= {name: "categorical" for name in keys if forced.get(name) != "text"}
    is_forecast = bool(keys or spec.horizon)
    if is_forecast and spec.task not in (None, "regression"):
        raise InputError("--series and --horizon are for a regression. Leave out --task.")
    needs_numbers = spec.likelihood or exposure or is_forecast or event
    task = spec.task or ("regression" if needs_numbers else None)
    if (spec.likelihood or exposure) and task != "regression":
        raise InputError("--likelihood and --exposure are for a regression. Leave out --task.")

    raw = _without_marks(raw, [*features, *targets, *filter(None, [event, group])], spec)
    all_cells = raw.cells
    notes: list[str] = []
    raw = _labelled_rows(raw, targets, event, forced, spec, notes)
    if time:
        raw = without_stray_times(raw, time, forced, spec, notes)
    if exposure:
        forced[exposure] = "numeric"
        raw = _exposed_rows(raw, exposure, features, spec, notes)
    weights = None
    if weight:
        raw, weights = _weighted_rows(raw, weight, spec, notes)
    groups = read_groups(raw.cells[group]) if group else None
    times = read_times(raw, time, forced, spec) if time else None
    if group in keys:  # the series say all that it would
        features.append(str(group))
        group = groups = None
    if group and group not in dropped and _is_panel(groups, times):
        features.append(group)
        forced.setdefault(group, "categorical")
        notes.append(
            f"The groups of '{group}' run through time, so later periods are held out, and "
            f"'{group}' is a feature."
        )

    if task:
        forced |= dict.fromkeys(targets, "numeric" if task == "regression" else "categorical")
    if len(targets) > 1:
        typed = _typed_as_settled(raw, features, None, forced, spec, settled)
        about_target = outcomes.several_targets(raw, targets, forced, spec, weights=weights)
    else:
        typed = _typed_as_settled(raw, features, targets[0], forced, spec, settled)
        column, values = typed.popitem()
        if event:
            about_target = outcomes.time_to_event(raw, values, column.name, event, spec)
        else:
            about_target = outcomes.one_target(
                raw, column, values, spec, weights=weights, earlier_positive=settled.positive
            )
    about_target["notes"] += tuple(notes)

    is_whole = len(raw.cells) == len(all_cells)
    table = Table(
        name=spec.name or spec.stem,
        features=_frame(typed),
        columns=tuple(typed),
        positions=all_cells.index.searchsorted(raw.cells.index),
        groups=groups,
        group_name=group,
        weights=weights,
        weight_name=weight,
        times=times,
        time_name=time,
        log_target=bool(spec.log_target),
        exposure=exposure,
        dropped={name: raw.cells[names.find(name, "--drop")] for name in spec.drop},
        finds_groups=settled.finds_groups,
        unused_rows=None if is_whole else all_cells.drop(raw.cells.index),
        **about_target,
    )
    ids = _row_ids(table, declared=forced.keys() - settled.columns.keys())
    table = _with_copies_grouped(table, ids, spec, settled)
    table = _with_subjects_grouped(table)
    table = _without_row_ids(table, [name for name in ids if name not in settled.columns])
    if kept := [name for name in ids if name in settled.columns and name not in forced]:
        note = f"Kept {listed(kept)} as the stored run did; a new run leaves row ids out."
        table = replace(table, notes=(*table.notes, note))
    table = with_calendar(table, keys=keys, horizon=spec.horizon, holidays=spec.holidays)
    if settled.checksum is None:  # or else a stored run has accepted these very cells
        require_unmarked(table, spec)
    for own in table.by_target():
        if not settled.columns and own.target_name not in _forced_kinds(names, spec):
            require_plain_labels(own)
    return table


def build_resumed(raw: RawTable, spec: TableSpec, settled: Settled) -> Table:
    """The table of a stored run, if the rows still give it.

    Otherwise none of the run's fits can be reused, so only its positive class is worth keeping.
    """
    table = build_table(raw, spec, settled)
    if settled.checksum in (None, table.checksum):
        return table
    return build_table(raw, spec, Settled(positive=settled.positive))


def build_features(raw: RawTable, spec: TableSpec) -> tuple[pd.DataFrame, tuple[Column, ...]]:
    """The typed columns of all rows, for a look at a table before its target is chosen."""
    names = Names(raw.cells.columns)
    features = _feature_names(raw, names, spec, spec.targets)
    raw = _without_marks(raw, features, spec)
    typed = type_columns(raw, features, _forced_kinds(names, spec), spec)
    return _frame(typed), tuple(typed)


def _without_marks(raw: RawTable, names: list[str], spec: TableSpec) -> RawTable:
    if not spec.missing:
        return raw
    cells = raw.cells.copy(deep=False)
    for name in names:
        cells[name] = unmarked(cells[name], spec.missing, spec.decimal or raw.decimal)
    return replace(raw, cells=cells)


def _target_names(raw: RawTable, names: Names, spec: TableSpec) -> list[str]:
    given = spec.targets or ([] if raw.target is None else [raw.target])
    if not given:
        choice = ", ".join(raw.cells.columns[:100])
        raise InputError(f"Name the column to predict with --target. The columns are: {choice}.")
    targets = [names.find(name, "--target") for name in given]
    if twice := [name for name in targets if targets.count(name) > 1]:
        raise InputError(f"--target names '{twice[0]}' twice. Give each target once.")
    return targets


def _labelled_rows(
    raw: RawTable,
    targets: list[str],
    event: str | None,
    forced: Mapping[str, str],
    spec: TableSpec,
    notes: list[str],
) -> RawTable:
    labelled = np.any([outcomes.is_measured(raw, name, forced, spec) for name in targets], axis=0)
    if event:
        labelled &= outcomes.has_event(raw, event, spec)
    if labelled.all():
        return raw
    notes.append(f"Dropped {(~labelled).sum():,} of {len(labelled):,} rows: they have no target.")
    return replace(raw, cells=raw.cells[labelled])


def _weighted_rows(
    raw: RawTable, name: str, spec: TableSpec, notes: list[str]
) -> tuple[RawTable, np.ndarray]:
    weights = read_weights(raw, name, spec)
    if weights.all():
        return raw, weights
    notes.append(f"Dropped {(weights == 0).sum():,} rows: their weight is 0.")
    return replace(raw, cells=raw.cells[weights > 0]), weights[weights > 0]


def _exposed_rows(
    raw: RawTable, name: str, features: list[str], spec: TableSpec, notes: list[str]
) -> RawTable:
    if name not in features:
        raise InputError(f"'{name}' is the exposure, so it can have no other role. Choose one.")
    (exposures,) = type_columns(raw, [name], {name: "numeric"}, spec, strict=name).values()
    if exposures.dtype.kind != "f" or not exposures.any():
        raise InputError(
            f"--exposure needs amounts above 0, and '{name}' has none. Choose another."
        )
    require_exposures(exposures.to_numpy(), Cells(raw.cells[name]).error)
    if idle := (exposures == 0).sum():
        notes.append(f"Dropped {idle:,} rows: their exposure is 0.")
    return replace(raw, cells=raw.cells[exposures.to_numpy() > 0])


def _is_panel(groups: np.ndarray | None, times: np.ndarray | None) -> bool:
    if groups is None or times is None:
        return False
    return bool(in_lasting_groups(groups, times).any())


def _typed_as_settled(
    raw: RawTable,
    features: list[str],
    target: str | None,
    forced: Mapping[str, str],
    spec: TableSpec,
    settled: Settled,
) -> dict[Column, pd.Series]:
    """The typed columns, of which the last is any `target`."""
    names = features if target is None else [*features, target]
    typed = type_columns(raw, names, forced, spec, strict=target)
    retyped = {
        column.name: kind
        for column in typed
        if (kind := settled.columns.get(column.name, column.kind)) != column.kind
        and column.name not in forced
    }
    if not retyped:
        return typed
    return type_columns(raw, names, {**forced, **retyped}, spec, strict=target)


def _row_ids(table: Table, declared: Iterable[str]) -> list[str]:
    """A column whose type the user or the catalog has `declared` is none, nor is the time."""
    times_of_day = [column.name for column in table.columns if column.style in CLOCKS]
    keep = {*declared, *times_of_day, *([table.time_name] if table.time_name else [])}
    return row_ids(table.features, table.target, keep)


def _without_row_ids(table: Table, ids: list[str]) -> Table:
    if not ids:
        return table
    kinds = {column.kind for column in table.columns if column.name in ids}
    flags = " or ".join(f"--{kind}" for kind in sorted(kinds))
    way_to_keep = f"{flags} {shlex.quote(ids[0])}" if len(ids) == 1 else flags
    return replace(
        table,
        features=table.features.drop(columns=ids),
        columns=tuple(column for column in table.columns if column.name not in ids),
        notes=(*table.notes, row_id_notice(ids, way_to_keep)),
    )


def _with_copies_grouped(table: Table, ids: list[str], spec: TableSpec, settled: Settled) -> Table:
    """Rows that differ only in their `ids` are copies too."""
    if spec.group_copies:
        left_out = [name for name in ids if name not in settled.columns]
        equal = equal_rows(table.features.drop(columns=left_out))
        return replace(table, groups=joined_groups(equal, table.groups))
    if spec.group_copies is False or not table.finds_groups or table.times is not None:
        return table
    features = table.features.drop(columns=ids)
    copies = find_copies_in(features, table.target, has_classes=table.kind.has_classes)
    groups = groups_with_copies(copies, table.groups, table.times)
    if copies is None or groups is table.groups:
        return table
    notice = copies_notice(copies, "--no-group-copies")
    return replace(table, groups=groups, copies=copies, notes=(*table.notes, notice))


def _with_subjects_grouped(table: Table) -> Table:
    """Leaving out a patient's id does not keep a model from knowing the patient by other cells."""
    if not table.finds_groups or table.group_name or table.times is not None:
        return table
    if (subjects := dropped_subjects(table)) is None:
        return table
    notice = (
        f"The rows that share a '{subjects.column}' are alike in their target, so they stay in one "
        "fold. To predict for these same ones, keep the column."
    )
    return replace(
        table,
        groups=groups_with_copies(table.groups, subjects.groups, table.times),
        group_name=subjects.column,
        notes=(*table.notes, notice),
    )


def _forced_kinds(names: Names, spec: TableSpec) -> dict[str, str]:
    forced = {names.find(name, "--categorical"): "categorical" for name in spec.categorical}
    forced |= {names.find(name, "--text"): "text" for name in spec.text}
    for kind, given in (("numeric", spec.numeric), ("date", spec.date)):
        for name in given:
            if (other := forced.setdefault(names.find(name, f"--{kind}"), kind)) != kind:
                raise InputError(f"'{name}' is in both --{other} and --{kind}. Choose one.")
    return forced


def _series_names(
    names: Names, spec: TableSpec, features: list[str], time: str | None
) -> list[str]:
    keys = list(dict.fromkeys(names.find(name, "--series") for name in spec.series))
    if (keys or spec.horizon) and time not in features:
        raise InputError(
            "--series and --horizon need the column of times. Name it with --time, and keep it "
            "out of --drop."
        )
    for name in keys:
        if name == time or (name not in features and name not in Names([spec.group or ""])):
            raise InputError(
                f"'{name}' names the series, so it can have no other role. Choose one."
            )
    return keys


def _feature_names(
    raw: RawTable, names: Names, spec: TableSpec, targets: Iterable[str]
) -> list[str]:
    left_out = {names.find(name, "--drop") for name in spec.drop}
    if spec.group:
        left_out.add(names.find(spec.group, "--group"))
    if spec.weight:
        left_out.add(names.find(spec.weight, "--weight"))
    for given in targets:
        if (target := names.find(given, "--target")) in left_out:
            raise InputError(
                f"'{target}' is the target, so it cannot be in --drop, --group or --weight."
            )
        left_out.add(target)
    if spec.event:
        if (event := names.find(spec.event, "--event")) in left_out:
            raise InputError(f"'{event}' is the event, so it can have no other role. Choose one.")
        left_out.add(event)
    if features := [name for name in raw.cells.columns if name not in left_out]:
        return features
    raise InputError("No column is left to learn from. Check --drop, and --separator.")


def _frame(typed: dict[Column, pd.Series]) -> pd.DataFrame:
    return pd.DataFrame({column.name: values.array for column, values in typed.items()}, copy=False)
