"""Training the model to keep: on all rows of a table, as configured or as a run's winner."""

import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hetk_cli.config.base import validated
from hetk_cli.config.fit import FLAGGED, KERNEL_FLAGS, FitConfig
from hetk_cli.data.checks import likelihoods, table_warnings
from hetk_cli.data.columns.names import Names
from hetk_cli.data.load import load_table
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.deployment.earlier_run import EarlierRun
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.cpu.threads import limit_threads
from hetk_cli.models.compact.blurring import FEWEST_ROWS
from hetk_cli.models.final_fit import FinalFit
from hetk_cli.models.fitted import Fitted
from hetk_cli.models.postprocessing.options import Postprocessing
from hetk_cli.models.recipe import Recipe, all_parameters
from hetk_cli.models.training import TrainingSet
from hetk_cli.models.warm_up import warm_up_for
from hetk_cli.parameters import parameters_of
from hetk_cli.parts import LEARNERS
from hetk_cli.solvers.limits import NEVER, Deadline

log = logging.getLogger(__name__)

# `--param` takes any parameter of an estimator. These are no part of a recipe.
_RESOURCES = {"n_jobs": "jobs", "memory": "memory", "fit_timeout": "fit_timeout"}
_NARROWING = "encoding", "model", "kernel"
_SHARE_FOR_FITS = 0.8  # of a time limit; the rest lets the last one stop, and the model be saved
_COUNTERPARTS = {
    "class_weight": "To weigh rows, use --weight COLUMN; for a skewed target, --log-target.",
    "calibrate": "For how sure a prediction is, use hetk predict --interval 0.9.",
    "threshold": "For a range around a prediction, use hetk predict --interval 0.9.",
    "intervals": "For how sure a prediction is, use --calibrate.",
}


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
        given = config.model_dump(include={"model", "encoding", "kernel", "scaling", "seed"})
        is_open = given["model"] == "svm" and not {"model", *KERNEL_FLAGS} & {*chosen}
        is_open &= config.params.keys() <= {"effort", "kernels_only", "metric_steps", "seed"}
        if is_open and (config.effort or table.likelihood != "gaussian"):
            given["model"] = "auto"  # which alone has an effort, or learns under a likelihood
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
    ignorable = flagged if LEARNERS[given["model"]].own_encoding else ()
    _require_known(asked := config.asked, given["model"], table, ignorable)
    if isinstance(directions := asked.get("monotone"), dict):
        find = Names(table.features.columns).find
        asked["monotone"] = {find(name, "--monotone"): way for name, way in directions.items()}
    if "gamma_scale" in asked:  # or the gamma that a run settled would overrule it
        given = {name: value for name, value in given.items() if name != "gamma"}
    recipe = Recipe.of({**given, **asked}, bool(table.classes))
    for name in recipe.ignored(flagged):
        log.warning(f"{recipe.method} does not use --{name.replace('_', '-')}, so it is ignored.")
    if table.likelihood != "gaussian" and not recipe.learner.has_likelihoods:
        log.warning(
            f"{recipe.model} keeps its own loss, so --likelihood shapes only its intervals and "
            "metrics. --model auto learns under it."
        )
    resources = {key: asked[name] for name, key in _RESOURCES.items() if name in asked}
    if resources.get("jobs") and resources["jobs"] < 0:
        resources["jobs"] = None
    config = validated(FitConfig, dict(config) | resources, "--param")
    warm_up_for([recipe.learner], rough=len(table.target) > 1000)
    with limit_threads(config.threads), _workers(config, recipe):
        training = TrainingSet.of(table, asked.get("categorical"))
        deadline = deadline.share(max(0.5, 1 - _saving_seconds(training) / deadline.left))
        final_fit = FinalFit(training, recipe, config.memory, config.fit_timeout, deadline)
        fitted = final_fit.with_intervals(final_fit.fit())
    if final_fit.has_intervals and fitted.distribution is None:
        log.warning("The model has no intervals: too few rows, or too little time, for those.")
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
    from hetk_cli.learnt.workers import on_cluster
    from hetk_cli.search.runners.cluster import ClusterRunner, connect

    with connect(config.scheduler) as client:
        runner = ClusterRunner(client, {}, config.memory, config.fit_timeout)
        with on_cluster(runner):
            yield


