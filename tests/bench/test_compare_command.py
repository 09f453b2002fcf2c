import numpy as np
import pandas as pd
import pytest

from hetk_cli.bench import compare
from hetk_cli.bench.harness.problem import Problem, Settings
from hetk_cli.config.base import RunConfig
from hetk_cli.data.generated import demo_table


def test_routes_agree_and_a_degenerate_optimum_is_named(configured, loans, amounts, tmp_path):
    # Each level has the same mix of classes, so the best model is a constant.
    flat = pd.DataFrame({"level": list("ab") * 50, "y": np.where(np.arange(100) < 20, "p", "q")})
    flat.to_csv(tmp_path / "flat.csv", index=False)
    tables = [loans, amounts, {"path": "flat.csv", "target": "y"}]
    run = configured("compare --kernel all", datasets=tables)

    results = run.table("compare.csv")
    header = "dataset,kernel,route,accuracy,kappa,auc,r2,fit_seconds,status,"
    assert ",".join(results).startswith(header)
    assert list(results.dataset.unique()) == ["flat", "amounts", "loans"]
    assert len(results) == 27 and (results.status == "ok").all()
    assert results.relative_kernel_difference.max() < 1e-12
    real = results[results.dataset != "flat"]
    scores = real.groupby(["dataset", "kernel"])[compare.SCORES]
    assert (scores.max() - scores.min()).max().max() < 0.005
    assert real.note.isna().all()
    assert results.solve_seconds.between(0, results.fit_seconds, inclusive="neither").all()
    assert "From the DataFrame" in run.stdout and "Without encoding" in run.stdout
    assert results.note[results.dataset == "flat"].str.contains("degenerate").all()
    assert "ohe-sklearn" in run.stdout and (run.folder / "compare.png").exists()


def test_the_kernel_difference_notices_a_missing_axis_for_unseen_levels(monkeypatch):
    def ignoring_unseen(features, train, scaling, honest=compare.one_hot):
        matrix = honest(features, train, scaling)
        return matrix[:, np.unique(matrix[train].indices)]

    monkeypatch.setattr(compare, "one_hot", ignoring_unseen)
    problem = Problem(demo_table(200), Settings(), RunConfig())
    assert compare.kernel_difference(problem)["kernel_difference"] > 0.01


@pytest.mark.slow
def test_a_route_too_large_is_skipped_and_one_too_slow_is_stopped(configured, tmp_path):
    demo = demo_table(4000)
    demo.features.assign(y=demo.target).to_csv(tmp_path / "large.csv", index=False)
    run = configured(
        "compare --dataset large.csv --target y --memory 80MB --fit-timeout 0.02", kernels="rbf"
    )
    routes = run.table("compare.csv").set_index("route")
    assert routes.status["ohe-numpy"] == "skipped" and "--memory" in routes.note["ohe-numpy"]
    assert routes.status["ohe-sklearn"] == "not-converged" and np.isnan(routes.auc["ohe-sklearn"])
    assert "--fit-timeout" in run.stderr
