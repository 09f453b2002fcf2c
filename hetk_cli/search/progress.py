"""A progress bar that counts expected seconds, since one fit may cost a thousand others."""

from collections import Counter
from collections.abc import Iterable

from tqdm import tqdm

from hetk_cli.search.task import Task


class Estimate:
    """A recipe that has run in one fold is expected to take as long in the others.

    One that has not gets its first guess, scaled by how wrong the guesses have been so far.
    """

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._guesses: dict[tuple[str, str], float] = {}
        self._left = Counter[tuple[str, str]]()
        self._seconds: dict[tuple[str, str], float] = {}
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
    monitor_interval = 0  # no thread of its own: workers are forked while it is open

    def __init__(self, title: str, tasks: list[Task]) -> None:
        self._estimate = Estimate(tasks)
        self._fits, self._all_fits = 0, sum(len(task.path) for task in tasks)
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        super().__init__(
            desc=title, total=1.0, bar_format=layout, smoothing=0, miniters=0, disable=None
        )

    def finish(self, task: Task, seconds: float) -> None:
        self._estimate.finish(task, seconds)
        self._fits += len(task.path)
        spent, remaining = self._estimate.spent, self._estimate.remaining
        self.set_postfix_str(f"{self._fits:,} of {self._all_fits:,} fits", refresh=False)
        self.n = spent / (spent + remaining or 1)
        self.last_print_n = 0  # the share done may fall when a fit turns out to be slow
        self.update(0)


def _kind(task: Task) -> tuple[str, str]:
    return task.table, task.key.rpartition("/")[2]
