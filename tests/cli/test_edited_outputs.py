"""An output that was edited, or a lookalike that hetk did not write, is never overwritten."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

from hetk_cli.errors import InputError
from hetk_cli.report.plots import examples
from hetk_cli.report.sections import Section
from hetk_cli.runs import manifest
from hetk_cli.runs.manifest import MANIFEST, checksum
from hetk_cli.runs.output_file import OutputFile

FIT = "fit loans.csv --target default --model knn --jobs 1 --out model.hetk"
PREDICT = "predict model.hetk loans.csv --jobs 1"
WRITERS = {
    "predict": f"{PREDICT} --out out.csv",
    "predict --name": f"{PREDICT} --name guess --out out.csv",
    "fit": f"{FIT} --out-of-fold out.csv",
    "datasets": "datasets --out out.csv",
}
ROWS = pd.DataFrame({"prediction": [1.5, 2.5]})


@pytest.fixture
def model(hetk, loans):
    hetk(FIT)


def edit(path):
    """Add a line, as a user might. Returns the new content."""
    with Path(path).open("ab") as file:
        file.write(b"a remark of mine\n")
    return Path(path).read_bytes()


@pytest.mark.parametrize("line", WRITERS.values(), ids=WRITERS)
def test_a_command_replaces_its_table_until_that_is_edited(hetk, model, line):
    hetk(line)
    hetk(line)
    edited = edit("out.csv")
    assert "was changed after hetk wrote it" in hetk(line, 2).stderr
    assert Path("out.csv").read_bytes() == edited
    Path("out.csv").rename("mine.csv")
    hetk(line)


@pytest.mark.parametrize("line", WRITERS.values(), ids=WRITERS)
def test_the_header_of_an_output_does_not_make_a_table_one(hetk, model, line):
    hetk(line.replace("out.csv", "real.csv"))
    shutil.copy("real.csv", "out.csv")
    assert "is not on record" in hetk(line, 2).stderr


def test_one_command_does_not_replace_the_output_of_another(hetk, model):
    hetk(WRITERS["fit"])
    assert "is not on record as an output of hetk predict" in hetk(WRITERS["predict"], 2).stderr


def test_a_link_leads_to_an_output_that_is_known_by_either_name(hetk, model):
    Path("store").mkdir()
    Path("latest.csv").symlink_to("store/out.csv")
    for out in ("latest.csv", "store/out.csv", "latest.csv"):
        hetk(f"{PREDICT} --out {out}")
    assert Path("latest.csv").is_symlink()


def test_a_stream_is_written_twice_and_never_listed(hetk, model):
    for out in ("-", "-", os.devnull, os.devnull):
        hetk(f"{PREDICT} --out {out}")
    assert not Path(MANIFEST).exists()


def test_a_manifest_that_lists_an_output_under_its_own_name_is_read(hetk, model):
    Path("s.csv").write_text("y\nno\n")
    pages = {"s.csv": {"s.csv": [checksum(Path("s.csv"))]}}
    Path(MANIFEST).write_text(json.dumps({"version": 1, "pages": pages}))
    hetk(f"{PREDICT} --column y=prediction --out s.csv")
    assert len(pd.read_csv("s.csv")) == 300


def test_an_edit_during_the_work_is_kept(tmp_path):
    output = OutputFile(tmp_path / "out.csv", "predict")
    output.write_table([ROWS])

    def slow_batches():
        edit(output.path)
        yield ROWS

    with pytest.raises(InputError, match="was changed"):
        output.write_table(slow_batches())
    assert "a remark of mine" in output.path.read_text()


def test_commands_that_write_into_one_folder_at_once_are_all_recorded(tmp_path):
    outputs = [OutputFile(tmp_path / f"{part}.csv", "predict") for part in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda output: output.write_table([ROWS]), outputs))
    assert all(output.is_free() for output in outputs)
    assert [file.name for file in tmp_path.glob(".*")] == [MANIFEST]


def test_the_lock_of_a_killed_command_is_broken(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "_LOCK_SECONDS", 0.1)
    (tmp_path / manifest._LOCK).touch()
    output = OutputFile(tmp_path / "out.csv", "predict")
    output.write_table([ROWS])
    assert output.is_free()


def test_export_spares_a_graph_that_it_did_not_write(hetk):
    pytest.importorskip("onnx")
    shutil.copy(Path(__file__).parents[1] / "persistence/format-3/members/compact.hetk", "m.hetk")
    for _ in range(2):
        hetk("export m.hetk --out ours.onnx")
    Path("theirs.onnx").write_bytes(b"another program's graph")
    assert "is there already" in hetk("export m.hetk --out theirs.onnx", 2).stderr


def test_plot_spares_a_picture_that_was_retouched(hetk, monkeypatch):
    monkeypatch.setitem(examples.EXAMPLES, "line", lambda _: Figure(figsize=(1, 1)))
    hetk("plot line --out .")
    edited = edit("line.svg")
    assert "line.svg is in the way" in hetk("plot line --out .", 2).stderr
    assert Path("line.svg").read_bytes() == edited


def test_a_repeated_search_stops_at_an_edited_table_and_a_changed_one_shelves_it(search):
    search()
    search()
    edited = edit("run/holdout.csv")
    assert "holdout.csv is in the way: it was changed" in search(status=2).stderr
    assert Path("run/holdout.csv").read_bytes() == edited
    search("--seed 1")
    assert Path("run/earlier/1/holdout.csv").read_bytes() == edited
    assert not Path("run/replaced").exists()


def test_a_table_that_was_cut_short_is_mended_as_the_message_says(search, hetk):
    search()
    whole = Path("run/cv.csv").read_bytes()
    Path("run/cv.csv").write_bytes(whole[:-5])
    assert "Remove it, and repeat the run's command" in hetk("report run", 2).stderr
    Path("run/cv.csv").unlink()
    search()
    assert Path("run/cv.csv").read_bytes() == whole


def test_a_run_without_a_manifest_keeps_only_the_tables_that_come_out_differently(search):
    search()
    Path("run", MANIFEST).unlink()
    edited = edit("run/holdout.csv")
    assert "holdout.csv is kept in" in search().stderr
    assert list(Path("run/replaced/1").iterdir()) == [Path("run/replaced/1/holdout.csv")]
    assert Path("run/replaced/1/holdout.csv").read_bytes() == edited


@pytest.mark.parametrize("name", ["report.html", "report/config.yaml"])
def test_a_report_spares_its_edited_files(search, hetk, monkeypatch, name):
    monkeypatch.setattr("hetk_cli.report.contents.search_page", lambda run: Section("No plots"))
    search()
    for _ in range(2):
        hetk("report run")
    edited = edit(f"run/{name}")
    assert f"{Path(name)} is in the way" in hetk("report run", 2).stderr
    assert Path("run", name).read_bytes() == edited
