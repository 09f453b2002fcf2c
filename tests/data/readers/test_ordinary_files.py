"""Files as spreadsheets, R, survey tools and databases write them."""

import logging
import os
import threading
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from hetk_cli import load_model, read_table
from hetk_cli.cli.inspect import inspect
from hetk_cli.errors import InputError

PLAIN = "town,age,note\nArden,24,late\nBrill,60,\nCorby,31,\nDunn,45,\nArden,52,new\n"
SHORT = PLAIN.replace(",\n", "\n")
LIBSVM = "# signs\n-1 1:0.5 3:2\n+1 2:-1\n-1 1:1.5\n+1 qid:7 1:1 2:3\n"
SURVEY = [
    "pleased,visits,again",
    '"How pleased\nare you?",How often?,Would you return?',
    '"{""Id"":1}","{""Id"":2}","{""Id"":3}"',
    *(f"{k % 5 + 1},{k % 3 + 1},{k % 2}" for k in range(40)),
]


def logged(caplog, level):
    return [record.getMessage() for record in caplog.records if record.levelno == level]


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("separator", ",;\t")
def test_short_rows_end_in_missing_cells_and_are_counted(read, caplog, separator):
    caplog.set_level(logging.INFO)
    assert read(SHORT.replace(",", separator)).equals(read(PLAIN))
    assert logged(caplog, logging.INFO)[0].startswith("3 row(s) have fewer than 3 fields")
    assert not logged(caplog, logging.WARNING)


def test_decimal_commas_do_not_outvote_the_separator_of_short_rows(read):
    assert read("x;a;b\n1,5;p\n2,5;q;r\n3,5\n4,5;p\n").x.tolist() == [1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SHORT + "Brill,3", "Row 7, the last, looks cut off"),
        (SHORT + "Bri\n", "Row 7, the last, looks cut off"),
        (PLAIN + "Brill,33\n", "Row 7, the last, looks cut off"),
        (PLAIN.replace("31,", "31"), "1 row(s) have fewer than 3 fields, first row 4"),
    ],
)
def test_a_short_row_that_looks_like_damage_draws_a_warning(read, caplog, content, words):
    read(content)
    (warning,) = logged(caplog, logging.WARNING)
    assert words in warning


def test_further_header_rows_are_named_and_can_be_skipped_or_kept(read):
    with pytest.raises(InputError, match="--skip-rows 2"):
        read("\n".join(SURVEY))
    assert read("\n".join(SURVEY), skip_rows=2).equals(read("\n".join(SURVEY[:1] + SURVEY[3:])))
    assert len(read("\n".join(SURVEY), skip_rows=0)) == 42


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\nWhy?,How?,When?\n" + "yes,no,often\nno,yes,never\n" * 20,
        "a,b\n,kg\n" + "p,1\nq,2\n" * 20,
    ],
)
def test_a_less_certain_heading_draws_a_warning(read, caplog, content):
    read(content)
    assert "--skip-rows 1" in caplog.text


def test_placeholders_or_the_header_again_are_no_further_heading(read, caplog):
    assert len(read("a,b,c\nNA,NA,rare\n" + "1,2,p\n3,4,q\n" * 20)) == 41
    assert len(read("width,height\nwidth,height\n" + "1,2\n3,4\n" * 20)) == 40
    assert not logged(caplog, logging.WARNING)


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("names", [["1", "2", "3"], ["Mazda RX4", "Fiat 128", "Valiant"]])
def test_the_row_names_of_r_are_left_out(read, save, separator, names):
    rows = [['"x"', '"town"', '"n"', '"k"']]
    rows += [[f'"{name}"', f"{k}.5", '"Le Mans"', "1", "2"] for k, name in enumerate(names)]
    frame = read(save("".join(separator.join(row) + "\n" for row in rows), "people.txt"))
    assert list(frame) == ["x", "town", "n", "k"]
    assert frame.x.tolist() == [0.5, 1.5, 2.5]


def test_a_header_that_lacks_a_name_is_not_taken_for_row_names(read):
    with pytest.raises(InputError, match="Row 2 has 4 fields"):
        read("a,b,c\n1.5,p,2,x\n2.5,q,3,y\n3.5,q,3,y\n")


def test_a_first_row_of_words_that_recur_is_data(read):
    content = "early,yes,clear\nlate,no,clear\nearly,no,worse\nlate,yes,worse\n" * 3
    with pytest.raises(InputError, match="Row 1 looks like data"):
        read(content)
    assert len(read(content, header_row=0)) == 12
    assert len(read(content, header_row=1)) == 11
    assert list(read("milk,bread,shop\nmilk,,a\n,bread,b\nmilk,bread,a\n"))[:2] == ["milk", "bread"]


