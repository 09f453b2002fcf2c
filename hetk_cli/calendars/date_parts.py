"""The numbers that a date offers beside its own value, each of days since 1970."""

from collections.abc import Callable

import numpy as np
from dateutil.easter import easter

_WEEKDAY_OF_DAY_ZERO = 3  # 1 January 1970 was a Thursday
SECONDS_OF_A_DAY = 86_400
DAYS_OF_A_YEAR = 365.25
_DAYS_BEFORE_MONTH = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])


def weekday(days: np.ndarray) -> np.ndarray:
    """From 0 on Monday."""
    return (np.floor(days) + _WEEKDAY_OF_DAY_ZERO) % 7


def month(days: np.ndarray) -> np.ndarray:
    """From 0 in January."""
    return np.where(np.isnan(days), np.nan, months_since_1970(days) % 12)


def hour(days: np.ndarray) -> np.ndarray:
    """With its fraction."""
    return (days - np.floor(days)) * 24


def day_of_month(days: np.ndarray) -> np.ndarray:
    """From 0 on the first."""
    return np.floor(days) - first_days(months_since_1970(days))


def days_left_in_month(days: np.ndarray) -> np.ndarray:
    """0 on the last day, whatever the month's length."""
    return first_days(months_since_1970(days) + 1) - 1 - np.floor(days)


def day_of_year(days: np.ndarray) -> np.ndarray:
    """From 0 on 1 January, as in a leap year, so that a date always has the same number."""
    return _DAYS_BEFORE_MONTH[months_since_1970(days) % 12] + day_of_month(days)


def is_weekend(days: np.ndarray) -> np.ndarray:
    """Saturday and Sunday."""
    return weekday(days) >= 5


def days_after_easter(days: np.ndarray) -> np.ndarray:
    """From Western Easter Sunday of the same year. Earlier days are negative."""
    years, which = np.unique(1970 + months_since_1970(days) // 12, return_inverse=True)
    sundays = np.array([easter(int(year)) for year in years.clip(1, 9999)], "M8[D]")
    return np.floor(days) - sundays.astype(np.int64)[which]


# A stored model lists the parts that it reads by these names.
DATE_PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "weekday": weekday,
    "month": month,
    "hour": hour,
    "day_of_month": day_of_month,
    "days_left_in_month": days_left_in_month,
}


def months_since_1970(days: np.ndarray) -> np.ndarray:
    """The month that each day lies in. A missing day gets an arbitrary one."""
    return np.nan_to_num(np.floor(days)).astype("M8[D]").astype("M8[M]").astype(np.int64)


def first_days(months: np.ndarray) -> np.ndarray:
    """The first day of each of these months since 1970."""
    return months.astype("M8[M]").astype("M8[D]").astype(np.int64)
