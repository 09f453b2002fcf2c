"""Each library on each table and split, in a process of its own."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module, metadata
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from threadpoolctl import threadpool_limits

from hetk_cli.bench.accuracy.generated import generated_rows
from hetk_cli.bench.accuracy.libraries import LIBRARIES, FitInput, load_compiled_loops
from hetk_cli.bench.accuracy.splits import (
    Part,
    class_loss,
    regression_loss,
    shuffled_split,
    widened_split,
)
from hetk_cli.bench.harness.clock import Row, cpu_seconds, timed
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.bench.harness.worker import Worker
from hetk_cli.config.base import RunConfig
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import Progress
from hetk_cli.runtime.threads import limit_threads

log = logging.getLogger(__name__)

COLUMNS = """dataset split library train_rows test_rows loss seconds cpu_seconds predict_seconds
    peak_mb approximate status note"""
_TO_BE_SURE = 1.1  # times our own time, after which a peer is the slower one
Job = Literal[
    "deviance", "quantiles", "forecast", "trials", "shapes", "series", "survival", "several"
]
Peer = Literal["catboost", "lightgbm", "skrub", "scikit-learn"]


class AccuracyConfig(RunConfig):
    """`generated` adds a made-up table for each of these numbers of training rows.

    `widen` adds each table again, with so many times the columns.
    """

    holdout: float = Field(0.3, gt=0, lt=1)
    splits: int = Field(3, ge=1, le=1000)
    train_rows: PositiveInt | Literal["all"] = 4000
    test_rows: int = Field(10_000, ge=20, le=10**7)
    cap: float | None = Field(None, gt=0)
    job: Job | None = None
    patience: float | None = Field(None, gt=0)
    generated: list[Annotated[int, Field(ge=20, le=10**7)]] = []
    widen: int | None = Field(None, ge=2, le=1000)
    peers: list[Peer] = ["catboost", "lightgbm", "skrub"]


@dataclass(frozen=True)
class Arena:
    """A table. `split` is called in the measuring process, with the split's seed."""

    name: str
    classifies: bool
    split: Callable[[int], tuple[Part, Part]]
    text: Sequence[str] = ()


def arenas_for(config: AccuracyConfig, tables: Sequence[Table]) -> list[Arena]:
    if any(spec.weight or spec.time for spec in config.datasets):
        raise InputError("This benchmark shuffles rows that count alike. Omit --weight and --time.")
    most = None if config.train_rows == "all" else config.train_rows
    sizes: dict[str, Any] = {
        "holdout": config.holdout,
        "most_train": most,
        "most_test": config.test_rows,
    }
    arenas = [
        Arena(t.name, t.kind.has_classes, partial(shuffled_split, t, **sizes), t.declared_text)
        for t in tables
    ]
    for arena in arenas:
        arena.split(config.seed)  # a table that cannot be split shows before any wait
    if config.widen:
        arenas = [each for arena in arenas for each in (arena, _widened(arena, config.widen))]
    return arenas + [
        Arena(f"generated-{rows}", True, partial(_generated_split, rows, config.test_rows))
        for rows in sorted(set(config.generated))
    ]


def bench_accuracy(
    config: AccuracyConfig, arenas: Sequence[Arena], folder: RunFolder
) -> pd.DataFrame:
    peers = dict(_installed(config.peers))
    folder.record["versions"] |= peers
    folder.save()
    ledger, libraries = Ledger(folder, "accuracy.csv", COLUMNS), ["hetk", *peers]
    with Progress(len(arenas) * len(libraries) * config.splits, unit="fit") as progress:
        for arena in arenas:
            progress.turn_to(arena.name)
            for row in _contest(config, arena, libraries):
                ledger.add(row)
                progress.finish_one()
    return ledger.frame


def _installed(peers: Sequence[str]) -> Iterator[tuple[str, str]]:
    for peer in dict.fromkeys(peers):
        try:
            yield peer, metadata.version(peer)
        except metadata.PackageNotFoundError:
            log.warning(f"Skipping {peer}, which is not installed. It comes with hetk[bench].")


def _widened(arena: Arena, times: int) -> Arena:
    split = partial(widened_split, arena.split, times)
    return replace(arena, name=f"{arena.name}-x{times}", split=split)


def _generated_split(train_rows: int, test_rows: int, seed: int) -> tuple[Part, Part]:
    """Tables of all lengths share their test rows, so that their losses compare."""
    return Part(*generated_rows(train_rows, seed, 1)), Part(*generated_rows(test_rows, seed, 0))


def _contest(config: AccuracyConfig, arena: Arena, libraries: Sequence[str]) -> Iterator[Row]:
    """Ours goes first, so that no peer is stopped before it has had as long."""
    with ExitStack() as stack:
        workers = {library: stack.enter_context(Worker()) for library in libraries}
        for split in range(config.splits):
            cap, longest = config.fit_timeout, 0.0
            for library, worker in workers.items():
                row = worker.measure(_measure, config, arena, library, split, cap=cap)
                if row["status"] == "capped":
                    flag = "--cap" if cap < config.fit_timeout else "--fit-timeout"
                    row["note"] = f"Stopped after {cap:.0f} s. Raise {flag}."
                longest = max(longest, row.get("seconds", 0))
                if library == "hetk" and config.cap:
                    cap = min(cap, max(config.cap, _TO_BE_SURE * longest))
                yield {"dataset": arena.name, "split": split, "library": library} | row
            if config.patience and longest > config.patience:
                return


def _measure(config: AccuracyConfig, arena: Arena, library: str, split: int) -> Row:
    train, test = arena.split(config.seed + split)
    classes, target = np.empty(0), train.target
    if arena.classifies:
        classes, target = np.unique(target, return_inverse=True)
    given = FitInput(
        train.features,
        target,
        len(classes),
        config.threads,
        config.seed + split,
        config.memory,
        arena.text,
    )
    if library != "hetk":
        import_module("sklearn.ensemble" if library == "scikit-learn" else library)
    with limit_threads(config.threads), threadpool_limits(config.threads, "openmp"):
        if library == "hetk" and split == 0:
            load_compiled_loops(given)
        with timed():
            cpu_start = cpu_seconds()
            trained = LIBRARIES[library](given)
            fitted_at = time.perf_counter()
            predicted = trained.predict(test.features)
            row: Row = {"predict_seconds": time.perf_counter() - fitted_at}
            row["cpu_seconds"] = cpu_seconds() - cpu_start
    if arena.classifies:
        row["loss"] = class_loss(test.target, predicted, classes)
    else:
        row["loss"] = regression_loss(test.target, predicted)
    sizes = {"train_rows": len(train.target), "test_rows": len(test.target)}
    return row | sizes | {"approximate": trained.approximate}
