"""Each command replaces what it wrote before, and refuses to replace anything else."""

import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from hetk_cli.bench import compare, fit, memory, runtime, search, study
from hetk_cli.report.plots import examples, style
from hetk_cli.runs.ownership import written_by

STUDY = """{out: kept, work: work, published: figures.csv, contrasts: [one],
steps: {one: {run: gridsearch, keep: ["*.png", best.csv, run.json]}}}"""


@pytest.fixture
def refused(hetk):
    def run(line):
        def contents():
            return {f: f.read_bytes() for f in Path().rglob("[!.]*") if f.is_file()}

        before = contents()
        message = hetk(line, 2).stderr
        assert contents() == before
        return message

    return run


def users_table(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy("loans.csv", name)


@pytest.fixture
def model(hetk, loans):
    hetk("fit loans.csv --target default --model ridge --jobs 1 --out model.hetk")


def test_predict_spares_its_inputs_under_any_name_and_a_user_s_tables(refused, model, loans):
    Path("alias.csv").symlink_to("loans.csv")
    for out in ("loans.csv", "alias.csv", "model.hetk"):
        assert "overwrite the input" in refused(f"predict model.hetk loans.csv --out {out}")
    loans.to_csv("train.csv")
    loans.to_csv("train.csv.gz")
    loans.to_parquet("train.parquet")
    Path("cut.parquet").write_bytes(b"PAR1")
    for out in ("train.csv", "train.csv.gz", "train.parquet", "cut.parquet"):
        assert "is there already" in refused(f"predict model.hetk absent.csv --out {out}")
    assert "Cannot write" in refused("predict model.hetk absent.csv --out loans.csv/out.csv")


@pytest.mark.parametrize("out", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_predict_replaces_an_empty_file_and_its_own_output(hetk, model, out):
    (file := Path(out)).touch()
    hetk(f"predict model.hetk loans.csv --keep branch --out {out}")
    longer = file.stat().st_size
    hetk(f"predict model.hetk loans.csv --out {out}")
    assert 0 < file.stat().st_size < longer


@pytest.mark.parametrize("flag", ["--out", "--export demo"])
def test_datasets_replaces_only_its_own_table(hetk, refused, loans, flag):
    assert "is there already" in refused(f"datasets {flag} loans.csv")
    for _ in range(2):
        hetk(f"datasets {flag} ours.csv")


def test_an_export_that_was_edited_is_the_user_s(hetk, refused):
    hetk("datasets --export demo demo.csv")
    lines = Path("demo.csv").read_text().splitlines()
    Path("demo.csv").write_text("\n".join(lines[:-1]))
    assert "is there already" in refused("datasets --export demo demo.csv")


@pytest.fixture
def blank_examples(monkeypatch):
    for name in examples.EXAMPLES:
        monkeypatch.setitem(examples.EXAMPLES, name, lambda _: Figure(figsize=(1, 1)))


@pytest.mark.parametrize("name", ["line.png", "line.svg"])
def test_plot_spares_a_user_s_picture(hetk, refused, blank_examples, name):
    for _ in range(2):
        hetk("plot line --out .")
    Figure().savefig(name)
    assert f"{name} is in the way" in refused("plot all --out .")


def test_plot_replaces_the_first_release_s_unsigned_pictures(hetk, blank_examples, monkeypatch):
    with monkeypatch.context() as release:
        release.setattr(style, "_METADATA", {".svg": {"Date": None}})
        hetk("plot line --out .")
    assert b"hetk" not in Path("line.png").read_bytes()
    hetk("plot line --out .")
    assert b"hetk" in Path("line.png").read_bytes()


@pytest.mark.parametrize(
    "name", ["study.json", "reproduction.csv", "contrasts.csv", "one/best.csv", "one/a.png"]
)
def test_a_study_spares_a_user_s_file_and_runs_no_step(refused, loans, monkeypatch, name):
    monkeypatch.setattr(study, "_run", pytest.fail)
    Path("own.yaml").write_text(STUDY)
    users_table(f"kept/{name}")
    assert f"{Path(name)} is in the way" in refused("study --config own.yaml --force")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("compare --dataset demo", "compare.csv"),
        ("compare --dataset demo", "compare.png"),
        ("bench memory", "memory.csv"),
        ("bench runtime --case tables --dataset demo", "runtime-tables.csv"),
        ("bench fit --dataset demo", "fit.csv"),
        ("bench search --dataset demo", "search.csv"),
    ],
)
def test_a_benchmark_spares_a_user_s_file(refused, loans, command, name):
    users_table(name)
    assert f"{name} is in the way" in refused(f"{command} --out .")


def test_a_benchmark_s_table_is_its_own_until_the_user_s_takes_its_place(loans):
    tables = {
        "compare.csv": compare.COLUMNS,
        "fit.csv": fit.COLUMNS,
        "memory.csv": memory.COLUMNS,
        "runtime.csv": runtime.GRAM_COLUMNS,
        "runtime-tables.csv": runtime.FIT_COLUMNS,
        "search.csv": search.COLUMNS,
    }
    for name, columns in tables.items():
        Path(name).write_text(",".join(columns.split()))
        assert written_by({"files": [name]}, Path()) == {Path(name)}
        users_table(name)
        assert not written_by({"files": [name]}, Path())