@pytest.mark.parametrize(
    ("field", "text"),
    [
        (r'"15\" screen"', '15" screen'),
        (r'"a \"b\""', 'a "b"'),
        ('"C:\\data\\"', "C:\\data\\"),
        ('"say ""hi"" , ok"', 'say "hi" , ok'),
        ('"say ""hi"" , ok"  ', 'say "hi" , ok'),
        ('"two\nlines" ', "two\nlines"),
    ],
)
def test_quoted_text_is_exact(read, field, text):
    assert read(f"item,n\nmouse,1\n{field},2\ncable,3\n").item.tolist() == ["mouse", text, "cable"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.txt", "town \t age\n  Arden\t\t24\nBrill   60\nCorby\t31 \n"),
        ("t.txt", "town\tage\nArden\t\t24\nBrill\t\t60\nCorby\t\t31\n"),
        ("t.csv", "town   age\nArden  24\nBrill  60\nCorby  31\n"),
        ("t.csv", "```csv\ntown,age\nArden,24\nBrill,60\nCorby,31\n```\n"),
        (
            "t.arff",
            "@relation r\n@attribute town string\n@attribute age real\n@data\n"
            "Arden 24\n'Brill'\t60\nCorby   31\n",
        ),
    ],
)
def test_columns_lined_up_or_pasted(read, save, name, content):
    expected = {"town": ["Arden", "Brill", "Corby"], "age": [24, 60, 31]}
    assert read(save(content, name)).to_dict("list") == expected


def test_one_column_of_phrases_is_not_split(read):
    assert read("home town\nNew York\nLe Mans\n")["home town"].tolist() == ["New York", "Le Mans"]


def test_names_in_angle_brackets_are_not_markup(read):
    assert list(read("<DATE>,<OPEN>\n2024-01-31,1.5\n")) == ["<DATE>", "<OPEN>"]
    with pytest.raises(InputError, match="XML"):
        read("<rows>\n<row>1,2</row>\n</rows>\n")


def test_libsvm_brings_its_target_and_omits_zeros(hetk, save):
    frame = read_table(save(LIBSVM, "train.txt"))
    assert list(frame) == ["label", "feature_1", "feature_2", "feature_3"]
    assert frame.to_numpy().tolist() == [
        [-1, 0.5, 0, 2],
        [1, 0, -1, 0],
        [-1, 1.5, 0, 0],
        [1, 1, 3, 0],
    ]
    hetk("fit train.txt --model ridge --out m.hetk")
    save("0 2:-1\n0 1:1.5\n", "new.txt")
    hetk("predict m.hetk new.txt --out p.csv")
    expected = load_model("m.hetk").decision_function(frame.iloc[1:3])
    assert pd.read_csv("p.csv").score.tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="LIBSVM's form"):
        read_table(save(LIBSVM + "1 2:x\n"))


def test_a_zip_archive_is_read_if_it_holds_one_table(read, tmp_path):
    members = {"data/t.csv": PLAIN, "README.txt": "Hello", "__MACOSX/data/._t.csv": "junk"}
    assert read(zipped(tmp_path / "a.zip", **members)).equals(read(PLAIN))
    with pytest.raises(InputError, match=r"data/t\.csv, u\.csv\. Unpack"):
        read(zipped(tmp_path / "b.zip", **members, **{"u.csv": PLAIN}))


def test_a_folder_of_parquet_files_is_one_table(read, tmp_path):
    for part in 10, 2:
        (folder := tmp_path / "t" / f"shop=No%20{part}").mkdir(parents=True)
        pd.DataFrame({"x": [part, part + 1]}).to_parquet(folder / "part.parquet")
    (tmp_path / "t" / "_SUCCESS").touch()
    expected = {"x": [2, 3, 10, 11], "shop": ["No 2", "No 2", "No 10", "No 10"]}
    assert read(tmp_path / "t").to_dict("list") == expected
    pd.DataFrame({"z": [1]}).to_parquet(folder / "stray.parquet")
    with pytest.raises(InputError, match=r"stray\.parquet has other columns"):
        read(tmp_path / "t")


@pytest.mark.parametrize("flags", [[], ["--target", "age"]])
def test_standard_input(flags):
    result = CliRunner().invoke(inspect, ["-", *flags], PLAIN.encode("utf-16"))
    assert result.stdout.startswith("stdin: 5 rows")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[PLAIN], daemon=True).start()
    assert read(pipe).equals(read(PLAIN))


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_is_named_and_the_way_out_works(read, tmp_path, version):
    read(PLAIN)[["town", "age"]].to_stata(path := tmp_path / "t.dta", version=version)
    with pytest.raises(InputError, match=r"Stata.*read_stata\(FILE\)\.to_parquet"):
        read(path)
    pd.read_stata(path).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").age.equals(read(PLAIN).age)


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"$FL2@(#) IBM", "SPSS"),
        (bytes(12) + b"\xc2\xea\x81\x60", "SAS"),
        (b"HEADER RECORD*******LIBRARY", "SAS"),
    ],
)
def test_other_statistics_packages_are_named(read, start, name):
    with pytest.raises(InputError, match=f"{name} file.*read_{name.lower()}"):
        read(start + bytes(100))


