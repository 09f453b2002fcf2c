"""The unit of a search: one table, fold, encoding and kernel, solved along a path of penalties."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hetk_cli.encoding.history import History
from hetk_cli.encoding.rows import Rows, Size
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.naive import SeasonalNaive
from hetk_cli.models.recipe import Recipe
from hetk_cli.runs.store import Outcome
from hetk_cli.runtime.isolation import call_isolated
from hetk_cli.runtime.limits import Limits
from hetk_cli.runtime.threads import limit_threads, thread_count
from hetk_cli.search.own_code import is_own
from hetk_cli.search.peak_memory import sampled, traced
from hetk_cli.targets.metrics import metrics_of
from hetk_cli.targets.several import Several
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import HELD_OUT, Split
from hetk_cli.uncertainty.bootstrap import intervals

# Below this, threads gain nothing, and one thread makes results the same to the bit for any --jobs.
_ROWS_WORTH_THREADS = 3000
_SECONDS_TO_STOP = 2  # past its time limit, after which a user's code is taken to hang
_DRAWS = 200  # of the bootstrap


@dataclass(frozen=True, eq=False)
class SplitTable:
    """All that tasks need of a table. `folds` has a line for each repeat."""

    training: TrainingSet
    folds: np.ndarray
    test: TrainingSet | None = None  # in place of held-out rows

    def sides(self, repeat: int, fold: int) -> Split:
        """The rows that a fold trains on, and those that it is tested on."""
        return self.training.targets.units.split(self.folds[repeat], fold)

    def parts(self, repeat: int, fold: int) -> tuple[TrainingSet, TrainingSet]:
        if fold == HELD_OUT and self.test is not None:
            train, test = self.training, self.test
        else:
            train, test = (self.training[rows] for rows in self.sides(repeat, fold))
        if train.targets.timeline is None:
            return train, test
        naive = SeasonalNaive(History.of(train.raw, train.targets))
        return (
            replace(train, targets=naive.scaled(train.targets, train.raw)),
            replace(test, targets=naive.scaled(test.targets, test.raw)),
        )


@dataclass(frozen=True, eq=False)
class Task:
    """Fold `HELD_OUT` trains on all folds and tests on the held-out rows."""

    table: str
    repeat: int
    fold: int
    recipe: Recipe
    path: tuple[float, ...]
    key: str  # stands for the data, the split, the fold and the recipe
    size: Size
    candidate: int = 0  # the first that it answers

    @property
    def cost(self) -> float:
        return self.recipe.learner.guess_seconds(self.size, self.path)


def run_tasks(
    split_table: SplitTable, tasks: Sequence[Task], limits: Limits, threads: int
) -> list[list[Outcome]]:
    """An outcome for each point of each task. The tasks share a table, fold and encoding."""
    first = tasks[0]
    results = []
    with limit_threads(threads if first.size.rows >= _ROWS_WORTH_THREADS else 1):
        train, test = split_table.parts(first.repeat, first.fold)
        for task in tasks:
            try:
                if is_own(task.recipe):
                    seconds = limits.seconds * len(task.path) + _SECONDS_TO_STOP
                    given = train, test, task, limits, thread_count()
                    results.append(call_isolated(_run_alone, *given, seconds=seconds))
                else:
                    results.append(_run(train, test, task, limits))
            except Exception as error:  # one failure must not stop the search
                results.append(failure(task, str(error) or type(error).__name__))
    return results


def failure(task: Task, message: str) -> list[Outcome]:
    return [{"status": "failed", "message": message} for _ in task.path]


def _run_alone(
    train: TrainingSet, test: TrainingSet, task: Task, limits: Limits, threads: int
) -> list[Outcome]:
    """`_run`, in a process that has imported the user's libraries since any limit was set."""
    with threadpool_limits(threads), limit_threads(threads):
        return _run(train, test, task, limits)