def _saving_seconds(training: TrainingSet) -> float:
    size = training.raw.size
    return 4e-8 * size.nbytes + 4e-7 * size.characters


def describe_postprocessing(fitted: Fitted) -> list[str]:
    """A line for each thing that the model adds to its learner's scores."""
    lines = []
    if shares := sorted(fitted.predictor.shares().items(), key=lambda pair: -pair[1]):
        lines.append(f"members: {', '.join(f'{name} {share:.0%}' for name, share in shares)}")
    if fitted.positive is not None:
        cut = (
            f", predicted above a probability of {fitted.threshold:.3g}" if fitted.threshold else ""
        )
        lines.append(f"the positive class is '{fitted.positive}'{cut}")
    if fitted.is_calibrated:
        lines.append("probabilities are calibrated")
    elif fitted.recipe.learner.is_calibrated and fitted.classes is not None:
        lines.append("probabilities are not calibrated: no rows could be held out for that")
    if fitted.logit_offset is not None and fitted.threshold is None:
        lines.append("the predicted class has the highest probability times class weight")
    if fitted.log_target:
        lines.append("fitted on the target's logarithm, and answers in its own units")
    if fitted.likelihood != "gaussian":
        lines.append(f"the likelihood is {fitted.likelihood}")
    if fitted.inputs.exposure:
        lines.append(f"predictions are in proportion to '{fitted.inputs.exposure}'")
    if fitted.distribution:
        lines.append(f"intervals are learnt from {fitted.distribution.rows:,} held-out rows")
    return [*lines, *_about_rows(fitted)]


def _about_rows(fitted: Fitted) -> Iterator[str]:
    if not fitted.is_compact:
        yield "the file holds training rows; fit with --compact for one that does not"
        return
    yield (
        f"compact: the file holds no training row, and no level or text of under {FEWEST_ROWS} "
        "rows (this is not differential privacy)"
    )
    for name, way in (fitted.recipe.postprocessing.monotone or {}).items():
        yield f"the answer never {'falls' if way == 'up' else 'rises'} as '{name}' rises"
    if fitted.comparison is None:
        yield "no rows were held out, so what the student lost is unknown"
        return
    rows, full, compact = fitted.comparison
    names = ("rmse", "mae") if fitted.classes is None else ("auc", "accuracy", "log_loss")
    changes = (
        f"{name} {compact[name]:.4g} (full {full[name]:.4g})" for name in names if name in full
    )
    yield f"on {rows:,} held-out rows, the student has {', '.join(changes)}"


def unsuited(name: str, table: Table) -> InputError:
    """For a parameter of the other task."""
    option = f"--{name.replace('_', '-')}" if name in FLAGGED else name
    needs, has = ("a regression", "classes") if table.classes else ("classes", "a regression")
    default = "Leave it out, or check --task."
    return InputError(
        f"{option} is for {needs}, not for {has} such as '{table.target_name}'. "
        f"{_COUNTERPARTS.get(name, default)}"
    )


def _require_known(
    asked: Mapping[str, Any], model: str, table: Table, flagged: Sequence[str]
) -> None:
    learner = LEARNERS[model]
    if not (learner.can_be_saved or asked.get("compact") or asked.get("monotone")):
        raise InputError(f"{model} can be saved only as a student. Add --compact, or use auto.")
    declared = {**parameters_of(learner), **parameters_of(Postprocessing)}
    known = [name for name, each in declared.items() if each.suits(bool(table.classes))]
    if not learner.own_encoding:
        of_learners = {name for each in LEARNERS.values() for name in parameters_of(each)}
        known += ["kernel", "encoding", *sorted(all_parameters().keys() - of_learners)]
    known += ["seed", "categorical", *_RESOURCES, *flagged]
    if (name := next((name for name in asked if name not in known), None)) is None:
        return
    if name in declared:
        raise unsuited(name, table)
    hint = suggestion(name, known)
    if owners := [other for other, each in LEARNERS.items() if name in parameters_of(each)]:
        hint = f"It suits --model {' or '.join(owners)}."
    elif name in TableSpec.model_fields:
        hint = f"Pass --{name.replace('_', '-')} in place of --param."
    raise InputError(f"{model} has no parameter '{name}'. {hint}")
