"""Which type a column gets, and what its cells become."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.columns.levels import level_text
from hetk_cli.errors import InputError

HUNDREDS = [str(each) for each in range(100, 400)]


def cells(values):
    return [None if pd.isna(each) else each for each in values]


@pytest.fixture
def column(read):
    """One column of a semicolon-separated file, typed."""
    return lambda texts, **flags: read("x;k\n" + "".join(f"{t};k\n" for t in texts), **flags).x


def test_na_is_a_level_among_text_and_missing_among_numbers(read):
    frame = read("country,garage,height\nNA,None,1.5\nNC,Attached,NA\n,?,2\n")
    assert cells(frame.country) == ["NA", "NC", None]
    assert cells(frame.garage) == ["None", "Attached", None]
    assert cells(frame.height) == [1.5, None, 2]


def test_leading_zeros_make_codes(read):
    content = "zip,x\n02134,0\n2134,0.5\n10001,10\n"
    assert read(content).to_dict("list") == {"zip": ["02134", "2134", "10001"], "x": [0, 0.5, 10]}
    assert read(content, numeric=["zip"]).zip.tolist() == [2134, 2134, 10001]


@pytest.mark.parametrize(
    "texts",
    [
        ["1", "2", "x"],
        ["1", "2", "3"] * 20 + ["4+"],
        ["1.2.10", "2.1.11"],
        ["2000-01", "2001-02"],
        ["+", "-"],
        ["12345678901234567891", "12345678901234567892"],
        ["$0 - $24", "$25 - $49"],
    ],
)
def test_text_that_resembles_numbers_or_dates_stays_text(column, texts):
    assert column(texts).tolist() == texts


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u00a0234,5", "2 000", "3'000"], [1234.5, 2000, 3000]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["−3", "(4.5)", "5-", "+6", "1E3", ".5"], [-3, -4.5, -5, 6, 1000, 0.5]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.5%", "50 %"], [0.125, 0.5]),
        (["1", "#DIV/0!", "null"], [1, None, None]),
    ],
)
def test_numbers_as_people_write_them(column, texts, expected):
    assert cells(column(texts)) == expected


@pytest.mark.parametrize(("stray", "value"), [("n/a", None), ("-", None), ("12,5", 12.5)])
def test_a_stray_cell_among_hundreds_of_numbers_is_read(column, stray, value):
    assert cells(column([*HUNDREDS, stray])) == [*range(100, 400), value]


@pytest.mark.parametrize(
    ("form", "stray"),
    [("{}", "inf"), ("{}", "abc"), ("{}", "1e999"), ("{}.5", "12,5"), ("${}", "€5")],
)
def test_or_else_it_is_named(column, form, stray):
    with pytest.raises(InputError, match=f"'x', row 302: '{stray}'"):
        column([*map(form.format, HUNDREDS), stray])


def test_one_comma_does_not_turn_hundreds_of_fractions_into_thousands(read):
    with pytest.raises(InputError, match="'12,5'"):
        read("x\tk\n" + "".join(f"1.{each}\tk\n" for each in HUNDREDS) + "12,5\tk\n")


def test_an_ambiguous_number_is_settled_by_flag_neighbour_or_format(read, column):
    with pytest.raises(InputError, match=r"row 2: '1\.234'.*--decimal"):
        column(["1.234", "7"])
    assert column(["1.234"], decimal=",").tolist() == [1234]
    assert column(["1.234"], decimal=".").tolist() == [1.234]
    assert read("x;y\n1.234;0,5\n").x.tolist() == [1234]
    assert read("x,y\n1.234,7\n").x.tolist() == [1.234]


@pytest.mark.parametrize("content", ['x,y\n"1,234",7\n', "x\ty\n1,234\t7\n"])
def test_a_comma_before_three_digits_is_never_guessed(read, content):
    with pytest.raises(InputError, match="--decimal"):
        read(content)


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31 Jan 2024",
        "31-JAN-24",
        "January 31st, 2024",
        "Wed, 31 Jan 2024",
        "2024-01-31T00:00:00.000Z",
        "1/31/2024 12:00 AM",
        "2024-01-30 18:30-05:30",
    ],
)
def test_date_spellings(column, text):
    assert cells(column([text, "NA"])) == [pd.Timestamp("2024-01-31"), None]


def test_time_of_day(column):
    assert column(["2024-01-31 1:02:03.5 PM"])[0] == pd.Timestamp("2024-01-31 13:02:03.5")


def test_an_ambiguous_date_is_settled_by_flag_or_other_dates(read, column):
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order"):
        column(["01/02/2024"])
    assert column(["01/02/2024"], date_order="mdy")[0].month == 1
    assert column(["01/02/2024", "13/02/2024"])[0].month == 2
    assert read("x,y\n01/02/2024,12/25/2024\n").x[0].month == 1


@pytest.mark.parametrize("stray", ["30/02/2024", "soon", "02/13/2024"])
def test_a_bad_date_is_named(column, stray):
    with pytest.raises(InputError, match=f"row 11: '{stray}'"):
        column(["13/02/2024"] * 9 + [stray])


def test_seventy_thousand_levels_stay_distinct(column):
    levels = [f"v{each}" for each in range(70_000)]
    assert column(levels).tolist() == levels


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("dtype", [object, "string", "string[python]", "category"])
def test_levels_do_not_depend_on_dtype(dtype, missing):
    levels = level_text(pd.Series(["B", " a", missing], [7, 3, 5], dtype))
    assert cells(levels) == ["B", " a", None]
    assert levels.cat.categories.tolist() == [" a", "B"]
    assert levels.index.tolist() == [7, 3, 5]


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([1, 2], int, ["1", "2"]),
        ([1, None], "Int64", ["1", None]),
        ([1.0, 0.1, None], "float32", ["1", "0.1", None]),
        ([1.0, 2.5, None], "category", ["1", "2.5", None]),
        ([True, None], "boolean", ["True", None]),
        ([1, 1.0, "1", True, None], object, ["1", "1", "1", "True", None]),
        (["2024-01-02", None], "M8[s]", ["2024-01-02", None]),
        ([None], object, [None]),
        ([], object, []),
    ],
)
def test_level_spellings(values, dtype, expected):
    assert cells(level_text(pd.Series(values, dtype=dtype))) == expected
