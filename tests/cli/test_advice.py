"""Each test provokes a message, does what it says, and checks that the result is good."""

import ast
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from advice import FLAG, flags_of, lacked_flags
from sklearn.metrics import r2_score

import hetk_cli
from hetk_cli.cli.main import COMMANDS

ROWS = 240
RNG = np.random.default_rng(0)
X = RNG.uniform(20, 300, ROWS).round(1)
Y = (X / 10 + RNG.normal(0, 0.5, ROWS)).round(2)
SIDE = np.where(X > 160, "high", "low")
THIRD = np.array(["a", "b", "c"])[(X // 100.1).astype(int)]
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(ROWS), "D")
FIT = "fit t.csv --target y --model ridge --out m.hetk"
SEARCH = "gridsearch t.csv --target y --model ridge --kernel rbf --encoding hetero --no-plot"


def csv(**columns):
    return pd.DataFrame({"x": X, "y": Y} | columns).to_csv(index=False)


def with_cells(values, *cells):
    values = np.array(values, object)
    values[5 : 5 + 3 * len(cells) : 3] = cells
    return values


def advised(result, pattern):
    """The words of the message that match."""
    found = re.search(pattern, result.stderr)
    assert found, result.stderr
    return found[0]


def assert_predicts(hetk, flags=""):
    hetk(f"predict m.hetk t.csv --out p.csv {flags}")
    predicted = pd.read_csv("p.csv").prediction
    if predicted.dtype.kind == "f":
        assert r2_score(Y, predicted) > 0.9
    else:
        assert max((predicted == truth).mean() for truth in (SIDE, THIRD)) > 0.9


def test_every_flag_in_a_message_of_the_source_exists():
    known, named = set().union(*map(flags_of, COMMANDS)), set()
    for path in Path(hetk_cli.__file__).parent.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        texts = (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
        named.update(flag for text in texts if " " in text for flag in re.findall(FLAG, text))
    assert len(named) > 50 and named <= known


def test_the_check_on_every_command_sees_a_flag_of_another():
    assert [*lacked_flags("predict", "Warning: lower --folds.")]
    assert not [*lacked_flags("predict", "Fit it again with --compact.")]


WHOLE = X.round().astype(int)
CLOCK = [f"{int(x // 20):02}:{int(x % 20 * 3):02}" for x in X]
WORDS = "lost", "not done", "ask Jo", "pending"
ALL_MISSING = r"(--missing ('[^']+'|\w+) ?)+"
# The file, the exit status, and the advice within the message.
ABOUT_FILES = {
    "remarks": (csv(x=with_cells(X, "<20", ">300", "41.5 approx")), 0, "--numeric x"),
    "a unit in some cells": (csv(x=with_cells(X, f"{X[5]} mg")), 2, "--numeric x"),
    "a unit in all": (csv(x=[f"{x} mg" for x in X]), 0, "--numeric x"),
    "several words": (csv(x=with_cells(X, f"{X[5]} H", f"{X[8]} repeat")), 2, "--numeric x"),
    "ranges": (csv(x=with_cells(X, *(f"{x}-{x + 1}" for x in X[5:50:3]))), 2, "--numeric x"),
    "a word among numbers": (csv(x=with_cells(X, "not done")), 2, ALL_MISSING),
    "a word and a unit": (csv(x=with_cells(X, "lost", "90 mg")), 2, r"--numeric x --missing \w+"),
    "words among whole numbers": (csv(x=with_cells(WHOLE, *WORDS)), 0, ALL_MISSING),
    "a word among times": (csv(x=with_cells(CLOCK, "cancelled")), 0, ALL_MISSING),
    "a word among dates": (csv(day=with_cells(DAYS.date, "never")), 2, ALL_MISSING),
    "codes among numbers": (csv(c=with_cells(np.resize([1.5, 2], ROWS), "V")), 2, "--categ\\w+ c"),
    "lists": (csv(c=np.resize(["1", "1,4", "2,3"], ROWS)), 0, "--categorical c"),
    "fractions like lists": (csv(c=np.resize(["1", "1,4", "2,3"], ROWS)), 0, "--numeric c"),
    "spellings": (csv(c=np.resize(["Paris", "PARIS", "Rome"], ROWS)), 0, "--categorical c"),
    "a mark": (csv(x=with_cells(X, -999, -999)), 2, r"--missing -\d+"),
    "an outlier": (csv(x=with_cells(X, 123456)), 0, r"--missing \d+"),
    "no end": (csv(end=with_cells(DAYS.date[X.argsort()], "9999-12-31")), 2, r"--missing [\d-]+"),
    "a counter": (csv(**{"row id": np.arange(ROWS)}), 0, "--numeric 'row id'"),
    "serials": (csv(c=[f"{1000 + 37 * k}-DDOOR" for k in range(ROWS)]), 0, "--categorical c"),
    "a constant": (csv(c=1), 0, "--drop c"),
    "an empty column": (csv(c=""), 0, "--drop c"),
    "codes": (csv(zip=np.resize([11, 52, 93], ROWS)), 0, "--categorical zip"),
    "a copy of the target": (csv(c=2 * Y), 0, "--drop c"),
    "units under the header": (csv().replace("x,y\n", "x,y\nmg,kg\n"), 2, "--skip-rows 1"),
    "thousands or fractions": (
        pd.DataFrame({"x": [f"{x / 100 + 1:.3f}".replace(".", ",") for x in X], "y": WHOLE // 10})
        .to_csv(index=False),
        2,
        "--decimal ,",
    ),
    "day or month": (csv(c=np.resize(["01/02/2024", "03/04/2024"], ROWS)), 2, "--date-order dmy"),
    "dates as the target": (
        csv(y=np.where(X > 160, "2024-01-13", "2024-01-14")),
        2,
        "--task classification",
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", ABOUT_FILES)
def test_advice_on_a_file_ends_the_message_and_keeps_the_signal(hetk, case):
    content, status, pattern = ABOUT_FILES[case]
    Path("t.csv").write_text(content)
    flags = advised(hetk(FIT, status), pattern)
    assert not re.search(rf"(?<!\(){pattern}", hetk(f"{FIT} {flags}").stderr)
    if case == "dates as the target":
        hetk("predict m.hetk t.csv --out p.csv")
        assert (pd.read_csv("p.csv").prediction == pd.read_csv("t.csv").y).mean() > 0.9
    else:
        assert_predicts(hetk)


def test_another_code_page_is_named_once_and_remembered(hetk):
    towns = np.where(X > 160, "Řevnice", "Čáslav")
    content = pd.DataFrame({"town": towns, "y": SIDE}).to_csv(index=False)
    Path("t.csv").write_bytes(content.encode("cp1250"))
    hetk(f"{FIT} {advised(hetk(FIT), '--charset')} cp1250")
    assert "Řevnice" in hetk("inspect m.hetk").stdout
    for charset in "cp1250", "utf-8", "utf-16":
        Path("t.csv").write_bytes(content.encode(charset))
        assert "--charset" not in hetk("predict m.hetk t.csv --out p.csv").stderr
        assert (pd.read_csv("p.csv").prediction == SIDE).all()


def test_a_file_without_names(hetk):
    Path("t.csv").write_text(csv().removeprefix("x,y\n"))
    line = FIT.replace("--target y", "--target column_2")
    flags = advised(hetk(line, 2), "--header-row 0")
    hetk(f"{line} {flags}")
    assert_predicts(hetk, flags)


# The target, flags that draw a refusal, and the advice: it is added, or with "-" left out.
REFUSALS = [
    (THIRD, "--task binary", "--task multiclass", "--task binary"),
    (SIDE, "--log-target", "--class-weight balanced", "--log-target"),
    (SIDE, "--intervals", "--calibrate", "--intervals"),
    (Y, "--task regression --binarize", "Leave out one of the two", "--binarize"),
    (Y, "--likelihood poisson --task classification", "Leave out --task", "--task classification"),
    (Y, "--likelihood tweedie --log-target", "Leave out --log-target", "--log-target"),
    (Y, "--scheduler tcp://127.0.0.1:9", "Leave out --scheduler", "--scheduler tcp://127.0.0.1:9"),
    (Y, "--time c", "leave that flag out", "--time c"),
    (Y, "--param drop=c", "Pass --drop", "--param drop=c"),
]


@pytest.mark.parametrize(("target", "flags", "advice", "wrong"), REFUSALS)
def test_a_refused_flag_is_replaced_as_advised(hetk, target, flags, advice, wrong):
    Path("t.csv").write_text(csv(y=target, c=1))
    said = advised(hetk(f"{FIT} {flags}", 2), advice)
    hetk(f"{FIT} {flags.replace(wrong, said if said.startswith('--') else '')}")
    assert_predicts(hetk)


@pytest.mark.parametrize("flags", ["--task binary", "--positive c", "--threshold f1"])
def test_more_than_two_classes_are_binarized_as_advised(hetk, flags):
    Path("t.csv").write_text(csv(y=THIRD))
    hetk(f"{FIT} {flags} {advised(hetk(f'{FIT} {flags}', 2), '--binarize')}")
    hetk("predict m.hetk t.csv --out p.csv")
    predicted = pd.read_csv("p.csv").prediction
    assert ((predicted == min(predicted)) == (min(predicted) == THIRD)).mean() > 0.9


def test_the_model_that_a_parameter_suits(hetk):
    Path("t.csv").write_text(csv(y=SIDE))
    line = "fit t.csv --target y --out m.hetk --model svm --param k=5"
    hetk(line.replace("--model svm", advised(hetk(line, 2), "--model [a-z-]+")))
    assert_predicts(hetk)


@pytest.mark.slow
def test_the_way_to_onnx(hetk):
    pytest.importorskip("onnx")
    Path("t.csv").write_text(csv(note=[f"a note of kind {k}x" for k in range(ROWS)]))
    hetk(FIT)
    compact = f"{FIT} {advised(hetk('export m.hetk --out m.onnx', 2), '--compact')}"
    hetk(f"{compact} --text note")
    advised(hetk("export m.hetk --out m.onnx", 2), "without --text")
    hetk(compact)
    hetk("export m.hetk --out m.onnx")
    assert_predicts(hetk)


def test_the_way_to_an_interval(hetk):
    Path("t.csv").write_text(csv())
    hetk(f"{FIT} --no-intervals")
    advised(hetk("predict m.hetk t.csv --interval 0.9 --out p.csv", 2), "without --no-intervals")
    hetk(FIT)
    hetk("predict m.hetk t.csv --interval 0.9 --out p.csv")
    ends = pd.read_csv("p.csv").iloc[:, -2:].to_numpy().T
    assert ((ends[0] <= Y) & (ends[1] >= Y)).mean() > 0.8


def error_on(hetk, line, new, truth):
    new.to_csv("new.csv", index=False)
    hetk(line)
    hetk("predict m.hetk new.csv --out p.csv")
    return np.abs(pd.read_csv("p.csv").prediction - truth).mean()


@pytest.mark.slow
def test_wild_targets_stop_swaying_the_model(hetk):
    Path("t.csv").write_text(csv(y=with_cells(Y, 3000, 2500)))
    line, new = FIT.replace("ridge", "auto"), pd.DataFrame({"x": X})
    flags = advised(hetk(line), "--likelihood student")
    assert error_on(hetk, f"{line} {flags}", new, X / 10) < 0.3


def test_a_skewed_target_is_learnt_better_by_its_logarithm(hetk):
    means = np.exp(np.random.default_rng(1).normal(0, 1.5, ROWS))
    table = pd.DataFrame({"x": np.log(means), "y": means * np.exp(Y - X / 10) ** 0.1})
    table.to_csv("t.csv", index=False)
    flags = advised(hetk(FIT), "--log-target")
    usual = table[means < 5]
    before, after = (error_on(hetk, f"{FIT} {f}", usual, means[means < 5]) for f in ("", flags))
    assert after < before


@pytest.mark.slow
def test_counts_get_a_mean(hetk):
    means = X / 200
    Path("t.csv").write_text(csv(y=np.random.default_rng(1).poisson(means)))
    line = "fit t.csv --target y --out m.hetk"
    flags = advised(hetk(line), "--likelihood poisson")
    new = pd.DataFrame({"x": X})
    assert error_on(hetk, f"{line} {flags}", new, means) < error_on(hetk, line, new, means) / 2


def test_a_trend_goes_on(hetk):
    table = pd.DataFrame({"the day": DAYS, "y": np.arange(ROWS) / 5 + Y - X / 10})
    table[:200].to_csv("t.csv", index=False)
    before = error_on(hetk, FIT, table[200:], table.y[200:].to_numpy())
    flags = advised(hetk("predict m.hetk new.csv --out p.csv"), "--model auto --time '.+'")
    line = FIT.replace("--model ridge", flags)
    assert error_on(hetk, line, table[200:], table.y[200:].to_numpy()) < min(1, before)


def searched(hetk, flags, column):
    result = hetk(f"{SEARCH} {flags} --out {shlex.quote('run' + flags.replace(' ', ''))}")
    return result, pd.read_csv(f"run{flags.replace(' ', '')}/best.csv")[column].max()


def test_related_rows_stop_flattering_the_score(hetk):
    who = np.arange(ROWS) // 4
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 5))[who], columns=[*"abcdy"])
    table = (table + rng.normal(0, 0.05, table.shape)).assign(who=[f"p{k}" for k in who])
    table.to_csv("t.csv", index=False)
    result, flattered = searched(hetk, "", "cv_r2")
    result, honest = searched(hetk, advised(result, "--group who"), "cv_r2")
    assert flattered > 0.5 and honest < 0.15
    assert "not clearly better than a constant" in result.stderr


def test_a_real_lead_over_a_constant_draws_no_warning_and_no_twin_rows(hetk):
    Path("t.csv").write_text(csv())
    result = hetk("gridsearch t.csv --target y --model ridge --no-plot --out run")
    assert "constant" not in result.stderr
    assert pd.read_csv("run/best.csv").encoding.tolist() == ["hetero"]


def test_a_rare_class_is_found_when_balanced(hetk):
    chance = np.where(X > 200, 0.3, 0.01)
    Path("t.csv").write_text(csv(y=np.where(np.random.default_rng(1).random(ROWS) < chance, 1, 0)))
    result, before = searched(hetk, "--holdout 0.4", "cv_balanced_accuracy")
    flags = f"--holdout 0.4 {advised(result, '--class-weight balanced')}"
    assert searched(hetk, flags, "cv_balanced_accuracy")[1] > before + 0.15


def test_the_rare_class_becomes_the_positive_one(hetk):
    Path("t.csv").write_text(csv(y=np.where(X > 250, "fraud", "ok")))
    flags = advised(searched(hetk, "--metric f1 --positive ok", "cv_f1")[0], r"--positive fraud")
    result, score = searched(hetk, f"--metric f1 {flags}", "cv_f1")
    assert "common class" not in result.stderr and score > 0.8


def test_fewer_folds_suit_a_tiny_table(hetk):
    pd.DataFrame({"x": X, "y": Y})[:12].to_csv("t.csv", index=False)
    advised(hetk(f"{SEARCH} --folds 20", 2), "Lower --folds")
    assert searched(hetk, "--folds 3", "cv_r2")[1] > 0.5
