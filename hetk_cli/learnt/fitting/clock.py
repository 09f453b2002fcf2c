"""The time that a fit has left, shared by its threads."""

import threading
import time
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Clock:
    """`ran_out` is set once any work was cut short, and `stopped` to end all work at once."""

    seconds: float = float("inf")
    start: float = field(default_factory=time.perf_counter)
    ran_out: threading.Event = field(default_factory=threading.Event)
    stopped: threading.Event = field(default_factory=threading.Event)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.start

    def share(self, share: float) -> "Clock":
        """A clock for the next piece of work, with that share of the time that is left."""
        left = max(self.seconds - self.elapsed, 1e-9)
        return replace(self, seconds=share * left, start=time.perf_counter())

    def used(self) -> float:
        """The share of its time that has gone."""
        if self.stopped.is_set():
            raise InterruptedError
        return self.elapsed / self.seconds

    def is_up(self) -> bool:
        if is_up := self.used() >= 1:
            self.ran_out.set()
        return is_up
