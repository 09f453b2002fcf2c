"""How long a search will take. It counts seconds, since one fit may cost a thousand others."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Iterable

from tqdm import tqdm

from hetk_cli.search.task import Task

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30.0
_LONG_SECONDS, _VERY_LONG_SECONDS = 20, 600


class Estimate:
    """A recipe that has run in one fold is expected to take as long in the others.

    One that has not gets its first guess, scaled by how wrong the guesses have been so far.
    """

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._guesses: dict[tuple[str, int], float] = {}
        self._left = Counter[tuple[str, int]]()
        self._seconds: dict[tuple[str, int], float] = {}
        for task in tasks:
            self._guesses[_kind(task)] = task.cost
            self._left[_kind(task)] += 1
        self._unmeasured = sum(self._guesses[kind] * count for kind, count in self._left.items())
        self._measured = self._guessed = self.spent = 0.0

    def finish(self, task: Task, seconds: float) -> None:
        kind = _kind(task)
        if kind not in self._seconds:
            self._unmeasured -= self._guesses[kind] * self._left[kind]
        self._measured -= self._seconds.get(kind, 0) * self._left[kind]
        self._left[kind] -= 1
        self._seconds[kind] = seconds
        self._measured += seconds * self._left[kind]
        self._guessed += self._guesses[kind]
        self.spent += seconds

    @property
    def remaining(self) -> float:
        error = self.spent / self._guessed if self._guessed else 1.0
        return max(self._measured + error * self._unmeasured, 0)


class Progress(tqdm):
    """A bar on a terminal or in a notebook. Piped output gets a line now and then."""

    monitor_interval = 0  # no thread of its own: workers are forked while it is open

    def __init__(self, title: str, tasks: list[Task], cores: int) -> None:
        self._title, self._estimate, self._cores = title, Estimate(tasks), min(cores, len(tasks))
        self._fits, self._all_fits = 0, sum(len(task.path) for task in tasks)
        self._start = self._last_line = self._last_finish = time.monotonic()
        super().__init__(
            desc=title,
            total=1.0,
            bar_format="{l_bar}{bar}| {elapsed}{postfix}",
            miniters=0,
            disable=False if "ipykernel" in sys.modules else None,
        )

    def finish(self, task: Task, seconds: float) -> None:
        self._estimate.finish(task, seconds)
        self._fits += len(task.path)
        self._last_finish = time.monotonic()

    def show(self) -> None:
        now, done = time.monotonic(), self._fits == self._all_fits
        expected = self._estimate.remaining / self._cores
        # Fits in flight count down too, but one that overruns cannot bring the end to zero.
        left = 0 if done else max(expected - (now - self._last_finish), expected / 10)
        state = f"{self._fits:,} of {self._all_fits:,} fits"
        if not done:
            state += f", about {_spoken(left)} left"
        if not self.disable:
            self.set_postfix_str(state, refresh=False)
            self.n = (now - self._start) / (now - self._start + left or 1)
            self.last_print_n = 0  # the share done may fall when a fit turns out to be slow
            self.update(0)
        elif now - self._last_line >= SECONDS_BETWEEN_LINES and not done:
            self._last_line = now
            log.info(f"{self._title} for {_spoken(now - self._start)}: {state}.")


def announce(title: str, tasks: list[Task], cores: int, allowed_seconds: float) -> None:
    """Before long work, say how long it may take; before very long work, how to shorten it."""
    costs = [task.cost for task in tasks]
    if (seconds := max(sum(costs) / cores, *costs)) < _LONG_SECONDS:
        return
    fits = sum(len(task.path) for task in tasks)
    log.info(f"{title}: {fits:,} fits will take roughly {_spoken(seconds)}.")
    if min(seconds, allowed_seconds) > _VERY_LONG_SECONDS:
        log.info(
            "To shorten it: --time-limit SECONDS keeps the best so far; --model auto needs no "
            "grid, and is quick on large tables; --folds 3 does less; --model ridge --centres 2000 "
            "approximates; --scheduler uses a cluster."
        )


def _spoken(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


def _kind(task: Task) -> tuple[str, int]:
    return task.table, task.candidate
