"""New rows for a trained model: columns matched by name, and typed as they were in training."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hetk_cli.data.cells import Cells
from hetk_cli.data.dates import read_dates
from hetk_cli.data.levels import level_text
from hetk_cli.data.names import Names
from hetk_cli.data.numbers import NUMBERS, read_numbers
from hetk_cli.data.readers import RawTable, stream_file
from hetk_cli.data.readings import Readings, consensus
from hetk_cli.data.spec import ReadOptions
from hetk_cli.data.table import Column
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)

_READ = {"numeric": read_numbers, "date": read_dates}


def read_batches(
    path: Path,
    columns: Sequence[Column],
    options: ReadOptions,
    keep: Sequence[str] = (),
    rows: int = 20_000,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield up to `rows` rows at a time: the features, and the `keep` columns as text."""
    typist = _Typist(columns, options)
    for raw in stream_file(Path(path), options, rows):
        names = Names(raw.cells.columns)
        features = typist.typed(raw).reset_index(drop=True)
        found = (names.find(name, "to keep") for name in keep)
        kept = {name: _verbatim(raw.cells[name]) for name in found}
        yield features, pd.DataFrame(kept, index=features.index)


def typed_frame(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """The features in `frame`, under its index."""
    return _Typist(columns, ReadOptions()).typed(RawTable(frame))


def _verbatim(values: pd.Series) -> np.ndarray:
    return level_text(values).to_numpy(object, na_value="")


class _Typist:
    """Types the batches of one file. A column keeps the convention that it first needed."""

    def __init__(self, columns: Sequence[Column], options: ReadOptions) -> None:
        self.columns, self.options = columns, options
        self.settled: dict[Column, str | None] = {}

    def typed(self, raw: RawTable) -> pd.DataFrame:
        cells = self._match(raw.cells)
        readings = {c: _READ[c.kind](cells[c]) for c in self.columns if c.kind in _READ}
        # Columns that are written otherwise than in training show a file from another locale.
        changed: dict[str, set[str | None]] = {kind: set() for kind in _READ}
        for column, each in readings.items():
            if each.proven != getattr(column, each.notation.option):
                changed[column.kind].add(each.proven)
        typed = {}
        for column in self.columns:
            if column in readings:
                convention = self._convention(column, readings[column], changed[column.kind], raw)
                typed[column.name] = readings[column].under(
                    convention, "Correct or empty the cell."
                )
            else:
                typed[column.name] = cells[column].category().array
        return pd.DataFrame(typed, index=raw.cells.index)

    def _match(self, frame: pd.DataFrame) -> dict[Column, Cells]:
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
        return {column: Cells(frame.iloc[:, at]) for column, at in positions.items()}

    def _convention(
        self, column: Column, readings: Readings, changed: set[str | None], raw: RawTable
    ) -> str | None:
        option = readings.notation.option
        if known := getattr(self.options, option) or self.settled.get(column):
            return known
        if not readings.proven and not readings.ambiguous.any():
            return None
        trained = getattr(column, option)
        if readings.notation is NUMBERS and raw.decimal:
            trained = consensus([trained, raw.decimal], None)
        self.settled[column] = readings.proven or consensus(changed, trained)
        return self.settled[column]
