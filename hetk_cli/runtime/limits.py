"""What a fit may spend."""

import math
import time
from copy import copy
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
    """The time that one piece of work has, counted from when the deadline is made."""

    def __init__(self, seconds: float) -> None:
        self._start = time.perf_counter()
        self._seconds = seconds
        self._news: set[str] = set()  # shared with its shares, on any thread

    @property
    def seconds(self) -> float:
        """All the time that it had at its start."""
        return self._seconds

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def left(self) -> float:
        return max(self._seconds - self.elapsed, 1e-9)

    @property
    def used(self) -> float:
        """The share of its time that has gone."""
        return self.elapsed / max(self._seconds, 1e-9)

    @property
    def passed(self) -> bool:
        if has_passed := self.used > 1 or "cancelled" in self._news:
            self.miss()
        return has_passed

    @property
    def was_missed(self) -> bool:
        """Whether it, or a share of it, has cut any work short."""
        return "missed" in self._news

    def miss(self) -> None:
        self._news.add("missed")

    def check(self) -> None:
        if self.passed:
            raise OutOfTime

    def share(self, share: float) -> "Deadline":
        """For the next piece of work: that share of the time that is left."""
        part = copy(self)
        part._start = time.perf_counter()
        part._seconds = share * self.left
        return part

    def cancel(self) -> None:
        """End it now, and all its shares, so that other threads wind up."""
        self._news.add("cancelled")


class _Never(Deadline):
    """No limit. Unrelated fits use the same object, so it keeps no news of any of them.

    Work that must be able to cancel its threads takes a `share`, which is a deadline of its own.
    """

    def miss(self) -> None:
        pass

    def share(self, share: float) -> Deadline:
        return Deadline(math.inf)

    def cancel(self) -> None:
        pass


NEVER: Deadline = _Never(math.inf)
