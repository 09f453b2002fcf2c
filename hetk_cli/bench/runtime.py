"""The time of a Gram matrix on random tables, and of an SVM fit on real ones."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from hetk_cli.bench.harness.cases import CasesConfig
from hetk_cli.bench.harness.clock import Row, Skipped, require_room
from hetk_cli.bench.harness.ledger import Ledger, with_ratios
from hetk_cli.bench.harness.problem import KernelName, Problem, Settings
from hetk_cli.bench.harness.shapes import AXES, GramCase
from hetk_cli.bench.harness.worker import Worker
from hetk_cli.bench.routes.grams import ROUTES, RouteName, Sample
from hetk_cli.bench.routes.ours import fit_ours
from hetk_cli.bench.routes.peers import GRAM, Peer, fit_peer
from hetk_cli.config.base import Many
from hetk_cli.data.table import Table
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of
from hetk_cli.runtime.threads import limit_threads

GRAM_COLUMNS = "case kernel rows numeric columns cardinality route seconds difference status note"
FIT_COLUMNS = "dataset kernel route rows seconds solve_seconds auc r2 objective status note"
FIT_ROUTES = {"hetero": None, "ohe-numpy": GRAM, "ohe-dense": "dense", "ohe-sparse": "sparse"}
_PAUSE = 0.06  # seconds for BLAS's threads to stop spinning


class RuntimeConfig(CasesConfig[GramCase]):
    repeats: PositiveInt = 3
    patience: PositiveFloat = 2.0
    naive_rows: PositiveInt = 500
    kernels: Many[KernelName] = ["linear", "poly", "rbf"]


def bench_grams(config: RuntimeConfig, folder: RunFolder) -> pd.DataFrame:
    def derive(frame: pd.DataFrame) -> pd.DataFrame:
        ratios = with_ratios(frame, ["case", "kernel", *AXES], frame.route == "hetero")
        return ratios.drop(columns="at_least")

    ledger = Ledger(folder, "runtime.csv", GRAM_COLUMNS, derive)
    rows = (row for case in config.cases for row in _sweep(config, case))
    total = sum(case.size for case in config.cases)
    with limit_threads(config.threads):
        for row in progress_of(rows, unit="route", subject="Gram matrices", total=total):
            ledger.add(row)
    return ledger.frame


def bench_tables(config: RuntimeConfig, tables: Sequence[Table], folder: RunFolder) -> pd.DataFrame:
    def derive(frame: pd.DataFrame) -> pd.DataFrame:
        return with_ratios(frame, ["dataset", "kernel"], frame.route == "hetero")

    ledger = Ledger(folder, "runtime-tables.csv", FIT_COLUMNS, derive)
    small_first = sorted(tables, key=lambda table: len(table.target))
    fits = list(product(small_first, config.kernels, FIT_ROUTES))
    with Worker() as worker:
        for table, kernel, route in progress_of(fits, unit="fit", subject="SVM fits"):
            problem = Problem(table, Settings(kernel=kernel), config)
            about = {"dataset": table.name, "kernel": kernel, "route": route}
            ledger.add(about | {"rows": len(problem.split[0])} | _best_fit(worker, problem, route))
    return ledger.frame


def _sweep(config: RuntimeConfig, case: GramCase) -> Iterator[Row]:
    too_slow = set()
    for about, sample in case.samples(config.seed):
        step, reference = max(1, len(sample) // 100), None
        for route in case.routes:
            try:
                if (sample.kernel, route) in too_slow:
                    raise Skipped(f"It took over {config.patience:g} s earlier in the sweep.")
                if route == "naive-loop" and len(sample) > config.naive_rows:
                    raise Skipped(f"The naive loop runs on up to {config.naive_rows:,} rows.")
                require_room(sample.bytes_for(route), config.budget)
            except Skipped as reason:
                yield about | {"route": route, "status": "skipped", "note": str(reason)}
                continue
            seconds, values = _best_time(config, route, sample, step)
            if seconds > config.patience:
                too_slow.add((sample.kernel, route))
            reference = values if reference is None else reference
            figures = {"seconds": seconds, "difference": np.abs(values - reference).max()}
            yield about | figures | {"route": route, "status": "ok"}


def _best_time(
    config: RuntimeConfig, route: RouteName, sample: Sample, step: int
) -> tuple[float, np.ndarray]:
    """Also every `step`-th row and column of the matrix, to show that the routes agree."""
    ROUTES[route](sample.head(50))
    time.sleep(_PAUSE)
    times = []
    for repeat in range(config.repeats):
        start = time.perf_counter()
        gram = ROUTES[route](sample)
        times.append(time.perf_counter() - start)
        values = gram[::step, ::step].copy()
        del gram
        if repeat and sum(times) > config.patience:  # the first run may have paid for fresh pages
            break
    return min(times), values


def _best_fit(worker: Worker, problem: Problem, route: str) -> Row:
    config = problem.config
    assert isinstance(config, RuntimeConfig)
    quickest = partial(worker.quickest, repeats=config.repeats, patience=config.patience)
    if (given := FIT_ROUTES[route]) is None:
        return quickest(fit_ours, problem)
    fit = partial(fit_peer, peer=Peer("scikit-learn", given), from_frame=True)
    return quickest(fit, problem, cap=config.fit_timeout)
