"""A column that sorts rows into a few subgroups, each to be scored apart."""

from itertools import pairwise

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.marks import unmarked
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

_MOST_VALUES, _BANDS, _MOST_LEVELS = 12, 5, 20


def read_by(raw: RawTable, name: str, options: ReadOptions, are_codes: bool) -> pd.Series:
    """Numbers or dates where the whole column reads as such; otherwise levels."""
    column = unmarked(raw.cells[name], options.missing, options.decimal or raw.decimal)
    alone, forced = RawTable(column.to_frame(), decimal=raw.decimal), {name: "categorical"}
    try:
        (values,) = type_columns(alone, [name], forced if are_codes else {}, options).values()
    except InputError:
        return Cells(column).category()
    return values


def subgroups(values: pd.Series) -> list[tuple[str, np.ndarray]]:
    """The name and the row positions of each. Every row is in one."""
    is_known = values.notna().to_numpy()
    known, places = values[is_known], np.full(len(values), -1)
    is_banded = values.dtype.kind in "fM" and known.nunique() > _MOST_VALUES
    places[is_known], names = _bands(known) if is_banded else _levels(known)
    found = [*enumerate(names), (-1, "(missing)")]
    return [(name, rows) for k, name in found if len(rows := np.flatnonzero(places == k))]


def _levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """In their own order. Of too many, the rarest go together."""
    places, levels = pd.factorize(values, sort=True)
    if len(levels) <= _MOST_LEVELS:
        return places, [*map(spell, levels)]
    kept = np.sort(np.argsort(-np.bincount(places), kind="stable")[: _MOST_LEVELS - 1])
    places = np.where(np.isin(places, kept), kept.searchsorted(places), len(kept))
    return places, [*map(spell, levels[kept]), f"({len(levels) - len(kept):,} others)"]


def _bands(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Of about equal counts, as far as ties allow."""
    ordered, shares = np.sort(values.to_numpy()), np.arange(1, _BANDS) / _BANDS
    edges = ordered[(shares * (len(ordered) - 1)).astype(int)]
    edges = np.unique(np.minimum(edges, np.unique(ordered)[-2]))  # something lies above each
    if values.dtype.kind == "f":  # round edges, so that short names are exact
        gap = np.diff(np.unique([ordered[0], *edges, ordered[-1]])).min()
        edges = np.array([round(each, 1 - int(np.floor(np.log10(gap)))) for each in edges.tolist()])
    texts = [*map(spell, pd.Index(edges))]
    inner = (f"over {low} to {high}" for low, high in pairwise(texts))
    return edges.searchsorted(values.to_numpy()), [f"up to {texts[0]}", *inner, f"over {texts[-1]}"]
