"""`evaluate` and `explain` share a folder with their user, and lose nothing of theirs."""

import shutil
from pathlib import Path

import pytest

from hetk_cli.runs.manifest import MANIFEST

LOOKALIKES = {
    "importance.csv": ("explain --row 0", "column,importance,owner\nage,1,me\n"),
    "contributions.csv": ("explain --row 0", "row,column,contribution\n1,age,2\n"),
    "metrics.csv": ("evaluate", "metric,value,low,high\nmine,1,0,2\n"),
}


@pytest.fixture(autouse=True)
def model(hetk, sales, monkeypatch):
    def write_page(page, path, command, subject):  # drawing takes most of a command's time
        path.write_text(f"<title>hetk {command}</title>")

    monkeypatch.setattr("hetk_cli.evaluation.saving.write_page", write_page)
    sales[0][:60].to_csv("rows.csv", index=False)
    hetk("fit rows.csv --target price --no-intervals --out m.hetk")


def test_an_input_is_refused_before_any_work(hetk, monkeypatch):
    hetk("explain m.hetk rows.csv --row 0 --out why")
    before = Path("why/precedents.csv").read_bytes()
    monkeypatch.delattr("hetk_cli.persistence.archive._restored")
    assert "its own input" in hetk("explain m.hetk why/precedents.csv --out why", 2).stderr
    assert Path("why/precedents.csv").read_bytes() == before


@pytest.mark.parametrize("is_over_ours", [False, True])
@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_users_table_with_our_header_is_kept(hetk, name, is_over_ours):
    command, text = LOOKALIKES[name]
    Path("out").mkdir()
    if is_over_ours:
        hetk(f"{command} m.hetk rows.csv --out out")
    Path("out", name).write_text(text)
    assert "in the way" in hetk(f"{command} m.hetk rows.csv --out out", 2).stderr
    assert Path("out", name).read_text() == text


def test_only_our_own_stale_tables_are_removed(hetk):
    hetk("evaluate m.hetk rows.csv --out out")
    hetk("explain m.hetk rows.csv --row 0 --out out")
    Path("out/contributions.csv").write_text(LOOKALIKES["contributions.csv"][1])
    hetk("explain m.hetk rows.csv --out out")
    hetk("evaluate m.hetk rows.csv --out out")
    tables = {file.stem for file in Path("out").glob("*.csv")}
    assert tables == {"metrics", "importance", "contributions"}


def test_a_folder_without_a_manifest_is_written_again_and_loses_no_table(hetk):
    hetk("explain m.hetk rows.csv --row 0 --out out")
    Path("out", MANIFEST).unlink()
    before = Path("out/importance.csv").read_bytes()
    hetk("explain m.hetk rows.csv --seed 1 --out out")
    assert Path("out/importance.csv").read_bytes() != before
    assert Path("out/earlier/1/importance.csv").read_bytes() == before


def test_a_manifest_of_version_1_still_tells_our_files_from_edited_ones(hetk):
    for folder in "untouched", "edited":
        shutil.copytree(Path(__file__).with_name("manifest-1"), folder)
    before = Path("untouched/metrics.csv").read_text()
    hetk("evaluate m.hetk rows.csv --out untouched")
    assert Path("untouched/metrics.csv").read_text() != before
    assert not Path("untouched/earlier").exists()
    Path("edited/metrics.csv").write_text(before + "mine,1,0,2\n")
    assert "in the way" in hetk("evaluate m.hetk rows.csv --out edited", 2).stderr


@pytest.mark.parametrize(("text", "cause"), [("[", "damaged"), ('{"version": 9}', "newer hetk")])
def test_a_manifest_that_cannot_be_read_says_why(hetk, text, cause):
    Path(MANIFEST).write_text(text)
    assert cause in hetk("evaluate m.hetk rows.csv --out .", 2).stderr
