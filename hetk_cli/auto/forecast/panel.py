"""The training table, laid out by series and step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetk_cli.encoding.history import History
from hetk_cli.encoding.rows import Rows
from hetk_cli.targets.targets import Targets


@dataclass(frozen=True, eq=False)
class Panel:
    """For each of the history's cells: one of its `rows` in `raw`, or −1; and their `weights`."""

    history: History
    raw: Rows
    targets: Targets
    rows: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, raw: Rows, targets: Targets) -> "Panel":
        history = History.of(raw, targets)
        series, steps, _ = history.queries(raw)
        cells = history.cells(series, steps)
        rows = np.full(len(history.values), -1)
        rows[cells] = np.arange(len(raw))
        # Weights say which of a series' rows count most. Its own scale says how noisy it is.
        weights = np.bincount(cells, targets.with_unit_weights().row_weights)
        usual = np.bincount(history.cell_series, weights) / np.bincount(
            history.cell_series, rows >= 0
        )
        weights = weights / usual[history.cell_series]
        return cls(history=history, raw=raw, targets=targets, rows=rows, weights=weights)

    @cached_property
    def filled(self) -> np.ndarray:
        """The cells that have a row."""
        return np.flatnonzero(self.rows >= 0)

    @property
    def last_step(self) -> int:
        return int(self.history.lasts.max())

    def values_until(self, step: int) -> np.ndarray:
        """By cell, with NaN after this step."""
        return np.where(self.history.cell_steps <= step, self.history.values, np.nan)

    def counts_until(self, step: int) -> np.ndarray:
        """How many values each series has by this step."""
        is_known = ~np.isnan(self.values_until(step))
        return np.bincount(self.history.cell_series[is_known], minlength=len(self.history))
