"""Numbers and dates that cannot mean what they say."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import ENOUGH_ROWS, Advice, missing_flags
from hetk_cli.data.checks.marks import marked_suspects, marks_in
from hetk_cli.data.checks.merging import one_for_each_cause
from hetk_cli.data.columns.date_columns import DATE_WORDS
from hetk_cli.data.columns.inference import SOME_ZONES, TWO_LENGTHS, UNITS
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.names import words_of
from hetk_cli.data.columns.remarks import REMARKS
from hetk_cli.data.table import Column
from hetk_cli.sampling import sample_positions

_FAR = 20  # an outlier is this many times as far from the median as any ordinary value
_SAMPLE = 200
# The years 1970 to 2060 as a spreadsheet's serial numbers, and from 2001 in Unix seconds and ms.
_COUNTED_DATES = ((25_569, 58_441), (1e9, 2.9e9), (1e12, 2.9e12))


def warnings(features: pd.DataFrame, columns: Sequence[Column]) -> Iterator[str]:
    """About how the columns were read, and about their numbers and dates."""
    yield from about_readings(columns)
    marked, far, counted = {}, {}, {}
    for column in columns:
        name = column.name
        if column.kind == "categorical":
            continue
        values = features[name].to_numpy()
        is_confirmed = column.reason.startswith(("--numeric", "--date"))
        if mark := next(about_marks(name, values), None):
            marked[name] = None if is_confirmed else mark
        else:
            far[name] = _about_outliers(name, values, missing_flags)
        if column.kind == "numeric" and not is_confirmed:
            counted[name] = _about_counted_dates(name, values)
    yield from one_for_each_cause({"marks": marked, "outliers": far, "dates as numbers": counted})


def about_numbers(name: str, values: np.ndarray, advice: Advice = missing_flags) -> Iterator[str]:
    if said := next(about_marks(name, values, advice), _about_outliers(name, values, advice)):
        yield said


def about_readings(columns: Sequence[Column]) -> Iterator[str]:
    """`about_reading` for each column, with one message for those that have remarks."""
    remarked = {}
    for column in columns:
        if column.style == REMARKS:
            remarked[column.name] = next(about_reading(column))
        else:
            yield from about_reading(column)
    yield from one_for_each_cause({"remarks beside numbers": remarked})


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
    if marks := marks_in(values):
        yield (
            f"'{name}' is {' or '.join(marks.spellings)} in {marks.rows:,} row(s), apart from its "
            f"other values: if that means missing, {advice(marks.spellings)}."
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
    sampled = numbers[sample_positions(len(numbers), at_most=_SAMPLE)]
    sample = np.sort(sampled, axis=0)  # NaN comes last
    known, columns = (~np.isnan(sample)).sum(axis=0), np.arange(numbers.shape[1])
    core = sample[known - 1 - known // 5, columns] - sample[known // 5, columns]
    is_wide = ~(high - low <= _FAR / 2 * core)
    return np.union1d(np.flatnonzero(is_wide), marked_suspects(numbers))


def _about_outliers(name: str, values: np.ndarray, advice: Advice) -> str | None:
    ordered = np.sort(values[~np.isnan(values)])
    are_dates = values.dtype.kind == "M"
    outliers = _outliers(ordered.astype("M8[s]").astype(np.int64) if are_dates else ordered)
    if not len(outliers):
        return None
    farthest = spell(pd.Timestamp(outliers[-1].astype("M8[s]")) if are_dates else outliers[-1])
    return (
        f"'{name}' has {len(outliers):,} outlier(s), as far out as {farthest}, which squash its "
        f"other values together: correct them, or {advice([farthest])}."
    )


def _about_counted_dates(name: str, values: np.ndarray) -> str | None:
    """As numbers they keep their order, but not their weekday or season."""
    if not words_of(name) & DATE_WORDS:
        return None
    low = np.fmin.reduce(values)
    high = np.fmax.reduce(values)
    if not any(first <= low and high <= last for first, last in _COUNTED_DATES):
        return None
    flag = shlex.quote(name)
    return f"'{name}' may count days or seconds: for its weekday and season, pass --date {flag}."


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
