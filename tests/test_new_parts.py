import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import assert_close, one_hot
from scipy.spatial.distance import cdist


def toy_hetk(line, status=0):
    command = [sys.executable, Path(__file__).with_name("toy_parts.py"), *line.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_a_listed_kernel_and_model_reach_the_grid_the_flags_and_the_model_file(configure, loans):
    configure(grid=[{"model": "parzen", "kernel": "cauchy", "width": [2, 5], "shift": [0, 0.25]}])
    toy_hetk("gridsearch --config run.yaml --model parzen --kernel cauchy --no-plot --jobs 1")
    cv = pd.read_csv("run/cv.csv")
    assert set(zip(cv.width, cv["shift"], strict=True)) == {(2, 0), (2, 0.25), (5, 0), (5, 0.25)}
    assert cv.test_auc.mean() > 0.8

    toy_hetk("fit loans.csv --from-run run --param width=3 --param shift=0.5 --out toy.hetk")
    toy_hetk("predict toy.hetk loans.csv --out scores.csv")
    numbers, is_late = one_hot(loans[["income", "debt"]]), loans.default == "yes"
    values = 1 / (1 + cdist(numbers, numbers, "sqeuclidean") / 3)
    expected = values[:, is_late].mean(axis=1) - values[:, ~is_late].mean(axis=1) + 0.5
    assert_close(pd.read_csv("scores.csv").score, expected)


@pytest.mark.slow
def test_a_listed_kind_of_target_reaches_fit_predict_evaluate_and_gridsearch(configure):
    x = np.random.default_rng(0).normal(size=80)
    table = pd.DataFrame({"x": x, "y": 1 / (1 + np.exp(-x))})
    table[:50].to_csv("t.csv", index=False)
    table[50:].to_csv("new.csv", index=False)
    table.assign(y=2 * table.y).to_csv("bad.csv", index=False)
    flags = "--target y --likelihood share"

    said = toy_hetk(f"fit t.csv {flags} --param metric_steps=3 --out m.hetk")
    assert "held-out rows: share_deviance" in said.stdout
    assert "is no share" in toy_hetk(f"fit bad.csv {flags} --out bad.hetk", status=2).stderr

    toy_hetk("predict m.hetk new.csv --out p.csv")
    predicted = pd.read_csv("p.csv")
    assert_close(predicted.percent, 100 * predicted.prediction)

    toy_hetk("evaluate m.hetk new.csv --out review")
    found = pd.read_csv("review/metrics.csv", index_col="metric").value["share_deviance"]
    errors = predicted.prediction.to_numpy() - table.y[50:].to_numpy()
    assert found == pytest.approx(np.sqrt(np.abs(errors)).mean(), rel=1e-4)

    toy_hetk(f"gridsearch t.csv {flags} --model ridge --folds 2 --no-plot --jobs 1 --out run")
    (winner,) = pd.read_csv("run/best.csv").itertuples()
    by_candidate = pd.read_csv("run/cv.csv").groupby("candidate").test_share_deviance.mean()
    assert winner.metric == "share_deviance"
    assert winner.cv_share_deviance == pytest.approx(by_candidate.min())
