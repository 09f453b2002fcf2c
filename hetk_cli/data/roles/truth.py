"""The true targets of new rows, in a trained model's terms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.columns.levels import level_text, spell
from hetk_cli.data.columns.marks import unmarked
from hetk_cli.data.columns.names import Names
from hetk_cli.data.columns.respelling import respelt
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.event import read_events
from hetk_cli.data.spec import ReadOptions
from hetk_cli.data.table import Event
from hetk_cli.errors import InputError, suggestion
from hetk_cli.targets.kinds import TargetKind


def read_truth(
    raw: RawTable,
    name: str,
    *,
    kind: TargetKind,
    classes: Sequence[object] | np.ndarray | None,
    options: ReadOptions,
) -> np.ndarray:
    """Floats: the numbers in column `name`, or positions among `classes`. NaN where it is empty."""
    column = unmarked(raw.cells[name], options.missing, options.decimal or raw.decimal)
    if classes is not None:
        return _positions(Cells(column), [spell(label) for label in classes])
    alone = replace(raw, cells=column.to_frame())
    (values,) = type_columns(alone, [name], {name: "numeric"}, options, strict=name).values()
    if values.dtype.kind != "f":
        raise InputError(f"The model predicts numbers, and '{name}' holds dates. Check --target.")
    kind.require_possible(values.to_numpy(), blame=Cells(column).error)
    return values.to_numpy()


def read_events_again(raw: RawTable, event: Event, options: ReadOptions) -> np.ndarray:
    """1 where the event was seen, 0 where it was not, and NaN where its cell is empty."""
    name = Names(raw.cells.columns).find(event.name, "The model's event")
    column = unmarked(raw.cells[name], options.missing, options.decimal or raw.decimal)
    return read_events(column, event.seen, way_to_name=f"In training it was '{event.seen}'.").values


def _positions(cells: Cells, labels: list[str]) -> np.ndarray:
    texts = level_text(respelt(cells.series, labels, by_value=True)).astype(object)
    positions = pd.Index(labels).get_indexer(texts)
    is_strange = (positions < 0) & cells.by_row(cells.filled)
    rest = [labels.index(f"not {label}") for label in labels if f"not {label}" in labels]
    if rest and len(labels) == 2 and rest[0] not in positions:  # as --binarize names them
        positions[is_strange] = rest[0]
    elif is_strange.any():
        hint = suggestion(cells.series.iloc[is_strange.argmax()], labels)
        raise cells.error(is_strange, f"is not one of the model's classes. {hint}")
    return np.where(positions < 0, np.nan, positions)
