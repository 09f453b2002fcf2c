"""Spacings are found from times as people keep them, and go on as pandas' calendars do."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli.calendars.holidays import Holidays
from hetk_cli.data.roles.series import TimedRows, as_numbers, find_timeline
from hetk_cli.errors import InputError


def timeline_of(times, keys=(), horizon=None, notes=None, **codes):
    times = pd.Series(times)
    rows = TimedRows(
        clock="date",
        times=as_numbers(times),
        is_dated=times.dtype.kind == "M",
        zones=(),
        codes=codes,
        cell=lambda name, row: str(times[row] if name == "date" else codes[name][row]),
    )
    return find_timeline(rows, keys=keys, horizon=horizon, notes=[] if notes is None else notes)


@pytest.mark.parametrize(
    ("frequency", "count", "seasons"),
    [
        ("15min", 3000, (96, 672)),
        ("h", 600, (24, 168)),
        ("bh", 300, (8, 40)),
        ("D", 60, (7,)),
        ("B", 60, (5,)),
        ("W-FRI", 60, (52,)),
        ("28D", 60, (13,)),
        ("MS", 40, (12,)),
        ("ME", 40, (12,)),
        ("BME", 40, (12,)),
        ("BMS", 40, (12,)),
        ("QS", 30, (4,)),
        ("QE-NOV", 30, (4,)),
        ("YE", 30, ()),
    ],
)
def test_the_next_periods_are_those_of_pandas(frequency, count, seasons):
    dates = pd.date_range(
        "2015-01-05 09:00" if frequency == "bh" else "2015-01-05",
        periods=count + 14,
        freq=frequency,
    )
    with_gaps = dates[:count].delete([3, 11])
    timeline = timeline_of(with_gaps)
    assert timeline.spacing.seasons == seasons
    steps = timeline.steps(as_numbers(pd.Series(dates)))
    assert (np.diff(steps) == 1).all()
    np.testing.assert_allclose(timeline.times(steps), as_numbers(pd.Series(dates)), atol=1e-7)


def test_a_clock_that_jitters_keeps_its_spacing():
    seconds = np.random.default_rng(0).integers(-20, 20, 500)
    times = pd.date_range("2024-01-01", periods=500, freq="10min") + pd.to_timedelta(seconds, "s")
    timeline = timeline_of(times)
    assert timeline.spacing.period == "10 minutes"
    assert (np.diff(timeline.steps(as_numbers(pd.Series(times)))) == 1).all()


def test_years_with_fractions_have_a_season():
    assert timeline_of((1949 + np.arange(60) / 12).round(3)).spacing.seasons == (12,)


def test_irregular_times_are_no_series_unless_declared_and_then_an_error():
    times = np.random.default_rng(0).uniform(0, 100, 300)
    assert timeline_of(times) is None
    with pytest.raises(InputError, match="no regular spacing"):
        timeline_of(times, horizon=3)


def test_the_columns_that_name_the_series_are_found():
    days, shop, item = np.indices((30, 3, 4)).reshape(3, -1)
    timeline = timeline_of(days, shop=shop, item=item, weekday=days % 7)
    assert set(timeline.keys) == {"shop", "item"}
    assert timeline_of(days, shop=shop) is None


def test_many_rows_for_one_moment_are_an_error_and_a_few_are_noted():
    days, shop = np.indices((100, 2)).reshape(2, -1)
    with pytest.raises(InputError, match="Add the column that tells them apart"):
        timeline_of(np.tile(days, 2), keys=["shop"], shop=np.tile(shop, 2))
    notes = []
    timeline_of(np.append(days, 7), keys=["shop"], notes=notes, shop=np.append(shop, 1))
    assert "such as 1, 7" in notes[-1]


def test_holidays_are_those_of_their_place_and_reach_into_the_future():
    days = as_numbers(pd.Series(pd.to_datetime(["2020-01-06", "2040-07-04", "2040-07-06"])))
    assert Holidays.of("US", days[:1]).days_after(days).tolist() == [5, 0, 2]
    assert Holidays.of("de-by", days[:1]).falls_on(days[:1])
    assert not Holidays.of("DE", days[:1]).falls_on(days[:1])
    with pytest.raises(InputError, match="such as US or GB"):
        Holidays.of("Narnia", days)
    with pytest.raises(InputError, match="no holidays for the region"):
        Holidays.of("DE-XY", days)
