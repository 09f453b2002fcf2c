"""New rows for a trained model: columns matched by name, and typed as they were in training."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.clock import CLOCKS, clock_of, read_seconds
from hetk_cli.data.columns.date_columns import read_date_column
from hetk_cli.data.columns.levels import level_text
from hetk_cli.data.columns.marks import as_in_training, unmarked
from hetk_cli.data.columns.names import Names
from hetk_cli.data.columns.numbers import implied_mark, read_numbers
from hetk_cli.data.columns.readings import Readings, consensus
from hetk_cli.data.columns.remarks import REMARKS, without_remarks, words_beside
from hetk_cli.data.columns.zones import on_one_clock
from hetk_cli.data.readers import RawTable, stream_file
from hetk_cli.data.spec import ReadOptions
from hetk_cli.data.table import Column
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

# The `Column.style` of what came from Python as numbers. How a file writes those is unknown.
GIVEN_AS_NUMBERS = "given as numbers"
# In the `attrs` of typed features: the columns of that style that held times, which are in seconds.
HELD_TIMES = "held_times"


def read_batches(
    path: Path,
    columns: Sequence[Column],
    options: ReadOptions,
    keep: Sequence[str] = (),
    rows: int = 20_000,
    *,
    if_present: Sequence[str] = (),
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield up to `rows` rows at a time: the features, and the `keep` columns as text.

    Further columns are kept `if_present`.
    """
    typist, empty = _Typist(columns, options), 0
    for raw in _stream(Path(path), columns, options, rows=rows):
        names = Names(raw.cells.columns)
        features = typist.typed(raw).reset_index(drop=True)
        empty += features.isna().all(axis=1).sum()
        wanted = [*keep, *(name for name in if_present if name in names)]
        found = (names.find(name, "to keep") for name in wanted)
        kept = {name: _verbatim(raw.cells[name]) for name in found}
        yield features, pd.DataFrame(kept, index=features.index)
    typist.log()
    if empty and len(columns) > 1:
        log.warning(
            f"{empty:,} row(s) are empty in all of the model's columns, and are predicted too. "
            "Remove them if they are only spacers."
        )


def read_whole(
    path: Path, columns: Sequence[Column], options: ReadOptions
) -> tuple[pd.DataFrame, RawTable]:
    """The features of every row of a file that is within the limits, and all of its cells."""
    if not (batches := list(_stream(path, columns, options, limited=True))):
        raise InputError(f"{path} has only headings. Check that it was saved in full.")
    raw = replace(batches[0], cells=pd.concat([batch.cells for batch in batches]))
    features = (typist := _Typist(columns, options)).typed(raw)
    typist.log()
    return features.reset_index(drop=True), raw


def typed_frame(
    frame: pd.DataFrame, columns: Sequence[Column], warn: Callable[[str], object] = log.warning
) -> pd.DataFrame:
    """The features in `frame`, under its index."""
    commas = any(column.decimal == "," for column in columns)
    typist = _Typist(columns, ReadOptions())
    features = typist.typed(RawTable(frame, decimal=None if commas else "."))
    for message in typist.unlike_training():
        warn(message)
    return features


def _stream(
    path: Path, columns: Sequence[Column], options: ReadOptions, **how: Any
) -> Iterator[RawTable]:
    charset = columns[0].charset if columns else None
    batches = stream_file(path, options, every_row=True, usual_charset=charset, **how)
    return as_in_training(batches, columns)


def _verbatim(values: pd.Series) -> np.ndarray:
    return level_text(values).to_numpy(object, na_value="")


