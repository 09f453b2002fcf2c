"""A frame becomes raw rows: unscaled numbers, NaN where missing, and a code for each level."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.text import reads_as_text
from hetk_cli.encoding.frame_columns import FrameColumns
from hetk_cli.encoding.hidden_levels import find_hidden
from hetk_cli.encoding.rows import Layout, Rows, code_type
from hetk_cli.errors import InputError, suggestion

MISSING, UNSEEN, FIRST_LEVEL = 0, 1, 2
_BAND = 2048
_FEW_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Schema:
    """The names of the numeric columns, and the levels of each categorical one.

    Some of the former are `dates`, and some of the latter `text`, whose spelling counts.
    `declared` holds those that the user called text (true) or categorical (false).
    """

    numeric: tuple[str, ...]
    levels: Mapping[str, pd.Index]
    dates: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    declared: Mapping[str, bool] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()  # the columns in which rare levels are digests
    matches_loosely: bool = False  # whether DUNN may stand for the level Dunn: see `LevelMatcher`

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame | FrameColumns,
        categorical: Collection[str] = (),
        text: Collection[str] = (),
    ) -> "Schema":
        """Numbers and times are numeric, unless named in `categorical`. All else is categorical."""
        columns = FrameColumns.of(frame)
        kinds = {name: values.dtype.kind for name, values in columns.series.items()}
        categorical = (*categorical, *text)
        if absent := [name for name in categorical if name not in kinds]:
            raise InputError(f"There is no column '{absent[0]}'. {suggestion(absent[0], kinds)}")
        levels = {
            name: columns.factorized(name).levels
            for name, kind in kinds.items()
            if name in categorical or kind not in "iufcmM"
        }
        numeric = tuple(name for name in kinds if name not in levels)
        dates = tuple(name for name in numeric if kinds[name] == "M")
        spelt = tuple(
            name for name, own in levels.items() if name in text or reads_as_text(own.to_numpy())
        )
        return cls(
            numeric=numeric,
            levels=levels,
            dates=dates,
            text=spelt,
            declared={name: name in text for name in categorical},
            matches_loosely=True,
        )

    @cached_property
    def layout(self) -> Layout:
        codes = tuple(self.levels)
        return Layout(self.numeric, codes, (), frozenset(codes), self.dates, self.text)

    @cached_property
    def code_type(self) -> type[np.unsignedinteger]:
        return code_type([FIRST_LEVEL + len(levels) for levels in self.levels.values()])

    def rows(self, frame: pd.DataFrame | FrameColumns) -> Rows:
        columns = FrameColumns.of(frame)
        for name in self.layout.names:
            if name not in columns.series:
                raise InputError(f"The column '{name}', used in training, is missing. Add it.")
        numbers = [_numbers(columns.series[name]) for name in self.numeric]
        codes, text = [], []
        for name in self.levels:
            own = columns.factorized(name)
            translated = np.append(self.codes_of(name, own.texts), MISSING)
            codes.append(translated.astype(self.code_type).take(own.codes))
            if name in self.text:
                text.append(np.append(own.texts, "").take(own.codes))
        count = len(columns.frame)
        return Rows(
            numbers=_beside(numbers, count, np.float64),
            codes=_beside(codes, count, self.code_type),
            layout=self.layout,
            text=np.column_stack(text) if text else None,
        )

    def codes_of(self, name: str, texts: Sequence[str] | np.ndarray) -> np.ndarray:
        """The code of each text in a categorical column: `UNSEEN` unless it is a level."""
        levels = self.levels[name]
        texts = np.asarray(texts, dtype=object)
        if len(levels) <= _FEW_LEVELS:  # for which pandas' checks take longer than the search
            places = {level: place for place, level in enumerate(levels.to_numpy())}
            positions = np.array([places.get(text, -1) for text in texts], np.intp)
        else:
            positions = levels.get_indexer(pd.Index(texts, dtype=object, copy=False))
        if name in self.hidden and (is_new := positions < 0).any():
            positions[is_new] = find_hidden(levels, texts[is_new])
        return np.where(positions < 0, UNSEEN, positions + FIRST_LEVEL)

    def levels_among(self, name: str, texts: Collection[str]) -> set[str]:
        """Those of `texts` that are levels of a column, be they hidden or not."""
        listed = list(texts)
        return {listed[at] for at in np.flatnonzero(self.codes_of(name, listed) != UNSEEN)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The pickles of hetk 0.1.0 hold each column's levels as a list."""
        levels = {name: pd.Index(own, dtype=object) for name, own in state["levels"].items()}
        vars(self).update(state, levels=levels)


def day_text(days: float) -> str:
    """The date that a raw number stands for."""
    return spell(pd.Timestamp(round(days * 86_400), unit="s"))


def _beside(columns: list[np.ndarray], rows: int, dtype: type) -> np.ndarray:
    """In bands of rows that stay in the cache while every column is written."""
    out: np.ndarray = np.empty((rows, len(columns)), dtype)
    for start in range(0, rows, _BAND):
        for k, column in enumerate(columns):
            out[start : start + _BAND, k] = column[start : start + _BAND]
    return out


def _numbers(values: pd.Series) -> np.ndarray:
    if values.dtype == np.float64 and not np.isinf(plain := values.to_numpy()).any():
        return plain  # pandas' own checks below cost more than a fit on a small table
    if values.dtype == np.int64:
        return values.to_numpy()
    if values.dtype.kind == "M":
        values = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    if values.dtype.kind == "m":  # only for a model without typed columns, which learnt days
        values = values.dt.total_seconds() / 86_400
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split '{values.name}' into two columns.")
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(numbers) & values.notna().to_numpy()):
        raise InputError(
            f"Column '{values.name}' is numeric, but holds '{values.iloc[row]}' at position {row}. "
            "Correct it, or make it missing."
        )
    return numbers
