"""The progress of long work: a bar on a terminal, and a line now and then in a log."""

import logging
import math
import time
from collections.abc import Iterable, Iterator, Sized
from typing import Any, TypeVar

from tqdm import tqdm

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 10.0
Item = TypeVar("Item")


class Progress:
    """Counts finished units, of a `total` if that is known. Its `subject` is the work in hand."""

    def __init__(self, total: int | None, *, unit: str, subject: str = "") -> None:
        self._bar = tqdm(total=total, unit=unit, desc=subject, disable=None)
        self._total = total
        self._unit = unit
        self._subject = subject
        self._done = 0
        self._started = time.monotonic()
        self._last_line = -math.inf

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: Any) -> None:
        self._bar.close()

    def turn_to(self, subject: str) -> None:
        self._subject = subject
        self._bar.set_description(subject)

    def finish_one(self) -> None:
        self._done += 1
        self._bar.update()
        now = time.monotonic()
        if not self._bar.disable or now - self._last_line < _SECONDS_BETWEEN_LINES:
            return
        self._last_line = now
        of_total = f" of {self._total:,}" if self._total else ""
        subject = f": {self._subject}" if self._subject else ""
        elapsed = tqdm.format_interval(now - self._started)
        log.info(f"Finished {self._unit} {self._done:,}{of_total}, after {elapsed}{subject}")


def progress_of(
    items: Iterable[Item], *, unit: str, subject: str = "", total: int | None = None
) -> Iterator[Item]:
    """The items, each of which counts as finished when the next is asked for."""
    with Progress(
        len(items) if isinstance(items, Sized) else total, unit=unit, subject=subject
    ) as progress:
        for item in items:
            yield item
            progress.finish_one()
