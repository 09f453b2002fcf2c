import subprocess
import sys
from pathlib import Path

import pandas as pd
from references import assert_close, one_hot
from scipy.spatial.distance import cdist


def toy_hetk(line):
    command = [sys.executable, Path(__file__).with_name("toy_parts.py"), *line.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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
