"""A raw table and the user's choices become a typed table."""

from dataclasses import replace

import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.columns.marks import unmarked
from hetk_cli.data.columns.names import Names
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.copies import copies_together
from hetk_cli.data.roles.groups import read_groups
from hetk_cli.data.roles.likelihood import require_exposures, settled_likelihood
from hetk_cli.data.roles.target import has_target, make_target
from hetk_cli.data.roles.times import read_times
from hetk_cli.data.roles.weights import read_weights
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Column, Table
from hetk_cli.errors import InputError


def build_table(raw: RawTable, spec: TableSpec) -> Table:
    """The rows that have a target. The first of the table's notes gives the task, and why."""
    if (target_name := spec.target or raw.target) is None:
        listed = ", ".join(raw.cells.columns[:100])
        raise InputError(f"Name the column to predict with --target. The columns are: {listed}.")
    names = Names(raw.cells.columns)
    target_name = names.find(target_name, "--target")
    forced, features = _forced_kinds(names, spec), _feature_names(raw, names, spec, target_name)
    group = [names.find(spec.group, "--group")] if spec.group else []
    if (time := spec.time and names.find(spec.time, "--time")) == target_name:
        raise InputError(f"'{time}' is the target. Choose another column for --time.")
    raw = _without_marks(raw, [*features, target_name, *group], spec)
    kind = forced.get(target_name) or raw.declared.get(target_name)
    categorical = kind == "categorical" and spec.task != "regression"
    labelled = has_target(Cells(raw.cells[target_name]), categorical)
    if not labelled.any():
        raise InputError(f"No row has a value in '{target_name}'. Choose another --target.")
    notes, all_rows = [], raw.cells.index
    if unlabelled := (~labelled).sum():
        notes.append(f"Dropped {unlabelled:,} of {len(labelled):,} rows: they have no target.")
        raw = replace(raw, cells=raw.cells[labelled])
    if exposure := spec.exposure and names.find(spec.exposure, "--exposure"):
        forced[exposure], raw = "numeric", _exposed_rows(raw, exposure, features, spec, notes)
    task = spec.task or ("regression" if spec.likelihood or exposure else None)
    if (spec.likelihood or exposure) and task != "regression":
        raise InputError("--likelihood and --exposure are for a regression. Leave out --task.")
    weights = None
    if spec.weight:
        weights = read_weights(raw, names.find(spec.weight, "--weight"), spec)
        if weightless := (weights == 0).sum():
            notes.append(f"Dropped {weightless:,} rows: their weight is 0.")
            raw, weights = replace(raw, cells=raw.cells[weights > 0]), weights[weights > 0]
    if task:
        forced[target_name] = "numeric" if task == "regression" else "categorical"

    typed = type_columns(raw, [*features, target_name], forced, spec, strict=target_name)
    target = make_target(Cells(raw.cells[target_name]), *typed.popitem(), spec)
    asked = spec.likelihood, target.values, bool(exposure), bool(spec.log_target)
    likelihood = settled_likelihood(*asked, Cells(raw.cells[target_name]).error)
    if exposure and not spec.likelihood:
        notes.append(f"The likelihood is {likelihood}; --likelihood sets it.")
    frame = _frame(typed)
    groups = read_groups(raw.cells[group[0]]) if group else None
    return Table(
        name=spec.name or spec.stem,
        features=frame,
        columns=tuple(typed),
        target=target.values,
        target_name=target_name,
        positions=all_rows.searchsorted(raw.cells.index),
        classes=target.classes,
        groups=copies_together(frame, groups) if spec.group_copies else groups,
        notes=(*target.notes, *notes),
        weights=weights,
        times=read_times(raw, time, spec) if time else None,
        time_name=time or None,
        is_reversed=target.is_reversed,
        log_target=bool(spec.log_target),
        likelihood=likelihood,
        exposure=exposure or None,
        dropped={name: raw.cells[names.find(name, "--drop")] for name in spec.drop},
    )


def build_features(raw: RawTable, spec: TableSpec) -> tuple[pd.DataFrame, tuple[Column, ...]]:
    """The typed columns of all rows, for a look at a table before its target is chosen."""
    names = Names(raw.cells.columns)
    features = _feature_names(raw, names, spec, spec.target)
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


def _forced_kinds(names: Names, spec: TableSpec) -> dict[str, str]:
    forced = {names.find(name, "--categorical"): "categorical" for name in spec.categorical}
    forced |= {names.find(name, "--text"): "text" for name in spec.text}
    for name in spec.numeric:
        if (kind := forced.setdefault(names.find(name, "--numeric"), "numeric")) != "numeric":
            raise InputError(f"'{name}' is in both --{kind} and --numeric. Choose one.")
    return forced


def _feature_names(raw: RawTable, names: Names, spec: TableSpec, target: str | None) -> list[str]:
    left_out = {names.find(name, "--drop") for name in spec.drop}
    if spec.group:
        left_out.add(names.find(spec.group, "--group"))
    if spec.weight:
        left_out.add(names.find(spec.weight, "--weight"))
    if target is not None:
        if (target := names.find(target, "--target")) in left_out:
            raise InputError(
                f"'{target}' is the target, so it cannot be in --drop, --group or --weight."
            )
        left_out.add(target)
    if features := [name for name in raw.cells.columns if name not in left_out]:
        return features
    raise InputError("No column is left to learn from. Check --drop, and --separator.")


def _frame(typed: dict[Column, pd.Series]) -> pd.DataFrame:
    return pd.DataFrame({column.name: values.array for column, values in typed.items()}, copy=False)
