"""The type of each column of a training frame. Text is read as the text of a file is."""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.data.batches import GIVEN_AS_NUMBERS
from hetk_cli.data.checks.values import about_readings
from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.centuries import last_year_for
from hetk_cli.data.columns.clock import HOURS_FIRST
from hetk_cli.data.columns.dates import read_dates
from hetk_cli.data.columns.inference import type_columns
from hetk_cli.data.columns.zones import usual_zones
from hetk_cli.data.readers import RawTable
from hetk_cli.data.spec import ReadOptions
from hetk_cli.data.table import Column
from hetk_cli.encoding.frame_columns import FrameColumns
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import InputError
from hetk_cli.fitting.validation.levels import is_tidy, tidied
from hetk_cli.sampling import sample_positions

_FEW_LEVELS = 12  # so few values make a fair category, whatever they look like
_ROWS_OF_A_CODE = 4  # on average. Amounts seldom recur so often
_SMALLEST_DATE = 180_001  # in digits: January 1800
_SAMPLE = 200
# Text without digits, or a word and a short counter such as "v12": no number, date or time.
_LABEL = re.compile(r"\D*|[^\W\d]+[-_ ]?\d{1,3}")
_SHORT_CODE = re.compile(r"[0-9]{1,3}")


class TypedFrame(NamedTuple):
    """Columns of numbers, dates and levels; how they were read; and what the user should check."""

    cells: FrameColumns
    schema: Schema
    columns: tuple[Column, ...]
    doubts: list[str]


def typed_for_training(frame: pd.DataFrame, declared: Mapping[str, str]) -> TypedFrame:
    """Types by dtype, or by the cells where those are text or dates in digits.

    `declared` holds the kinds that the user asked for: categorical, text, date or numeric.
    """
    text = [name for name, kind in declared.items() if kind == "text"]
    categorical = [name for name, kind in declared.items() if kind in ("categorical", "text")]
    given = frame
    frame = unboxed(frame, set(frame.columns) - set(categorical))
    cells = FrameColumns(frame)
    schema = Schema.of(cells, categorical, text)
    columns = {
        name: _by_dtype(given, name, values.dtype, schema) for name, values in cells.series.items()
    }

    read, doubts = _read_as_in_a_file(frame, _to_read(cells, schema, declared), schema, declared)
    columns |= {column.name: column for column in read}
    changed = {column.name: values.array for column, values in read.items()}
    for name in schema.numeric:
        if columns[name].style == HOURS_FIRST:
            changed[name] = frame[name].dt.total_seconds().array
    for name, levels in schema.levels.items():
        if name not in changed and not all(map(is_tidy, levels.to_numpy())):
            changed[name] = tidied(frame[name]).array
    if changed:
        cells = FrameColumns(with_columns(frame, changed))
        schema = Schema.of(cells, categorical, text)
    return TypedFrame(cells, schema, tuple(columns.values()), doubts)


def unboxed(frame: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """With the named numbers, dates and durations under their own dtypes, if they are objects."""
    changed = {}
    for name, dtype in frame.dtypes.items():
        is_text = isinstance(dtype, pd.CategoricalDtype | pd.StringDtype)
        if dtype.kind != "O" or is_text or name not in names:
            continue
        values = np.asarray(frame[name], dtype=object)
        values = values[pd.notna(values)]
        if not len(values):
            continue
        kind = pd.api.types.infer_dtype(values)
        if all(map(_is_number, values)):
            changed[name] = frame[name].to_numpy(np.float64, na_value=np.nan)
        elif kind in ("date", "datetime"):
            changed[name] = pd.to_datetime(frame[name], utc=True).array
        elif kind == "timedelta":
            changed[name] = pd.to_timedelta(frame[name]).array
    return with_columns(frame, changed)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, object]) -> pd.DataFrame:
    """As `frame.assign`, which cannot take a column called "self"."""
    if not columns:
        return frame
    frame = frame.copy(deep=False)
    for name, values in columns.items():
        frame[name] = values
    return frame


