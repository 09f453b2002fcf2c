"""A typed table: what every source and reader ends in."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from hetk_cli.calendars.holidays import Holidays
from hetk_cli.calendars.timeline import Timeline
from hetk_cli.errors import InputError
from hetk_cli.targets.kinds import TargetKind
from hetk_cli.targets.numbers import Number
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.several import Several
from hetk_cli.targets.survival import TimeToEvent
from hetk_cli.targets.targets import Targets

TEXT = "--text"  # the reason of a column that the user declared so


@dataclass(frozen=True)
class Column:
    """How a column was typed. A model keeps this, to read new files the same way."""

    name: str
    kind: Literal["numeric", "categorical", "date"]
    reason: str = ""
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()  # the marks of --missing
    subheads: tuple[str, ...] = ()  # its cells in the rows that --skip-rows skipped
    charset: str | None = None  # as --charset gave it
    # Of numbers: with "remarks" or any "words", or as times in "h:mm" or "m:ss".
    # Of dates: how digits stand for one, such as "yyyymmdd".
    style: str = ""
    unit: str = ""  # the usual words beside its numbers, such as "#kg"
    zones: tuple[int, ...] | None = None  # see `usual_zones`; None where a model has no record
    last_year: int = 2068  # of dates: the latest year that two digits may stand for


@dataclass(frozen=True)
class Event:
    """The column that says whether a time ended in the event, and the value that means so."""

    name: str
    seen: str


@dataclass(frozen=True, eq=False)
class Outcome:
    """One of several targets. Its `values` are as a table's `target`, and NaN if not measured."""

    name: str
    values: np.ndarray
    classes: tuple[str, ...] = ()
    is_reversed: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that have a target.

    `features` has one column for each of `columns`: float64, datetime64, or a category of text.
    `target` holds float64 values for regression, and otherwise positions in `classes`.
    Of two classes, the second is the positive one: `is_reversed` says that they changed places
    for that. Any `weights` are above zero. `groups` keep together the rows that share a value of
    `group_name`, and any `copies`.

    Several targets are its `outcomes`. `target` then only sums them up, for finding related rows.
    """

    name: str
    features: pd.DataFrame
    columns: tuple[Column, ...]
    target: np.ndarray
    target_name: str
    classes: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    dropped: Mapping[str, pd.Series] = field(default_factory=dict)  # raw; one may name subjects
    positions: np.ndarray | None = None  # of these rows among all in the file, from 0
    weights: np.ndarray | None = None
    is_reversed: bool = False
    log_target: bool = False
    times: np.ndarray | None = None  # each row's rank in time
    time_name: str | None = None
    timeline: Timeline | None = None
    holidays: Holidays | None = None
    likelihood: str = Number.name
    exposure: str | None = None  # among the features, and above zero
    test: "Table | None" = None  # rows from elsewhere, on which a search scores its winners
    group_name: str | None = None
    weight_name: str | None = None
    finds_groups: bool = True  # of copies and subjects; a stored run may have settled otherwise
    copies: np.ndarray | None = None  # a number that copies share, if any were found and grouped
    unused_rows: pd.DataFrame | None = None  # raw; those with no target, weight or exposure
    event: Event | None = None
    events: np.ndarray | None = None  # whether each row's was seen
    outcomes: tuple[Outcome, ...] = ()

    @property
    def kind(self) -> TargetKind:
        if self.event:
            return TimeToEvent()
        if self.outcomes:
            return Several.of({each.name: len(each.classes) for each in self.outcomes})
        return kind_of(len(self.classes), self.likelihood)

    @property
    def targets(self) -> Targets:
        """The target column, with all that says how its rows count."""
        values = self.target.astype(np.intp if self.kind.has_classes else np.float64)
        if self.outcomes:
            values = np.column_stack([each.values for each in self.outcomes])
        return Targets(
            values,
            self.kind,
            events=self.events,
            groups=self.groups,
            weights=self.weights,
            times=self.times,
            clock=self.time_name,
            timeline=self.timeline,
            holidays=self.holidays,
        )

    def by_target(self) -> Iterator["Table"]:
        """For each of several targets, the rows that have it, as if it were the only one."""
        if not self.outcomes:
            yield self
        for outcome in self.outcomes:
            rows = np.flatnonzero(~np.isnan(outcome.values))
            yield Table(
                name=self.name,
                features=self.features.iloc[rows],
                columns=self.columns,
                target=outcome.values[rows].astype(np.intp if outcome.classes else np.float64),
                target_name=outcome.name,
                classes=outcome.classes,
                positions=rows if self.positions is None else self.positions[rows],
            )

    def require_plain(self, user: str, way_out: str = "Give it one plain --target") -> None:
        """Stop unless the target is classes or a number, which are all that this `user` takes."""
        if not self.kind.is_plain:
            raise InputError(f"{user} cannot take {self.kind.noun}. {way_out}.")

    @property
    def declared_text(self) -> list[str]:
        return [column.name for column in self.columns if column.reason == TEXT]

    @cached_property
    def checksum(self) -> str:
        """Changes with any cell, name or type that a model could see."""
        shape = [(column.name, column.kind) for column in self.columns], self.classes
        digest = hashlib.sha256(repr(shape).encode())
        digest.update(pd.util.hash_pandas_object(self.features, index=False).to_numpy().tobytes())
        digest.update(self.target.astype(np.float64).tobytes())
        if self.groups is not None:
            digest.update(self.groups.astype(np.int64).tobytes())
        if self.weights is not None:
            digest.update(b"weights" + self.weights.tobytes())
        if self.times is not None:
            digest.update(b"times" + self.times.astype(np.int64).tobytes())
        if self.timeline and self.timeline.is_declared:
            digest.update(repr((self.timeline.keys, self.timeline.horizon)).encode())
        if self.holidays:
            digest.update(b"holidays" + self.holidays.days.tobytes())
        if self.log_target:
            digest.update(b"log_target")
        if not self.kind.is_default or self.exposure:
            digest.update(repr((self.likelihood, self.exposure)).encode())
        if self.events is not None:
            digest.update(b"events" + self.events.tobytes())
        for outcome in self.outcomes:
            digest.update(repr((outcome.name, outcome.classes)).encode() + outcome.values.tobytes())
        if self.declared_text:
            digest.update(repr(self.declared_text).encode())
        return digest.hexdigest()
