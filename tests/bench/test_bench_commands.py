import sys

import pandas as pd
import pytest

from hetk_cli.bench import runtime
from hetk_cli.bench.accuracy.contest import AccuracyConfig
from hetk_cli.bench.compare import CompareConfig
from hetk_cli.bench.fit import FitBenchConfig
from hetk_cli.bench.memory import MemoryConfig
from hetk_cli.bench.report.views import figures, headline
from hetk_cli.bench.search import SearchBenchConfig
from hetk_cli.config.base import find_config, load_config
from hetk_cli.data.generated import demo_frame

SWEEP = {"name": "rows", "rows": [40, 20], "routes": ["hetero", "sparse", "naive-loop"]}


@pytest.mark.parametrize(
    "kind, name",
    [
        (CompareConfig, "compare"),
        (AccuracyConfig, "bench-accuracy"),
        (MemoryConfig, "bench-memory"),
        (runtime.RuntimeConfig, "bench-runtime"),
        (FitBenchConfig, "bench-fit"),
        (SearchBenchConfig, "bench-search"),
    ],
)
def test_the_bundled_configs_are_valid(kind, name):
    config = load_config(kind, find_config(None, f"{name}.yaml"), {})
    for case in config.cases if hasattr(config, "specs") else ():
        assert config.specs(case) or case.generated


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, peak memory is sampled")
@pytest.mark.slow
def test_memory_sees_the_one_hot_matrix(configured):
    case = {"name": "wide", "rows": 1500, "cardinality": 200, "routes": ["hetero", "dense"]}
    run = configured("bench memory", cases=case)
    hetero, dense = run.table("memory.csv").itertuples()
    assert hetero.growth_mb == pytest.approx(hetero.gram_mb, rel=0.25)
    assert (
        hetero.saving == pytest.approx(dense.growth_mb / hetero.growth_mb) and hetero.saving > 1.5
    )
    assert (run.folder / "memory.png").exists()


@pytest.mark.usefixtures("one_worker")
@pytest.mark.slow
def test_runtime_sweeps_and_fits(configured, loans):
    shape = {"name": "shape", "rows": 30, "numeric": 2, "levels": [3, 9], "kernels": "rbf"}
    config = {"cases": [SWEEP, shape], "naive_rows": 20, "repeats": 1, "kernels": "rbf"}
    run = configured("bench runtime", datasets=[loans], **config)

    grams, fits = run.table("runtime.csv"), run.table("runtime-tables.csv")
    assert list(grams.status[grams.route == "naive-loop"]) == ["ok", "skipped"]
    assert grams.difference.max() < 1e-12
    ours, *peers = grams[grams.case == "shape"].itertuples()
    assert ours.speedup == pytest.approx(min(peer.seconds for peer in peers) / ours.seconds)
    assert list(fits.objective) == pytest.approx([fits.objective[0]] * 4, rel=1e-4)
    drawn = figures("bench runtime", run.folder)
    assert set(drawn) == {"runtime", "runtime-by-rows", "runtime-tables"}
    assert all(sentence in run.stdout for sentence in headline("bench runtime", run.folder))


def test_an_interrupt_keeps_the_finished_measurements(configured, monkeypatch):
    def interrupt(sample):
        raise KeyboardInterrupt

    monkeypatch.setitem(runtime.ROUTES, "naive-loop", interrupt)
    run = configured("bench runtime", 130, cases=SWEEP)
    assert list(run.table("runtime.csv").route) == ["hetero", "sparse"]


@pytest.mark.usefixtures("one_worker")
def test_fit_runs_the_named_case_on_the_users_table_and_labels_nystrom(configured, loans):
    ridge = {"name": "ridge", "default": False, "datasets": "adult", "model": "ridge"}
    cases = [{"name": "other"}, ridge | {"centres": [20], "peers": ["scikit-learn/dense"]}]
    command = f"bench fit --case ridge --dataset '{loans['path']}' --target outcome"
    run = configured(command, datasets=["adult"], cases=cases)

    exact, nystrom, peer = run.table("fit.csv").itertuples()
    assert (exact.dataset, exact.approximate, nystrom.approximate) == ("loans", False, True)
    assert exact.objective == pytest.approx(peer.objective) and nystrom.objective > exact.objective
    assert exact.speedup == pytest.approx(peer.seconds / exact.seconds)
    assert "nystrom-20 (approximate)" in run.stdout and (run.folder / "fit.png").exists()


@pytest.mark.usefixtures("one_worker")
@pytest.mark.slow
def test_search_and_its_peer_find_the_same_scores(configured, loans, amounts):
    grid = [{"gamma": [0.02, 0.2], "C": [1, 10]}, {"gamma": [0.02, 0.2], "alpha": [0.1, 10]}]
    case = {"grid": grid, "folds": 3, "peers": ["scikit-learn/dense"]}
    cases = [case | {"name": "whole", "clock": "command"}]
    cases += [case | {"name": "part", "datasets": "amounts", "fold": 1}]
    run = configured("bench search", datasets=[loans, amounts], cases=cases)

    ours, first, second, total, our_fold, their_fold = run.table("search.csv").itertuples()
    assert total.seconds == pytest.approx(first.seconds + second.seconds)
    assert ours.speedup == pytest.approx(total.seconds / ours.seconds)
    assert ours.cv_score == pytest.approx(total.cv_score, abs=1e-3)
    assert ours.holdout_score == pytest.approx(total.holdout_score, abs=3e-3)
    assert our_fold.cv_score == pytest.approx(their_fold.cv_score, abs=1e-9)


@pytest.mark.parametrize(
    "command, case, message",
    [
        ("fit --case fist", {}, "Did you mean 'first'?"),
        ("fit", {"default": False}, "Give --case: first"),
        ("fit", {"peers": ["intelex/flot32"]}, "Did you mean 'intelex/float32'?"),
        ("fit", {"datasets": "demmo"}, "Did you mean 'demo'?"),
        ("fit", {"centres": [10]}, "model: ridge"),
        ("fit", {"gama": 1}, "Did you mean 'gamma'?"),
        ("memory", {"rows": [1, 2], "columns": [1, 2]}, "Make two cases"),
        ("runtime", {"rows": 5, "levels": [2], "columns": 3}, "not both"),
        ("search", {"fold": 0, "clock": "command"}, "needs clock: search"),
        ("search", {"grid": {"kernel": "laplace", "gamma": 1}}, "peers cannot run"),
    ],
)
def test_bad_input_is_refused_with_a_way_out(configured, command, case, message):
    run = configured(f"bench {command}", 2, datasets="demo", cases=[{"name": "first"} | case])
    assert message in run.stderr


@pytest.mark.slow
def test_bench_predict_compares_with_catboost(hetk):
    pytest.importorskip("catboost")
    loans = demo_frame(rows=300).drop(columns="branch")
    loans.assign(fold=loans.index % 3).to_csv("t.csv", index=False)
    assert "must list the tables" in hetk("bench predict . --out run", 2).stderr
    pd.DataFrame({"name": ["t"], "target": "outcome", "task": "binary"}).to_csv("tables.csv")
    hetk("bench predict . --out run")
    ratios = pd.read_csv("run/predict-ratios.csv", index_col=0)
    figures = pd.read_csv("run/predict.csv", index_col="model")
    assert ratios.file["t"] == pytest.approx(figures.file_kb.compact / figures.file_kb.catboost)
    assert figures.error.between(0.05, 0.3).all()