def _run(train: TrainingSet, test: TrainingSet, task: Task, limits: Limits) -> list[Outcome]:
    """Fit the task's path, and score it on both sides; or for a refit, on the held-out rows."""
    start = time.perf_counter()
    is_refit = task.fold == HELD_OUT
    _, rows = train.encoded(task.recipe.encoding, task.recipe.seed)
    watched = sampled if task.recipe.learner.allocates_often else traced
    with watched() if is_refit else nullcontext([0]) as peak:
        fitted, train_scores = train.fit_path(task.recipe, task.path, limits)
    scores = fitted.path_scores(test.raw)

    metrics = _metrics("holdout" if is_refit else "test", fitted, test.targets, scores)
    if not is_refit:
        if train_scores is None:
            train_scores = _train_scores(fitted, train, rows)
        metrics |= _metrics("train", fitted, train.targets, train_scores)
    solving = sum(report.seconds for report in fitted.reports)
    shared_seconds = (time.perf_counter() - start - solving) / len(task.path)

    outcomes = []
    for point, report in enumerate(fitted.reports):
        if not np.isfinite(scores[:, point]).all():
            outcomes.append(failure(task, "Scores overflowed, or were NaN.")[0])
            continue
        outcome: Outcome = {
            "status": "ok" if report.converged else "not-converged",
            "solver": report.solver,
            "fit_seconds": report.seconds,
            "seconds": report.seconds + shared_seconds,
        }
        if report.is_approximate:
            outcome["approximate"] = True
        outcome |= {name: values[point] for name, values in metrics.items()}
        if is_refit:
            outcome["peak_bytes"] = peak[0] + rows.nbytes
            outcome |= _about_held_out(fitted, test.targets, scores[:, point])
        outcomes.append(outcome)
    return outcomes


def _metrics(
    side: str, fitted: Fitted, targets: Targets, scores: np.ndarray
) -> dict[str, list[float]]:
    found = metrics_of(targets, scores, fitted.reading)
    return {f"{side}_{name}": values.tolist() for name, values in found.items()}


def _train_scores(fitted: Fitted, train: TrainingSet, encoded: Rows) -> np.ndarray:
    """The training rows' scores, from the rows as they were `encoded` for training."""
    if fitted.recipe.learner.own_encoding:  # it was given raw rows
        return fitted.path_scores(train.raw)
    return train.inputs.exposed(fitted.predictor.scores(encoded), train.raw)


def _about_held_out(fitted: Fitted, targets: Targets, scores: np.ndarray) -> Outcome:
    """Each held-out row's prediction, and the ends of each metric's interval."""
    outcome: Outcome = {}
    if fitted.parts:
        outcome["targets"] = list(_by_target(fitted, targets, scores))
    else:  # a run stores a class as its position
        reading = replace(fitted.reading, labels=np.arange(fitted.kind.class_count))
        outcome["prediction"] = fitted.kind.predictions(scores, reading).tolist()
    measure = partial(fitted.measure, scores=scores)
    for name, (low, high) in intervals(targets, measure, _DRAWS, fitted.recipe.seed).items():
        outcome[f"holdout_{name}_low"] = low
        outcome[f"holdout_{name}_high"] = high
    if fitted.kind.has_positive_class:
        outcome["score"] = scores[:, 0].tolist()
    return outcome


def _by_target(fitted: Fitted, targets: Targets, scores: np.ndarray) -> Iterator[dict[str, Any]]:
    """A line for each metric of each of several targets, with the ends of its interval."""
    assert isinstance(targets.kind, Several)
    parts = targets.kind.parts(targets)
    for model, span, (rows, own) in zip(fitted.by_target, fitted.spans, parts, strict=True):
        if not len(rows):
            continue
        measure = partial(model.measure, scores=scores[rows, span])
        ends = intervals(own, measure, _DRAWS, fitted.recipe.seed)
        for metric, value in measure(own).items():
            low, high = ends[metric]
            about = {"target": model.inputs.target, "rows": len(rows), "metric": metric}
            yield about | {"value": value, "low": low, "high": high}
