"""Public holidays. A model stores their dates, so a newer `holidays` package changes no answer."""

import warnings
from dataclasses import dataclass

import numpy as np

from hetk_cli.calendars.date_parts import months_since_1970
from hetk_cli.errors import InputError, suggestion

_YEARS_AHEAD = 30
_MOST_YEARS_BACK = 150
_FAR = 7  # days from a holiday, beyond which a day is an ordinary one


@dataclass(frozen=True, eq=False)
class Holidays:
    """The sorted `days` on which a `place` has one. Days of one holiday share their `kinds`."""

    place: str
    days: np.ndarray
    kinds: np.ndarray

    @classmethod
    def of(cls, place: str, dates: np.ndarray) -> "Holidays":
        """From the first of these dates until long after the last. A place is as US or DE-BY."""
        import holidays

        country, _, region = place.strip().partition("-")
        first, last = 1970 + months_since_1970(np.array([np.nanmin(dates), np.nanmax(dates)])) // 12
        years = range(max(first - 1, last - _MOST_YEARS_BACK), last + _YEARS_AHEAD)
        known = holidays.list_supported_countries()
        if (country := country.upper()) not in known:
            raise InputError(
                f"There are no holidays for '{place}'. Give a country's code, such as US or GB; or "
                "with a region's, as in DE-BY."
            )
        regions = {each.upper(): each for each in known[country]}
        if region and region.upper() not in regions:
            hint = suggestion(region, known[country]) if regions else "Give the country alone."
            raise InputError(f"There are no holidays for the region '{region}'. {hint}")
        with warnings.catch_warnings(action="ignore"):  # of years for which it has no lunar dates
            found = holidays.country_holidays(country, regions.get(region.upper()), years=years)

        dated = sorted(found.items())
        names = [name.partition(" (")[0] for _, name in dated]  # without "(observed)"
        return cls(
            place=place,
            days=np.array([day for day, _ in dated], "M8[D]").astype(np.int64),
            kinds=np.unique(names, return_inverse=True)[1],
        )

    def falls_on(self, days: np.ndarray) -> np.ndarray:
        """Whether each day is a holiday."""
        return np.isin(np.floor(days), self.days)

    def days_after(self, days: np.ndarray) -> np.ndarray:
        """From the nearest holiday: 0 on it, and negative before it. Far from any, it is 7."""
        whole = np.floor(days)
        bounded = np.concatenate([[-np.inf], self.days, [np.inf]])
        following = np.minimum(bounded.searchsorted(whole), len(bounded) - 1)
        since = whole - bounded[following - 1]
        until = bounded[following] - whole
        after = np.where(since < until, since, -until)
        return np.where(np.abs(after) >= _FAR, _FAR, after)