def test_parquet_as_impala_writes_it(read, tmp_path):
    table = pa.table(
        {"until": [datetime(9999, 12, 31)], "name": ["Köln".encode()], "raw": [b"\xff"]}
    )
    pq.write_table(table, path := tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert read(path).iloc[0].tolist() == [datetime(9999, 12, 31), "Köln", r"b'\xff'"]


def test_a_merged_cell_fills_its_rows_but_a_merged_title_is_no_header(read, tmp_path):
    book = openpyxl.Workbook()
    for row in ["Sales"], ["region", "a", "b"], ["North", 1, 2], [None, 3, 4], ["South", 5]:
        book.active.append([None, *row])
    for cells in "B1:D1", "B3:B4", "C5:D5":
        book.active.merge_cells(cells)
    book.save(path := tmp_path / "book.xlsx")
    assert read(path).to_numpy().tolist() == [["North", 1, 2], ["North", 3, 4], ["South", 5, 5]]


def test_lists_of_choices_beside_decimal_points_are_categories(read):
    content = 'channels,bmi\n"1,4",20.5\n2,31.25\n"2,3",22\n'
    assert read(content).channels.tolist() == ["1,4", "2", "2,3"]
    assert read(content, numeric=["channels"]).channels.tolist() == [1.4, 2, 2.3]
    assert read('a,b\n"1,4","20,5"\n2,31\n').a.tolist() == [1.4, 2]
    assert read('stars,b\n"3,5",0.5\n"4,5",31\n').stars.tolist() == [3.5, 4.5]


@pytest.mark.parametrize(
    ("content", "marks"),
    [
        ("x,c,y\n-999,-999,1.5\n2.5,a,-999\n-999.000,b,2.5\n3,a,4\n", [-999]),
        ("x;c;y\n-999,0;none;1,5\n2,5;a;none\nnone;b;2,5\n3;a;4\n", ["-999", "none"]),
    ],
)
def test_marks_for_missing_give_the_table_with_empty_cells(read, content, marks):
    empty = read("x,c,y\n,,1.5\n2.5,a,\n,b,2.5\n3,a,4\n", target="y")
    assert read(content, target="y", missing=marks).checksum == empty.checksum


def test_a_mark_is_matched_in_stored_numbers_and_dates(read, tmp_path):
    days = np.array(["2024-01-31", "1900-01-01"], "M8[us]")
    pd.DataFrame({"n": [0, 7], "d": days, "b": [False, True]}).to_parquet(path := tmp_path / "t.pq")
    gaps = read(path, missing=[0, "1900-01-01"]).isna()
    assert gaps.to_numpy().tolist() == [[True, False, False], [False, True, False]]
    assert read("d,n\n01.01.1900,1\n31.01.2024,2\n", missing="1900-01-01").d.isna().sum() == 1


def test_a_model_reads_new_files_as_it_read_its_training_file(hetk, save):
    marked = [row.replace("5,", "-9,") for row in SURVEY]
    save("\n".join(marked), "survey.csv")
    save("\n".join(row.replace("5,", ",") for row in SURVEY[:1] + SURVEY[3:]), "clean.csv")
    save("\n".join(marked[:1] + marked[3:]), "no-headings.csv")
    hetk("fit survey.csv --target again --model ridge --skip-rows 2 --missing -9 --out m.hetk")
    scores = []
    for file in "clean.csv", "survey.csv", "survey.csv --skip-rows 2", "no-headings.csv":
        hetk(f"predict m.hetk {file} --out p.csv")
        scores.append(pd.read_csv("p.csv").score)
    scores.append(load_model("m.hetk").decision_function(read_table("no-headings.csv")))
    assert np.shape(scores) == (5, 40)
    assert np.ptp(scores, axis=0).max() < 1e-9


def test_read_table_types_a_file_as_the_commands_do(save):
    path = save("zip;job;pay;id\n02134; smith;1.234,5;1\n10001;None;-9;2\n")
    frame = read_table(str(path), missing=-9, drop="id")
    assert frame.zip.tolist() == ["02134", "10001"]
    assert frame.job.tolist() == ["smith", "None"]
    assert frame.pay.fillna(0).tolist() == [1234.5, 0]
    with pytest.raises(InputError, match="Did you mean 'skip_rows'"):
        read_table(path, skiprows=1)
    with pytest.raises(InputError, match="date_order"):
        read_table(path, date_order="ymd")
