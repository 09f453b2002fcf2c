"""A cached loop is compiled again when anything that went into it changes, and only then."""

import importlib
import sys

import pytest
from numba.core import config

PACKAGE = "toy_loops"
FILES = {
    "__init__": "",
    "constants": "FACTOR = 2\n",
    "shapes": "from collections import namedtuple\nPair = namedtuple('Pair', 'left right')\n",
    "plain": "def describe():\n    return 'no loop uses this'\n",
    "inner": """
from hetk_cli.kernels.cpu.simd import inlined
from toy_loops.constants import FACTOR
@inlined
def scaled(x):
    return FACTOR * x
""",
    "outer": """
from hetk_cli.kernels.cpu.simd import inlined
from toy_loops import inner
@inlined
def shifted(x):
    return inner.scaled(x) + 100
""",
    "loop": """
from hetk_cli.kernels.cpu.simd import compiled
from toy_loops.outer import shifted
from toy_loops.plain import describe
from toy_loops.shapes import Pair
@compiled
def loop(pair):
    return shifted(pair.left)
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / PACKAGE
    folder.mkdir()
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    return folder


def run_afresh():
    """The loop's answer after a new import, and whether it came from the cache."""
    try:
        module = importlib.import_module(f"{PACKAGE}.loop")
        answer = module.loop(module.Pair(left=3, right=4))
        return answer, bool(module.loop.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
            del sys.modules[name]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("outer", "+ 100", "+ 200", (206, False)),
        ("inner", "FACTOR * x", "FACTOR - x", (99, False)),
        ("constants", "2", "5", (115, False)),
        ("shapes", "left right", "right left", (106, False)),
        ("plain", "no loop", "nobody", (106, True)),
    ],
)
def test_an_edit_renews_the_loops_that_depend_on_it(package, name, old, new, expected):
    assert run_afresh() == (106, False)
    (package / f"{name}.py").write_text(FILES[name].replace(old, new))
    assert run_afresh() == expected
    assert run_afresh() == (expected[0], True)
