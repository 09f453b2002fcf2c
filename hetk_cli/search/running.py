"""A cross-validated search: score every candidate, refit the winners, and write the tables."""

import logging
import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from hetk_cli.config.search import SearchConfig
from hetk_cli.fitting.training import too_little_memory
from hetk_cli.models.warm_up import warm_up_for
from hetk_cli.parts import LEARNERS
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runs.recipes import write_recipes
from hetk_cli.runs.store import Outcomes, Store, open_store
from hetk_cli.runs.tables import BEST_COLUMNS, CV_COLUMNS
from hetk_cli.search import results
from hetk_cli.search.plan import Plan
from hetk_cli.search.progress import Progress, announce
from hetk_cli.search.runners.base import Runner
from hetk_cli.search.runners.local import LocalRunner
from hetk_cli.search.schedule import fold_by_fold, promising_first
from hetk_cli.search.task import Task
from hetk_cli.search.winner import worst_status
from hetk_cli.solvers.gram import MOST_STORED
from hetk_cli.targets.units import HELD_OUT

log = logging.getLogger(__name__)

# The shares of a time limit by which searching, and then refitting, must end.
_FOR_SEARCH, _FOR_REFITS = 0.8, 0.95


@contextmanager
def runner_for(config: SearchConfig, plans: Sequence[Plan]) -> Iterator[Runner]:
    """The cluster, or this machine if the work fits its memory."""
    split_tables = {plan.table.name: plan.split_table for plan in plans}
    if config.scheduler:
        from hetk_cli.search.runners.cluster import ClusterRunner, connect

        with connect(config.scheduler) as client:
            yield ClusterRunner(client, split_tables, config.memory, config.fit_timeout)
        return
    memory = config.budget
    for plan in plans:
        largest = max(plan.tasks(0, [0], plan.slots[0]), key=plan.least_memory)
        if (needed := plan.least_memory(largest)) > memory:
            raise too_little_memory(plan.table.name, needed, memory, largest.recipe)
    rough = any(2 * len(each.training) > MOST_STORED for each in split_tables.values())
    kinds = {type(slot.recipe.learner) for plan in plans for slot in plan.slots[0]}
    warm_up_for({kind() for kind in kinds & set(LEARNERS.values())}, rough)
    yield LocalRunner(
        split_tables, config.threads, memory, config.fit_timeout, bool(config.time_limit)
    )


def run_search(
    plans: Sequence[Plan],
    runner: Runner,
    folder: RunFolder,
    only_folds: Collection[int] | None = None,
    started: float | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `cv` and `best`. With `only_folds`, the winners are not refitted.

    A time limit counts from `started`, a reading of `time.monotonic`.
    """
    start, config = time.monotonic(), plans[0].config
    started, limit = started or start, config.time_limit or math.inf
    folds = sorted(only_folds or range(config.folds))
    by_name = {plan.table.name: plan for plan in plans}
    rounds = [(plan, repeat) for plan in plans for repeat in range(config.repeats)]
    folder.write_table("splits.csv", pd.concat(map(results.splits_table, plans)))
    write_recipes(folder, {p.table.name: [s.parameters for s in p.slots[0]] for p in plans})
    with open_store(folder.path / "store.sqlite") as store:
        tasks = [task for p, repeat in rounds for task in p.tasks(repeat, folds, p.slots[repeat])]
        until = started + _FOR_SEARCH * limit
        outcomes = _complete("Searching", tasks, by_name, runner, store, until)
        parts = [part for plan in plans for part in results.cv_tables(plan, folds, outcomes)]
        cv = pd.concat(parts, ignore_index=True).reindex(columns=CV_COLUMNS)
        folder.record["cv_rows"] = len(cv)
        folder.write_table("cv.csv", cv)
        best = [
            row
            for (plan, _), part in zip(rounds, parts, strict=True)
            for row in results.winners(part, plan.metric)
        ]
        if only_folds is None:
            to_refit = [row for row in best if by_name[row["dataset"]].has_holdout]
            _refit(to_refit, by_name, runner, store, started + _FOR_REFITS * limit)
    if held := [results.holdout_table(by_name[r["dataset"]], r) for r in best if "prediction" in r]:
        folder.write_table("holdout.csv", pd.concat(held))
    if by_target := [results.targets_table(row) for row in best if row.get("targets")]:
        folder.write_table("targets.csv", pd.concat(by_target))
    folder.write_table("best.csv", winners := pd.DataFrame(best, columns=BEST_COLUMNS))
    folder.record["seconds"] = time.monotonic() - start
    folder.save()
    return cv, winners


def _refit(
    best: list[dict[str, Any]], plans: dict[str, Plan], runner: Runner, store: Store, until: float
) -> None:
    """Add to each winner its scores on the held-out rows."""
    tasks: list[Task] = []
    for row in best:
        plan, repeat = plans[row["dataset"]], row["repeat"]
        tasks += plan.tasks(repeat, [HELD_OUT], [plan.slots[repeat][row["candidate"]]])
    outcomes = _complete("Refitting", tasks, plans, runner, store, until)
    for row, task in zip(best, tasks, strict=True):
        if outcome := outcomes[task.key].get(task.path[0]):
            row |= outcome | {"status": worst_status((row["status"], outcome["status"]))}


def _complete(
    title: str,
    tasks: list[Task],
    plans: dict[str, Plan],
    runner: Runner,
    store: Store,
    until: float,
) -> dict[str, Outcomes]:
    """The outcomes of all tasks: from the store, after computing what it lacks `until` then."""
    outcomes = store.read(task.key for task in tasks)
    for task in tasks:  # a fit that was stored before its metric existed is done again
        names = {f"{side}_{plans[task.table].metric}" for side in ("test", "holdout")}
        outcomes[task.key] = {p: o for p, o in outcomes[task.key].items() if names & o.keys()}
    lacking = [
        replace(task, path=path)
        for task in tasks
        if (path := tuple(point for point in task.path if point not in outcomes[task.key]))
    ]
    wanted, new = (sum(len(task.path) for task in each) for each in (tasks, lacking))
    if new < wanted:
        log.info(f"{title}: kept {wanted - new:,} of {wanted:,} fits from before; {new:,} to go.")
    if not lacking:
        return outcomes
    least_memory = max(plans[task.table].least_memory(task) for task in lacking)
    if math.isfinite(until):
        batches = promising_first(lacking, plans, runner.cores * (until - time.monotonic()))
    else:
        batches = fold_by_fold(lacking)
    announce(title, lacking, runner.cores, until - time.monotonic())
    finishing = runner.run(batches, least_memory)
    with Progress(title, lacking, runner.cores) as progress, closing(finishing):
        for batch, finished in finishing:
            pairs = list(zip(batch, finished, strict=True))
            fresh = {task.key: dict(zip(task.path, each, strict=True)) for task, each in pairs}
            store.add(fresh)
            for task, each in pairs:
                outcomes[task.key] |= fresh[task.key]
                progress.finish(task, sum(outcome.get("seconds", 0) for outcome in each))
            progress.show()
            if time.monotonic() > until:
                break
    return outcomes
