"""The column along which a trend goes on, and the columns that only stand in for it."""

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.targets import Targets

_SAMPLE = 2000
_FEWEST_MOMENTS = 10
_IN_STEP = 0.95  # the share of the steps in time on which a stand-in moves the same way


def clock_position(raw: Rows, targets: Targets) -> int | None:
    """The position of the targets' `clock` among the raw numbers, if it is one of them.

    Where rows have times but no column is named, it is the finest one that keeps step with those.
    """
    names = raw.layout.numbers
    if targets.clock is not None:
        return names.index(targets.clock) if targets.clock in names else None
    if targets.times is None:
        return None
    candidates = _in_step(raw.numbers, targets.times)
    return max(candidates, key=lambda k: len(np.unique(raw.numbers[:, k])), default=None)


def stand_ins(raw: Rows, clock: int) -> list[int]:
    """The positions of other numbers that only count along the `clock`, such as a line number.

    The training rows cannot tell their effect from that of time. In later rows they have left
    their range, or they start again. Another date is no stand-in, as it has a calendar of its own.
    """
    in_step = _in_step(raw.numbers, raw.numbers[:, clock])
    return [k for k in in_step if k != clock and raw.layout.numbers[k] not in raw.layout.dates]


def _in_step(numbers: np.ndarray, times: np.ndarray) -> list[int]:
    """The columns that rise from nearly each moment to the next, or that fall so."""
    rows_of_moments = np.unique(times, return_index=True)[1]
    rows_of_moments = rows_of_moments[np.isfinite(times[rows_of_moments])]
    if len(rows_of_moments) < _FEWEST_MOMENTS:
        return []
    some = sample_positions(len(rows_of_moments), at_most=_SAMPLE)
    values = numbers[rows_of_moments[some]]
    rises = (values[1:] > values[:-1]).mean(axis=0)
    falls = (values[1:] < values[:-1]).mean(axis=0)
    moves = rises + falls
    # A running total may rest. A price that was raised a few times is no count of time.
    is_in_step = (moves > 0.5) & (np.maximum(rises, falls) >= _IN_STEP * moves)
    return np.flatnonzero(is_in_step).tolist()
