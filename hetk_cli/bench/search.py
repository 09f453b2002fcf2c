"""A whole grid search: ours, beside `GridSearchCV` on the same candidates and folds."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from hetk_cli.bench.harness.cases import CasesConfig, RaceCase
from hetk_cli.bench.harness.clock import Row, time_command, timed
from hetk_cli.bench.harness.ledger import Ledger, with_speedups
from hetk_cli.bench.harness.problem import Settings
from hetk_cli.bench.harness.worker import PYTHON, Worker, measure_afresh
from hetk_cli.bench.routes.grid_peer import GridProblem, search_peer
from hetk_cli.bench.routes.peers import Peer
from hetk_cli.config.base import Many, find_config, load_config
from hetk_cli.config.grid import GridEntry
from hetk_cli.config.search import SearchConfig
from hetk_cli.data.load import table_name
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.models.warm_up import warm_up
from hetk_cli.runs.folder import RunFolder, open_run
from hetk_cli.runtime.progress import progress_of
from hetk_cli.search.grid import candidates
from hetk_cli.search.plan import Plan
from hetk_cli.search.running import run_search, runner_for
from hetk_cli.targets.units import HELD_OUT

COLUMNS = """case dataset clock candidates folds library input
    seconds peak_mb cv_score holdout_score status note"""
TOTAL = "all"  # the `dataset` of a row that covers several tables


class SearchCase(RaceCase):
    """`clock` says what is timed for us. With a `fold`, only that is scored, with no refit."""

    grid: Many[GridEntry] | None = None
    clock: Literal["command", "search"] = "search"
    folds: int = Field(5, ge=2, le=1000)
    fold: NonNegativeInt | None = None
    peer_workers: PositiveInt | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.fold is not None and (self.clock == "command" or self.fold >= self.folds):
            raise InputError(f"fold must be below {self.folds}, and needs clock: search.")
        return self


class SearchBenchConfig(CasesConfig[SearchCase]):
    def specs(self, case: SearchCase) -> list[TableSpec]:
        return case.specs(self)


def bench_search(
    config: SearchBenchConfig, tables: Sequence[Table], folder: RunFolder
) -> pd.DataFrame:
    """Tables are left out that are not among `tables`."""
    ledger = Ledger(folder, "search.csv", COLUMNS, with_speedups)
    at_hand = {table.name: table for table in tables}
    contests = [_Contest(config, case, at_hand) for case in config.cases]
    for contest in (contest for contest in contests if contest.tables):
        with TemporaryDirectory(prefix="hetk-bench-") as scratch:
            rows = contest.run(Path(scratch))
            for row in progress_of(
                rows, unit="search", subject=contest.case.name, total=contest.size
            ):
                ledger.add(row)
    return ledger.frame


class _Contest:
    """One case. Making it checks that the peers can run its grid."""

    def __init__(self, config: SearchBenchConfig, case: SearchCase, at_hand: dict[str, Table]):
        self.config, self.case = config, case
        specs = [spec for spec in case.specs(config) if table_name(spec) in at_hand]
        self.tables = [at_hand[table_name(spec)] for spec in specs]
        thesis = load_config(SearchConfig, find_config(None, "gridsearch.yaml"), {})
        shared = {key: getattr(config, key) for key in ("holdout", "seed", "scaling", "jobs")}
        own = {"datasets": specs, "encodings": ["hetero"], "grid": case.grid or thesis.grid}
        limits = {"memory": config.memory, "fit_timeout": config.fit_timeout}
        self.search = thesis.model_copy(update=shared | own | limits | {"folds": case.folds})
        self.grids = {table.name: _peer_grid(self.search, table) for table in self.tables}

    @property
    def size(self) -> int:
        totals = len({peer.library for peer in self.case.peers}) * (len(self.tables) > 1)
        return 1 + len(self.tables) * len(self.case.peers) + totals

    def run(self, scratch: Path) -> Iterator[Row]:
        case, out = self.case, scratch / "run"
        about: Row = {"case": case.name, "clock": case.clock}
        about |= {"folds": case.folds if case.fold is None else 1}
        whole = about | {
            "dataset": TOTAL if len(self.tables) > 1 else self.tables[0].name,
            "candidates": max(map(len, self.grids.values())),
        }
        yield whole | {"library": "hetk", "input": "hetero"} | (ours := self._ours(out))
        if ours["status"] == "failed":
            return

        splits = pd.read_csv(out / "splits.csv")
        sizes = [len(table.target) for table in self.tables]
        folds = splits.fold.groupby(pd.RangeIndex(len(sizes)).repeat(sizes))
        refit = [HELD_OUT] if self.config.holdout else []
        scored = [*range(case.folds), *refit] if case.fold is None else [case.fold]
        rows = []
        with Worker() as worker:

            def measure(problem: GridProblem, peer: Peer, cap: float) -> Row:
                return worker.measure(search_peer, problem, peer, self.config, scratch, cap=cap)

            for table, (_, fold_of) in zip(self.tables, folds, strict=True):
                grid = self.grids[table.name]
                problem = GridProblem(table, grid, fold_of.to_numpy(), scored, case.peer_workers)
                part = about | {"dataset": table.name, "candidates": len(problem.candidates)}
                for peer, row in case.race(self.config, partial(measure, problem)):
                    rows.append(part | vars(peer) | row)
                    yield rows[-1]
        if len(self.tables) > 1:
            for library, own in pd.DataFrame(rows, columns=COLUMNS.split()).groupby("library"):
                yield whole | {"library": library, "input": "best"} | _total(own)

    def _ours(self, out: Path) -> Row:
        file = out.with_name("search.yaml")  # JSON is YAML
        file.write_text(json.dumps(self.search.model_dump(mode="json", exclude_none=True)))
        if self.case.clock == "search":
            row = measure_afresh(_time_search, file, out, self.tables, self.case.fold)
        else:
            measure_afresh(_compile)
            command = ["-m", "hetk_cli", "gridsearch", "--config", str(file), "--out", str(out)]
            row = measure_afresh(time_command, [*PYTHON, *command])
        if row["status"] != "ok":
            return row
        best, statuses = pd.read_csv(out / "best.csv"), pd.read_csv(out / "cv.csv").status
        for side in ("cv", "holdout"):
            row[f"{side}_score"] = best[f"{side}_auc"].fillna(best[f"{side}_r2"]).mean()
        if unfinished := (statuses != "ok").sum():
            note = f"{unfinished} of {len(statuses)} fits failed or did not converge."
            row |= {"status": "not-converged", "note": note}
        return row


def _peer_grid(config: SearchConfig, table: Table) -> list[Settings]:
    if table.kind.class_count > 2:
        raise InputError(f"{table.name} has more than two classes. Pass --binarize.")
    grid = []
    for candidate in candidates(config, table):
        given = {key: value for key, value in candidate.items() if key != "encoding"}
        try:
            grid.append(Settings.model_validate(given))
        except ValueError as error:
            raise InputError(
                f"The peers cannot run the candidate {given}. Keep to the linear, poly and rbf "
                "kernels with C, alpha, degree and coef0, and give rbf its gamma."
            ) from error
    return grid


def _compile() -> Row:
    warm_up(rough=True)
    return {}


def _time_search(file: Path, out: Path, tables: Sequence[Table], fold: int | None) -> Row:
    config = load_config(SearchConfig, file, {"out": out})
    _compile()
    with open_run("gridsearch", config, tables) as folder, timed():
        plans = [Plan(config, table) for table in tables]
        with runner_for(config, plans) as runner:
            run_search(plans, runner, folder, None if fold is None else [fold])
    return {}


def _total(rows: pd.DataFrame) -> Row:
    """A library's time over all the tables, each on its best input."""
    timed_rows = rows[rows.status.isin(["ok", "capped"])]
    finished_first = timed_rows.sort_values(["status", "seconds"], ascending=[False, True])
    best = finished_first.drop_duplicates("dataset")
    if len(best) < rows.dataset.nunique():
        return {"status": "skipped", "note": "It has no time for some of the tables."}
    scores = best[["cv_score", "holdout_score"]].mean(skipna=False).to_dict()
    status = "ok" if (best.status == "ok").all() else "capped"
    return scores | {"seconds": best.seconds.sum(), "peak_mb": best.peak_mb.max(), "status": status}
