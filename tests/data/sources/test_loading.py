import gzip
import logging
import subprocess
import sys

import pytest

from hetk_cli.data.load import load_table, load_tables
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError


def specs(*names):
    return [TableSpec(path=str(name)) for name in names]


def kinds(table):
    return {column.name: column.kind for column in table.columns}


def test_the_catalog_supplies_roles(server):
    table = load_table(TableSpec(path="plants"))
    assert kinds(table) == {"height": "numeric", "plot": "categorical", "soil": "categorical"}
    assert (table.name, table.target_name, table.kind.problem) == ("plants", "kind", "binary")


@pytest.mark.parametrize("override", [{"binarize": False}, {"task": "multiclass"}])
def test_the_user_can_keep_every_class(server, override):
    assert load_table(TableSpec(path="plants", **override)).classes == ("fern", "moss", "reed")


def test_the_users_column_roles_beat_the_catalogs(server):
    table = load_table(TableSpec(path="plants", numeric=["PLOT", "id"], drop=["height"]))
    assert kinds(table) == {"id": "numeric", "plot": "numeric", "soil": "categorical"}


def test_another_target_is_not_binarized(server):
    table = load_table(TableSpec(path="plants", target="height"))
    assert table.kind.problem == "regression"
    assert "kind" in table.features


def test_a_file_is_named_by_its_stem(tmp_path, files):
    path = tmp_path / "garden.arff.gz"
    path.write_bytes(gzip.compress(files["plants.arff"]))
    assert load_table(TableSpec(path=str(path), target="kind")).name == "garden"
    assert load_table(TableSpec(path=str(path), target="kind", name="mine")).name == "mine"


def test_offline_what_is_at_hand_is_used_and_the_rest_named(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("hetk_cli"), "propagate", True)
    with caplog.at_level(logging.INFO, "hetk_cli"):
        tables, missing = load_tables(specs("adult", "demo", "kobe", "cmc"))
    assert [table.name for table in tables] == ["demo"]
    assert [message.split(": ")[0] for message in missing] == ["adult", "cmc"]
    assert "Kaggle account" in caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["cmc", "servo"], r"(?s)cmc, servo: Cannot connect.*hetk fetch --from.*--dataset demo"),
        (["kobe"], "Kaggle account"),
        (["demo", "credit_g"], "Did you mean 'credit-g'"),
        (["demo", "absent.csv"], "absent.csv"),
        (["demo", "other/demo.csv"], "Two tables are called 'demo'"),
    ],
)
def test_what_cannot_be_loaded_is_explained(names, message):
    with pytest.raises(InputError, match=message):
        load_tables(specs(*names))


def test_a_cached_table_needs_no_heavy_import(run, tmp_path):
    (tmp_path / "servo.data").write_text("".join(f"A,B,3,4, {row}.5\n" for row in range(167)))
    run("fetch", "servo", "--from", tmp_path)
    script = """if True:
        import sys
        from hetk_cli.data.load import TableSpec, load_table
        load_table(TableSpec(path="servo"))
        print(sorted({"openml", "requests", "sklearn", "numba"} & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
