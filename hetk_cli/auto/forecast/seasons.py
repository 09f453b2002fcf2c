"""Whether series have a season: changes that are alike at the same point of each cycle."""

import numpy as np
import pandas as pd
import scipy

from hetk_cli.calendars.date_parts import DAYS_OF_A_YEAR
from hetk_cli.encoding.history import History

_CHANCE = 1e-3
_LONGEST_CYCLE = 60  # steps, where the time is a plain number
_LATEST_CELLS = 50_000
# Changes of pure noise have twice their mean variance at the highest frequency.
_ALLOWANCE = 1.5


def has_season(history: History) -> bool:
    """Of any length that its spacing suggests; or of any short one, if the time is no date."""
    spacing = history.timeline.spacing
    if not spacing.is_dated:
        return cycle_of(history, history.values) is not None
    changes = _changes(history.cell_series, history.cell_steps, history.values)
    if any(_clarity(changes, season) > 1 for season in history.seasons):
        return True
    if spacing.length >= 28:
        return False
    months = history.timeline.local_days(history.cell_steps) * 12 // DAYS_OF_A_YEAR
    means = pd.Series(history.values).groupby([history.cell_series, months.astype(np.int64)]).mean()
    series, steps = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    return _clarity(_changes(series, steps, means.to_numpy()), season=12) > 1


def cycle_of(history: History, values: np.ndarray) -> int | None:
    """The steps of the clearest season in these `values` by cell, where the time is no date."""
    if history.seasons:
        return history.seasons[-1]
    changes = _changes(history.cell_series, history.cell_steps, values)
    longest = min(_LONGEST_CYCLE, np.diff(history.bounds).max() // 2)
    clarities = {season: _clarity(changes, season) for season in range(2, longest + 1)}
    best = max(clarities, key=clarities.__getitem__, default=None)
    return best if best and clarities[best] > 1.5 else None


def _changes(series: np.ndarray, steps: np.ndarray, values: np.ndarray) -> pd.DataFrame:
    """From each step to the next, standardised within each series."""
    follows = (np.diff(series) == 0) & (np.diff(steps) == 1)
    scaled = values / (np.nanmax(np.abs(values)) or 1)
    frame = pd.DataFrame({"series": series[1:], "step": steps[1:], "change": np.diff(scaled)})
    frame = frame[follows].dropna().tail(_LATEST_CELLS)
    by_series = frame.change.groupby(frame.series)
    centred = frame.change - by_series.transform("mean")
    return frame.assign(change=centred / (by_series.transform("std") + 1e-12)).dropna()


def _clarity(changes: pd.DataFrame, season: int) -> float:
    """Fisher's F for the points of each series' season, over the most that chance would give."""
    points = pd.factorize(changes.series * season + changes.step % season)[0]
    values = changes.change.to_numpy()
    counts = np.bincount(points)
    between = (np.square(np.bincount(points, values)) / counts).sum()
    freedom = len(counts) - changes.series.nunique()
    spare = len(values) - len(counts)
    if min(freedom, spare) < 1:
        return 0.0
    ratio = between / freedom / ((values @ values - between) / spare + 1e-12)
    return float(ratio / (_ALLOWANCE * scipy.special.fdtri(freedom, spare, 1 - _CHANCE)))
