"""One fit by each contender, each in a fresh process."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, Self

import pandas as pd
from pydantic import Field, PositiveInt, model_validator
from sklearn.datasets import make_classification

from hetk_cli.bench.harness.cases import CasesConfig, RaceCase
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger, with_speedups
from hetk_cli.bench.harness.problem import Problem, Settings
from hetk_cli.bench.harness.worker import measure_afresh
from hetk_cli.bench.routes.ours import fit_ours
from hetk_cli.bench.routes.peers import Peer, fit_peer
from hetk_cli.config.base import Many, Memory, Strict
from hetk_cli.data.generated import demo_table
from hetk_cli.data.load import load_table, table_name
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Column, Table
from hetk_cli.errors import InputError
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.machine import memory_budget
from hetk_cli.runtime.progress import Progress

COLUMNS = """case dataset rows model kernel library input approximate
    seconds peak_mb accuracy auc r2 objective gap solver status note"""


class Generated(Strict):
    """`rows` to train on: those of `demo`, or with `numeric` that many columns of numbers."""

    rows: int = Field(ge=50, le=10**7)
    numeric: int | None = Field(None, ge=4, le=10**4)
    classes: int = Field(2, ge=2, le=1000)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.classes > 2 and (self.numeric or 0) < 13:
            raise InputError("More than two generated classes need numeric: 13 or more.")
        return self

    @property
    def name(self) -> str:
        return f"generated-{self.rows}" + (f"x{self.numeric}" if self.numeric else "")

    def table(self, holdout: float, seed: int) -> Table:
        rows = math.ceil(self.rows / (1 - holdout))
        if not self.numeric:
            return replace(demo_table(rows, seed), name=self.name)
        signal = min(20, self.numeric - 2)
        numbers, y = make_classification(
            rows, self.numeric, n_informative=signal, n_classes=self.classes, random_state=seed
        )
        frame = pd.DataFrame(numbers).add_prefix("x")
        columns = tuple(Column(name, "numeric") for name in frame)
        labels = ("no", "yes") if self.classes == 2 else tuple(map(str, range(self.classes)))
        return Table(self.name, frame, columns, y, "y", labels)


class FitCase(RaceCase, Settings):
    """We run each of `encodings`, and a Nyström fit for each of `centres`, within `memory`."""

    generated: Many[Generated] | None = None
    encodings: list[Literal["hetero", "ohe"]] = ["hetero"]
    centres: list[PositiveInt] = []
    memory: Memory | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.centres and self.model != "ridge":
            raise InputError("Nyström centres need model: ridge.")
        if not (self.encodings or self.centres or self.peers):
            raise InputError("The case has nothing to run. Give it encodings, centres or peers.")
        return self


class FitBenchConfig(CasesConfig[FitCase]):
    holdout: float = Field(0.15, gt=0, lt=1)

    def specs(self, case: FitCase) -> list[TableSpec]:
        return [] if case.generated and not case.datasets else case.specs(self)


def bench_fit(config: FitBenchConfig, tables: Sequence[Table], folder: RunFolder) -> pd.DataFrame:
    """Cases are left out whose table is not among `tables`."""
    ledger = Ledger(folder, "fit.csv", COLUMNS, with_speedups)
    at_hand = {table.name for table in tables}
    contests = [(case, load) for case in config.cases for load in _loaders(config, case, at_hand)]
    total = sum(len(case.encodings + case.centres + case.peers) for case, _ in contests)
    with Progress(total, unit="fit") as progress:
        for case, load in contests:
            progress.turn_to(case.name)
            for row in _contest(config, case, load):
                ledger.add(row)
                progress.finish_one()
    return ledger.frame


def _loaders(config: FitBenchConfig, case: FitCase, at_hand: set[str]) -> list[Callable[[], Table]]:
    """Each process loads its own table, so that its peak memory is that of a whole run."""
    specs = [spec for spec in config.specs(case) if table_name(spec) in at_hand]
    made = [partial(each.table, config.holdout, config.seed) for each in case.generated or ()]
    return [*(partial(load_table, spec) for spec in specs), *made]


def _contest(config: FitBenchConfig, case: FitCase, load: Callable[[], Table]) -> Iterator[Row]:
    seen = Problem(load(), case, config)
    about = {"case": case.name, "dataset": seen.table.name, "rows": len(seen.split[0])}
    about |= {"model": case.model, "kernel": case.kernel, "approximate": False}
    del seen

    memory = min(filter(None, [config.memory, case.memory]), key=memory_budget, default=None)
    ours = Problem(load, case, config.model_copy(update={"memory": memory}))
    for encoding in case.encodings:
        row = measure_afresh(fit_ours, ours, encoding)
        yield about | {"library": "hetk", "input": encoding} | row
    for centres in case.centres:
        row = measure_afresh(fit_ours, ours, "hetero", centres)
        yield about | {"library": "hetk", "input": f"nystrom-{centres}", "approximate": True} | row

    def measure(peer: Peer, cap: float) -> Row:
        return measure_afresh(fit_peer, Problem(load, case, config), peer, cap=cap)

    for peer, row in case.race(config, measure):
        yield about | vars(peer) | row
