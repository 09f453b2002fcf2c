"""How much a fresh process grows while it builds a Gram matrix."""

from dataclasses import replace
from itertools import product
from typing import Literal

import pandas as pd

from hetk_cli.bench.harness.cases import CasesConfig
from hetk_cli.bench.harness.clock import MB, Row, require_room, timed
from hetk_cli.bench.harness.ledger import Ledger, with_ratios
from hetk_cli.bench.harness.shapes import AXES, GramCase
from hetk_cli.bench.harness.worker import measure_afresh
from hetk_cli.bench.routes.grams import ROUTES, RouteName, Sample
from hetk_cli.config.base import Many
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import Progress
from hetk_cli.runtime.threads import limit_threads

COLUMNS = """case kernel rows numeric columns cardinality dtype route
    growth_mb gram_mb peak_mb seconds status note"""


class MemoryConfig(CasesConfig[GramCase]):
    dtypes: Many[Literal["float64", "float32"]] = ["float64"]


def bench_memory(config: MemoryConfig, folder: RunFolder) -> pd.DataFrame:
    ledger = Ledger(folder, "memory.csv", COLUMNS, _with_savings)
    total = len(config.dtypes) * sum(case.size for case in config.cases)
    with Progress(total, unit="process") as progress:
        for case in config.cases:
            for about, sample in case.samples(config.seed):
                for dtype, route in product(config.dtypes, case.routes):
                    job = replace(sample, dtype=dtype), route, config.threads, config.budget
                    row = measure_afresh(_build, *job, cap=config.fit_timeout)
                    ledger.add(about | {"dtype": dtype, "route": route} | row)
                    progress.finish_one()
    return ledger.frame


def _build(sample: Sample, route: RouteName, threads: int, budget: int) -> Row:
    require_room(sample.bytes_for(route), budget)
    with limit_threads(threads):
        ROUTES[route](sample.head(50))  # loading a library is no cost of the matrix
        with timed():
            gram = ROUTES[route](sample)
    return {"gram_mb": gram.nbytes / MB}


def _with_savings(frame: pd.DataFrame) -> pd.DataFrame:
    contest = ["case", "kernel", *AXES, "dtype"]
    ratios = with_ratios(frame, contest, frame.route == "hetero", "growth_mb", "saving")
    return ratios.drop(columns="at_least")
