"""Written tables read back as they were, and hold nothing that a spreadsheet would run."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.output import write_batches, write_csv
from hetk_cli.errors import InputError

LABELS = ["=1+1", "@sum", "-1+cmd", "+", "-", "-1", "<b>x</b>", "$a_$"]


def test_pandas_reads_back_what_was_written(tmp_path):
    frame = pd.DataFrame(
        {
            "a,b": ['say "x"', "two\nlines, é", np.nan],
            "x": [0.1 + 0.2, np.nan, -1e-300],
            "whole": [1.0, 2.0, 3.0],
            "n": [1, -2, 2**60],
            "ok": [True, False, True],
        }
    )
    write_csv(frame, path := tmp_path / "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv(path), frame, rtol=1e-15, atol=0)


def test_mixed_and_lone_empty_cells(tmp_path):
    write_csv(pd.DataFrame({"gamma": ["scale", 0.5, None]}), path := tmp_path / "out.csv")
    assert pd.read_csv(path, keep_default_na=False).gamma.tolist() == ["scale", "0.5", ""]


def test_text_is_quoted_only_where_some_of_it_needs_quotes(tmp_path):
    frames = [pd.DataFrame({"c": [text], "x": [1.0], "ok": [True]}) for text in ("a b", "a;b")]
    write_batches(frames, path := tmp_path / "out.csv")
    assert path.read_text().splitlines() == ["c,x,ok", "a b,1.0,True", '"a;b",1.0,"True"']


def test_formulas_get_an_apostrophe_and_one_notice(tmp_path, caplog):
    frame = pd.DataFrame({"=name": pd.Categorical(LABELS)})
    write_batches([frame[:2], frame[2:]], path := tmp_path / "out.csv")
    assert path.read_text().split() == ["'=name", "'=1+1", "'@sum", "'-1+cmd", *LABELS[3:]]
    (notice,) = caplog.messages
    assert "4 cell" in notice


@pytest.mark.parametrize("name", ["out.csv.gz", "out.TSV", "out.parquet"])
def test_batches_are_joined_in_the_format_of_the_suffix(tmp_path, name):
    frames = [pd.DataFrame({"c": [None], "x": [1.5]}), pd.DataFrame({"c": ["a"], "x": [2.0]})]
    path = tmp_path / name
    assert write_batches(iter(frames), path) == 2
    separator = "\t" if "TSV" in name else ","
    back = pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, sep=separator)
    assert back.fillna("").to_dict("list") == {"c": ["", "a"], "x": [1.5, 2]}


def test_parquet_is_exact(tmp_path):
    write_batches([pd.DataFrame({"c": LABELS})], path := tmp_path / "out.parquet")
    assert pd.read_parquet(path).c.tolist() == LABELS


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_midway_leaves_the_old_file(tmp_path, name):
    def frames():
        yield pd.DataFrame({"x": [1]})
        raise InputError("a bad cell")

    path = tmp_path / "predictions" / name
    path.parent.mkdir()
    path.write_text("old")
    with pytest.raises(InputError):
        write_batches(frames(), path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


def test_a_format_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.parquet"):
        write_batches([pd.DataFrame({"x": [1]})], tmp_path / "out.xlsx")
