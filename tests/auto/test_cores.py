"""Processes, threads and a second compiler make `auto` sooner, and no different."""

import os
import subprocess
import sys

import numpy as np
import pytest

from hetk_cli import AutoKernelRegressor
from hetk_cli.auto import compiling
from hetk_cli.auto.stack import workers
from hetk_cli.data.generated import homes_frame
from hetk_cli.runtime import compile_cache
from hetk_cli.runtime.threads import limit_threads


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("targets", ["price", ["price", "area"]], ids=["one", "several"])
def test_forks_and_threads_give_the_model_of_one_core(monkeypatch, targets):
    homes = homes_frame(160).drop(columns="sold")
    X, y = homes.drop(columns=targets), homes[targets]
    forked = []
    monkeypatch.setattr(os, "fork", lambda fork=os.fork: forked.append(True) or fork())

    def predictions(jobs, may_fork):
        monkeypatch.setattr(workers, "can_fork", lambda: may_fork)
        return AutoKernelRegressor(n_jobs=jobs, metric_steps=10).fit(X, y).predict(X[:30])

    alone = predictions(1, may_fork=True)
    assert np.array_equal(predictions(3, may_fork=False), alone) and not forked
    assert np.array_equal(predictions(3, may_fork=True), alone) and forked


@pytest.mark.parametrize(
    ("is_cold", "cores", "helpers"), [(True, 2, 1), (False, 2, 0), (True, 1, 0)]
)
def test_only_a_cold_cache_and_a_spare_core_call_for_help(monkeypatch, is_cold, cores, helpers):
    started = []

    def start(command, **streams):
        started.append(command)
        return real([sys.executable, "-c", ""], **streams)

    real = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(compile_cache, "awaits_compiling", lambda _: is_cold)
    with limit_threads(cores):
        compiling.call_for_help.__wrapped__()
    assert len(started) == helpers


def test_the_helper_runs_through_and_leaves_the_cache_warm():
    from hetk_cli.auto.trees.loops import grow

    compiling._help()
    assert not compile_cache.awaits_compiling(grow)
