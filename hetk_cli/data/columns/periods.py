"""Months, quarters and ISO weeks, which stand for their first day: 2024-03, Q1 2024, 2024-W09."""

import re
from datetime import date

_NAMES = "january february march april may june july august september october november december"
MONTHS = [name[:3] for name in _NAMES.split()]
_YEAR, _NUMBER = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])"
_NAME = rf"(?:{'|'.join([*_NAMES.split(), *MONTHS, 'sept'])})\.?"
PERIOD = (
    rf"{_YEAR}(?:[-/m]{_NUMBER}|[-/ ]?(?:q[1-4]|w(?:[0-4]\d|5[0-3])|{_NAME}))"
    rf"|(?:{_NUMBER}[-/]|q[1-4][-/ ]|{_NAME},?[-/ ]?){_YEAR}"
)


def first_day(period: str) -> date:
    """Raises `ValueError` for a week that its year lacks."""
    parts = re.findall(r"[a-z]+|\d+", period.lower())
    year = next(int(part) for part in parts if len(part) == 4 and part.isdigit())
    match [part for part in parts if part != str(year)]:
        case ["w", week]:
            return date.fromisocalendar(year, int(week), 1)
        case ["q", quarter]:
            return date(year, 3 * int(quarter) - 2, 1)
        case [*_, month] if month.isdigit():
            return date(year, int(month), 1)
        case others:
            return date(year, MONTHS.index(others[0][:3]) + 1, 1)
