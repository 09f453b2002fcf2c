"""Values that stand for "missing", such as -999. Taken as numbers they ruin a fit, so they stop it.

A mark shows by its spelling and its place: far from the column's other values, or heaped up among
them. A cap is not a mark, since values lead up to it, and neither is zero.
"""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import ENOUGH_ROWS, listed, missing_flags
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.names import loose
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.sampling import sample_positions

_SPELLING = re.compile(
    r"(-9|-?9+[6789])(\.9+|\.25)?"  # -9, 99, 998, -999.25
    r"|-?\d{1,2}999+(\.9+)?"  # 7999, as data loggers write it
    r"|-?(666+|777+|888+)(\.[678]+)?|-(66|77|88)"  # "refused" and "does not apply" in surveys
    r"|-?(3276[78]|65535|214748364[78]|4294967295)"  # the ends of integer types
)
_ALL_NINES = re.compile(r"-99+(\.9+|\.25)?|999+(\.9+)?")
_FILL_VALUE = 1e20  # netCDF and GIS files fill gaps with numbers from this size on
_NO_DATES = np.array(
    [
        *("1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"),
        *("2099-12-31", "2999-12-31", "9999-01-01", "9999-09-09", "9999-12-31"),
    ],
    "M8[D]",
)
_MOST_AT_AN_END = 4
_FAR = 20  # times the range of the other values
_HEAP_ROWS = 5
_HEAP_SHARE = 0.02
_MANY_VALUES = 20
_RARE = 0.01
_SAMPLE = 500


@dataclass(frozen=True)
class Marks:
    """The marks in one column, and the count of rows that hold them.

    They are `certain` unless chance could have made them, as it can one 98 in a long tail.
    They are `slight` if they are rare and of two digits: a feature keeps its scale beside those.
    """

    spellings: tuple[str, ...]
    rows: int
    certain: bool
    slight: bool = False


def require_unmarked(table: Table, spec: TableSpec) -> None:
    """Raises if the target or a feature holds marks. `--numeric` and `--date` overrule this."""
    confirmed = {loose(name) for name in (*spec.numeric, *spec.date)}
    columns = {
        column.name: table.features[column.name].to_numpy()
        for column in table.columns
        if column.kind != "categorical"
    }
    numbers = {own.target_name: own.target for own in table.by_target() if not own.classes}
    columns = numbers | columns
    unconfirmed = {name: values for name, values in columns.items() if loose(name) not in confirmed}
    if not (found := _harmful_marks(unconfirmed, table.target_name)):
        return
    confirmations = " ".join(
        f"{'--date' if columns[name].dtype.kind == 'M' else '--numeric'} {shlex.quote(name)}"
        for name in found
    )
    raise InputError(
        f"{_finding(found)} If that means missing, {missing_flags(_spellings(found))}. "
        f"If the values are real, pass {confirmations}."
    )


def require_unmarked_arrays(
    names: Sequence[str], numbers: np.ndarray, target: np.ndarray | None, confirmed: Collection[str]
) -> None:
    """The same for an estimator, whose `numeric` parameter names the `confirmed` columns."""
    columns = [(names[at], numbers[:, at]) for at in marked_suspects(numbers)]
    if target is not None:
        columns.append(("y", target))
    unconfirmed = {name: values for name, values in columns if name not in confirmed}
    if found := _harmful_marks(unconfirmed, "y"):
        raise InputError(
            f"{_finding(found)} If that means missing, make those cells NaN, and drop the rows "
            f"that then have no target. If the values are real, pass numeric={list(found)}."
        )


def marks_in(values: np.ndarray) -> Marks | None:
    """The marks among numbers or datetimes, if there are any."""
    known = values[~np.isnan(values)]
    if len(known) < ENOUGH_ROWS:
        return None
    if known.dtype.kind == "M":
        return _among_dates(known)
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) < 3:  # two values are as far apart whatever they are
        return None
    is_mark = _apart(distinct, counts) | _heaped_inside(distinct, counts)
    if not is_mark.any():
        return None
    spellings = tuple(map(spell, distinct[is_mark]))
    rows = int(counts[is_mark].sum())
    are_far = _are_far(distinct, is_mark)
    are_small = bool(abs(distinct[is_mark]).max() < 100)
    return Marks(
        spellings,
        rows,
        certain=rows > 2 or are_far or any(map(_ALL_NINES.fullmatch, spellings)),
        slight=are_small and rows < _RARE * len(known) and not are_far,
    )


def _harmful_marks(columns: Mapping[str, np.ndarray], target: str) -> dict[str, Marks]:
    found = {name: marks_in(values) for name, values in columns.items()}
    return {
        name: marks
        for name, marks in found.items()
        if marks and marks.certain and (name == target or not marks.slight)
    }


def _spellings(found: Mapping[str, Marks]) -> list[str]:
    return list(dict.fromkeys(each for marks in found.values() for each in marks.spellings))


def _finding(found: Mapping[str, Marks]) -> str:
    marks = " or ".join(_spellings(found))
    cells = sum(each.rows for each in found.values())
    if len(found) == 1:
        return f"{listed([*found])} is {marks} in {cells:,} row(s), unlike its other values."
    return f"{listed([*found])} are {marks} in {cells:,} cells, unlike their other values."


