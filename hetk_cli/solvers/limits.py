"""What a fit may spend."""

import time
from dataclasses import dataclass

DEFAULT_SECONDS = 600.0


@dataclass(frozen=True)
class Limits:
    """Bytes of working memory, and seconds for each point of a path."""

    memory: float = 2e9
    seconds: float = DEFAULT_SECONDS


class OutOfTime(Exception):
    """Leaves a long step. The solver then answers with the best point that it has."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._start, self._seconds = time.perf_counter(), seconds

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def passed(self) -> bool:
        return self.elapsed > self._seconds

    def check(self) -> None:
        if self.passed:
            raise OutOfTime


NEVER = Deadline(float("inf"))
