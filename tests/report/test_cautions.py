from pathlib import Path

import pandas as pd
import pytest

from hetk_cli.report import cautions
from hetk_cli.report.contents import search_page
from hetk_cli.report.run import Run
from hetk_cli.report.search import Search
from hetk_cli.runs.tables import BEST_COLUMNS, CV_COLUMNS


def warnings_for(metric, scores, key="C", values=(1, 10, 100), rival=()):
    """Of a search in which the SVM has these scores along one parameter, and ridge `rival`."""
    rows = [{"model": "svm", key: v, "score": s} for v, s in zip(values, scores, strict=True)]
    rows += [{"model": "ridge", "alpha": 10**at, "score": s} for at, s in enumerate(rival)]
    cv = pd.DataFrame(rows).assign(encoding="hetero", kernel="rbf", repeat=0, status="ok")
    cv = cv.assign(candidate=cv.index, metric=metric, gamma=cv.get("gamma_scale", 1) / 50)
    best = cv.rename(columns={"score": f"cv_{metric}"}).reindex(columns=BEST_COLUMNS)
    cv = cv.rename(columns={"score": f"test_{metric}"}).reindex(columns=CV_COLUMNS)
    return list(cautions.of_search(Search("mine", {"config": {}, "tables": {}}, best, cv, cv[:0])))


@pytest.mark.parametrize(
    ("metric", "scores", "rival", "advice"),
    [
        ("auc", [0.7, 0.8, 0.85], [], "larger values of C"),
        ("rmse", [900, 1000, 1100], [], "smaller values of C"),
        ("auc", [0.7, 0.8, 0.801], [], None),  # it has levelled off
        ("rmse", [999, 1000, 1100], [], None),
        ("auc", [0.7, 0.85, 0.8], [], None),
        ("auc", [0.7, 0.85, 0.8], [0.5, 0.6, 0.7], None),  # only a loser is on an edge
    ],
)
def test_the_edge_matters_only_where_the_winner_was_still_gaining(metric, scores, rival, advice):
    found = warnings_for(metric, scores, rival=rival)
    assert [advice in text for text in found] == ([True] if advice else [])


def test_an_edge_is_named_as_the_table_shows_it():
    (text,) = warnings_for("auc", [0.7, 0.8, 0.85], "gamma_scale", (0.3, 1, 3))
    assert "gamma=0.06 " in text and "larger values of gamma_scale" in text


def test_the_terminal_and_the_page_warn_alike(search):
    grid = [{"kernel": "rbf", "gamma": [10, 1000, 100_000]}]
    shown = search("--no-cross-fit", grid=grid, encodings=["target"], out="run").stderr
    leak, edge = search_page(Run(Path("run"))).warnings
    assert "--cross-fit" in leak and leak in shown
    assert "gamma=10 " in edge and edge in shown
    assert "leaks" not in search(grid=grid, encodings=["target"], out="fair").stderr
