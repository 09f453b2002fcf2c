"""The numbers that a date offers beside its own value, each of days since 1970."""

from collections.abc import Callable

import numpy as np

_WEEKDAY_OF_DAY_ZERO = 3  # 1 January 1970 was a Thursday


def weekday(days: np.ndarray) -> np.ndarray:
    """From 0 on Monday."""
    return (np.floor(days) + _WEEKDAY_OF_DAY_ZERO) % 7


def month(days: np.ndarray) -> np.ndarray:
    """From 0 in January."""
    return np.where(np.isnan(days), np.nan, _months(days).astype(np.int64) % 12)


def hour(days: np.ndarray) -> np.ndarray:
    """With its fraction."""
    return (days - np.floor(days)) * 24


def day_of_month(days: np.ndarray) -> np.ndarray:
    """From 0 on the first."""
    return np.floor(days) - _first_days(_months(days))


def days_left_in_month(days: np.ndarray) -> np.ndarray:
    """0 on the last day, whatever the month's length."""
    return _first_days(_months(days) + 1) - 1 - np.floor(days)


# A stored model lists the parts that it reads by these names.
DATE_PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "weekday": weekday,
    "month": month,
    "hour": hour,
    "day_of_month": day_of_month,
    "days_left_in_month": days_left_in_month,
}


def _months(days: np.ndarray) -> np.ndarray:
    """The month that each day lies in. A missing day gets an arbitrary one."""
    return np.nan_to_num(np.floor(days)).astype("M8[D]").astype("M8[M]")


def _first_days(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[D]").astype(np.int64)
