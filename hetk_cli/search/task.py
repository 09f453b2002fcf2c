"""The unit of a search: one table, fold, encoding and kernel, solved along a path of penalties."""

import hashlib
import json
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hetk_cli.encoding.encoder import Encoding
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.threads import limit_threads
from hetk_cli.kernels.specs import to_spec
from hetk_cli.models.learners import LEARNERS
from hetk_cli.models.learning import Job, Options
from hetk_cli.models.metrics import evaluate
from hetk_cli.models.predictors import predicted_classes
from hetk_cli.runs.store import Outcome
from hetk_cli.search.splits import HELD_OUT
from hetk_cli.solvers.limits import Limits

# Raise it when a change makes stored results wrong: they are then computed again.
RESULTS_VERSION = 1
# Below this, threads gain nothing, and one thread makes results the same to the bit for any --jobs.
_ROWS_WORTH_THREADS = 3000
_NEVER = -1e3  # the score of a class that the training rows lack


@dataclass(frozen=True, eq=False)
class Material:
    """All that tasks need of a table. `folds` has a line for each repeat."""

    raw: Rows
    targets: Targets
    folds: np.ndarray


@dataclass(frozen=True)
class Setup:
    """A candidate without its point on the path. With no `encoding`, the model takes raw rows."""

    encoding: Encoding | None
    model: str
    kernel: Kernel
    options: Options

    @cached_property
    def digest(self) -> str:
        encoding = self.encoding and vars(self.encoding)
        content = RESULTS_VERSION, encoding, self.model, to_spec(self.kernel), vars(self.options)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Task:
    """Fold `HELD_OUT` trains on all folds and tests on the held-out rows."""

    table: str
    repeat: int
    fold: int
    setup: Setup
    path: tuple[float, ...]
    key: str  # stands for the data, the split, the fold and the setup
    rows: int

    @property
    def cost(self) -> float:
        """A first guess at its seconds."""
        steps = 6.0 if self.setup.model == "ridge" else sum(np.log10(np.add(self.path, 2)))
        width = min(self.setup.options.centres or self.rows, self.rows)
        return 2e-3 + 5e-9 * self.rows * width * (1 + min(steps, 20))


def run_tasks(
    material: Material, tasks: Sequence[Task], limits: Limits, threads: int
) -> list[list[Outcome]]:
    """An outcome for each point of each task. The tasks share a table, fold and encoding."""
    first, results = tasks[0], []
    with limit_threads(threads if first.rows >= _ROWS_WORTH_THREADS else 1):
        fold = _Fold(material, first)
        for task in tasks:
            try:
                results.append(_run(fold, task, limits))
            except Exception as error:  # one failure must not stop the search
                results.append(failure(task, str(error) or type(error).__name__))
    return results


def failure(task: Task, message: str) -> list[Outcome]:
    return [{"status": "failed", "message": message} for _ in task.path]


class _Fold:
    def __init__(self, material: Material, task: Task) -> None:
        folds = material.folds[task.repeat]
        self._raw, self._encoding = material.raw, task.setup.encoding
        self._train = np.flatnonzero((folds != task.fold) & (folds != HELD_OUT))
        self._test = np.flatnonzero(folds == task.fold)
        self.train_targets = targets = material.targets[self._train]
        self.test_targets = material.targets[self._test]
        self.present = np.unique(targets.values) if targets.classes else np.arange(0)

    @cached_property
    def learnable(self) -> Targets:
        """The training targets, numbered among the classes that they have."""
        targets = self.train_targets
        if len(self.present) == 1:
            raise ValueError("The training rows of this fold have only one class.")
        if not targets.classes:
            return targets
        return Targets(self.present.searchsorted(targets.values), len(self.present), targets.groups)

    @cached_property
    def rows(self) -> tuple[Rows, Rows]:
        train, test = self._raw[self._train], self._raw[self._test]
        if self._encoding is None:
            return train, test
        encoder, train = self._encoding.fit(train, self.learnable)
        return train, encoder.transform(test)

    def for_all_classes(self, scores: np.ndarray) -> np.ndarray:
        if len(self.present) == self.train_targets.classes:
            return scores
        full = np.full((*scores.shape[:2], self.train_targets.classes), _NEVER)
        full[..., self.present] = scores * [-0.5, 0.5] if len(self.present) == 2 else scores
        return full


def _run(fold: _Fold, task: Task, limits: Limits) -> list[Outcome]:
    start, is_refit = time.perf_counter(), task.fold == HELD_OUT
    learner, options = LEARNERS[task.setup.model], task.setup.options
    if isinstance(options.class_weight, tuple):
        options = replace(options, class_weight=tuple(np.take(options.class_weight, fold.present)))
    (train, test), outcomes = fold.rows, []
    with _peak_memory(is_refit) as peak:
        fit = learner.learn(
            Job(task.setup.kernel, train, fold.learnable, task.path, options, limits)
        )
    scores = fold.for_all_classes(fit.predictor.scores(test))
    sides = [("holdout" if is_refit else "test", fold.test_targets, scores)]
    if not is_refit:
        own = fit.predictor.scores(train) if fit.train_scores is None else fit.train_scores
        sides.append(("train", fold.train_targets, fold.for_all_classes(own)))
    metrics = {
        f"{side}_{name}": values.tolist()
        for side, targets, side_scores in sides
        for name, values in evaluate(targets, side_scores, learner.has_probabilities).items()
    }
    is_finite = np.isfinite(scores).all(axis=(0, 2))
    elapsed = time.perf_counter() - start
    shared = (elapsed - sum(report.seconds for report in fit.reports)) / len(task.path)
    for point, report in enumerate(fit.reports):
        outcome: Outcome = {"status": "ok" if report.converged else "not-converged"}
        outcome |= {"solver": report.solver, "fit_seconds": report.seconds}
        outcome |= {"seconds": report.seconds + shared}
        outcome |= {name: values[point] for name, values in metrics.items()}
        if is_refit:
            own = scores[:, point]
            predicted = predicted_classes(own) if fold.test_targets.classes else own[:, 0]
            outcome |= {"peak_bytes": peak[0] + train.nbytes, "prediction": predicted.tolist()}
            outcome |= {"score": own[:, 0].tolist()} if fold.test_targets.classes == 2 else {}
        outcomes.append(outcome if is_finite[point] else failure(task, "Scores overflowed.")[0])
    return outcomes


@contextmanager
def _peak_memory(wanted: bool) -> Iterator[list[int]]:
    """Yields a list that afterwards holds the most bytes that were allocated at once."""
    peak = [0]
    if wanted:
        tracemalloc.start()
    try:
        yield peak
    finally:
        if wanted:
            peak[0] = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
