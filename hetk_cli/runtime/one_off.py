"""For a few rows, plain NumPy gives the answer sooner than the compiled loops would load."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FEW_ROWS = 64
_FEW_TERMS = 3e7
_is_one_off = ContextVar("is_one_off", default=False)


@contextmanager
def one_off() -> Iterator[None]:
    """Within, a few rows are worked out in NumPy. For a process that may need no more than that."""
    token = _is_one_off.set(True)
    try:
        yield
    finally:
        _is_one_off.reset(token)


def is_little_work(rows: int, terms: int = 0) -> bool:
    """Whether to use NumPy for so many rows, which take so many arithmetic `terms`."""
    return _is_one_off.get() and rows <= _FEW_ROWS and terms <= _FEW_TERMS
