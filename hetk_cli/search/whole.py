"""A whole search in one call: from a config and its tables to a run's folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from hetk_cli.config.search import SearchConfig
from hetk_cli.data.load import table_name
from hetk_cli.data.roles.held_out import with_test_file
from hetk_cli.data.sources.catalog import is_catalog_name
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.runs.folder import RunFolder, open_run
from hetk_cli.search.plan import Plan
from hetk_cli.search.running import run_search, runner_for

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Searched:
    plans: list[Plan]
    cv: pd.DataFrame
    best: pd.DataFrame
    folder: RunFolder
    left_out: list[str]  # the reason for each table that allowed no search


@contextmanager
def search(
    config: SearchConfig,
    tables: Sequence[Table],
    started: float,
    quiet: bool = False,
    flagged: Sequence[str] = (),
) -> Iterator[Searched]:
    """The run's folder stays locked within the block, which may add files to it.

    A time limit counts from `started`, a reading of `time.monotonic`. If `quiet`, the warnings
    about the tables are only recorded. `flagged` parameters draw one if no model uses them.
    """
    specs = {table_name(spec): spec for spec in config.datasets}
    plans, left_out = _plans(config, [with_test_file(each, specs[each.name]) for each in tables])
    tables = [plan.table for plan in plans]
    recipes = [slot.recipe for plan in plans for slot in plan.slots[0]]
    revisions = {each.method: each.revision for each in recipes if each.revision}
    for name in sorted(set(flagged).intersection(*(each.ignored(flagged) for each in recipes))):
        log.warning(f"No model in this search uses --{name.replace('_', '-')}, so it is ignored.")
    with (
        runner_for(config, plans) as runner,
        open_run("gridsearch", config, tables, revisions) as folder,
    ):
        for plan, (name, about) in zip(plans, folder.record["tables"].items(), strict=True):
            about["warnings"] += plan.warnings
            if len(tables) == 1 or not is_catalog_name(name):
                log.info(f"{name}: {about['rows']:,} rows. {' '.join(about['notes'])}")
            for warning in () if quiet else about["warnings"]:
                log.warning(f"{name}: {warning}")
        try:
            cv, best = run_search(plans, runner, folder, started=started)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(
                f"Finished fits are kept in {folder.path}. Repeat the command to go on."
            ) from None
        yield Searched(plans, cv, best, folder, left_out)


def _plans(config: SearchConfig, tables: Sequence[Table]) -> tuple[list[Plan], list[str]]:
    plans, problems = [], []
    for table in tables:
        try:
            plans.append(Plan(config, table))
        except InputError as error:
            problems.append(str(error) if len(tables) == 1 else f"{table.name}: {error}")
    if not plans:
        raise InputError(problems[0])
    for problem in problems:
        log.warning(f"Leaving out {problem}")
    return plans, problems
