"""A table gives the same cells however it was saved, or else a message that names the cause."""

import gzip
import unicodedata
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from hetk_cli.data import limits
from hetk_cli.errors import InputError

CLEAN = """city,amount,opened,paid
Zürich,1234.5,2024-01-15,true
"Paris, TX",-0.25,2024-02-03,false
Köln,,2023-12-28,true
,17,,false
"""
EXPECTED = pd.DataFrame(
    {
        "city": pd.Categorical(["Zürich", "Paris, TX", "Köln", None]),
        "amount": [1234.5, -0.25, np.nan, 17],
        "opened": np.array(["2024-01-15", "2024-02-03", "2023-12-28", "NaT"], "M8[us]"),
        "paid": pd.Categorical(["True", "False", "True", "False"]),
    }
)
GERMAN = """city;amount;opened;paid
Zürich;1.234,5;15.01.2024;TRUE
Paris, TX;-0,25;03.02.2024;FALSE
Köln;;28.12.2023;TRUE
;17;;FALSE
"""
ARFF = """% A comment
@RELATION loans
@attribute city {Zürich, 'Paris, TX',
   Köln}
@attribute 'amount'\tREAL % in francs, 100% exact
@attribute opened date "dd/MM/yyyy"
@attribute paid {true,false}
@data
Zürich, 1234.5, 15/01/2024, true % the first
"Paris, TX",-0.25,'03/02/2024',false

Köln,?,28/12/2023,true
?,17,?,false
"""
VARIANTS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "german": GERMAN,
    "tabs": GERMAN.replace(";", "\t"),
    "pipes": GERMAN.replace(";", "|"),
    "excel's hint": "sep=;\n" + GERMAN,
    "spaces": CLEAN.replace(",", " , ").replace("Paris ,", "Paris,").replace(",  ", ", "),
    "title": "Loans of 2024\n\n" + CLEAN,
    "padded details": "Exported by,Ann,,\nOn,2024-05-01,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("Köln", "\n  \n,,,\nKöln") + ",,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("Köln", "city,amount,opened,paid\nKöln"),
    "total": CLEAN + "Total,1251.25,,\n",
    "arff": ARFF,
    "arff gzip crlf": gzip.compress(ARFF.replace("\n", "\r\n").encode("utf-8-sig")),
}


def assert_expected(frame):
    assert_frame_equal(frame, EXPECTED, check_categorical=False)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variants_equal_the_clean_file(read, variant):
    assert_expected(read(VARIANTS[variant]))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_binary_formats_equal_the_clean_file(read, tmp_path, suffix):
    frame = EXPECTED.assign(paid=EXPECTED.paid == "True").set_axis([101, 105, 42, 76])
    path = tmp_path / f"table.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_excel(path, index=False)
    assert_expected(read(path))


def test_utf8_that_is_unlike_prose_is_not_garbled(read):
    assert read("a,b\nÜ,<=50K\n$a_$,œuvre\nÜ,$a_$\n").a.tolist() == ["Ü", "$a_$", "Ü"]


def test_charset_flag(read):
    assert read("a,b\nŁódź,1\n".encode("cp1250"), charset="cp1250").a.tolist() == ["Łódź"]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b\n1,2\n3,4,5,6,7\n6,7\n", {}, "Row 3 has 5 field"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "Row 2 .* quote"),
        ("a,a\n1,2\n", {}, "named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", {}, "--header-row 0"),
        ('[{"a": 1, "b": 2}]', {}, "JSON"),
        ("<!DOCTYPE html>\n<p>Sign in, please</p>", {}, "web page"),
        (bytes(range(256)), {}, "--charset"),
        (CLEAN.encode("utf-16-le"), {}, "--charset"),
        (CLEAN.encode("cp1252"), {"charset": "utf-8"}, "--charset"),
        (CLEAN, {"charset": "klingon"}, "no character set"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"header_row": 50}, "--header-row"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "damaged"),
        (b"PAR1 and no more", {}, "damaged"),
        (b"PK\x03\x04 and no more", {}, "workbook"),
        (ARFF.partition("@data")[0], {}, "no @data"),
        (ARFF.replace("REAL", "relational"), {}, "Row 5"),
        (ARFF + "Köln,1\n", {}, "Row 14 has 2 value"),
        (ARFF + "{9 x}\n", {}, "Row 14: a sparse row"),
        (ARFF.replace("28/12", "12/28"), {}, "row 12.*date format"),
    ],
)
def test_bad_files_are_named_with_their_fault(read, content, flags, message):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        read(content, **flags)


