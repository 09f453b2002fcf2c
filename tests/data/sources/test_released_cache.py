"""`format-1` holds two made-up tables, as hetk 0.1.0 cached them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.load import load_table
from hetk_cli.data.sources import cache
from hetk_cli.data.spec import TableSpec


@pytest.fixture(autouse=True)
def released_cache(isolated):
    shutil.copytree(Path(__file__).parent / "format-1/tables", cache.folder().parent)


def test_cells_types_and_roles_open_whole():
    table = load_table(TableSpec(path="openml:70"))
    assert list(table.features) == ["height", "soil", "sown"]
    heights = [np.nan if row == 3 else row * 1.5 for row in range(12)]
    np.testing.assert_array_equal(table.features["height"], heights)
    assert table.features["soil"].tolist() == ["clay", "lœss"] * 6
    assert table.features["sown"].tolist() == pd.date_range("2020-01-01", periods=12).tolist()
    assert [table.classes[int(code)] for code in table.target] == ["fern", "moss", "moss"] * 4


def test_the_checksum_that_stored_fits_hang_on_is_the_same():
    checksum = load_table(TableSpec(path="uci:5")).checksum
    assert checksum == "8436f2dc91a273d50c7d6820c2f2bd477d5a232bda0e3609b1d19b4d9361c52b"


def test_a_uci_table_that_may_hold_other_columns_says_how_to_be_rid_of_them(server, run):
    assert "hetk fetch uci:5 --force" in run("inspect", "uci:5").stderr
    assert "--force" not in run("inspect", "openml:70").stderr
    server.offer_uci("x,y\n" + "1.5,a\n2.5,b\n" * 10, target_col=["y"])
    run("fetch", "uci:5", "--force")
    assert "--force" not in run("inspect", "uci:5").stderr
