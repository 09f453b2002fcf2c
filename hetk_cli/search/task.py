"""The unit of a search: one table, fold, encoding and kernel, solved along a path of penalties."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from hetk_cli.encoding.rows import Size
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.recipe import Recipe
from hetk_cli.runs.store import Outcome
from hetk_cli.runtime.limits import Limits
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.search.peak_memory import sampled, traced
from hetk_cli.targets.metrics import evaluate
from hetk_cli.targets.scores import predicted_classes
from hetk_cli.targets.units import HELD_OUT, Split
from hetk_cli.uncertainty.bootstrap import intervals

# Below this, threads gain nothing, and one thread makes results the same to the bit for any --jobs.
_ROWS_WORTH_THREADS = 3000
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
            return self.training, self.test
        train, test = self.sides(repeat, fold)
        return self.training[train], self.training[test]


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
    first, results = tasks[0], []
    with limit_threads(threads if first.size.rows >= _ROWS_WORTH_THREADS else 1):
        train, test = split_table.parts(first.repeat, first.fold)
        for task in tasks:
            try:
                results.append(_run(train, test, task, limits))
            except Exception as error:  # one failure must not stop the search
                results.append(failure(task, str(error) or type(error).__name__))
    return results


def failure(task: Task, message: str) -> list[Outcome]:
    return [{"status": "failed", "message": message} for _ in task.path]


def _run(train: TrainingSet, test: TrainingSet, task: Task, limits: Limits) -> list[Outcome]:
    start, is_refit, outcomes = time.perf_counter(), task.fold == HELD_OUT, []
    _, rows = train.encoded(task.recipe.encoding, seed := task.recipe.seed)
    watched = sampled if task.recipe.learner.allocates_often else traced
    with watched() if is_refit else nullcontext([0]) as peak:
        fitted, own = train.fit_path(task.recipe, task.path, limits)
    scores = fitted.path_scores(test.raw)
    judged = [("holdout" if is_refit else "test", test.targets, scores)]
    if not is_refit:
        if own is None and task.recipe.learner.own_encoding:  # it was given raw rows
            own = fitted.path_scores(train.raw)
        elif own is None:
            own = train.inputs.exposed(fitted.predictor.scores(rows), train.raw)
        judged.append(("train", train.targets, own))
    metrics = {
        f"{side}_{name}": values.tolist()
        for side, targets, at in judged
        for name, values in evaluate(targets, at, fitted.has_probabilities, fitted.cut).items()
    }
    is_finite = np.isfinite(scores).all(axis=(0, 2))
    elapsed = time.perf_counter() - start
    shared = (elapsed - sum(report.seconds for report in fitted.reports)) / len(task.path)
    for point, report in enumerate(fitted.reports):
        outcome: Outcome = {"status": "ok" if report.converged else "not-converged"}
        outcome |= {"solver": report.solver, "fit_seconds": report.seconds}
        outcome |= {"seconds": report.seconds + shared}
        outcome |= {"approximate": True} if report.is_approximate else {}
        outcome |= {name: values[point] for name, values in metrics.items()}
        if is_refit:
            at = scores[:, point]
            predicted = predicted_classes(at, fitted.cut) if test.targets.classes else at[:, 0]
            outcome |= {"peak_bytes": peak[0] + rows.nbytes, "prediction": predicted.tolist()}
            measure = partial(fitted.measure, scores=at)
            for name, (low, high) in intervals(test.targets, measure, _DRAWS, seed).items():
                outcome |= {f"holdout_{name}_low": low, f"holdout_{name}_high": high}
            outcome |= {"score": at[:, 0].tolist()} if test.targets.classes == 2 else {}
        outcomes.append(outcome if is_finite[point] else failure(task, "Scores overflowed.")[0])
    return outcomes