def test_a_missing_file_is_bad_input(read, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")


def test_header_rows(read, save):
    headerless = read(save("5.1  a \n4.9 b\n", "iris.data"), header_row=0)
    assert headerless.to_dict("list") == {"column_1": [5.1, 4.9], "column_2": ["a", "b"]}
    assert read("1,5;2,5\n3,5;4,5\n", header_row=0).column_2.tolist() == [2.5, 4.5]
    assert list(read("x,y\na,b\n1,2\n", header_row=2)) == ["a", "b"]
    assert list(read("2019,2020,y\n5,1,a\n7,3,b\n")) == ["2019", "2020", "y"]
    assert list(read(",x\n0,5\n1,7\n")) == ["column_1", "x"]


def test_rows_that_only_resemble_layout_are_kept(read):
    assert len(read("a,y\na,y\nb,n\n")) == 2
    assert len(read("kind,n\nTotal,1\nPartial,2\nTotal,3\n")) == 3
    assert read("x\n1\n\n2\n").x.isna().tolist() == [False, True, False]


def test_arff_keeps_quoted_text_and_fills_sparse_rows(read):
    frame = read(
        "@relation r\n@attribute c {'a,b', ' c', d} % note\n@attribute x numeric\n"
        "@attribute t date\n@attribute s string\n@data\n"
        "' c',1,2024-01-15T10:30:00,'it\\'s 5%'\n  d  ,2,?,7\n{1 3, 3 'p, q'}\n{0 ' c'}\n"
    )
    assert frame.c.tolist() == [" c", "d", "a,b", " c"]
    assert frame.x.tolist() == [1, 2, 3, 0]
    assert frame.t[0] == pd.Timestamp("2024-01-15 10:30")
    assert frame.s.tolist()[:3] == ["it's 5%", "7", "p, q"]


def test_parquet_types(read, tmp_path):
    pd.DataFrame(
        {
            "price": [Decimal("1.250"), None],
            "day": [date(2024, 1, 2), None],
            "zoned": pd.to_datetime(["2024-01-02 01:00+01:00", None]),
            "code": pd.Categorical(["1", "2"]),
            "id": pd.array([2**60 + 1, None], "Int64"),
            "tags": [[1], [2, 3]],
        }
    ).to_parquet(path := tmp_path / "table.parquet")
    with pytest.raises(InputError, match="'tags' holds lists"):
        read(path)
    row = read(path, drop=["tags"], categorical=["id"]).iloc[0].tolist()
    assert row == [1.25, *[pd.Timestamp("2024-01-02")] * 2, "1", str(2**60 + 1)]


def test_sheets_are_chosen_and_rows_numbered_as_on_screen(read, tmp_path):
    data = [[], [None, "Title"], [None, "x", "c"], [None, 1.234, "a"], [None, "12,5", 7]]
    path = workbook(tmp_path / "b.xlsx", Notes=[["Read me"]], Data=data, More=[["z"], [1]])
    assert read(path).to_dict("list") == {"x": [1.234, 12.5], "c": ["a", "7"]}
    assert list(read(path, sheet="more")) == list(read(path, sheet="3")) == ["z"]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(path, sheet="Dta")
    with pytest.raises(InputError, match="'c', row 4"):
        read(path, numeric=["c"])


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("limit", "value", "unit"),
    [
        ("MAX_BYTES", 4000, "bytes"),
        ("MAX_ROWS", 150, "rows"),
        ("MAX_COLUMNS", 2, "columns"),
        ("MAX_CELLS", 500, "cells"),
    ],
)
def test_limits(read, tmp_path, monkeypatch, suffix, limit, value, unit):
    frame = pd.DataFrame({"a": range(200), "b": "long text " * 5, "c": 0.5})
    path = tmp_path / f"table.{suffix}"
    write = {"parquet": frame.to_parquet, "xlsx": frame.to_excel}.get(suffix, frame.to_csv)
    write(path, index=False)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"limit of {value:,} {unit}"):
        read(path)


def test_an_endless_line_is_refused(read):
    with pytest.raises(InputError, match="A line is over the limit"):
        read(gzip.compress(b"a" * limits.MAX_LINE, 1))


def test_a_stray_cell_far_out_in_a_sheet_is_refused(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["NTP1048576"] = "x", 1
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="over the limit"):
        read(path)
