"""Numbers and dates that cannot mean what they say."""

import re
import shlex
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import ENOUGH_ROWS, Advice, missing_flags
from hetk_cli.data.columns.inference import SHORT_YEARS, SOME_ZONES, TWO_LENGTHS, UNITS
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.remarks import REMARKS
from hetk_cli.data.table import Column

_MARK = re.compile(r"(-9|-?9+[789])(\.9+|\.25)?")  # -9, 99, 998, -999.25: how surveys say "none"
_FAR = 20  # an outlier is this many times as far from the median as any ordinary value


def about_numbers(name: str, values: np.ndarray, advice: Advice = missing_flags) -> Iterator[str]:
    if said := list(about_marks(name, values, advice)):
        yield from said
    elif len(outliers := _outliers(np.sort(values[~np.isnan(values)]))):
        yield _squashed(name, len(outliers), spell(outliers[-1]), advice)


def about_reading(column: Column) -> Iterator[str]:
    """Where cells were read in one of two likely ways."""
    name, reason = column.name, column.reason
    if column.style == REMARKS:
        yield (
            f"'{name}' has {reason}: only the number counts. Correct those cells, "
            f"or confirm with --numeric {shlex.quote(name)}."
        )
    elif f"; {UNITS}" in reason:
        yield f"'{name}' has {UNITS}, and only the number counts: write them in one unit."
    elif f"; {TWO_LENGTHS}" in reason:
        yield (
            f"'{name}' has {TWO_LENGTHS}, and 12:30 is read as {column.style}: if that is wrong, "
            "write them all as h:mm:ss."
        )
    elif f"; {SOME_ZONES}" in reason:
        so = "the others are taken to be in that zone" if column.zones else "it is ignored"
        yield f"'{name}' has {SOME_ZONES}, so {so}: if that is wrong, write them all alike."


def about_marks(name: str, values: np.ndarray, advice: Advice = missing_flags) -> Iterator[str]:
    if len(marked := _marks(np.sort(values[~np.isnan(values)]))):
        marks = [spell(each) for each in np.unique(marked)]
        yield (
            f"'{name}' is {' or '.join(marks)} in {len(marked):,} row(s), apart from its other "
            f"values: if that means missing, {advice(marks)}."
        )


def outliers_among(values: np.ndarray) -> np.ndarray:
    """Their positions, the farthest first."""
    at = np.flatnonzero(np.isin(values, _outliers(np.sort(values))))
    return at[np.argsort(-np.abs(values[at] - np.median(values)), kind="stable")]


@np.errstate(all="ignore")
def suspects(numbers: np.ndarray) -> np.ndarray:
    """The columns that `about_numbers` could speak of, found without sorting all their rows."""
    if len(numbers) < ENOUGH_ROWS:
        return np.arange(0)
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    sample = np.sort(numbers[:: max(1, len(numbers) // 200)], axis=0)  # NaN comes last
    known, columns = (~np.isnan(sample)).sum(axis=0), np.arange(numbers.shape[1])
    core = sample[known - 1 - known // 5, columns] - sample[known // 5, columns]
    is_wide = ~(high - low <= _FAR / 2 * core)
    is_marked = [_is_mark(a) or _is_mark(b) for a, b in zip(low, high, strict=True)]
    return np.flatnonzero(is_wide | np.array(is_marked, bool))


def about_dates(column: Column, dates: pd.Series) -> Iterator[str]:
    ordered = np.sort(dates.dropna().to_numpy("M8[s]").astype(np.int64))
    if len(outliers := _outliers(ordered)):
        farthest = spell(pd.Timestamp(outliers[-1].astype("M8[s]")))
        yield _squashed(column.name, len(outliers), farthest, missing_flags)
    if SHORT_YEARS not in column.reason:
        return
    years, now = dates.dt.year, pd.Timestamp.now().year
    # A due date may lie a few years ahead, but not decades, and not beside the last century.
    if (ahead := (years > now).sum()) and (years.max() > now + 10 or years.min() < 2000):
        yield (
            f"'{column.name}' has {SHORT_YEARS}, and {ahead:,} of them are read as future dates, "
            f"up to {years.max():.0f}: if they are past, save the file with four-digit years."
        )


def _is_mark(value: float) -> bool:
    return bool(_MARK.fullmatch(spell(value)))


def _squashed(name: str, count: int, farthest: str, advice: Advice) -> str:
    return (
        f"'{name}' has {count:,} outlier(s), as far out as {farthest}, which squash its other "
        f"values together: correct them, or {advice([farthest])}."
    )


@np.errstate(over="ignore")
def _marks(ordered: np.ndarray) -> np.ndarray:
    """The values at either end that are spelt like marks, with a gap between them and the rest."""
    if len(ordered) < ENOUGH_ROWS or not (_is_mark(ordered[0]) or _is_mark(ordered[-1])):
        return ordered[:0]
    distinct = np.unique(ordered)
    looks = [_is_mark(each) for each in (*distinct[:3], *distinct[-3:])]
    lows = [k for k in (1, 2, 3) if all(looks[:k]) and k <= len(distinct) - 2]
    highs = [k for k in (1, 2, 3) if all(looks[-k:]) and k <= len(distinct) - 2]
    for low, high in product([*reversed(lows), 0], [*reversed(highs), 0]):
        rest = distinct[low : len(distinct) - high]
        if len(rest) < 2:
            continue
        spread, below, above = np.ptp(rest), distinct[low - 1], distinct[-high]
        low_apart = not low or below < 0 <= rest[0] or rest[0] - below > spread
        if low_apart and (not high or above - rest[-1] > 2 * spread):
            return ordered[(ordered < rest[0]) | (ordered > rest[-1])]
    return ordered[:0]


@np.errstate(over="ignore")
def _outliers(ordered: np.ndarray) -> np.ndarray:
    """Up to a twentieth of the values, beyond a wide gap, the farthest last. A tail has no gap."""
    if len(ordered) < ENOUGH_ROWS:
        return ordered[:0]
    most, median = max(1, len(ordered) // 20), ordered[len(ordered) // 2]
    ends = np.concatenate([ordered[: most + 1], ordered[-most - 1 :]])
    ends = ends[np.argsort(abs(ends - median))][-most - 1 :]
    distances = abs(ends - median)
    for gap in np.flatnonzero(distances[1:] / _FAR > distances[:-1]):
        outliers = ends[gap + 1 :]
        # In a column that is nearly all zeros, the other values are its content.
        if np.count_nonzero(ordered != median) >= 5 * len(outliers) and distances[gap]:
            return outliers
    return ends[:0]
