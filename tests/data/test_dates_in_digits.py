"""Dates that look like numbers, two-digit years, and days that a spreadsheet swapped."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.batches import read_batches, read_whole, typed_frame
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

ROWS = 150
RNG = np.random.default_rng(0)
DAYS = pd.Timestamp("2019-06-01") + pd.to_timedelta(RNG.integers(0, 1500, ROWS), "D")
HOURS = DAYS + pd.to_timedelta(RNG.integers(0, 24, ROWS), "h")
MINUTES = HOURS + pd.to_timedelta(RNG.integers(0, 60, ROWS), "min")
SECONDS = MINUTES + pd.to_timedelta(RNG.integers(0, 60, ROWS), "s")
Y = RNG.normal(size=ROWS).round(3)
THIS_YEAR = date.today().year


def csv(cells, name="when"):
    return pd.DataFrame({name: cells, "y": Y[: len(cells)]}).to_csv(index=False)


def assert_same(values, expected):
    np.testing.assert_array_equal(np.asarray(values, "M8[us]"), np.asarray(expected, "M8[us]"))


def between(first_year, last_year):
    return pd.date_range(f"{first_year}-02-13", f"{last_year}-11-25", ROWS).normalize()


def since(epoch, instants, unit):
    return (instants - pd.Timestamp(epoch)) / pd.Timedelta(1, unit)


@pytest.mark.parametrize(
    ("instants", "layout"),
    [
        (DAYS, "%Y%m%d"),
        (DAYS, "%Y%m%d.0"),
        (HOURS, "%Y%m%d%H"),
        (MINUTES, "%Y%m%d%H%M"),
        (SECONDS, "%Y%m%d%H%M%S"),
        (SECONDS, "%Y%m%dT%H%M%SZ"),
        (SECONDS, "%Y%m%d_%H%M%S"),
        (MINUTES, "%Y%m%d %H%M"),
        (SECONDS, "%Y%m%d %H:%M:%S"),
        (DAYS, "%d%m%Y"),
        (DAYS, "%m%d%Y"),
        (DAYS.to_period("M").to_timestamp(), "%Y%m"),
        (DAYS, "%y-%m-%d"),
    ],
)
def test_digits_that_are_all_dates_need_no_flag(read, save, instants, layout):
    cells = instants.strftime(layout)
    table = read(csv(cells), target="y")
    assert_same(table.features.when, instants)
    one_row, _ = read_whole(save(csv(cells[:1]), "new.csv"), table.columns, ReadOptions())
    assert_same(one_row.when, instants[:1])


SERIALS = since("1899-12-30", DAYS, "D").astype(int)


@pytest.mark.parametrize(
    ("instants", "cells"),
    [
        (DAYS, SERIALS),
        (MINUTES, since("1899-12-30", MINUTES, "D").to_numpy().round(6)),
        (SECONDS, since("1970", SECONDS, "s").astype(int)),
        (SECONDS, since("1970", SECONDS, "ms").astype(int)),
        (DAYS, DAYS.strftime("%y%m%d")),
        (DAYS, DAYS.strftime("%d%m%y").astype(int)),
        (DAYS.to_period("Y").to_timestamp(), DAYS.year),
    ],
)
def test_other_numbers_are_dates_only_when_declared(read, instants, cells):
    assert read(csv(cells)).when.dtype.kind != "M"
    table = read(csv(cells), target="y", date="when")
    assert_same(table.features.when, instants)
    assert_same(typed_frame(pd.DataFrame({"when": cells[:3]}), table.columns).when, instants[:3])


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("n", 20240001 + np.arange(ROWS)),
        ("n", 20240101 + np.arange(ROWS)),
        ("n", RNG.integers(19_000_000, 21_000_000, ROWS)),
        ("n", RNG.integers(190_000, 210_000, ROWS)),
        ("student_id", DAYS.strftime("%Y%m%d").astype(int)),
        ("amount", DAYS.strftime("%Y%m%d").astype(int)),
    ],
)
def test_ids_and_amounts_stay_numbers(read, name, numbers):
    assert read(csv(numbers, name))[name].tolist() == list(numbers)


def test_integers_in_parquet_and_in_frames_are_read_as_in_a_file(read, tmp_path):
    frame = pd.DataFrame({"date_key": DAYS.strftime("%Y%m%d").astype(int), "y": Y})
    frame.to_parquet(tmp_path / "t.parquet")
    table = read(tmp_path / "t.parquet", target="y")
    assert_same(table.features.date_key, DAYS)
    for dtype in "int64", "float64", "Int64", "str":
        assert_same(typed_frame(frame.astype({"date_key": dtype}), table.columns).date_key, DAYS)


def test_a_model_of_usual_dates_reads_digits(read):
    columns = read(csv(DAYS), target="y").columns
    assert_same(typed_frame(pd.DataFrame({"when": [20240320]}), columns).when, ["2024-03-20"])


def test_zeros_are_no_date_and_an_impossible_day_is_named(read):
    cells = DAYS.strftime("%Y%m%d").tolist()
    cells[3:5] = "0", "99999999"
    assert np.flatnonzero(read(csv(cells)).when.isna()).tolist() == [3, 4]
    cells[7] = "20230230"
    with pytest.raises(InputError, match=r"row 9: '20230230' is not a date.*--numeric when"):
        read(csv(cells))
    assert read(csv(cells), numeric="when").when[9 - 2] == 20230230


@pytest.mark.parametrize(
    ("cells", "flags"), [(DAYS.strftime("%d%m%Y"), {}), (DAYS.strftime("%d%m%y"), {"date": "when"})]
)
def test_time_follows_the_dates_and_not_their_digits(read, cells, flags):
    table = read(csv(cells), target="y", time="when", **flags)
    assert table.times.tolist() == np.unique(DAYS, return_inverse=True)[1].tolist()


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("when", -85, -18),
        ("when", -75, -60),
        ("when", -95, -30),
        ("when", -104, -20),
        ("when", -40, 0),
        ("when", -5, 8),
        ("when", -10, 30),
        ("when", 1, 6),
        ("maturity", 5, 35),
        ("date_of_birth", -102, -70),
    ],
)
def test_two_digit_years_take_the_century_that_fits(read, save, name, first, last):
    days = between(THIS_YEAR + first, THIS_YEAR + last)
    cells = days.strftime("%d/%m/%y")
    table = read(csv(cells, name), target="y")
    assert_same(table.features[name], days)
    for row in 0, -1:
        new, _ = read_whole(save(csv(cells[[row]], name), "new.csv"), table.columns, ReadOptions())
        assert_same(new[name], days[[row]])


def test_years_that_fill_a_century_stop(read):
    with pytest.raises(InputError, match="four-digit years"):
        read(csv(between(1915, 2025).strftime("%d/%m/%y")))


def test_new_rows_that_lost_their_century_get_that_of_training(read):
    columns = read(csv(between(1935, 2000)), target="y").columns
    assert_same(typed_frame(pd.DataFrame({"when": ["25/12/40"]}), columns).when, ["1940-12-25"])


def as_excel_opens(days):
    """Day-first text, in a spreadsheet that expects the month first."""
    return [
        pd.Timestamp(day.year, day.day, day.month) if day.day <= 12 else day.strftime("%d/%m/%Y")
        for day in days
    ]


@pytest.mark.parametrize("rows_in_a_batch", [20_000, 148])
def test_days_that_excel_swapped_are_swapped_back(read, tmp_path, caplog, rows_in_a_batch):
    pytest.importorskip("openpyxl")
    path = tmp_path / "t.xlsx"
    days = DAYS[np.argsort(-DAYS.day, kind="stable")]  # so the last batch has no text
    pd.DataFrame({"when": as_excel_opens(days), "y": Y}).to_excel(path, index=False)
    table = read(path, target="y")
    assert_same(table.features.when, days)
    assert "swapped back" in caplog.text
    batches = read_batches(path, table.columns, ReadOptions(), rows=rows_in_a_batch)
    assert_same(pd.concat(features for features, _ in batches).when, days)


def test_the_swap_is_undone_in_a_file_that_pandas_wrote_from_the_sheet(read):
    assert_same(read(csv(as_excel_opens(DAYS))).when, DAYS)


def test_too_few_cells_to_prove_a_swap_stop(read):
    with pytest.raises(InputError, match="may have swapped"):
        read(csv(["2024-03-04", "13/04/2024", "2024-05-04"]))


def test_dates_in_two_spellings_are_not_swapped(read):
    cells = np.where(np.arange(ROWS) % 2, DAYS.strftime("%Y-%m-%d"), DAYS.strftime("%d/%m/%Y"))
    assert_same(read(csv(cells)).when, DAYS)
    firsts = pd.date_range("2015-01-01", periods=60, freq="MS")
    assert_same(read(csv([*firsts.strftime("%Y-%m-%d"), "15/03/2020"])).when[:60], firsts)
