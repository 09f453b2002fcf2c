"""A real scheduler and real workers, on loopback."""

import json
import operator
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

from hetk_cli import __version__, load_model
from hetk_cli.errors import InputError
from hetk_cli.search.runners import cluster as runners

distributed = pytest.importorskip("distributed")

GRID = [{"kernel": "rbf", "C": [1, 10, 100], "gamma": {"logspace": [-2, 0, 4]}}]
KEYS = {"grid": GRID, "repeats": 3, "encodings": ["hetero", "target"]}


@pytest.fixture
def cluster(tmp_path):
    processes = []

    def dask(*words):
        line = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        line += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return processes[-1]

    try:
        file = tmp_path / "scheduler.json"
        dask("scheduler", "--port", "0", "--scheduler-file", str(file))
        line = "worker", "--scheduler-file", str(file), "--nthreads", "1", "--no-nanny"
        workers = [dask(*line) for _ in range(2)]
        with distributed.Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield json.loads(file.read_text())["address"], client, workers
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_even_if_a_worker_dies(search, cluster):
    address, client, workers = cluster
    local = search(**KEYS, out="local")

    def kill_one_at_work():
        def finished(dask_worker):
            return dask_worker.state.executed_count

        while min(client.run(finished).values()) < 3:
            time.sleep(0.02)
        workers[0].kill()

    killer = threading.Thread(target=kill_one_at_work, daemon=True)
    killer.start()
    remote = search(f"--scheduler {address}", **KEYS)
    assert workers[0].poll() is not None
    scores = local.cv.filter(regex="^(test|train)_|status").columns
    pd.testing.assert_frame_equal(remote.cv[scores], local.cv[scores])
    assert remote.best.holdout_auc.equals(local.best.holdout_auc)
    assert json.loads(Path("run/run.json").read_text())["versions"]["hetk"] == __version__

    assert "fewer threads" in search(f"--scheduler {address} --memory 1MB", 2, out="small").stderr

    client.run(lambda: setattr(sys.modules["hetk_cli"], "__version__", "0.0.0"))
    assert re.search("Worker .* has hetk 0.0.0", search(f"--scheduler {address}", 2).stderr)

    client.run_on_scheduler(lambda: sys.modules.update(hetk_cli=None))  # importing it now fails
    assert "The scheduler has no hetk" in search(f"--scheduler {address}", 2).stderr


def test_an_unreachable_scheduler_gets_a_clear_error(search):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "No Dask scheduler answers" in search(f"--scheduler {address}", 2).stderr


def test_a_cluster_fits_the_members_of_auto_as_this_machine_does(hetk, loans, cluster):
    address, client, _ = cluster
    for name, flags in ("local", ""), ("remote", f"--scheduler {address}"):
        line = "fit loans.csv --target default --effort best --param metric_steps=3"
        hetk(f"{line} --out {name}.hetk {flags}")
    local, remote = (load_model(f"{n}.hetk").predict_proba(loans) for n in ("local", "remote"))
    assert remote == pytest.approx(local, abs=1e-6)
    assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 3


def test_a_worker_s_version_is_checked_after_the_start_too(hetk, loans, cluster):
    address, client, _ = cluster

    def uninstall():
        for name in [name for name in sys.modules if name.startswith("hetk_cli.")]:
            del sys.modules[name]
        sys.modules["hetk_cli"] = None

    with runners.connect(address) as connection:
        runner = runners.ClusterRunner(connection, {}, memory=None, fit_timeout=60)
        assert runner.map(operator.add, 1, [2, 3]) == [3, 4]
        client.run(lambda: setattr(sys.modules["hetk_cli"], "__version__", "0.1.0"))
        with pytest.raises(InputError, match=r"Worker .* has hetk 0\.1\.0"):
            runner.map(operator.add, 1, [2, 3])
        fit = f"fit loans.csv --target default --scheduler {address} --out m.hetk"
        assert f"Install hetk {__version__} there" in hetk(fit, 2).stderr
        client.run(uninstall)
        with pytest.raises(InputError, match=r"Worker .* has no hetk"):
            runner.map(operator.add, 1, [2, 3])


@pytest.mark.parametrize("command", ["fit", "gridsearch"])
def test_a_command_ends_when_the_last_worker_is_gone(hetk, loans, monkeypatch, command):
    monkeypatch.setenv("HETK_WORKER_TIMEOUT", "0.1")
    monkeypatch.setattr("hetk_cli.search.runners.cluster_checks._ASK_EVERY", 0.05)
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **settings) as cluster:
        send = runners.ClusterRunner._sent

        def send_to_no_worker(runner, value):
            cluster.sync(cluster.workers[0].close)
            return send(runner, value)

        monkeypatch.setattr(runners.ClusterRunner, "_sent", send_to_no_worker)
        line = f"{command} loans.csv --target default --scheduler {cluster.scheduler_address}"
        assert "has had no worker" in hetk(f"{line} --out result", 1).stderr


def test_a_worker_that_joins_in_time_takes_over(monkeypatch):
    monkeypatch.setenv("HETK_WORKER_TIMEOUT", "600")
    monkeypatch.setattr("hetk_cli.search.runners.cluster_checks._ASK_EVERY", 0.05)
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, processes=False, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        monkeypatch.setattr(
            "hetk_cli.search.runners.cluster_checks.log.warning", lambda _: cluster.scale(1)
        )
        runner = runners.ClusterRunner(client, {}, memory=None, fit_timeout=60)
        assert runner.map(operator.add, 1, [2, 3]) == [3, 4]