@np.errstate(all="ignore")
def marked_suspects(numbers: np.ndarray) -> np.ndarray:
    """The columns that may hold marks, found without sorting all their rows."""
    if len(numbers) < ENOUGH_ROWS:
        return np.arange(0)
    lows = np.fmin.reduce(numbers)
    highs = np.fmax.reduce(numbers)
    ends_are_spelt = [any(map(_is_spelt_as_mark, ends)) for ends in zip(lows, highs, strict=True)]
    sample = np.sort(numbers[sample_positions(len(numbers), at_most=_SAMPLE)], axis=0)
    steps = np.diff(sample, axis=0)
    # Far heaps at both ends leave two gaps, each of nearly half the range.
    has_gap = (np.fmax.reduce(steps) > 0.4 * (highs - lows)) & ((steps > 0).sum(axis=0) > 3)
    has_nines = np.isin(abs(np.trunc(sample)), 10.0 ** np.arange(2, 10) - 1).any(axis=0)
    return np.flatnonzero(np.array(ends_are_spelt, bool) | has_gap | has_nines)


def _is_spelt_as_mark(value: float) -> bool:
    return abs(value) >= _FILL_VALUE or bool(_SPELLING.fullmatch(spell(value)))


@np.errstate(over="ignore")
def _apart(distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which of the sorted `distinct` values lie at an end, beyond a gap, and look like marks."""
    lows = _candidates_at_start(distinct, counts)
    highs = _candidates_at_start(distinct[::-1], counts[::-1])
    for low, high in product(range(lows, -1, -1), range(highs, -1, -1)):
        rest = distinct[low : len(distinct) - high]
        if len(rest) < 2 or len(rest) == len(distinct):
            continue
        ends = (*distinct[:low], *distinct[len(distinct) - high :])
        if all(_is_apart(value, rest) for value in ends):
            return (distinct < rest[0]) | (distinct > rest[-1])
    return np.zeros(len(distinct), bool)


def _candidates_at_start(distinct: np.ndarray, counts: np.ndarray) -> int:
    """How many of the first values are spelt as marks, or are heaps among many values."""
    heap = max(_HEAP_ROWS, _HEAP_SHARE * counts.sum()) if len(distinct) > _MANY_VALUES else np.inf
    candidates = 0
    for value, count in zip(distinct[:_MOST_AT_AN_END], counts, strict=False):
        if value == 0 or not (count >= heap or _is_spelt_as_mark(value)):
            break
        candidates += 1
    return candidates


def _is_apart(value: float, rest: np.ndarray) -> bool:
    """A value that is spelt as a mark needs a smaller gap than one that only recurs."""
    spread = rest[-1] - rest[0]
    gap = max(rest[0] - value, value - rest[-1])
    if not _is_spelt_as_mark(value):
        return bool(gap > _FAR * spread)
    if value < 0:
        return bool(gap > spread or rest[0] >= 0)
    return bool(gap > 2 * spread) and not _are_price_points(rest)


def _are_price_points(distinct: np.ndarray) -> bool:
    """Among 49, 99 and 199, a 999 is one more price."""
    return bool(np.mean(np.floor(distinct) % 10 == 9) > 0.5 or np.mean(distinct % 1 > 0.94) > 0.5)


def _heaped_inside(distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which values are all nines, and far commoner than any other but zero.

    The highest value may be a cap, so it does not count.
    """
    is_heap = np.zeros(len(distinct), bool)
    at = int(np.argmax(np.where(distinct == 0, 0, counts)))
    if len(distinct) <= _MANY_VALUES or not _ALL_NINES.fullmatch(spell(distinct[at])):
        return is_heap
    others = np.delete(counts, [at, *np.flatnonzero(distinct == 0)])
    stands_out = counts[at] >= max(10 * others.max(), _HEAP_SHARE * counts.sum())
    is_heap[at] = stands_out and at < len(distinct) - 1 and not _are_price_points(distinct)
    return is_heap


@np.errstate(over="ignore")
def _are_far(distinct: np.ndarray, is_mark: np.ndarray) -> bool:
    rest = distinct[~is_mark]
    return bool(len(rest) > _MANY_VALUES and np.ptp(distinct) > _FAR * np.ptp(rest))


def _among_dates(dates: np.ndarray) -> Marks | None:
    """The first and last dates of calendars, which databases write for "never" and "unknown"."""
    days = dates.astype("M8[D]")
    is_candidate = np.isin(days, _NO_DATES)
    rest = days[~is_candidate]
    if not is_candidate.any() or len(np.unique(rest)) < 2:
        return None
    first, last = rest.min(), rest.max()
    gaps = np.maximum(first - days, days - last)
    is_mark = is_candidate & (gaps > max(last - first, np.timedelta64(3650, "D")))
    if not is_mark.any():
        return None
    spellings = tuple(spell(pd.Timestamp(each)) for each in np.unique(dates[is_mark]))
    return Marks(spellings, rows=int(is_mark.sum()), certain=True)
