"""A few rows whose time lies far from all others, as a mistyped year does.

One such row would decide a trend's slope, and would be the latest period in every split.
"""

import math
from collections.abc import Sequence

import numpy as np

_MOST_SHARE = 0.02  # of the rows. More than that beyond a gap are a period of their own
_FEWEST_MOMENTS = 3  # among the other rows
_SHOWN = 5


def stray_times(times: np.ndarray) -> np.ndarray:
    """Marks the strays among `times`, which are numbers without NaN."""
    most = max(2, int(min(_MOST_SHARE * len(times), math.sqrt(len(times)))))
    ordered = np.sort(times)
    core = np.unique(ordered[most:-most])
    if len(core) < _FEWEST_MOMENTS:
        return np.zeros(len(times), bool)

    # A gap is too long if it outlasts the core itself; or if it is a good part of the core's span,
    # and the core has nothing like it.
    span = core[-1] - core[0]
    longest = min(span, max(0.1 * span, 10 * np.diff(core).max()))
    before_gaps = np.flatnonzero(np.diff(ordered) > longest)
    early_gaps = before_gaps[before_gaps < most]
    late_gaps = before_gaps[before_gaps >= len(times) - 1 - most]
    start = ordered[early_gaps[-1] + 1] if len(early_gaps) else ordered[0]
    end = ordered[late_gaps[0]] if len(late_gaps) else ordered[-1]
    return (times < start) | (times > end)


def stray_note(name: str, rows: Sequence[object], cells: Sequence[object]) -> str:
    """Says that these `rows` were left out, with their `cells` in the time column `name`."""
    shown = [f"row {row} has {cell}" for row, cell in zip(rows[:_SHOWN], cells, strict=False)]
    if len(rows) > _SHOWN:
        shown.append(f"and {len(rows) - _SHOWN:,} more")
    count = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
    return (
        f"Left out {count} whose '{name}' lies far from all other times: {', '.join(shown)}. "
        "If that is a slip, correct it."
    )
