"""A few rows are predicted in NumPy, so that the command need not load a compiler."""

import subprocess
import sys

import pytest
from references import assert_close, mixed_frame, response

from hetk_cli import HeterogeneousKernel
from hetk_cli.parts import KERNELS
from hetk_cli.runtime.one_off import one_off

LISTING_MODULES = """
import sys
from hetk_cli.cli.main import hetk
for model in sys.argv[1:]:
    hetk(["predict", model, "two.csv", "--out", "out.csv"], standalone_mode=False)
print(*sys.modules)
"""


@pytest.mark.parametrize("encoding", ["hetero", "ohe", "target"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_numpy_gives_the_values_of_the_compiled_loops(kernel, encoding, monkeypatch):
    train = mixed_frame(70)
    new = train[:8].assign(c0=["unseen", *train.c0[1:8]])
    weights = {"n0": 2, "c1": 0.5}
    fitted = HeterogeneousKernel(kernel=kernel, encoding=encoding, weights=weights, coef0=1)
    expected = fitted.fit(train, response(train)).transform(new)
    monkeypatch.delattr("hetk_cli.kernels.cpu.blocks.compiled_block")
    with one_off():
        assert_close(fitted.transform(new), expected)


def test_two_rows_load_no_heavy_library(hetk, loans):
    loans[:2].to_csv("two.csv", index=False)
    models = {"svm": "default --calibrate", "logistic": "region", "ridge": "debt"}
    models["auto"] = "default --param metric_steps=1"
    for model, target in models.items():
        hetk(f"fit loans.csv --model {model} --target {target} --out {model}")
    command = [sys.executable, "-c", LISTING_MODULES, *models]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "sklearn", "joblib", "scipy.sparse", "scipy.special"} & set(loaded)
