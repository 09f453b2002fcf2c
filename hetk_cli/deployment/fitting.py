"""Training the model to keep: on all rows of a table, as configured or as a run's winner."""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hetk_cli.config.fit import KERNEL_FLAGS, FitConfig
from hetk_cli.data.checks import likelihoods, scales, table_warnings
from hetk_cli.data.columns.names import Names
from hetk_cli.data.load import load_table
from hetk_cli.data.table import Table
from hetk_cli.deployment.earlier_run import EarlierRun
from hetk_cli.deployment.model_choice import default_model, require_known
from hetk_cli.errors import InputError
from hetk_cli.estimators.inputs import column_names
from hetk_cli.fitting.final_fit import FinalFit
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.trials import with_failed_trials
from hetk_cli.models.recipe import Recipe
from hetk_cli.models.warm_up import warm_up_for
from hetk_cli.parts import LEARNERS
from hetk_cli.runtime.limits import NEVER, Deadline
from hetk_cli.runtime.threads import limit_threads

log = logging.getLogger(__name__)

_NARROWING = "encoding", "model", "kernel"
_OF_A_KERNEL_MODEL = {"encoding", "kernel", "scaling"}
_SHARE_FOR_FITS = 0.8  # of a time limit; the rest lets the last one stop, and the model be saved


def fit(
    config: FitConfig, from_run: Path | None, chosen: Mapping[str, Any], started: float
) -> tuple[Fitted, FinalFit]:
    """`chosen` holds what flags gave. The encoding, model and kernel narrow a run.

    A time limit counts from `started`, a reading of `time.monotonic`.
    """
    if from_run:
        run = EarlierRun(from_run, config.datasets[0])
        table = run.table()
        given = run.winner({key: chosen[key] for key in _NARROWING if key in chosen}, table)
        given |= {"seed": config.seed} if "seed" in chosen else {}
    else:
        table = load_table(config.datasets[0])
        given = config.model_dump(include=_OF_A_KERNEL_MODEL | {"seed"})
        asked = config.asked.keys() | (config.model_fields_set & _OF_A_KERNEL_MODEL)
        given["model"] = config.model or default_model(asked, table)
    notes = *table.notes, *likelihoods.hints(table)
    log.info(f"{table.name}: {len(table.target):,} rows. {' '.join(notes)}")
    for warning in table_warnings(table, folds=None):
        log.warning(warning)
    seconds = started + _SHARE_FOR_FITS * (config.time_limit or math.inf) - time.monotonic()
    flagged = [name for name in KERNEL_FLAGS if name in chosen and not (from_run and name in given)]
    return fit_table(table, given, config, Deadline(seconds), flagged)


def fit_table(
    table: Table,
    given: Mapping[str, Any],
    config: FitConfig,
    deadline: Deadline = NEVER,
    flagged: Sequence[str] = (),
) -> tuple[Fitted, FinalFit]:
    """The model that `given` describes, with what `config` asks for over it."""
    if not LEARNERS[given["model"]].learns_every_kind:
        table.require_plain(given["model"], way_out="Use --model auto")
    ignorable = flagged if LEARNERS[given["model"]].own_encoding else ()
    asked = config.asked
    require_known(asked, given["model"], table, ignorable)
    if isinstance(directions := asked.get("monotone"), dict):
        find = Names(table.features.columns).find
        asked["monotone"] = {find(name, "--monotone"): way for name, way in directions.items()}
    if "gamma_scale" in asked:  # or the gamma that a run settled would overrule it
        given = {name: value for name, value in given.items() if name != "gamma"}
    recipe = Recipe.of({**given, **asked}, table.kind.has_classes)
    for name in recipe.ignored(flagged):
        log.warning(f"{recipe.method} does not use --{name.replace('_', '-')}, so it is ignored.")
    if recipe.model != "auto":  # which takes logarithms itself
        for warning in scales.about_skew(table):
            log.warning(warning)
    if not table.kind.is_default and not recipe.learner.has_likelihoods:
        log.warning(
            f"{recipe.model} keeps its own loss, so --likelihood shapes only its intervals and "
            "metrics. --model auto learns under it."
        )
    recipe.postprocessing.require_room_for_rows(config.keep_rows)
    warm_up_for([recipe.learner], rough=len(table.target) > 1000)
    with limit_threads(config.threads), _workers(config, recipe):
        training = TrainingSet.of(table, column_names(asked.get("categorical"), table.features))
        training = training.suited_to(recipe)
        for warning in recipe.cautions(training.raw):
            log.warning(warning)
        deadline = deadline.share(max(0.5, 1 - _saving_seconds(training) / deadline.left))
        final_fit = FinalFit(training, recipe, config.memory, config.fit_timeout, deadline)
        if caution := final_fit.about_busy_machine():
            log.warning(f"{caution} For the same model every time, set --memory.")
        fitted = final_fit.with_intervals(final_fit.fit())
    fitted = with_failed_trials(fitted, table.unused_rows)
    fitted = replace(fitted, group_column=table.group_name, weight_column=table.weight_name)
    for own in fitted.by_target if final_fit.has_intervals else ():
        if own.kind.is_number and own.distribution is None:
            subject = f"'{own.inputs.target}'" if fitted.parts else "The model"
            log.warning(f"{subject} has no intervals: too few rows, or too little time, for those.")
    return fitted, final_fit


@contextmanager
def _workers(config: FitConfig, recipe: Recipe) -> Iterator[None]:
    if not config.scheduler:
        yield
        return
    if recipe.model != "auto":
        raise InputError(
            f"Only auto has members to send to a cluster, and {recipe.model} is one fit. "
            "Leave out --scheduler, or use --model auto."
        )
    from hetk_cli.auto.stack.workers import on_cluster
    from hetk_cli.search.runners.cluster import ClusterRunner, connect

    with connect(config.scheduler) as client:
        runner = ClusterRunner(client, {}, config.memory, config.fit_timeout)
        with on_cluster(runner):
            yield


def _saving_seconds(training: TrainingSet) -> float:
    size = training.raw.size
    return 4e-8 * size.nbytes + 4e-7 * size.characters
