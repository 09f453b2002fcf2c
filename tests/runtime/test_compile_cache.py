import errno
import logging

import pytest
from numba.core import caching

from hetk_cli.kernels.cpu.simd import compiled
from hetk_cli.runtime import compile_cache


def twice(x):
    return 2 * x


def full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("owner", "name", "cause"),
    [
        (caching.IndexDataCacheFile, "save", "No space left"),
        (caching._CacheLocator, "ensure_cache_path", "No folder"),
    ],
)
def test_a_cache_that_fails_is_named_and_the_loop_runs(monkeypatch, caplog, owner, name, cause):
    monkeypatch.setattr(owner, name, full)
    monkeypatch.setattr(compile_cache, "_said", set())
    monkeypatch.setattr(logging.getLogger("hetk_cli"), "handlers", [caplog.handler])
    assert compiled(twice)(4) == 8
    assert all(words in caplog.text for words in (cause, "compile cache", "NUMBA_CACHE_DIR"))
