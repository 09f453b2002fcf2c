"""Writes waits.csv here: the times in docs/performance.md that have no peer to race."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from hetk_cli import AutoKernelClassifier, KernelLogisticRegression, KernelRidgeClassifier
from hetk_cli.bench.accuracy.generated import generated_rows

waits = []


def measure(work, job):
    """Of this process and of those that it starts."""
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    job()
    seconds, cpu = time.perf_counter() - start, sum(os.times()[:4]) - cpu
    waits.append({"work": work, "seconds": seconds, "cpu_seconds": cpu})
    pd.DataFrame(waits).round(2).to_csv(Path(__file__).with_name("waits.csv"), index=False)


def hetk(command):
    words = [sys.executable, "-m", "hetk_cli", *command.split()]
    return partial(subprocess.run, words, cwd=folder, check=True, stdout=subprocess.DEVNULL)


AutoKernelClassifier().fit(*generated_rows(6000, 0, 0))  # loads the compiled loops
for rows in (1000, 4000, 45000):
    table, classes = generated_rows(rows, 0, 0)
    for cores in (1, 2):
        model = AutoKernelClassifier(n_jobs=cores)
        measure(f"fit {rows} rows on {cores}", partial(model.fit, table, classes))
    new = generated_rows(50000, 0, 1)[0]
    measure(f"predict 50000 rows from {rows}", partial(model.predict_proba, new))

for exact in (KernelRidgeClassifier(kernel="laplace"), KernelLogisticRegression(kernel="laplace")):
    exact.fit(*generated_rows(5000, 0, 0))
    measure(
        f"{type(exact).__name__} on 25000 rows", partial(exact.fit, *generated_rows(25000, 0, 0))
    )

with tempfile.TemporaryDirectory() as folder:
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2000)).round(3)).add_prefix("x")
    wide.assign(y=wide.x0 + wide.x1 > 0).to_csv(Path(folder, "wide.csv"), index=False)
    measure(
        "fit 100 rows of 2000 columns", hetk("fit wide.csv --target y --model auto --out wide.hetk")
    )
    measure("explain 100 rows of 2000 columns", hetk("explain wide.hetk wide.csv --out review"))

    measure("the thesis's search", hetk("gridsearch --out run"))
    measure("its report", hetk("report run"))

    os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "loops"))  # as after an install
    for turn in ("first", "later"):
        measure(f"{turn} fit", hetk(f"fit demo --model auto --out {turn}.hetk"))
