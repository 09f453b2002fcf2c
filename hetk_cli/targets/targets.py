"""What is to be predicted."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np

from hetk_cli.data.table import Table
from hetk_cli.encoding.rows import Index
from hetk_cli.targets.units import Units


@dataclass(frozen=True, eq=False)
class Targets:
    """Numbers if `classes` is 0, else positions among that many classes, not all need occur.

    A row of weight 2 counts as two rows. Those that train a model weigh more than zero.
    """

    values: np.ndarray
    classes: int = 0
    groups: np.ndarray | None = None
    _: KW_ONLY
    weights: np.ndarray | None = None
    times: np.ndarray | None = None
    clock: str | None = None  # the name of the column along which a trend may go on
    likelihood: str = "gaussian"

    @classmethod
    def of(cls, table: Table) -> "Targets":
        values = table.target.astype(np.intp if table.classes else np.float64)
        return cls(
            values,
            classes=len(table.classes),
            groups=table.groups,
            weights=table.weights,
            times=table.times,
            clock=table.time_name,
            likelihood=table.likelihood,
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Index) -> "Targets":
        groups, weights, times = (
            None if each is None else each[index]
            for each in (self.groups, self.weights, self.times)
        )
        return replace(self, values=self.values[index], groups=groups, weights=weights, times=times)

    @property
    def row_weights(self) -> np.ndarray:
        """`weights`, or ones where there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def units(self) -> Units:
        return Units(
            self.row_weights, self.groups, self.times, self.values if self.classes else None
        )

    def with_unit_weights(self) -> "Targets":
        """Weights with a mean of 1, and none so small that its inverse overflows a float32."""
        weights = self.row_weights / self.row_weights.max()
        return replace(self, weights=np.maximum(weights / weights.mean(), 1e-9))

    def average(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean over the rows, which are the first axis."""
        return np.average(values, axis=0, weights=self.weights)

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def columns(self) -> np.ndarray:
        """One column of the numbers or of 0/1 for the second of two classes; else one a class."""
        if self.classes > 2:
            return np.eye(self.classes)[self.values]
        return self.values.astype(np.float64)[:, None]
