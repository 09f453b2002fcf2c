import html
import re
from pathlib import Path

import pandas as pd
import pytest

from hetk_cli import load_model
from hetk_cli.report.contents import search_page
from hetk_cli.report.plots.methods import overview
from hetk_cli.report.plots.style import save
from hetk_cli.report.run import Run


def commands(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    found = re.findall(r'class="command">hetk (.*?)</pre>', re.sub("</?span>", "", page))
    return [html.unescape(each) for each in found]


def test_every_plot_and_table_is_exported_in_both_forms(one_table):
    stems = {
        suffix: {path.stem for path in one_table.glob(f"report/*.{suffix}")}
        for suffix in ("png", "svg", "md", "tex")
    }
    plots = {
        "scores",
        "costs",
        "grid-svm-hetero",
        "grid-svm-target",
        "train-test",
        "roc",
        "confusion",
    }
    assert stems["png"] == stems["svg"] == plots
    assert stems["md"] == stems["tex"] == {"methods", "scores", "data"}


def test_the_commands_on_the_page_fit_the_winner_and_repeat_the_run(hetk, one_table):
    fit, rerun = commands(one_table)
    hetk(fit)
    (search,) = Run(one_table).searches
    model, winner = load_model("model.hetk"), search.setting(search.winner)
    assert (model.encoding, model.C, model.gamma) == (winner.encoding, winner.C, winner.gamma)
    hetk(f"{rerun} --out again")
    assert pd.read_csv("again/cv.csv").test_auc.equals(pd.read_csv(one_table / "cv.csv").test_auc)


def test_each_of_several_tables_has_its_own_command(hetk, three_tables):
    hetk(commands(three_tables)[1])
    assert len(load_model("model.hetk").classes_) == 3


def test_approximate_results_are_labelled_wherever_they_are_named(three_tables):
    files = [*three_tables.glob("report/*.svg"), *three_tables.glob("report/*.md")]
    text = "".join(f.read_text(encoding="utf-8") for f in [*files, three_tables / "report.html"])
    marks = re.findall(r"ridge(?: · [a-z/]+|, het\w+|, target-encoded)( \(approximate\))?", text)
    assert len(marks) > 20 and all(marks)


def test_a_lone_method_is_not_said_to_beat_any_other(search_odd_file):
    folder = search_odd_file({"a": "two", "b": "three"}, encodings=["hetero"], models=["svm"])
    figure = overview(folder)
    assert figure.get_suptitle() == "svm · hetero on 2 tables" and len(figure.axes) == 1


def test_fits_that_did_not_converge_are_listed(hetk, copy_of_run):
    (copy_of_run / "holdout.csv").unlink()
    cv = pd.read_csv(copy_of_run / "cv.csv")
    cv.loc[:1, "status"] = "not-converged"
    cv.to_csv(copy_of_run / "cv.csv", index=False)
    hetk("report run")
    assert "2 did not converge" in (copy_of_run / "report.html").read_text(encoding="utf-8")
    (row,) = (copy_of_run / "report/unsound-fits.md").read_text(encoding="utf-8").splitlines()[2:]
    assert "C=1, gamma=0.1" in row and "not-converged" in row


def test_a_run_of_the_first_release_gets_a_page():
    page = search_page(Run(Path(__file__).parents[1] / "runs/format-1/run"))
    assert page.lines[0].startswith("Best setting") and "The grid" in [p.title for p in page.parts]


def test_best_csv_is_enough_and_the_same_run_gives_the_same_bytes(hetk, copy_of_run):
    for name in ("cv.csv", "holdout.csv", "splits.csv"):
        (copy_of_run / name).unlink()
    pages = []
    for _ in range(2):
        hetk("report run")
        pages.append((copy_of_run / "report.html").read_text(encoding="utf-8"))
    assert "no paired scores" in pages[0] and commands(copy_of_run)[0].startswith("fit")
    assert pages[0] == pages[1]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("run.json", None, "holds no run.json"),
        ("run.json", '{"format_version": 1}', "lacks 'command'"),
        ("best.csv", None, "Repeat the run's command"),
        ("best.csv", "a,b\n1,2\n", "lacks the column 'dataset'"),
        ("best.csv", "dataset,repeat,encoding,model\n", "No fit"),
        ("cv.csv", "", "damaged"),
    ],
)
def test_a_damaged_run_is_refused_with_a_reason(hetk, copy_of_run, name, content, complaint):
    (copy_of_run / name).unlink()
    if content is not None:
        (copy_of_run / name).write_text(content)
    assert complaint in hetk("report run", status=2).output


def test_overview_names_the_table_as_text_and_the_winner(one_table, tmp_path):
    figure = overview(one_table)
    save(figure, tmp_path / "overview.png")
    winner = pd.read_csv(one_table / "best.csv").query("encoding != 'ohe'").nlargest(1, "cv_auc")
    assert figure.get_suptitle().startswith(f"<b>x</b>: svm · {winner.encoding.item()} ")


@pytest.mark.slow
def test_a_comparison_shows_its_plot_and_its_rows(hetk, odd_file, tmp_path):
    hetk(["compare", "--dataset", str(odd_file), "--target", "two", "--out", "run"])
    hetk("report run")
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert ">ohe-sklearn</td>" in page and "<img" in page and "scores agree" in page
    hetk(f"{commands(tmp_path / 'run')[0]} --out again")


def test_a_benchmark_is_repeated_with_its_own_cases(hetk, tmp_path):
    case = "{name: tiny, default: false, rows: 50, columns: 2, cardinality: 3, routes: [dense]}"
    (tmp_path / "tiny.yaml").write_text(f"cases: [{case}]")
    hetk("bench runtime --config tiny.yaml --case tiny --out run")
    hetk("report run")
    assert "dense" in (tmp_path / "run/report/runtime.md").read_text(encoding="utf-8")
    assert commands(tmp_path / "run") == [
        "bench runtime --config run/report/config.yaml --case tiny"
    ]
