"""Rows to predict take their types from the model, in batches."""

import pandas as pd
import pytest

from hetk_cli.data import limits
from hetk_cli.data.batches import read_batches, typed_frame
from hetk_cli.data.spec import ReadOptions
from hetk_cli.data.table import Column
from hetk_cli.errors import InputError

C, X = Column("c", "categorical"), Column("x", "numeric", decimal=".")
Z, D = Column("z", "numeric", decimal="."), Column("d", "date", date_order="mdy")


@pytest.fixture
def new_rows(save):
    def features(content, *columns, rows=1000, **flags):
        batches = read_batches(save(content), columns, ReadOptions(**flags), rows=rows)
        return pd.concat([typed for typed, _ in batches], ignore_index=True)

    return features


def test_columns_are_matched_by_name_and_typed_by_the_model(new_rows):
    frame = new_rows("extra, X ,C\nq,007,1\nq,2,2.0\nq,NA,\nq,4,S\n", C, X)
    assert list(frame) == ["c", "x"]
    assert frame.c.astype(object).fillna("missing").tolist() == ["1", "2", "missing", "S"]
    assert frame.x.fillna(-1).tolist() == [7, 2, -1, 4]


def test_empty_rows_are_kept_and_counted(new_rows, caplog):
    assert len(new_rows("c,x\na,\n,1\n", C, X)) == 2 and "empty" not in caplog.text
    assert len(new_rows("c,x\na,1\n,\nb,2\n,\n", C, X, rows=2)) == 4
    assert "2 row(s) are empty" in caplog.text


def test_a_missing_column_and_a_bad_cell_are_named(new_rows):
    with pytest.raises(InputError, match="model's columns: 'x'"):
        new_rows("c,z\na,1\n", C, X)
    with pytest.raises(InputError, match="'x', row 4: 'abc'"):
        new_rows("c,x\na,1\na,2\na,abc\n", C, X, rows=2)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_batches_are_bounded_and_kept_columns_verbatim(tmp_path, suffix):
    frame = pd.DataFrame({"Id": ["007", "1.0", "?", None, "NA"], "x": range(5)})
    path = tmp_path / f"new.{suffix}"
    getattr(frame, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path, index=False)
    features, kept = zip(*read_batches(path, [X], ReadOptions(), ["id"], rows=2), strict=True)
    assert [each.x.tolist() for each in features] == [[0, 1], [2, 3], [4]]
    assert pd.concat(kept).Id.tolist() == ["007", "1.0", "?", "", "NA"]


def test_a_file_of_any_length_is_read_only_as_far_as_asked(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    batches = read_batches(save("c,x\n" + "a,1\n" * 500 + "a,1,2\n"), [X], ReadOptions(), rows=400)
    assert len(next(batches)[0]) == 400
    with pytest.raises(InputError, match="Row 502"):
        next(batches)


def test_training_settles_what_the_new_file_leaves_open(read, new_rows, caplog):
    table = read("x;d;y\n0,5;13/01/2024;1,5\n1;;2\n2;;3\n", target="y")
    row = new_rows("x;d\n1.234;01/02/2024\n", *table.columns).iloc[0]
    assert row.tolist() == [1234, pd.Timestamp("2024-02-01")]
    assert "as in training" in caplog.text


def test_a_file_from_another_locale_is_read_in_that_locale(new_rows):
    frame = new_rows("x;z;d\n1.234;0,5;01/02/2024\n7;1;13/02/2024\n", X, Z, D)
    assert frame.iloc[0].tolist() == [1234, 0.5, pd.Timestamp("2024-02-01")]


@pytest.mark.parametrize(
    ("content", "columns", "flags"),
    [
        ("d;z\n01/02/2024;1\n13/02/2024;1\n", [D], {"date_order": "dmy"}),
        ("x;z\n1.234;1\n7;0,5\n", [X, Z], {"decimal": ","}),
        ("x,z\n1.234,1\n7,1\n", [Column("x", "numeric", decimal=",")], {"decimal": "."}),
    ],
)
def test_a_locale_that_contradicts_an_assumption_stops_the_reading(
    new_rows, content, columns, flags
):
    with pytest.raises(InputError, match=r"--date-order|--decimal"):
        new_rows(content, *columns, rows=1)
    assert len(new_rows(content, *columns, rows=1, **flags)) == 2


def test_a_dataframe_of_a_file_is_typed_as_the_file_was(read, save):
    path = save("c,b,x,d,y\n1,true,1.5,1/31/2024,a\n2,FALSE,,2/1/2024,b\n,,3,,a\n1,true,4,,b\n")
    table = read(path, target="y", categorical=["c"])
    frame = pd.read_csv(path).set_axis([9, 9, 4, 1]).iloc[:, ::-1]
    typed = typed_frame(frame, table.columns)
    pd.testing.assert_frame_equal(typed, table.features.set_axis(frame.index))
