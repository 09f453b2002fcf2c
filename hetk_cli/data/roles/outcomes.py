"""What a table is asked to predict: one target, a time to an event, or several targets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import listed
from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.event import read_events, require_some_seen
from hetk_cli.data.roles.target import has_target, make_target
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Column, Outcome
from hetk_cli.errors import InputError
from hetk_cli.targets.registry import kind_of_numbers
from hetk_cli.targets.several import overall
from hetk_cli.targets.survival import TimeToEvent

TableFields = dict[str, Any]  # those of a `Table` that are about its target

_FOR_ONE_PLAIN_TARGET = ("likelihood", "exposure", "log_target", "binarize", "series", "horizon")
_NAMING_THE_SEEN = "Name that value with --positive."


def require_compatible(spec: TableSpec) -> None:
    """Stop at flags that mean nothing for a time to an event, or for several targets."""
    has_several = len(spec.targets) > 1
    if not (has_several or spec.event):
        return
    unsuited = [*_FOR_ONE_PLAIN_TARGET, *(("event", "positive") if has_several else ())]
    if spec.event and spec.task not in (None, "regression"):
        unsuited.append("task")
    if flag := next((key for key in unsuited if getattr(spec, key)), None):
        what = "several targets" if has_several else "a time to an event"
        raise InputError(f"--{flag.replace('_', '-')} does not work with {what}. Leave it out.")


def is_measured(raw: RawTable, name: str, forced: Mapping[str, str], spec: TableSpec) -> np.ndarray:
    """Whether each row has a value for this target."""
    kind = forced.get(name) or raw.declared.get(name)
    found = has_target(Cells(raw.cells[name]), kind == "categorical" and spec.task != "regression")
    if not found.any():
        raise InputError(f"No row has a value in '{name}'. Choose another --target.")
    return found


def has_event(raw: RawTable, name: str, spec: TableSpec) -> np.ndarray:
    """Whether each row says if its event was seen."""
    events = read_events(raw.cells[name], spec.positive, way_to_name=_NAMING_THE_SEEN)
    require_some_seen(events)
    return ~np.isnan(events.values)


def one_target(
    raw: RawTable,
    column: Column,
    typed: pd.Series,
    spec: TableSpec,
    *,
    weights: np.ndarray | None,
    earlier_positive: str | None,
) -> TableFields:
    cells = Cells(raw.cells[column.name])
    target = make_target(
        cells, column, typed, spec, weights=weights, earlier_positive=earlier_positive
    )
    kind = kind_of_numbers(
        target.values,
        likelihood=spec.likelihood,
        has_exposure=bool(spec.exposure),
        log_target=bool(spec.log_target),
        blame=cells.error,
    )
    notes = list(target.notes)
    if spec.exposure and not spec.likelihood:
        notes.append(f"The likelihood is {kind.likelihood}; --likelihood sets it.")
    return {
        "target": target.values,
        "target_name": column.name,
        "classes": target.classes,
        "is_reversed": target.is_reversed,
        "likelihood": kind.likelihood,
        "notes": tuple(notes),
    }


def time_to_event(
    raw: RawTable, typed: pd.Series, name: str, event: str, spec: TableSpec
) -> TableFields:
    if typed.dtype.kind != "f":
        raise InputError(
            f"'{name}' holds dates, and a time to an event is a duration. Subtract each row's "
            "start from it, to give a number of days."
        )
    times = typed.to_numpy(np.float64)
    TimeToEvent().require_learnable(times, blame=Cells(raw.cells[name]).error)
    events = read_events(raw.cells[event], spec.positive, way_to_name=_NAMING_THE_SEEN)
    require_some_seen(events)
    note = (
        f"Task: the time '{name}' to an event. It was seen where '{event}' is "
        f"'{events.column.seen}', in {events.values.mean():.1%} of the rows; --positive sets that."
    )
    return {
        "target": times,
        "target_name": name,
        "event": events.column,
        "events": events.values == 1,
        "notes": (note,),
    }


def several_targets(
    raw: RawTable,
    names: Sequence[str],
    forced: Mapping[str, str],
    spec: TableSpec,
    *,
    weights: np.ndarray | None,
) -> TableFields:
    """Each is typed, and its task decided, as if it were the only one."""
    outcomes = []
    notes = [f"Task: {len(names)} targets, {listed(names)}."]
    for name in names:
        rows = is_measured(raw, name, forced, spec)
        own = replace(raw, cells=raw.cells.loc[rows, [name]])
        ((column, typed),) = type_columns(own, [name], forced, spec, strict=name).items()
        own_weights = None if weights is None else weights[rows]
        target = make_target(Cells(own.cells[name]), column, typed, spec, weights=own_weights)
        values = np.full(len(rows), np.nan)
        values[rows] = target.values
        outcomes.append(Outcome(name, values, target.classes, is_reversed=target.is_reversed))
        notes.append(f"'{name}' is {_in_words(target.classes)}, in {rows.sum():,} rows.")
    return {
        "target": overall(np.column_stack([each.values for each in outcomes])),
        "target_name": ", ".join(names),
        "outcomes": tuple(outcomes),
        "notes": (*notes, "--numeric and --categorical override."),
    }


def _in_words(classes: Sequence[str]) -> str:
    if len(classes) == 2:
        return f"'{classes[1]}' or not"
    return f"one of {len(classes)} classes" if classes else "a number"
