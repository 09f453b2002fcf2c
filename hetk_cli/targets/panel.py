"""Whether a table with groups and times is a panel, in which the same groups recur over time."""

import numpy as np
import pandas as pd

_PAST = 0.8  # the share of the rows that comes before the latest period
_BRIEF = 0.25  # of the table's time: a group that lasts no longer lives in one period


def in_lasting_groups(groups: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Marks the rows of the groups that run through time. Unless this is a panel, none does.

    A table is a panel if most of its earlier rows belong to groups that are still there in the
    latest period. Keeping such groups on one side of a split would leave little to learn from.
    `times` are ranks.
    """
    by_group = pd.Series(times).groupby(groups)
    first = by_group.transform("min").to_numpy()
    last = by_group.transform("max").to_numpy()
    is_lasting = last - first > _BRIEF * np.ptp(times)

    end_of_past = np.quantile(times, _PAST, method="lower")
    is_past = (times <= end_of_past) & (times < times.max())
    if not is_past.any():
        return np.zeros(len(times), bool)
    recurs = is_past & is_lasting & (last > times[is_past].max())
    # Where groups follow one another, one of them may well lie across the cut.
    is_panel = recurs.sum() > is_past.sum() / 2 and len(np.unique(groups[recurs])) > 1
    return is_lasting & is_panel
