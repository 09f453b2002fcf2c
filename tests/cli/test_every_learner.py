"""No learner is an exception to any command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetk_cli import load_model
from hetk_cli.parts import LEARNERS

QUICK = {"auto": {"metric_steps": 2}, "boosting": {"trees": 5}}


@pytest.mark.parametrize("model", LEARNERS)
def test_every_learner_goes_through_every_command(model, search, hetk):
    run = search(grid=[{"model": model} | QUICK.get(model, {})], models=[model], folds=2)
    assert run.best.holdout_auc[0] > 0.65
    if not LEARNERS[model].can_be_saved:
        assert (
            "can be saved"
            in hetk(f"fit loans.csv --from-run run --model {model} --out m", 2).stderr
        )
        return
    hetk("fit loans.csv --from-run run --out m.hetk")
    assert f"model={model}" in hetk("inspect m.hetk").stdout
    hetk("plot m.hetk --dataset loans.csv --x income --y debt --out plots")
    assert list(Path("plots").glob("*.png"))
    hetk("predict m.hetk loans.csv --out out.csv")
    assert len(pd.read_csv("out.csv")) == 300
    assert "auc" in hetk("evaluate m.hetk loans.csv").stdout
    assert "debt" in hetk("explain m.hetk loans.csv --row 0").stdout


def test_a_flag_that_auto_does_not_use_draws_a_warning(hetk, search):
    line = "fit loans.csv --target default --model auto --param metric_steps=1 --out m.hetk"
    grid = [{"model": "auto", "metric_steps": 1}]
    run = search("--model auto --centres 20", grid=grid, folds=2)
    assert "No model in this search uses --centres" in run.stderr
    assert "ignored" not in hetk(line).stderr
    assert "does not use --kernel" in hetk(f"{line} --kernel poly").stderr


def test_autos_kernel_is_the_one_that_it_learnt(hetk, loans):
    hetk("fit loans.csv --target debt --model auto --param metric_steps=2 --out m.hetk")
    model = load_model("m.hetk")
    fitted, stack = model.fitted_, model.fitted_.predictor.predictor
    rows = fitted.encoder.transform(model.taken(loans[:9])[1])
    parts = [
        member.posterior.prior.kernel.block(rows, rows) if "kernel" in name else np.zeros((9, 9))
        for name, member in zip(stack.names, stack.members, strict=True)
    ]
    np.testing.assert_allclose(
        model.kernel_.block(rows, rows), np.tensordot(stack.weights, parts, 1), 1e-5
    )


def test_class_weights_make_one_model_that_is_described_truly(search, hetk, loans):
    grid = [{"model": "auto", "metric_steps": 2}]
    loans[:100].to_csv("test.csv", index=False)
    search("--class-weight balanced --test test.csv", grid=grid, models=["auto"], folds=2)
    hetk("fit loans.csv --from-run run --out m.hetk")
    hetk("predict m.hetk test.csv --out out.csv")
    searched, shipped = pd.read_csv("run/holdout.csv"), pd.read_csv("out.csv")
    np.testing.assert_allclose(searched.score, shipped.score, atol=1e-4)
    assert searched.prediction.equals(shipped.prediction)
    cut = (loans.default == "yes").mean()
    assert ((shipped.probability_yes > cut) == (shipped.prediction == "yes")).all()
    assert f"above {cut:.3g}" in hetk("evaluate m.hetk test.csv").stdout
