"""The table's other columns, such as a price, as the loadings of a regression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.forecast.panel import Panel
from hetk_cli.encoding.history import History
from hetk_cli.encoding.rows import Rows
from hetk_cli.sampling import sample_positions

_MOST_NUMBERS = 12
_MOST_BENT = 3  # of those numbers, whose effect may bend
_MOST_LEVELS = 12
_BENDS = 0.25, 0.5, 0.75, 0.95  # quantiles
_REACH = 1.0  # widths past its training range, up to which a number goes on
_SAMPLE = 50_000


class Number(NamedTuple):
    """A column of numbers that counts from `low` to `high`. Its `bends` are standardised."""

    column: int
    centre: float
    deviation: float
    low: float
    high: float
    bends: tuple[float, ...]

    def standardised(self, raw: Rows) -> np.ndarray:
        values = np.clip(raw.numbers[:, self.column], self.low, self.high)
        return (values - self.centre) / self.deviation

    def loadings(self, raw: Rows) -> list[np.ndarray]:
        """Its standardised value; and if it bends, how far that is past each bend."""
        straight = np.nan_to_num(self.standardised(raw))[:, None]
        return [straight, np.maximum(straight - self.bends, 0)] if self.bends else [straight]


@dataclass(frozen=True, eq=False)
class Covariates:
    """The `numbers`, and then an indicator for each of the `levels`: a column and a code."""

    numbers: tuple[Number, ...]
    levels: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, panel: Panel, scaled: np.ndarray) -> "Covariates":
        """Those whose changes go best with those of the `scaled` values, which are by cell."""
        series = panel.history.cell_series
        follows = np.flatnonzero(~np.isnan(np.diff(scaled)) & (np.diff(series) == 0))
        follows = follows[sample_positions(len(follows), at_most=_SAMPLE)]
        before = panel.raw[panel.rows[follows]]
        after = panel.raw[panel.rows[follows + 1]]
        changes = scaled[follows + 1] - scaled[follows]

        def strength(own_changes: np.ndarray) -> float:
            own = np.nan_to_num(own_changes / (np.nanmax(np.abs(own_changes)) or 1))
            return float(abs(own @ changes) / (np.linalg.norm(own) or 1))

        number_columns, code_columns = varying_columns(panel.raw, panel.history)
        of_numbers = {
            column: strength(after.numbers[:, column] - before.numbers[:, column])
            for column in number_columns
            if np.isfinite(after.numbers[:, column] - before.numbers[:, column]).any()
        }
        numbers = (
            _number(column, np.append(before.numbers[:, column], after.numbers[:, column]), rank)
            for rank, column in enumerate(_strongest(of_numbers, _MOST_NUMBERS))
        )
        of_levels = {}
        for column in code_columns if len(follows) else ():
            counts = np.bincount(after.codes[:, column])
            for code in np.argsort(-counts, kind="stable")[1 : np.count_nonzero(counts)][:50]:
                comes = (after.codes[:, column] == code) * 1.0 - (before.codes[:, column] == code)
                of_levels[column, int(code)] = strength(comes)
        return cls(
            numbers=tuple(numbers),
            levels=tuple(_strongest(of_levels, _MOST_LEVELS)),
        )

    def blocks(self, raw: Rows) -> list[np.ndarray]:
        """The rows' loadings, in parts that each share a prior."""
        blocks = [block for number in self.numbers for block in number.loadings(raw)]
        for column in dict.fromkeys(column for column, _ in self.levels):
            codes = [code for own, code in self.levels if own == column]
            blocks.append(raw.codes[:, [column]] == codes)
        return blocks

    def loadings(self, raw: Rows) -> np.ndarray:
        """Of shape (rows, columns)."""
        return np.hstack([np.empty((len(raw), 0)), *self.blocks(raw)], dtype=np.float32)


def varying_columns(raw: Rows, history: History) -> tuple[list[int], list[int]]:
    """The positions of the numbers, bar the time, and of the codes that change within a series."""
    series = history.queries(raw).series
    a_row = np.empty(len(history), np.intp)
    a_row[series] = np.arange(len(raw))

    def varies(cells: np.ndarray) -> bool:
        return not np.array_equal(cells, cells[a_row[series]], equal_nan=True)

    clock = raw.layout.numbers.index(history.timeline.clock)
    numbers = [k for k, cells in enumerate(raw.numbers.T) if k != clock and varies(cells)]
    return numbers, [k for k, cells in enumerate(raw.codes.T) if varies(cells)]


def _strongest(strengths: dict, most: int) -> list:
    ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
    return [each for each in ranked[:most] if strengths[each]]


def _number(column: int, values: np.ndarray, rank: int) -> Number:
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.005, 0.995])
    if low == high:  # it seldom differs
        low, high = values.min(), values.max()
    tame = np.clip(values, low, high)
    centre = float(np.median(tame))
    deviation = float((high - low) * ((tame - centre) / (high - low)).std())
    bends = np.unique(np.quantile(tame, _BENDS))
    bends = bends[(bends > low) & (bends < high) & (rank < _MOST_BENT)]
    return Number(
        column=column,
        centre=centre,
        deviation=deviation,
        low=float(low - _REACH * (high - low)),
        high=float(high + _REACH * (high - low)),
        bends=tuple(((bends - centre) / deviation).tolist()),
    )
