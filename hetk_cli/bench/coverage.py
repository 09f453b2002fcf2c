"""`bench coverage`: whether intervals and probabilities hold on new rows, by simulation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.config.base import ModelName, RunConfig
from hetk_cli.estimators.inputs import learn_inputs
from hetk_cli.fitting.final_fit import FinalFit
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.recipe import Recipe
from hetk_cli.parameters import Count
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.targets import Targets

LEVEL, _NEW_ROWS, _GROUP_ROWS = 0.9, 2000, 25
Design = Literal["plain", "grouped", "weighted", "timed"]


class CoverageConfig(RunConfig):
    """`draws` gives, for each number of training rows, how many tables are simulated."""

    draws: dict[Count, Count]
    designs: list[Design] = ["plain", "grouped", "weighted", "timed"]
    models: list[ModelName] = ["auto", "ridge", "svm", "knn"]
    max_rows: dict[ModelName, Count] = {}


def simulated(design: Design, rows: int, seed: int) -> tuple[TrainingSet, TrainingSet, np.ndarray]:
    """Training rows and new ones, with a number to predict; and a coin flip for each of both.

    Groups have a column, an effect and a coin flip of their own, and new rows are of new groups.
    In time order, noise and flips linger for about ten rows, and the new rows come last.
    """
    rng = np.random.default_rng([seed, rows])
    count = rows + (max(rows // 6, 10) if design == "timed" else _NEW_ROWS)
    x, level = rng.normal(size=(count, 4)), rng.integers(8, size=count)
    shocks = rng.normal(size=(2, count))  # for the number, and for the coin
    groups = weights = times = None
    if design == "grouped":
        size = min(_GROUP_ROWS, rows // 10)
        groups = np.append(np.arange(rows) // size, rows + np.arange(count - rows) // 4)
        x[:, 2:], shocks = x[groups % count, 2:], shocks[:, groups % count]
    if design == "weighted":
        weights = rng.integers(1, 5, count).astype(float)
    if design == "timed":
        times = x[:, 3] = np.arange(count)
        for row in range(1, count):
            shocks[:, row] = 0.9 * shocks[:, row - 1] + 0.19**0.5 * shocks[:, row]
    noise = 0.6 * shocks[0] + 0.4 * np.exp(x[:, 1] / 3) * rng.normal(size=count)
    y = np.sin(2 * x[:, 0]) + x[:, 1] / 2 + level % 3 / 2 + noise
    frame = pd.DataFrame(x).add_prefix("x").assign(level=level)
    inputs, raw = learn_inputs(frame, ["level"], None, None, ())
    whole = TrainingSet(inputs, raw, Targets(y, groups=groups, weights=weights, times=times))
    return whole[:rows], whole[rows:], (shocks[1] > 0).astype(np.intp)


def trial(design: Design, rows: int, model: str, seed: int, **settings: int) -> dict[str, float]:
    """The share of new values within their intervals, and `auto`'s log loss on coin flips."""
    training, new, flips = simulated(design, rows, seed)
    recipe = Recipe.of({"model": model, "seed": seed, **settings})
    final_fit = FinalFit(training, recipe, None, np.inf)
    fitted, y = final_fit.with_intervals(final_fit.fit()), new.targets.values
    lower, upper = fitted.interval(new.raw, fitted.scores(new.raw), LEVEL).T
    found = {"coverage": float(new.targets.average((lower <= y) & (y <= upper)))}
    if recipe.learner.is_calibrated and np.ptp(flips[:rows]):
        before = replace(training.targets, values=flips[:rows], kind=TwoClasses())
        coins = replace(training, targets=before, classes=np.arange(2))
        fitted = replace(final_fit, training=coins).fit()
        after = replace(new.targets, values=flips[rows:], kind=TwoClasses())
        found["noise_log_loss"] = fitted.measure(after, fitted.scores(new.raw))["log_loss"]
    return found


def bench_coverage(config: CoverageConfig, folder: RunFolder) -> pd.DataFrame:
    columns = "design rows model draws coverage coverage_error noise_log_loss noise_log_loss_error"
    ledger = Ledger(folder, "coverage.csv", columns)
    for design, rows, model in progress_of(list(_cases(config)), unit="case"):
        seeds = range(config.seed, config.seed + config.draws[rows])
        found = pd.DataFrame(trial(design, rows, model, seed) for seed in seeds)
        about = {"design": design, "rows": rows, "model": model, "draws": len(found)}
        ledger.add(about | dict(found.mean()) | dict(found.sem().add_suffix("_error")))
    return ledger.frame


def _cases(config: CoverageConfig) -> Iterator[tuple[Design, int, str]]:
    for rows, design, model in product(config.draws, config.designs, config.models):
        if rows <= config.max_rows.get(model, rows):
            yield design, rows, model
