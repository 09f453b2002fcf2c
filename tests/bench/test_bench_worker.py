import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from hetk_cli.bench.harness.clock import timed
from hetk_cli.bench.harness.worker import Worker, measure_afresh


def hold_and_drop(megabytes):
    setup = b"x" * 100_000_000
    del setup
    with timed():
        held = b"x" * (megabytes * 1_000_000)
        del held
    print("noise from a library")
    return {"pid": os.getpid()}


def fork_and_hold(shared_mb, own_mb):
    held = [b"x" * (shared_mb * 1_000_000)]
    with timed():
        if not os.fork():
            held.append(b"x" * (own_mb * 1_000_000))
            time.sleep(1)
            os._exit(0)
        os.wait()
    return {"alone_mb": psutil.Process().memory_info().rss / 1e6}


def never_finish(pid_file):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    scratch = Path(f"{pid_file}.new")
    scratch.write_text(f"{os.getpid()} {child.pid}")
    scratch.rename(pid_file)
    with timed():
        sum(range(10**10))  # never lets go of the GIL


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def all_gone(pid_file):
    def is_gone(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, pid_file.read_text().split()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset a process's peak")
def test_growth_is_that_of_the_timed_block_and_the_peak_that_of_the_worker_alone():
    ballast = b"x" * 250_000_000
    row = measure_afresh(hold_and_drop, 40)
    assert row["status"] == "ok" and row["pid"] != os.getpid()
    assert row["growth_mb"] == pytest.approx(40, abs=3)
    assert 100 < row["peak_mb"] < len(ballast) / 1e6


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_fork_adds_its_own_memory_to_the_peak_and_not_what_it_shares():
    row = measure_afresh(fork_and_hold, 150, 50)
    assert row["peak_mb"] - row["alone_mb"] == pytest.approx(50, abs=15)


def test_a_cap_ends_the_worker_and_its_children_and_the_next_measurement_runs(tmp_path):
    with Worker() as worker:
        row = worker.measure(never_finish, tmp_path / "pids", cap=0.2)
        assert (row["status"], row["seconds"]) == ("capped", 0.2)
        wait_until(lambda: all_gone(tmp_path / "pids"))
        assert worker.measure(hold_and_drop, 1)["status"] == "ok"


def test_an_error_or_a_crash_is_a_failed_row():
    with Worker() as worker:
        assert worker.measure(int, "x")["note"].startswith("ValueError")
        crashed = worker.measure(os._exit, 7)
    assert crashed["status"] == "failed" and "status 7" in crashed["note"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_the_worker_never_outlives_its_parent(tmp_path, name):
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"sys.path.insert(0, {str(Path(__file__).parent)!r}); import test_bench_worker as t;"
        "t.measure_afresh(t.never_finish, sys.argv[1])"
    )
    pids = tmp_path / "pids"
    with subprocess.Popen(
        [sys.executable, "-c", script, pids], stderr=subprocess.DEVNULL
    ) as parent:
        wait_until(pids.exists)
        assert not all_gone(pids)
        parent.send_signal(getattr(signal, name))
        wait_until(lambda: all_gone(pids))
