"""Forked helpers change no result, and nothing is lost or left behind when one fails."""

import os
import signal
import sys
import threading
import time

import psutil
import pytest

from hetk_cli.runtime.forks import can_fork, in_forks
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import limit_threads, on_threads, side_by_side, thread_count

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def with_helper(tmp_path):
    """Runs two turns, of which a helper is sure to take one."""
    parent, sign = os.getpid(), tmp_path / "started"
    children = set(psutil.Process().children())

    def run(here, there, deadline=None, shared=()):
        def turn(number):
            if os.getpid() != parent:
                sign.touch()
                return there(number)
            while not sign.exists():
                time.sleep(0.002)
            return here(number)

        with limit_threads(4):
            return in_forks(turn, 2, at_once=4, deadline=deadline or Deadline(60), shared=shared)

    yield run
    assert set(psutil.Process().children()) <= children


def test_results_come_in_order_and_point_to_our_shared_objects(with_helper):
    table = [1, 2, 3]

    def report(number):
        return number, os.getpid(), thread_count(), table

    numbers, processes, threads, tables = zip(
        *with_helper(report, report, shared=[table]), strict=True
    )
    assert numbers == (0, 1) and len(set(processes)) == 2 and threads == (2, 2)
    assert all(own is table for own in tables)


@pytest.mark.parametrize(
    "mishap",
    [lambda _: os.kill(os.getpid(), signal.SIGKILL), lambda _: 1 / 0, lambda _: threading.Lock()],
    ids=["killed", "raises", "no pickle"],
)
def test_what_a_helper_fails_to_deliver_is_done_here(with_helper, mishap):
    assert with_helper(lambda number: number + 10, mishap) == [10, 11]


def test_an_interrupt_ends_a_busy_helper(with_helper):
    def interrupted(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        with_helper(interrupted, lambda _: time.sleep(600))


@pytest.mark.parametrize("is_late", [True, False])
def test_a_helpers_missed_deadline_is_ours(with_helper, is_late):
    deadline = Deadline(60)
    with_helper(int, lambda _: is_late and deadline.miss(), deadline)
    assert deadline.was_missed == is_late


def test_all_is_done_here_if_the_system_refuses_a_process(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert in_forks(str, 3, at_once=3, deadline=Deadline(60), shared=()) == ["0", "1", "2"]


def test_it_forks_beside_our_idle_threads_but_no_others(monkeypatch):
    strangers = {own for own in threading.enumerate() if not own.name.startswith("hetk")}
    everyone = threading.enumerate  # without those that earlier tests have left
    monkeypatch.setattr(threading, "enumerate", lambda: set(everyone()) - strangers)
    with limit_threads(2):
        on_threads(int, "12", work=1e12)
        assert can_fork()
        assert side_by_side(lambda _: can_fork(), 2, at_once=2, cancel=int) == [False, False]

    done = threading.Event()
    (other := threading.Thread(target=done.wait)).start()
    beside_another = can_fork()
    done.set()
    other.join()
    assert not beside_another
