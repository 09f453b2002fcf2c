"""No command replaces or moves a file that hetk did not write."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hetk_cli.runs.folder import RunFolder, read_record

QUICK = "--target default --model knn --encoding hetero --folds 2 --no-plot"


def contents():
    files = (file for file in Path().rglob("*") if file.is_file() and file.name != ".lock")
    return {file: file.read_bytes() for file in files}


@pytest.mark.parametrize(
    "name",
    ["holdout.csv", "cv.csv", "best.csv", "splits.csv", "run.json", "report.html", "report/a.md"],
)
def test_a_search_refuses_a_folder_with_a_user_s_file_under_one_of_its_names(hetk, loans, name):
    Path(name).parent.mkdir(exist_ok=True)
    shutil.copy("loans.csv", name)
    before, dataset = contents(), name if name == "holdout.csv" else "loans.csv"
    assert name in hetk(f"gridsearch --dataset {dataset} {QUICK} --out .", 2).stderr
    assert contents() == before


def test_a_user_s_table_is_safe_under_a_name_that_an_earlier_run_lists(search):
    search(out=".")
    shutil.copy("loans.csv", "holdout.csv")
    before = contents()
    assert "holdout.csv is in the way" in search("--seed 1", out=".", status=2).stderr
    assert contents() == before


def test_a_run_s_own_table_is_safe_as_the_next_run_s_input(search, hetk):
    search()
    command = "gridsearch --dataset run/holdout.csv --target truth --folds 2 --out run"
    assert "its own input" in hetk(command, 2).stderr
    assert Path("run/holdout.csv").exists()


def test_another_program_s_database_is_left_alone(search):
    Path("run").mkdir()
    with closing(sqlite3.connect("run/store.sqlite")) as database:
        database.execute("CREATE TABLE orders (id)")
    before = Path("run/store.sqlite").read_bytes()
    assert "another program's" in search(status=2).stderr
    assert Path("run/store.sqlite").read_bytes() == before


def test_a_report_spares_a_user_s_page(search, hetk):
    search()
    Path("run/report.html").write_text("<title>Mine</title>")
    assert "report.html is in the way" in hetk("report run", 2).stderr
    assert Path("run/report.html").read_text() == "<title>Mine</title>"


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_report_is_shelved_without_the_user_s_notes(search, is_listed):
    search()
    if is_listed:
        RunFolder(Path("run"), read_record(Path("run"))).claim_report(["roc.png"])
    Path("run/report").mkdir()
    for name in ("report.html", "report/roc.png", "report/notes.txt"):
        Path("run", name).write_text("<title>hetk gridsearch</title>")
    search("--seed 1")
    assert [file.name for file in Path("run/report").iterdir()] == ["notes.txt"]
    assert Path("run/earlier/1/report/roc.png").exists()


def test_a_config_key_that_is_new_does_not_shelve_a_run(search):
    search()
    record = read_record(Path("run"))
    del record["config"]["fit_intercept"], record["config"]["datasets"][0]["drop"]
    Path("run/run.json").write_text(json.dumps(record))
    search()
    assert not Path("run/earlier").exists()


@pytest.mark.parametrize(
    ("out", "message"), [("loans.csv/m.hetk", "Cannot write"), ("test.csv", "is there already")]
)
def test_fit_refuses_its_output_before_it_reads_the_table(hetk, loans, out, message):
    shutil.copy("loans.csv", "test.csv")
    assert message in hetk(f"fit absent.csv --target default --out {out}", 2).stderr
