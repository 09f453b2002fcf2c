"""A dict becomes a raw row in microseconds, if the full checks would have nothing to say of it.

Any other row is left to them: one that needs respelling, or that draws a warning or an error.
"""

import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.columns.levels import spell
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, MISSING, UNSEEN
from hetk_cli.fitting.validation.columns import Inputs, marked_numbers
from hetk_cli.fitting.validation.drift import QuietCells
from hetk_cli.fitting.validation.levels import LevelMatcher

_NUMBERS = frozenset({float, int, np.float64, np.int64, np.int32})
_ISO_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


class _Unusual(Exception):
    pass


@dataclass(frozen=True)
class _NumberReader:
    low: float
    high: float
    may_be_missing: bool
    is_date: bool
    marks: frozenset[float]  # of --missing
    zones: tuple[int, ...] | None

    def read(self, value: Any) -> float:
        if value is not None and value == value:
            value = _days(value, self.zones) if self.is_date else value
            if type(value) in _NUMBERS and self.low <= value <= self.high:
                return self.read(None) if value in self.marks else value
        elif self.may_be_missing:
            return math.nan
        raise _Unusual


@dataclass(frozen=True)
class _LevelReader:
    codes: Mapping[str, int]
    may_be_missing: bool
    may_be_unseen: bool
    matcher: LevelMatcher | None = None  # an old pickle has none

    def read(self, value: Any) -> int:
        if type(value) is not str:
            if (value is None or value != value) and self.may_be_missing:
                return MISSING
            if type(value) not in (int, np.int64, bool, float) or value != value:
                raise _Unusual
            if type(value) is float and self.matcher and self.matcher.has_twins:
                raise _Unusual
            value = spell(value)
        if code := self.codes.get(value):
            return code
        if self.may_be_unseen and self.matcher and self.matcher.is_plainly_new(value):
            return UNSEEN
        raise _Unusual


class RowReader:
    """It changes nothing as it reads, so threads may share it."""

    def __init__(self, inputs: Inputs) -> None:
        self._schema = schema = inputs.schema
        quiet = QuietCells.of(inputs.statistics, schema.layout, inputs.date_names)
        columns = {column.name: column for column in inputs.columns}
        self._numbers, self._levels = [], []
        for k, name in enumerate(schema.numeric):
            is_date = name in inputs.date_names
            own = float(quiet.low[k]), float(quiet.high[k]), bool(quiet.missing[k]), is_date
            if name in inputs.trends and inputs.statistics:
                own = own[0], float(inputs.statistics.high[k]), *own[2:]
            elif name == inputs.exposure:
                own = 0.0, sys.float_info.max, False, False
            reader = _NumberReader(*own, marked_numbers(columns[name]), columns[name].zones)
            self._numbers.append((name, reader.read))
        for k, (name, levels) in enumerate(schema.levels.items()):
            may_be_missing = quiet.missing[len(schema.numeric) + k]
            levels_reader = _LevelReader(
                codes={level: code for code, level in enumerate(levels, FIRST_LEVEL)},
                matcher=inputs.level_matcher(name),
                may_be_missing=may_be_missing and name not in inputs.lost_words,
                may_be_unseen=quiet.unseen[k],
            )
            self._levels.append((name, levels_reader.read))

    def __call__(self, row: Mapping[str, Any]) -> Rows | None:
        schema, text = self._schema, None
        try:
            numbers = np.array([[read(row[name]) for name, read in self._numbers]], np.float64)
            codes = np.array([[read(row[name]) for name, read in self._levels]], schema.code_type)
        except (_Unusual, KeyError, TypeError, ValueError):
            return None
        if schema.text:
            cells = (row[name] for name in schema.text)
            text = np.array([["" if pd.isna(each) else spell(each) for each in cells]], object)
        return Rows(numbers, codes, schema.layout, text=text)


def _days(value: Any, zones: tuple[int, ...] | None) -> float:
    if isinstance(value, str) and _ISO_DATE.fullmatch(value):
        value = datetime.fromisoformat(value)
    if type(value) is date:
        value = datetime(value.year, value.month, value.day)
    if not isinstance(value, datetime) or (zones is not None and bool(zones) != bool(value.tzinfo)):
        raise _Unusual
    return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp() / 86_400
