"""`--job shapes`: `auto` beside the textbook models, on tiny, wide and wordy tables."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.bench.accuracy.contest import AccuracyConfig
from hetk_cli.bench.accuracy.libraries import FitInput, auto, load_compiled_loops
from hetk_cli.bench.accuracy.splits import Part
from hetk_cli.bench.accuracy.textbook import textbook_models
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.data.table import Table
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of
from hetk_cli.runtime.threads import limit_threads

_FOLDS = 5
_SMALL = 400  # rows, up to which every fold of several shuffles is tested
_LEAST_PROBABILITY = 1e-3  # or one unanimous vote of a forest would settle its log loss
_TEST_ROWS = 1000  # of a made-up truth
_DRAWS_FOR_A_SPLIT = 2

# Functions of five standard normal columns, and the deviation of the noise on each.
_TRUTHS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "plane": (lambda x: x @ [2, -1, 0.5, 0.25, 0], 0.5),
    "smooth": (lambda x: np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2], 0.05),
    "step": (lambda x: (x[:, 0] > 0.3) + 0.5 * (x[:, 1] > -0.5), 0.2),
    "noise": (lambda x: np.zeros(len(x)), 1.0),
}


class Trial(NamedTuple):
    """One split of one table."""

    dataset: str
    split: int
    given: FitInput
    test: Part


def bench_shapes(
    config: AccuracyConfig, tables: Sequence[Table], folder: RunFolder
) -> pd.DataFrame:
    """Each model's mean loss on each table, and the `ratio` of ours to the best of the others."""
    trials = [trial for table in tables for trial in trials_of(table, config)]
    trials += [trial for rows in config.generated for trial in made_up_trials(rows, config)]
    ledger = Ledger(folder, "jobs.csv", "dataset split library loss seconds")
    with limit_threads(config.threads), warnings.catch_warnings(action="ignore"):
        load_compiled_loops(trials[0].given)
        for trial in progress_of(trials, unit="split"):
            ledger.add(*_contest(trial))
    losses = ledger.frame.pivot_table("loss", index="dataset", columns="library", sort=False)
    best_other = losses.drop(columns="hetk").min(axis=1)
    return losses.assign(ratio=losses["hetk"] / best_other).reset_index()


def trials_of(table: Table, config: AccuracyConfig) -> Iterator[Trial]:
    """A small table is cross-validated `splits` times. A larger one has a third as many folds."""
    units = table.targets.units
    if len(table.target) <= _SMALL:
        seeds = range(config.seed, config.seed + config.splits)
        splits = [split for seed in seeds for split in units.splits(_FOLDS, seed)]
    else:
        splits = units.splits(_FOLDS, config.seed)[: math.ceil(config.splits / 3)]
    for number, (train, test) in enumerate(splits):
        target = table.target[train]
        truth = table.target[test]
        classes = np.unique(target) if table.kind.has_classes else np.empty(0)
        if len(classes):  # numbered among those of the training rows; −1 is one that they lack
            target = np.searchsorted(classes, target)
            truth = pd.Index(classes).get_indexer(truth)
        given = FitInput(
            features=table.features.iloc[train],
            target=target,
            classes=len(classes),
            threads=config.threads,
            seed=config.seed + number,
            memory=config.memory,
            text=table.declared_text,
        )
        yield Trial(table.name, number, given, test=Part(table.features.iloc[test], truth))


def made_up_trials(rows: int, config: AccuracyConfig) -> Iterator[Trial]:
    """Draws of each simple truth, with so many training rows."""
    for name, (truth, noise) in _TRUTHS.items():
        for draw in range(_DRAWS_FOR_A_SPLIT * config.splits):
            rng = np.random.default_rng([config.seed, rows, draw])
            x = rng.normal(size=(rows + _TEST_ROWS, 5))
            y = truth(x) + rng.normal(0, noise, len(x))
            features = pd.DataFrame(x).add_prefix("x")
            given = FitInput(
                features=features[:rows],
                target=y[:rows],
                classes=0,
                threads=config.threads,
                seed=config.seed + draw,
            )
            yield Trial(f"{name}-{rows}", draw, given, test=Part(features[rows:], y[rows:]))


def loss_of(predicted: np.ndarray, truth: np.ndarray) -> float:
    """The RMSE of numbers, or the log loss of probabilities."""
    if predicted.ndim == 1:
        return float(np.sqrt(np.mean(np.square(predicted - truth))))
    of_truth = np.where(truth < 0, 0, predicted[np.arange(len(truth)), truth])
    return float(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).mean())


def _contest(trial: Trial) -> Iterator[Row]:
    for library, fit in ({"hetk": auto} | textbook_models(trial.given)).items():
        start = time.perf_counter()
        predicted = fit(trial.given).predict(trial.test.features)
        yield {
            "dataset": trial.dataset,
            "split": trial.split,
            "library": library,
            "loss": loss_of(predicted, trial.test.target),
            "seconds": time.perf_counter() - start,
        }
