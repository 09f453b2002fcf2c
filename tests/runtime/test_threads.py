import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hetk_cli.runtime import machine
from hetk_cli.runtime.threads import limit_threads, on_threads, side_by_side, thread_count


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(machine, "available_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.fixture
def two_blas_threads():
    with ThreadPoolExecutor(1) as passing:  # while it lived, no other thread could set a limit
        limits = passing.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as passing:
        passing.submit(limits.restore_original_limits).result()


def test_overlapping_limits_give_blas_its_threads_back(two_blas_threads):
    first_is_in, second_is_in, first_is_out = Event(), Event(), Event()

    def predict(entered, awaited):
        with limit_threads(1):
            entered.set()
            assert awaited.wait(30) and blas_threads() == {1}

    with ThreadPoolExecutor(2) as users:
        first = users.submit(predict, first_is_in, second_is_in)
        assert first_is_in.wait(30)
        second = users.submit(predict, second_is_in, first_is_out)
        first.result()
        first_is_out.set()
        second.result()
        assert blas_threads() == {2}


@pytest.mark.parametrize(("n_jobs", "count"), [(None, 8), (-1, 8), (-2, 7), (-20, 1), (3, 3)])
def test_negative_jobs_count_back_from_all_cores(eight_cores, n_jobs, count):
    with limit_threads(n_jobs):
        assert thread_count() == count


def test_a_joblib_worker_keeps_to_its_share(eight_cores, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 1000)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert (thread_count(), machine.memory_budget(None)) == (2, 600)
    monkeypatch.setattr(multiprocessing.current_process(), "name", "LokyProcess-1")
    assert (thread_count(), machine.memory_budget(None)) == (2, 150)


def test_threads_without_a_piece_help_the_one_that_has(eight_cores):
    meeting = Barrier(4, timeout=30)  # it opens only if four threads work at once
    found = side_by_side(lambda _: on_threads(lambda _: meeting.wait(), "abcd", 1e12), 1, 8, int)
    assert sorted(found[0]) == [0, 1, 2, 3]
