"""What plain `hetk fit` trains, and what it says of it."""

import re
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hetk_cli import AutoKernelRegressor, load_model

FIT = "fit loans.csv --target default --out m.hetk"


def printed_scores(output, start):
    (line,) = (line for line in output.splitlines() if line.startswith(start))
    return {
        name: float(value) for name, value in re.findall(r"(\w+) (-?[\d.]+)", line.split(":")[1])
    }


def test_plain_fit_trains_auto_and_prints_its_score_beside_a_constant_guess(hetk, loans):
    output = hetk(FIT).stdout
    assert type(load_model("m.hetk")).__name__ == "AutoKernelClassifier"
    model = printed_scores(output, "on 300 held-out rows")
    guess = printed_scores(output, "a constant guess")
    share = (loans.default == "yes").mean()
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    assert guess == pytest.approx(
        {"log_loss": entropy, "auc": 0.5, "accuracy": 1 - share}, abs=1e-3
    )
    assert model["log_loss"] < 0.8 * entropy
    assert "no better" not in output


def test_the_printed_score_is_that_of_new_rows(hetk):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1400, 3)), columns=["a", "b", "c"])
    table["y"] = table.a * table.b + rng.normal(size=1400)
    table[:400].to_csv("t.csv", index=False)
    output = hetk("fit t.csv --target y --out m.hetk").stdout
    errors = load_model("m.hetk").predict(table[400:]) - table.y[400:]
    assert printed_scores(output, "on 400")["rmse"] == pytest.approx(errors.std(), rel=0.12)
    guess = printed_scores(output, "a constant guess")["rmse"]
    assert guess == pytest.approx(table.y[:400].std(ddof=0), rel=1e-3)


def test_a_model_that_loses_to_the_guess_is_said_to(hetk):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=[*"abcy"])
    noise.to_csv("t.csv", index=False)
    assert "no better than that guess" in hetk("fit t.csv --target y --param C=100 --out m").stdout


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--kernel linear", "svm"),
        ("--encoding ohe", "svm"),
        ("--param C=2", "svm"),
        ("--param gamma=0.1", "svm"),
        ("--param alpha=2", "ridge"),
        ("--centres 20 --kernel laplace", "ridge"),
        ("--centres 20 --param C=2", "logistic"),
        ("--param n_neighbors=3", "knn"),
        ("--param metric_steps=2 --class-weight balanced --threshold 0.3 --param n_jobs=1", "auto"),
    ],
)
def test_a_flag_that_only_another_model_takes_chooses_it(hetk, loans, flags, model):
    hetk(f"{FIT} {flags}")
    assert load_model("m.hetk").model == model


def test_a_config_key_chooses_the_model_as_its_flag_does(hetk, loans, tmp_path):
    (tmp_path / "own.yaml").write_text("kernel: linear")
    hetk(f"{FIT} --config own.yaml")
    assert load_model("m.hetk").model == "svm"


def test_flags_that_no_model_takes_together_are_refused(hetk, loans):
    assert "It suits --model svm" in hetk(f"{FIT} --effort best --param C=2", 2).stderr


@pytest.mark.parametrize(("free_megabytes", "is_said"), [(90, True), (4000, False)])
def test_a_busy_machine_gives_the_same_model_or_says_so_first(monkeypatch, free_megabytes, is_said):
    X = np.random.default_rng(0).normal(size=(1200, 2))
    model = AutoKernelRegressor(metric_steps=1, kernels_only=True)

    def fit_with_free(megabytes):
        memory = SimpleNamespace(total=8e9, available=1e6 * megabytes)
        monkeypatch.setattr("psutil.virtual_memory", lambda: memory)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            predictions = model.fit(X, X[:, 0] * X[:, 1]).predict(X[:50])
        return predictions, any("idle machine" in str(each.message) for each in said)

    when_idle, _ = fit_with_free(8000)
    when_busy, was_said = fit_with_free(free_megabytes)
    assert was_said == is_said
    assert np.array_equal(when_idle, when_busy) != is_said


def test_the_clock_plays_no_part_unless_a_cap_is_asked_for(hetk, loans, monkeypatch):
    hours = iter(range(0, 10**12, 3600))
    monkeypatch.setattr(
        "hetk_cli.runtime.limits.time", SimpleNamespace(perf_counter=hours.__next__)
    )
    assert "not converge" not in hetk(f"{FIT} --param metric_steps=2").output
    assert "Raise --fit-timeout" in hetk(f"{FIT} --param metric_steps=2 --fit-timeout 600").stderr
