"""A column of targets, with all that says how much each row counts and what it may inform."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

import numpy as np

from hetk_cli.calendars.holidays import Holidays
from hetk_cli.calendars.timeline import Timeline
from hetk_cli.targets.kinds import TargetKind
from hetk_cli.targets.numbers import Number
from hetk_cli.targets.units import Units


@dataclass(frozen=True, eq=False)
class Targets:
    """The `values` are numbers, or positions among the classes. Not every class need occur.

    A row of weight 2 counts as two rows. Rows that train a model weigh more than zero.
    """

    values: np.ndarray
    kind: TargetKind = field(default_factory=Number)
    _: KW_ONLY
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    times: np.ndarray | None = None  # each row's rank in time
    clock: str | None = None  # the name of the column along which a trend may go on
    events: np.ndarray | None = None  # of times to an event: whether it was seen
    timeline: Timeline | None = None  # if the rows make regular series
    holidays: Holidays | None = None
    naive_errors: np.ndarray | None = None  # of each row's series, in which MASE counts its error

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: np.ndarray | slice) -> "Targets":
        return replace(
            self,
            values=self.values[index],
            groups=None if self.groups is None else self.groups[index],
            weights=None if self.weights is None else self.weights[index],
            times=None if self.times is None else self.times[index],
            events=None if self.events is None else self.events[index],
            naive_errors=None if self.naive_errors is None else self.naive_errors[index],
        )

    @property
    def row_weights(self) -> np.ndarray:
        """`weights`, or ones where there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def units(self) -> Units:
        """The rows, groups or periods that can be taken as independent."""
        return Units(
            weights=self.row_weights,
            groups=self.groups,
            times=self.times,
            strata=self._strata,
        )

    @property
    def seen(self) -> np.ndarray:
        """The `events` of targets that are known to have some."""
        assert self.events is not None
        return self.events

    @property
    def _strata(self) -> np.ndarray | None:
        """What folds keep in proportion: the classes, or the events."""
        if self.events is not None and not self.events.all():
            return self.events.astype(np.intp)
        return self.values if self.kind.has_classes else None

    @property
    def outputs(self) -> int:
        """How many scores a model gives for each row."""
        return self.kind.outputs

    @property
    def columns(self) -> np.ndarray:
        """The values as floats of shape (rows, outputs). A class is 1 in its own column."""
        return self.kind.columns(self.values)

    def with_unit_weights(self) -> "Targets":
        """Rescale the weights to a mean of 1. None is too small for a float32 to invert."""
        weights = self.row_weights / self.row_weights.max()
        return replace(self, weights=np.maximum(weights / weights.mean(), 1e-9))

    def average(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean over the rows, which are the first axis."""
        return np.average(values, axis=0, weights=self.weights)
