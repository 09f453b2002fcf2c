"""The table and the figures that go into a paper."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from hetk_cli.runs.tables import read_result

METHODS = {
    "hetero": "ridge, heterogeneous (approximate)",
    "target": "ridge, target-encoded (approximate)",
}


def test_scores_are_held_out_means_with_the_best_in_bold_and_ranks_below(three_tables):
    best = read_result(three_tables / "best.csv").query("encoding != 'ohe'")
    best["score"] = best.holdout_auc.fillna(best.holdout_rmse)
    means, deviations = (
        best.pivot_table("score", "dataset", "encoding", how, sort=False).rename(columns=METHODS)
        for how in ("mean", "std")
    )
    ranks = means.mul([-1, -1, 1], axis=0).rank(axis=1)  # the third is scored by its error

    table = read_result(three_tables / "report/scores.csv").set_index("dataset")
    assert list(table.index) == [*means.index, "mean rank"]
    for name in METHODS.values():
        assert list(table[name]) == pytest.approx([*means[name], ranks[name].mean()])
        assert list(table[f"{name} std"][:-1]) == pytest.approx(list(deviations[name]))
    winners = [
        f"{means.loc[at]:.3f} ± {deviations.loc[at]:.3f}" for at in ranks.idxmin(axis=1).items()
    ]
    markdown = (three_tables / "report/scores.md").read_text(encoding="utf-8")
    assert re.findall(r"\*\*(.*?)\*\*", markdown) == [*winners, f"{ranks.mean().min():.2f}"]


def test_the_winners_table_says_what_chose_and_what_judged(three_tables):
    heading = (three_tables / "report/winners.tex").read_text(encoding="utf-8")
    assert "winner by CV" in heading and "held-out lead" in heading


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_every_table_compiles(three_tables, tmp_path):
    tables = "\n\n".join(each.read_text("utf-8") for each in three_tables.glob("report/*.tex"))
    paper = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}} {tables}"
    (tmp_path / "paper.tex").write_text(paper + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert r"\toprule" in tables and ended.returncode == 0, ended.stdout


def test_pdf_figures_are_vectors_of_a_columns_width(hetk, copy_of_run):
    (copy_of_run / "holdout.csv").unlink()
    hetk("report run --figures pdf")
    pdfs = list(copy_of_run.glob("report/*.pdf"))
    assert {each.stem for each in pdfs} == {each.stem for each in copy_of_run.glob("report/*.svg")}
    for content in (each.read_bytes() for each in pdfs):
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1])
        assert points / 72 == pytest.approx(3.4)
        assert b"/Subtype /Image" not in content and b"/Type3" not in content
    assert pd.read_csv(copy_of_run / "report/scores.csv").metric.tolist() == ["auc"]
