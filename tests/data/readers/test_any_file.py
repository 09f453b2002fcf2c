"""Any bytes give a table or an `InputError`, and any table reads back from any layout."""

import csv
import gzip
import io
from datetime import date, datetime
from unicodedata import normalize

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.dates import read_dates
from hetk_cli.data.columns.numbers import read_numbers
from hetk_cli.errors import InputError

many = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])

STARTS = [
    *(b"", b"a,b\n", b"a b c\n", b"sep=;\n", b"1 1:2\n", b"\xff\xfe", b"\x1f\x8b", b"PK\x03\x04"),
    b"@relation r\n@attribute a {x,y}\n@attribute d date 'yyyy-MM'\n@data\n",
    b"@relation r\n@attribute ",
]
PIECES = [*",;\t \n\n\n\"'\\%{}:?-.\0é", "\r", "1", "25", "1e999", "x", "NA", "Total", "1/2/24"]
PIECES += ["date ", "real", "yyyy", "\n@data\n", "Jan"]
near_tables = st.lists(st.sampled_from(PIECES), max_size=30).map(
    lambda each: "".join(each).encode()
)

words = st.text(st.sampled_from("ab é,;|\t\"'\\%{}\n"), max_size=8).map(lambda text: f"w{text}w")
numbers = st.floats(-1e9, 1e9).map(lambda number: round(number, 2))
days = st.dates(date(1900, 1, 1), date(2200, 1, 1))
tables = st.lists(st.tuples(words, numbers, days), min_size=1, max_size=5)


@settings(many, max_examples=200)
@given(st.sampled_from(STARTS), near_tables | st.binary(max_size=40), st.sampled_from([None, 0, 1]))
def test_any_bytes_give_a_table_or_an_input_error(read, start, rest, header_row):
    try:
        frame = read(start + rest, header_row=header_row)
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert not frame.empty


def assert_read_back(frame, rows):
    assert list(frame) == ["word", "amount", "day"]
    expected = [[normalize("NFC", w), n, pd.Timestamp(d)] for w, n, d in rows]
    assert frame.to_numpy().tolist() == expected


@many
@given(
    rows=tables,
    separator=st.sampled_from(",;\t| "),
    quoting=st.sampled_from([csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    charset=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Loans\n\n"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_delimited_text_reads_back(
    read, save, rows, separator, quoting, line_end, charset, title, pack
):
    if separator == " ":  # between aligned columns, a line's ends are padding
        rows = [(word.replace("\n", "").replace("\t", ""), *rest) for word, *rest in rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([("word", "amount", "day"), *rows])
    assert_read_back(read(save(pack((title + text.getvalue()).encode(charset)), "t.txt")), rows)


@many
@given(
    tables, st.sampled_from(["{},{},{}", "{} , {} , {} % note", "{} {}\t{}", "{{0 {},1 {},2 {}}}"])
)
def test_arff_reads_back(read, rows, layout):
    escapes = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n"})
    lines = [layout.format(f"'{word.translate(escapes)}'", *rest) for word, *rest in rows]
    header = "@attribute word string\n@attribute amount real\n@attribute day date yyyy-MM-dd\n"
    assert_read_back(read(f"@relation r\n{header}@data\n" + "\n".join(lines)), rows)


@many
@given(numbers, st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["{}", "${}", "{} €"]))
def test_numbers_read_back(number, marks, layout):
    text = layout.format(f"{number:,.2f}".translate(str.maketrans(",.", marks)))
    assert read_numbers(Cells(pd.Series([text]))).values[marks[1]][0] == number


@pytest.mark.parametrize(
    ("layout", "order"),
    [
        ("%Y-%m-%dT%H:%M:%S", "dmy"),
        ("%d.%m.%Y %H:%M:%S", "dmy"),
        ("%m/%d/%y %I:%M:%S %p", "mdy"),
        ("%a, %d %b %Y %H:%M:%S GMT", "mdy"),
        ("%B %d, %Y %H:%M:%S", "dmy"),
    ],
)
@given(st.datetimes(datetime(1969, 1, 1), datetime(2068, 12, 31)))
def test_dates_read_back(layout, order, moment):
    values = read_dates(Cells(pd.Series([moment.strftime(layout)]))).values
    assert values[order][0] == moment.replace(microsecond=0)
