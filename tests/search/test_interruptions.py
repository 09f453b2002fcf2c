"""Real processes, hurt in real ways. They are forked, which spares each the imports."""

import ctypes
import multiprocessing
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from hetk_cli.cli.main import hetk as command

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's signals"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]

GRID = [{"kernel": "rbf", "C": [1, 10, 100], "gamma": {"logspace": [-2, 0, 12]}}]
KEYS = {"grid": GRID, "repeats": 4, "jobs": 2}
FITS = 3 * 12 * 5 * 4
ENDLESS = {"table": {"path": "noise.csv"}, "grid": [{"kernel": "rbf", "C": 1e5}], "jobs": 2}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def workers_of(process):
    return wait_for(lambda: len(found := psutil.Process(process.pid).children()) == 2 and found)


def messages():
    return Path("messages").read_text()


@pytest.fixture
def start():
    started = []

    def run(prepare):
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdout = sys.stderr = Path("messages").open("w", buffering=1)  # noqa: SIM115
        prepare()
        command(["gridsearch", "--config", "run.yaml", "--no-plot"])

    def fork(prepare=lambda: None):
        started.append(multiprocessing.get_context("fork").Process(target=run, args=(prepare,)))
        started[-1].start()
        return started[-1]

    yield fork
    for process in started:
        process.kill()
        process.join()


@pytest.fixture
def undisturbed(search, configure):
    run = search(**KEYS, out="undisturbed")
    configure(**KEYS)
    return run


@pytest.fixture
def endless(configure, search):
    search(out="warm")
    noise = pd.DataFrame(np.random.default_rng(0).random((9000, 5))).add_prefix("x")
    noise.assign(default=noise.index % 2).to_csv("noise.csv", index=False)
    configure(**ENDLESS)


def assert_finishes_alike(search, undisturbed):
    resumed = search(**KEYS)
    for name, times in (("cv", "fit_seconds"), ("best", "seconds|bytes")):
        ours, theirs = getattr(resumed, name), getattr(undisturbed, name)
        kept = ours.columns.difference(ours.filter(regex=times).columns)
        pd.testing.assert_frame_equal(ours[kept], theirs[kept])
    assert len(stored()) == len(set(stored())) == FITS // 3 + 4
    assert not list(Path("run").glob(".partial-*"))
    return resumed


def stored():
    with closing(sqlite3.connect("run/store.sqlite")) as store, suppress(sqlite3.OperationalError):
        return store.execute("SELECT task FROM outcomes").fetchall()
    return []


@pytest.mark.slow
def test_a_run_killed_at_many_moments_loses_and_repeats_nothing(start, search, undisturbed):
    counts, pause = [0], 0.01
    while (process := start()).join(pause) or process.is_alive():
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.join()
        wait_for(lambda workers=workers: all(map(is_gone, workers)))
        counts.append(len(stored()) if Path("run/store.sqlite").exists() else 0)
        pause *= 1.4
    assert process.exitcode == 0
    assert counts == sorted(counts)
    assert any(0 < count < FITS // 3 for count in counts)
    assert_finishes_alike(search, undisturbed)


def test_a_killed_worker_s_tasks_are_done_again(start, search, undisturbed):
    process = start()
    workers_of(process)[0].kill()
    process.join()
    assert process.exitcode == 0
    assert "A worker died" in messages()
    assert "0 to go" in assert_finishes_alike(search, undisturbed).stderr


def test_a_full_disk_gets_a_clear_error_and_the_run_resumes(start, search, undisturbed):
    import resource

    process = start(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)))
    process.join()
    assert process.exitcode == 1
    assert "free some space" in messages()
    assert "Traceback" not in messages()
    assert 0 < len(stored()) < FITS // 3
    assert_finishes_alike(search, undisturbed)


def test_a_read_only_folder_gets_a_clear_error_and_stays_whole(search):
    search()
    files = {file: file.read_bytes() for file in Path("run").iterdir()}
    for file in files:
        file.chmod(0o444)
    Path("run").chmod(0o555)
    drop_capability, override_permissions = 24, 1  # so that root is refused too
    result = subprocess.run(
        [sys.executable, "-m", "hetk_cli", "gridsearch", "--config", "run.yaml"],
        preexec_fn=lambda: ctypes.CDLL(None).prctl(drop_capability, override_permissions),
        capture_output=True,
        text=True,
    )
    Path("run").chmod(0o755)
    assert result.returncode == 1
    assert "Permission denied" in result.stderr
    assert "Traceback" not in result.stderr
    assert files == {file: file.read_bytes() for file in Path("run").iterdir()}


def test_ctrl_c_ends_long_fits_and_their_workers(start, endless, hetk):
    process = start()
    workers = workers_of(process)
    assert "Another hetk is running" in hetk("gridsearch --config run.yaml", 2).stderr
    os.killpg(process.pid, signal.SIGINT)
    process.join(20)  # its fits would take far longer
    assert process.exitcode == 130
    assert all(map(is_gone, workers))
    assert "Repeat the command" in messages()
    assert "Traceback" not in messages()
