"""Days that stand out year after year, or month after month, such as Christmas or a payday.

They are found from the series themselves, so they need no list of holidays.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.calendars import date_parts
from hetk_cli.targets.metrics import robust_deviation

_MOST_FOUND = 32
_EVIDENCE = 18.0  # the χ² that a day needs, among some three thousand that are tried
_LOUDEST = 4.0  # deviations that one occurrence counts as, so that a lone outlier is no rule
_EVIDENCE_IF_FAMILIAR = 12.0
_FAVOUR = 1.1  # by which a familiar day wins over another rule for the same dates
_DAYS_AROUND_EASTER = (
    -3,
    -2,
    -1,
    0,
    1,
    2,
    39,
    49,
    50,
    60,
)  # and Ascension, Whitsun, Corpus Christi
_MONDAY = 0
_FRIDAY = 4
_NONE = -1000


def _nth_weekday(days: np.ndarray) -> np.ndarray:
    """Such as the fourth Thursday of November."""
    week = date_parts.day_of_month(days) // 7
    return 100 * date_parts.month(days) + 10 * week + date_parts.weekday(days)


def _last_weekday(days: np.ndarray) -> np.ndarray:
    """Such as the last Monday of May."""
    is_last = date_parts.days_left_in_month(days) < 7
    return np.where(is_last, 100 * date_parts.month(days) + date_parts.weekday(days), _NONE)


def _observed_date(days: np.ndarray) -> np.ndarray:
    """The date of the weekend's day that a Monday follows, or that a Friday comes before."""
    weekday = date_parts.weekday(days)
    moved = date_parts.day_of_year(np.where(weekday == _MONDAY, days - 1, days + 1))
    return np.where((weekday == _MONDAY) | (weekday == _FRIDAY), moved, _NONE)


def _near_easter(days: np.ndarray) -> np.ndarray:
    after = date_parts.days_after_easter(days)
    return np.where(np.isin(after, _DAYS_AROUND_EASTER), after, _NONE)


def _end_of_month(days: np.ndarray) -> np.ndarray:
    left = date_parts.days_left_in_month(days)
    return np.where(left < 3, left, _NONE)


# Each rule gives a day a key. A model file names the rules.
_RULES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "date": date_parts.day_of_year,
    "nth weekday": _nth_weekday,
    "last weekday": _last_weekday,
    "day after nth weekday": lambda days: _nth_weekday(days - 1),
    "day before nth weekday": lambda days: _nth_weekday(days + 1),
    "observed date": _observed_date,
    "Easter": _near_easter,
    "day of month": date_parts.day_of_month,
    "end of month": _end_of_month,
}
# Days that are special in so many places that one occurrence is believed: New Year, May Day,
# 4 July and Christmas week; the first Monday of September, and the last of May and of August;
# Thanksgiving and the day after; Good Friday to Easter Monday.
_FAMILIAR = {
    "date": (0, 121, 185, *range(358, 366)),
    "nth weekday": (800, 1033),
    "last weekday": (400, 700),
    "day after nth weekday": (1033,),
    "Easter": (-2, 0, 1),
}
_PARTS_OF_THE_WEEK = "any", "weekday", "weekend"


class SpecialDay(NamedTuple):
    """The days that have this `key` under a `rule`, and lie in this `part` of the week."""

    rule: str
    key: int
    part: str

    def falls_on(self, days: np.ndarray) -> np.ndarray:
        return (_RULES[self.rule](days) == self.key) & _lies_in(self.part, days)


def find_special_days(days: np.ndarray, residuals: np.ndarray) -> tuple[SpecialDay, ...]:
    """The days whose `residuals` are too alike and too large for chance, the clearest first.

    Each one's effect is taken off before the next is sought, so that two rules do not share a day.
    """
    by_day = pd.Series(residuals).groupby(np.floor(days)).mean()
    days = by_day.index.to_numpy()
    sizes = by_day.to_numpy() / robust_deviation(by_day.to_numpy())
    candidates, positions, owners = _candidates(days)
    counts = np.bincount(owners)
    is_familiar = np.array([each.key in _FAMILIAR.get(each.rule, ()) for each in candidates])
    needed = np.where(is_familiar, _EVIDENCE_IF_FAMILIAR, _EVIDENCE)
    is_open = np.ones(len(candidates), bool)

    found: list[SpecialDay] = []
    while len(found) < _MOST_FOUND:
        evidence = (
            np.square(np.bincount(owners, sizes.clip(-_LOUDEST, _LOUDEST)[positions])) / counts
        )
        gains = np.square(np.bincount(owners, sizes[positions])) / counts
        gains[is_familiar] *= _FAVOUR
        gains[~is_open | (evidence < needed)] = 0
        if not gains.any():
            break
        best = int(gains.argmax())
        own = positions[owners == best]
        sizes[own] -= sizes[own].mean()
        is_open[best] = False
        found.append(candidates[best])
    return tuple(found)


def _candidates(days: np.ndarray) -> tuple[list[SpecialDay], np.ndarray, np.ndarray]:
    """All that occur among these days; and for each occurrence, its day and its candidate."""
    candidates: list[SpecialDay] = []
    positions = []
    owners = []
    for rule, keys_of in _RULES.items():
        keys = keys_of(days)
        for part in _PARTS_OF_THE_WEEK if rule in ("date", "day of month") else ("any",):
            among = np.flatnonzero((keys != _NONE) & _lies_in(part, days))
            distinct, which = np.unique(keys[among], return_inverse=True)
            positions.append(among)
            owners.append(len(candidates) + which)
            candidates += [SpecialDay(rule=rule, key=int(key), part=part) for key in distinct]
    return candidates, np.concatenate(positions), np.concatenate(owners)


def _lies_in(part: str, days: np.ndarray) -> np.ndarray:
    if part == "any":
        return np.ones(len(days), bool)
    return date_parts.is_weekend(days) == (part == "weekend")
