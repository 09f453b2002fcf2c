"""The table that trees learn from: for each query, what was known of its series at the origin.

Every lag goes through `_mean_until`, which reads no step after the origin.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hetk_cli.auto.forecast.covariates import Number
from hetk_cli.auto.forecast.panel import Panel
from hetk_cli.auto.forecast.scaling import Scaling
from hetk_cli.auto.forecast.structure import Structure
from hetk_cli.calendars import date_parts
from hetk_cli.calendars.holidays import Holidays
from hetk_cli.encoding.history import History, Queries
from hetk_cli.encoding.rows import Rows
from hetk_cli.models.naive import a_season_back

_SEASONS_AVERAGED = 4
_MOST_DRIVERS = 3


@dataclass(frozen=True, eq=False)
class Lags:
    """Values are in their series' unit, and count from its mean over the season up to the origin.

    Without a season, `window` steps stand in for one. The `drivers` are the strongest of the other
    columns, such as a price. `driver_values` has each one's standardised values by cell.
    """

    history: History
    scaling: Scaling
    seasons: tuple[int, ...]
    window: int
    has_years: bool
    holidays: Holidays | None
    drivers: tuple[Number, ...]
    driver_values: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, structure: Structure, panel: Panel) -> "Lags":
        """With the scaling, the seasons and the covariates that this structure has."""
        seasons = panel.history.seasons or tuple(filter(None, [structure.terms.cycle]))
        drivers = structure.covariates.numbers[:_MOST_DRIVERS]
        by_row = (np.append(driver.standardised(panel.raw), np.nan) for driver in drivers)
        return cls(
            history=panel.history,
            scaling=structure.scaling,
            seasons=seasons,
            window=max(seasons, default=_SEASONS_AVERAGED),
            has_years=structure.terms.has_years,
            holidays=structure.terms.holidays,
            drivers=drivers,
            driver_values=tuple(values[panel.rows].astype(np.float32) for values in by_row),
        )

    def levels(self, queries: Queries) -> np.ndarray:
        """The scaled level that each query's values count from."""
        recent = self._mean_until(queries, queries.origins, self.window)
        overall = self._mean_until(queries, queries.origins, self.history.span)
        return np.nan_to_num(np.where(np.isnan(recent), overall, recent))

    def table(self, raw: Rows, queries: Queries, structural: np.ndarray) -> Rows:
        """The rows' own columns, with lags and the calendar in place of their time.

        `structural` has a forecast of each row, in the target's units.
        """
        levels = self.levels(queries)
        expected = self.scaling.scaled(structural, queries.series) - levels
        added = [
            queries.horizons,
            expected,
            self.scaling.centres[queries.series],
            *self._of_the_past(queries, levels, expected),
            *self._of_the_drivers(raw, queries),
            *self._of_the_calendar(queries.steps),
        ]
        return self._in_place_of_time(raw, added)

    def table_without_past(self, raw: Rows, queries: Queries) -> Rows:
        """As `table`, with the step itself and no lags."""
        added = [queries.steps, *self._of_the_calendar(queries.steps)]
        return self._in_place_of_time(raw, added)

    def _in_place_of_time(self, raw: Rows, added: list[np.ndarray]) -> Rows:
        layout = raw.layout
        own = [k for k, name in enumerate(layout.numbers) if name != self.history.timeline.clock]
        names = (*(layout.numbers[k] for k in own), *(f"lag {k}" for k in range(len(added))))
        return replace(
            raw,
            numbers=np.column_stack([raw.numbers[:, own], *added]),
            layout=replace(
                layout, numbers=names, dates=tuple(n for n in layout.dates if n in names)
            ),
        )

    def _of_the_past(
        self, queries: Queries, levels: np.ndarray, expected: np.ndarray
    ) -> Iterator[np.ndarray]:
        origins = queries.origins
        yield self._value_at(queries, origins) - levels
        for windows in _SEASONS_AVERAGED, _SEASONS_AVERAGED**2:
            yield self._mean_until(queries, origins, windows * self.window) - levels
        for season in self.seasons:
            latest = a_season_back(queries, season)
            earlier = latest - season * np.arange(_SEASONS_AVERAGED)[:, None]
            values = np.array([self._value_at(queries, steps) for steps in earlier]) - levels
            with np.errstate(invalid="ignore"):
                mean = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
            yield from (values[0], values[0] - expected, mean, mean - expected)

        spacing = self.history.timeline.spacing
        if spacing.is_dated and spacing.length <= 1 and self.has_years:
            # How the same weekday a year ago stood out from its neighbours, and from its level.
            week = max(spacing.seasons, default=1)
            year_ago = a_season_back(queries, 52 * week)
            then = self._value_at(queries, year_ago)
            alike = [self._value_at(queries, year_ago + k * week) for k in (-3, -2, 2, 3)]
            yield then - np.mean(alike, axis=0)
            level_then = self._mean_until(queries, year_ago - queries.horizons, self.window)
            yield then - level_then
            yield then - level_then - expected

    def _of_the_drivers(self, raw: Rows, queries: Queries) -> Iterator[np.ndarray]:
        """How far each has moved: from its mean up to the origin, and since the same point."""
        shortest = min(self.seasons, default=1)
        alike = a_season_back(queries, shortest)
        for position, driver in enumerate(self.drivers, start=1):
            now = driver.standardised(raw)
            yield now - self._mean_until(queries, queries.origins, self.window, of=position)
            yield now - self._mean_until(queries, alike, 1, of=position)
            yield self._mean_until(queries, queries.origins, shortest, of=position)

    def _of_the_calendar(self, steps: np.ndarray) -> Iterator[np.ndarray]:
        timeline = self.history.timeline
        if not timeline.spacing.is_dated:
            yield from (steps % season for season in self.seasons)
            return
        days = timeline.local_days(steps)
        if self.has_years:  # or else a date would only tell how late it is
            yield from (date_parts.day_of_year(days), date_parts.day_of_month(days))
        if timeline.spacing.length <= 1:
            yield date_parts.weekday(days)
            if self.holidays:
                yield self.holidays.days_after(days)
        if timeline.spacing.length < 1:
            yield date_parts.hour(days)

    def _value_at(self, queries: Queries, steps: np.ndarray) -> np.ndarray:
        return self._mean_until(queries, steps, 1)

    def _mean_until(
        self, queries: Queries, ends: np.ndarray, length: int, of: int = 0
    ) -> np.ndarray:
        """Of the `length` steps up to each of the `ends`, or NaN if none of those is known.

        It is `of` the target, at 0, or else of one of the drivers, from 1.
        """
        history = self.history
        series = queries.series
        lowest = history.firsts[series]
        highest = np.minimum(history.lasts[series], queries.origins)
        offsets = history.bounds[:-1][series] - lowest
        stops = offsets + np.clip(ends + 1, lowest, np.maximum(highest + 1, lowest))
        starts = np.minimum(offsets + np.maximum(ends + 1 - length, lowest), stops)
        sums, counts = self._running_totals[of]
        with np.errstate(invalid="ignore", divide="ignore"):
            return (sums[stops] - sums[starts]) / (counts[stops] - counts[starts])

    @cached_property
    def _running_totals(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For the scaled target and each driver: the sum before each cell, and the count."""
        scaled = self.scaling.scaled(self.history.values, self.history.cell_series)
        return [
            (
                np.append(0, np.nancumsum(each, dtype=float)),
                np.append(0, np.cumsum(~np.isnan(each))),
            )
            for each in (scaled, *self.driver_values)
        ]
