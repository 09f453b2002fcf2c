import re
from pathlib import Path

import pandas as pd
import pytest

ODD = "<b>$a$"


@pytest.fixture
def files(hetk, sales):
    for name, frame in zip(["train.csv", "new.csv"], sales, strict=True):
        sold = pd.date_range("2020-01-01", periods=len(frame))
        frame = frame.drop(columns=["noise", "age"]).assign(sold=sold).replace("Dunn", ODD)
        frame.assign(dear=frame.price > 250).to_csv(name, index=False)


def drawn(page):
    html = Path(f"out/{page}.html").read_text("utf-8")
    names = {path.stem for path in Path(f"out/{page}").glob("*.png")}
    assert ODD not in html and len(re.findall('src="data:image/svg', html)) == len(names)
    return html, names


@pytest.mark.parametrize(
    ("flags", "plots"),
    [
        ("dear --drop price --calibrate", {"roc", "precision-recall", "calibration", "confusion"}),
        ("town", {"roc", "precision-recall", "confusion"}),
        ("price", {"predictions", "residuals", "coverage-by-level", "coverage-by-size"}),
    ],
)
def test_evaluate_draws_what_suits_the_model(hetk, files, flags, plots):
    hetk(f"fit train.csv --model svm --out m.hetk --target {flags}")
    hetk("evaluate m.hetk new.csv --out out")
    html, names = drawn("evaluation")
    assert names == plots and "on 150 rows" in html


def test_explain_draws_a_page_and_replaces_only_its_own(hetk, files):
    hetk("fit train.csv --out m.hetk --target price --drop dear --no-intervals --encoding learnt")
    hetk("explain m.hetk new.csv --row 2 --out out")
    html, names = drawn("explanation")
    assert names == {"importance", "row-2", "effect-1", "effect-2", "effect-3", "warp-1", "warp-2"}
    assert "rests most on area, town" in html and "training row" in html
    Path("out/explanation/importance.png").write_text("mine")
    assert "in the way" in hetk("explain m.hetk new.csv --out out", 2).stderr
    assert Path("out/contributions.csv").exists()
