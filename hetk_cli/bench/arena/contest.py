"""`bench arena`: auto's errors on a folder of tables, rated beside those that were published."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Literal

import pandas as pd
from pydantic import Field
from threadpoolctl import threadpool_limits

from hetk_cli.bench.accuracy.libraries import (
    LIBRARIES,
    FitInput,
    Trained,
    auto,
    load_compiled_loops,
)
from hetk_cli.bench.arena.tables import FolderConfig, SplitTable
from hetk_cli.bench.harness.clock import Row, timed
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.bench.harness.worker import Worker
from hetk_cli.data.spec import TableSpec
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import Progress
from hetk_cli.runtime.threads import limit_threads

PEER = "catboost"
_COLUMNS = "dataset method train_rows error seconds predict_us peak_mb status note"
_METHODS: dict[str, Callable[[FitInput], Trained]] = {
    "standard": auto,
    "kernels": partial(auto, kernels_only=True),
    "best": partial(auto, effort="best"),
    PEER: LIBRARIES[PEER],
}


class ArenaConfig(FolderConfig):
    """The tables that are `apart` get ratings of their own too. `cap` stops the peer."""

    methods: list[Literal["standard", "kernels", "best", "catboost"]] = ["standard", "catboost"]
    apart: list[str] = []
    cap: float | None = Field(None, gt=0)


def bench_arena(config: ArenaConfig, specs: Sequence[TableSpec], folder: RunFolder) -> pd.DataFrame:
    ledger, methods = Ledger(folder, "arena.csv", _COLUMNS), dict.fromkeys(config.methods)
    with Progress(len(specs) * len(methods), unit="fit") as progress:
        for spec in specs:
            progress.turn_to(str(spec.name))
            table = SplitTable.of(spec, config.fold)
            for method in methods:
                cap = config.cap if method == PEER and config.cap else 1e9
                with Worker() as worker:  # a fresh one, so that its peak is its own
                    row = worker.measure(_measure, config, table, method, cap=cap)
                about = {"dataset": spec.name, "train_rows": len(table.train.target)}
                ledger.add(about | {"method": method} | row)
                progress.finish_one()
    return ledger.frame


def _measure(config: ArenaConfig, table: SplitTable, method: str) -> Row:
    """The clock covers the fit and the test rows' predictions."""
    given = FitInput(*table.train, table.classes, config.threads, config.seed, config.memory)
    import_module(PEER) if method == PEER else load_compiled_loops(given)
    with limit_threads(config.threads), threadpool_limits(config.threads, "openmp"), timed():
        trained, fitted_at = _METHODS[method](given), time.perf_counter()
        predicted = trained.predict(table.test.features)
        seconds = time.perf_counter() - fitted_at
    return {"error": table.error(predicted), "predict_us": 1e6 * seconds / len(predicted)}
