"""Training the model to keep: on all rows of a table, as configured or as a run's winner."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hetk_cli.config.base import validated
from hetk_cli.config.fit import FitConfig
from hetk_cli.data.checks import table_warnings
from hetk_cli.data.load import load_table
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.cpu.threads import limit_threads
from hetk_cli.models.fitted import Fitted
from hetk_cli.models.recipe import ALIASES, Recipe, all_parameters
from hetk_cli.models.training import Training
from hetk_cli.models.warm_up import warm_up
from hetk_cli.parameters import parameters_of
from hetk_cli.parts import LEARNERS
from hetk_cli.shipping.earlier_run import EarlierRun

log = logging.getLogger(__name__)

# `--param` takes any parameter of an estimator. These are no part of a recipe.
_RESOURCES = {"n_jobs": "jobs", "memory": "memory", "fit_timeout": "fit_timeout"}


def fit(config: FitConfig, from_run: Path | None, chosen: Mapping[str, Any]) -> Fitted:
    """`chosen` holds the encoding, model, kernel and seed that flags gave: they narrow a run."""
    if from_run:
        run = EarlierRun(from_run, config.datasets[0])
        table = run.table()
        given = run.winner({key: value for key, value in chosen.items() if key != "seed"}, table)
        given |= {"seed": config.seed} if "seed" in chosen else {}
    else:
        table = load_table(config.datasets[0])
        given = config.model_dump(include={"model", "encoding", "kernel", "scaling", "seed"})
    log.info(f"{table.name}: {len(table.target):,} rows. {' '.join(table.notes)}")
    for warning in table_warnings(table):
        log.warning(warning)
    return fit_table(table, given, config)


def fit_table(table: Table, given: Mapping[str, Any], config: FitConfig) -> Fitted:
    """The model that `given` describes, with `config.params` over it."""
    asked = {ALIASES.get(name, name): value for name, value in config.params.items()}
    _require_known(asked, given["model"], bool(table.classes))
    if "gamma_scale" in asked:  # or the gamma that a run settled would overrule it
        given = {name: value for name, value in given.items() if name != "gamma"}
    recipe = Recipe.of({**given, **asked}, bool(table.classes))
    resources = {key: asked[name] for name, key in _RESOURCES.items() if name in asked}
    if resources.get("jobs") and resources["jobs"] < 0:
        resources["jobs"] = None
    config = validated(FitConfig, dict(config) | resources, "--param")
    warm_up(rough=len(table.target) > 1000)
    with limit_threads(config.threads):
        training = Training.of(table, asked.get("categorical"))
        return training.fit(recipe, config.memory, config.fit_timeout)


def _require_known(asked: Mapping[str, Any], model: str, classifies: bool) -> None:
    learner = LEARNERS[model]
    if not learner.can_be_saved:
        raise InputError(f"{model} is a yardstick, and cannot be saved. Choose a kernel model.")
    known = [name for name, each in parameters_of(learner).items() if each.suits(classifies)]
    if not learner.own_encoding:
        of_learners = {name for each in LEARNERS.values() for name in parameters_of(each)}
        known += ["kernel", "encoding", *sorted(all_parameters().keys() - of_learners)]
    known += ["seed", "categorical", *_RESOURCES]
    if unknown := [name for name in asked if name not in known]:
        raise InputError(
            f"{model} has no parameter '{unknown[0]}'. {suggestion(unknown[0], known)}"
        )