class _Typist:
    """Types the batches of one file, so that no column is read one way here and another there."""

    def __init__(self, columns: Sequence[Column], options: ReadOptions) -> None:
        self.columns, self.options = columns, options
        self.warnings: dict[Column, str] = {}
        self._settled: dict[Column, str | None] = {}
        self._assumed: dict[Column, Readings] = {}  # settled with no proof in the column itself
        # For each kind, what columns have proven against their training: signs of another locale.
        self._foreign: dict[str, set[str | None]] = {"numeric": set(), "date": set()}
        self._unlike: dict[Column, tuple[int, str]] = {}  # how many cells, and the first
        self._clocks: dict[Column, str] = {}

    def log(self) -> None:
        for message in (*self.warnings.values(), *self.unlike_training()):
            log.warning(message)

    def unlike_training(self) -> Iterator[str]:
        """A warning for each column with words that training lacked, or other use of zones."""
        for column, (count, first) in self._unlike.items():
            has, so = "remarks beside numbers", "Only the number counts."
            if column.kind == "numeric" and column.style not in ("", GIVEN_AS_NUMBERS):
                has = "words beside numbers"
            elif column.zones:
                has, so = "no time zone", "They are taken to be in the zone that training had."
            elif column.kind == "date":
                has, so = "a time zone", "They are taken at the hour that they show."
            yield (
                f"'{column.name}' has {has} in {count:,} row(s), such as {first}, unlike in "
                f"training. {so} If that is wrong, write them as in training."
            )

    def typed(self, raw: RawTable) -> pd.DataFrame:
        cells = self._match(raw)
        readings = {c: self._read(c, cells[c]) for c in self.columns if c.kind != "categorical"}
        for column, each in readings.items():
            if each.proven != getattr(column, each.notation.option):
                self._foreign[column.kind].add(each.proven)
        typed = {
            column.name: self._on_its_clock(column, readings[column], raw)
            if column in readings
            else cells[column].category().array
            for column in self.columns
        }
        features = pd.DataFrame(typed, index=raw.cells.index)
        if self._clocks:
            features.attrs[HELD_TIMES] = [column.name for column in self._clocks]
        return features

    def _match(self, raw: RawTable) -> dict[Column, Cells]:
        frame, marks = raw.cells, self.options.missing
        names = Names(frame.columns)
        if absent := [column.name for column in self.columns if column.name not in names]:
            listed = ", ".join(f"'{name}'" for name in absent[:20])
            found = ", ".join(map(str, frame.columns[:20]))
            raise InputError(
                f"Missing {len(absent)} of the model's columns: {listed}. "
                f"Add or rename them; the columns here are: {found}."
            )
        positions = {c: names.position(c.name, "which the model needs") for c in self.columns}
        if len(set(positions.values())) < len(positions):
            raise InputError(
                "The model has columns whose names differ only in letter case or spaces, "
                f"and one is missing. It needs: {', '.join(c.name for c in self.columns)}."
            )
        return {
            column: Cells(unmarked(frame.iloc[:, at], column.missing + marks, raw.decimal))
            for column, at in positions.items()
        }

    def _read(self, column: Column, cells: Cells) -> Readings:
        if column.kind == "date":
            return read_date_column(cells, column)
        if column.style in CLOCKS:
            return read_seconds(cells, column.style)
        numbers = read_numbers(cells)
        is_given = column.style == GIVEN_AS_NUMBERS
        # A model made in Python does not know that `read_table` gave it times.
        may_be_times = is_given and numbers.strays.any()
        if may_be_times and (clock := self._clocks.get(column) or clock_of(cells)):
            self._clocks[column] = clock
            return read_seconds(cells, clock)
        style = "" if is_given else column.style
        bare, rows = without_remarks(cells, numbers.strays, style or REMARKS)
        if not style:
            self._count(column, cells, rows)
        elif rows.any():
            words = words_beside(cells, rows)
            self._count(
                column, cells, np.isin(np.arange(len(rows)), words.index[words != column.unit])
            )
        return read_numbers(bare) if rows.any() else numbers

    def _on_its_clock(self, column: Column, readings: Readings, raw: RawTable) -> np.ndarray:
        values = self._values(column, readings, raw)
        if readings.offsets is not None and column.zones is not None:
            values, rows = on_one_clock(values, readings.offsets, column.zones)
            self._count(column, readings.cells, rows)
        return values

    def _count(self, column: Column, cells: Cells, rows: np.ndarray) -> None:
        if rows.any():
            count, first = self._unlike.get(column, (0, cells.first(rows)))
            self._unlike[column] = count + int(rows.sum()), first

    def _values(self, column: Column, readings: Readings, raw: RawTable) -> np.ndarray:
        way_out = "Correct or empty the cell."
        if given := getattr(self.options, readings.notation.option):
            return readings.under(given, way_out)
        if column not in self._settled and readings.proven:
            self._settled[column] = readings.proven
        elif column not in self._settled and readings.ambiguous.any():
            self._settled[column] = self._assume(column, readings, raw)
        convention = self._settled.get(column)
        if convention and readings.proven == convention:
            self._assumed.pop(column, None)
            self.warnings.pop(column, None)
        if column in self._assumed and self._foreign[column.kind] - {None, convention}:
            raise self._assumed[column].undecided()
        return readings.under(convention, way_out)

    def _assume(self, column: Column, readings: Readings, raw: RawTable) -> str:
        notation = readings.notation
        implied = implied_mark(readings, raw.decimal)
        usual = consensus([getattr(column, notation.option), implied], None)
        if (convention := consensus(self._foreign[column.kind], usual)) is None:
            raise readings.undecided()
        self._assumed[column] = readings
        if convention == usual and not implied:
            self.warnings[column] = (
                f"Read {readings.cells.first(readings.ambiguous)} in '{column.name}' with "
                f"{notation.conventions[convention]}, as in training. {notation.flag} overrides."
            )
        return convention
