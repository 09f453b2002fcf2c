"""Names, labels and file names of any kind reach the terminal and the files as harmless text."""

import io
import os
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from hetk_cli.cli.main import hetk as command

RETITLE, ERASE = "\x1b]0;title\x07", "\x9b2J\x08\x1b[31m"


def every_command(file, target):
    table = ["--target", target, "--jobs", "1"]
    return [
        ["inspect", file, "--target", target],
        ["gridsearch", "--dataset", file, *table, "--config", "run.yaml", "--no-plot"],
        ["fit", file, "--from-run", "run", "--out", f"{file}.hetk", "--jobs", "1"],
        ["predict", f"{file}.hetk", file, "--out", f"{file}.parquet", "--jobs", "1"],
    ]


def shown(lines, charset="utf-8"):
    """All that these commands print, as a terminal of that character set would get it."""
    results = [
        CliRunner(charset).invoke(command, line, catch_exceptions=False, color=True)
        for line in lines
    ]
    assert [result.exit_code for result in results] == [0] * len(lines), results[-1].output
    return "".join(result.output for result in results)


@pytest.fixture(autouse=True)
def quick_grid(configure):
    configure(grid=[{"model": "ridge", "kernel": "linear", "alpha": [1]}], folds=2)


def test_a_code_page_shows_what_it_lacks_as_escapes(loans):
    loans.rename(columns={"default": "město", "debt": "dépôt"}).to_csv("łąka.csv", index=False)
    output = shown(every_command("łąka.csv", "město"), "cp1252")
    assert r"m\u011bsto" in output and "dépôt" in output


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep file names valid")
def test_a_file_name_need_not_be_utf8(loans):
    loans.to_csv(file := os.fsdecode(b"caf\xe9.csv"), index=False)
    lines = every_command(file, "default")
    shown([*lines, lines[-1], ["report", "run"]])
    assert set(pd.read_csv("run/best.csv").dataset) == {"caf\ufffd"}


def test_control_codes_are_shown_and_not_obeyed(hetk, loans):
    loans["default"] += ERASE
    loans.rename(columns={"branch": f"branch{RETITLE}"}).to_csv("odd.csv", index=False)
    output = shown(every_command("odd.csv", "default"))
    output += hetk("inspect odd.csv --target nothing-alike", 2).stderr
    assert not re.search("[\x07\x08\x1b\x9b]", output)
    assert output.count(r"branch\x1b]0;title\x07") > 1
    assert set(pd.read_parquet("odd.csv.parquet").prediction) == {f"no{ERASE}", f"yes{ERASE}"}


def test_a_dash_is_standard_output_and_holds_only_the_data(hetk, loans, tmp_path):
    fitted = hetk("fit loans.csv --target default --model ridge --jobs 1 --out -")
    (tmp_path / "model.hetk").write_bytes(fitted.stdout_bytes)
    assert fitted.stdout_bytes.startswith(b"PK") and b"saved to" not in fitted.stdout_bytes
    predicted = hetk("predict model.hetk loans.csv --out -").stdout
    assert len(pd.read_csv(io.StringIO(predicted)).prediction) == len(loans)
    assert hetk("datasets --out -").stdout.startswith("dataset,rows,")
    assert "folder" in hetk("gridsearch --config run.yaml --out -", 2).stderr
    assert not (tmp_path / "-").exists()


def test_a_usage_error_shows_control_codes_too(hetk):
    Path(f"{RETITLE}.yaml").write_text("{}")
    assert r"\x1b]0;title" in hetk(["compare", "--config", f"{RETITLE}.yaml"], 2).stderr
