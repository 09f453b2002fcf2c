"""What a model keeps of its series, so that their next periods can be laid out and drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetk_cli.auto.forecast.covariates import varying_columns
from hetk_cli.encoding.clock import stand_ins
from hetk_cli.encoding.history import NEW, History
from hetk_cli.encoding.rows import Rows
from hetk_cli.models.naive import SeasonalNaive
from hetk_cli.targets.targets import Targets


@dataclass(frozen=True, eq=False)
class Past:
    """The series' `history`, and the columns that only their future rows can supply: the `needed`.

    `constants` has a row for each series. It holds the cells that never changed within a series,
    such as its name or its region, and the last of any that only count time.
    """

    history: History
    needed: tuple[str, ...]
    constants: Rows

    @classmethod
    def of(cls, raw: Rows, targets: Targets) -> "Past":
        """Of rows that make series."""
        history = History.of(raw, targets)
        layout = raw.layout
        numbers, codes = varying_columns(raw, history)
        counters = stand_ins(raw, layout.numbers.index(history.timeline.clock))
        numbers = [column for column in numbers if column not in counters]

        series, steps, _ = history.queries(raw)
        last_rows = np.empty(len(history), np.intp)
        is_last = steps == history.lasts[series]
        last_rows[series[is_last]] = np.flatnonzero(is_last)
        constants = Rows(raw.numbers[last_rows], raw.codes[last_rows], layout)
        constants.numbers[:, numbers] = np.nan
        constants.codes[:, codes] = 0
        needed = (*(layout.numbers[k] for k in numbers), *(layout.codes[k] for k in codes))
        return cls(history=history, needed=needed, constants=constants)

    @cached_property
    def naive(self) -> SeasonalNaive:
        return SeasonalNaive(self.history)

    def count_within(self, raw: Rows) -> int:
        """How many of these rows lie within their series' history, and so are no forecasts."""
        series, steps, _ = self.history.queries(raw)
        return int(((series != NEW) & (steps <= self.history.lasts[series])).sum())

    @property
    def named_columns(self) -> set[str]:
        """The categorical columns whose levels a forecast must be able to spell."""
        return set(self.constants.layout.codes) - set(self.needed)