def _by_dtype(given: pd.DataFrame, name: str, dtype: np.dtype, schema: Schema) -> Column:
    if name in schema.levels:
        values = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
        return Column(name, "categorical", style=GIVEN_AS_NUMBERS if values.kind in "iuf" else "")
    if dtype.kind == "M":
        dates = read_dates(Cells(given[name]))
        assert dates.offsets is not None
        instants = dates.values["dmy"]
        zones = usual_zones(instants, dates.offsets)
        return Column(name, "date", zones=zones, last_year=last_year_for(instants))
    return Column(name, "numeric", style=HOURS_FIRST if dtype.kind == "m" else GIVEN_AS_NUMBERS)


def _to_read(cells: FrameColumns, schema: Schema, declared: Mapping[str, str]) -> list[str]:
    """The columns whose dtype may not be their type. The others are spared the slow readers."""
    sample = sample_positions(len(cells.frame), at_most=_SAMPLE)
    names = []
    for name, values in cells.series.items():
        dtype = values.dtype
        kind = declared.get(name)
        if name in schema.levels:
            is_open = kind is None and not isinstance(dtype, pd.CategoricalDtype)
            is_read = kind in ("date", "numeric") or (is_open and _may_hold_values(schema, name))
        elif dtype.kind in "iuf":
            is_read = kind == "date" or (kind is None and _may_be_dates(values, sample))
        else:
            is_read = False
        names += [name] if is_read else []
    return names


def _may_hold_values(schema: Schema, name: str) -> bool:
    levels = schema.levels[name].to_numpy()
    if len(levels) <= _FEW_LEVELS and all(map(_SHORT_CODE.fullmatch, levels)):
        return False
    sample = levels[sample_positions(len(levels), at_most=_SAMPLE)]
    labels = sum(bool(_LABEL.fullmatch(level)) for level in sample)
    return 2 * labels < len(sample)


def _may_be_dates(numbers: pd.Series, rows: np.ndarray) -> bool:
    """Whether the largest in these rows is whole, and long enough for a date in digits."""
    largest = np.fmax.reduce(np.asarray(numbers.values[rows], np.float64))
    return bool(largest >= _SMALLEST_DATE and largest == np.floor(largest))


def _read_as_in_a_file(
    frame: pd.DataFrame, names: list[str], schema: Schema, declared: Mapping[str, str]
) -> tuple[dict[Column, pd.Series], list[str]]:
    """Those of the named columns whose cells show another type than their dtype; and any doubts."""
    read, codes = {}, []
    for column, values in _typed_together(frame, names, declared).items():
        was_text = column.name in schema.levels
        if column.kind == "categorical" or (column.kind == "numeric" and not was_text):
            continue
        if column.name in declared or not _are_codes(column, values):
            read[column] = values
        elif len(schema.levels[column.name]) > _FEW_LEVELS:
            codes.append(column.name)
    doubts = list(about_readings(list(read)))
    if codes:
        doubts.append(
            "Whole numbers that are given as text, and that recur, are taken for codes. "
            f"For amounts pass numeric={codes}, or confirm with categorical={codes}."
        )
    return read, doubts


def _typed_together(
    frame: pd.DataFrame, names: list[str], declared: Mapping[str, str]
) -> dict[Column, pd.Series]:
    """Together, because one column may prove the date order or decimal mark of another."""
    if not names:
        return {}
    table = RawTable(frame[names].reset_index(drop=True), decimal=".")
    try:
        return type_columns(table, names, declared, ReadOptions())
    except InputError as error:
        needed = [name for name in names if name in declared or frame[name].nunique() > _FEW_LEVELS]
        if needed != names:
            return _typed_together(frame, needed, declared)
        raise InputError(
            f"{error} In Python, the estimator takes categorical=, numeric= and date=. For the "
            "rest, convert the column, or give that keyword to hetk_cli.read_table."
        ) from error


def _are_codes(column: Column, values: pd.Series) -> bool:
    """Whether numbers were made text on purpose, as `astype(str)` does to shops and zip codes."""
    if column.kind != "numeric" or column.style:
        return False
    numbers = values.dropna()
    if (numbers % 1).any():
        return False
    distinct = numbers.nunique()
    return distinct <= _FEW_LEVELS or len(numbers) >= _ROWS_OF_A_CODE * distinct


def _is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool | np.timedelta64)
