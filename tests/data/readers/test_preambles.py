"""Comments and other lines above a table, and the advice on where its names are."""

import re

import pandas as pd
import pytest

from hetk_cli.errors import InputError

ROWS = [(row * 1.5, row % 7) for row in range(40)]


def body(separator=","):
    return "".join(f"{x}{separator}{y}\n" for x, y in ROWS)


def lines(template, count):
    return "".join(template.format(number) + "\n" for number in range(count))


def assert_whole(frame, names):
    assert list(frame.columns) == names
    assert list(frame.itertuples(index=False, name=None)) == ROWS


@pytest.mark.parametrize(
    ("preamble", "separator"),
    [
        (lines("# note {}: sensor 1, checked", 72), ","),
        (lines("# exported, {}", 1), ","),
        (lines("#key{}=value", 3), ","),
        (lines("# a, b, c, {}, and many more words than that", 3000), ";"),
        (lines('# the 3" pipe, "east" side, "{}', 5), ","),
        (lines("## note {}\n", 60), "\t"),
        (lines("// note {} of the run", 120), " "),
        (lines("% note {}", 120), ","),
        (lines("note number {} here", 72), ","),
    ],
)
def test_lines_above_the_header_are_skipped(read, save, preamble, separator):
    path = save(f"{preamble}x{separator}y\n{body(separator)}", "table.txt")
    assert_whole(read(path), ["x", "y"])


@pytest.mark.parametrize(
    ("start", "separator", "names"),
    [
        ("#,y\n", ",", ["#", "y"]),
        ("# of rooms,y\n", ",", ["# of rooms", "y"]),
        ("% share,y\n", ",", ["% share", "y"]),
        ("## a note\n#pos\ty\n", "\t", ["#pos", "y"]),
        ("# a note on the run\n# x y\n", " ", ["x", "y"]),
    ],
)
def test_a_header_that_begins_like_a_comment_is_kept(read, save, start, separator, names):
    assert_whole(read(save(start + body(separator), "table.txt")), names)


@pytest.mark.parametrize("header", ["#colour,y", "#,y", "colour,y", "# a note\ncolour,y"])
def test_cells_that_begin_like_comments_are_kept(read, header):
    colours = ["#ff0000", "#00ff00", "red"] * 5
    frame = read(header + "\n" + "".join(f"{colour},1\n" for colour in colours))
    assert frame.iloc[:, 0].tolist() == colours


def test_comments_among_the_rows_are_skipped_and_rows_keep_their_numbers(read):
    assert_whole(read(f"# start\nx,y\n{body()}# end, at last\n"), ["x", "y"])
    with pytest.raises(InputError, match="row 114"):
        read(lines("# note {}", 72) + f"x,y\n{body()}oops,1\n")


def test_comments_above_a_sheet(read, tmp_path):
    pytest.importorskip("openpyxl")
    sheet = pd.DataFrame([*[("# note", "checked")] * 110, ("x", "y"), *ROWS])
    sheet.to_excel(tmp_path / "t.xlsx", header=False, index=False)
    assert_whole(read(tmp_path / "t.xlsx"), ["x", "y"])


@pytest.mark.parametrize(
    ("start", "names"),
    [
        ("40,2\nx,y\n", ["x", "y"]),
        ("\n40,2\n1.5,3\n\nx,y\n", ["x", "y"]),
        ("A title\n\n", ["column_1", "column_2"]),
        ("# a note\n# and another\n", ["column_1", "column_2"]),
        ("", ["column_1", "column_2"]),
    ],
)
def test_the_advised_header_row_gives_the_table(read, start, names):
    with pytest.raises(InputError, match="looks like data") as error:
        read(start + body())
    advice = re.search(r"--header-row (\d+)(?: --skip-rows (\d+))?", str(error.value))
    assert_whole(read(start + body(), header_row=advice[1], skip_rows=advice[2]), names)


def test_numbers_as_names_are_read_as_advised(read):
    with pytest.raises(InputError, match="If these are the names, pass --header-row 3"):
        read("A title\n\n0.5,1.5\n" + body())
    assert_whole(read("A title\n\n0.5,1.5\n" + body(), header_row=3), ["0.5", "1.5"])


@pytest.mark.parametrize("preamble", [lines("{}, 2, 3", 9000), '"A title" of sorts\n'])
def test_what_lies_above_a_given_header_row_does_not_matter(read, preamble):
    frame = read(f"{preamble}x;y\n{body(';')}", header_row=preamble.count("\n") + 1, decimal=".")
    assert_whole(frame, ["x", "y"])
