"""A run's plots, and what it says in words."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from hetk_cli.bench.report import accuracy, plots, sentences

_TEXT = dict.fromkeys(["case", "dataset", "note"], str)
_VIEWS: dict[str, list[tuple[str, Callable, Callable]]] = {
    "compare": [("compare.csv", plots.compare, sentences.compare)],
    "bench accuracy": [("accuracy.csv", accuracy.plots, accuracy.sentences)],
    "bench memory": [("memory.csv", plots.memory, sentences.memory)],
    "bench runtime": [
        ("runtime.csv", plots.runtime, sentences.runtime),
        ("runtime-tables.csv", plots.tables, sentences.tables),
    ],
    "bench fit": [("fit.csv", plots.fit, sentences.contests)],
    "bench search": [("search.csv", plots.search, sentences.contests)],
}


def figures(command: str, folder: Path) -> dict[str, Callable[[], Figure]]:
    """What draws each plot, by the stem of the file that it is saved as."""
    return dict(each for frame, draw, _ in _tables(command, folder) for each in draw(frame))


def headline(command: str, folder: Path) -> list[str]:
    """What won and by how much, in plain sentences."""
    return [each for frame, _, tell in _tables(command, folder) for each in tell(frame)]


def _tables(command: str, folder: Path) -> Iterator[tuple[pd.DataFrame, Callable, Callable]]:
    for name, draw, tell in _VIEWS.get(command, ()):
        if (folder / name).is_file():
            frame = pd.read_csv(folder / name, dtype=_TEXT, keep_default_na=False, na_values="")
            frame = frame.rename(columns={"fit_seconds": "seconds"})
            if frame.seconds.notna().any():
                yield frame, draw, tell
