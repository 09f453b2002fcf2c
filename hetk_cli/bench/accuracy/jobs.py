"""`bench accuracy --job`: counts and amounts, quantiles, forecasts, and choosing experiments."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from hetk_cli.bench.accuracy import job_peers as peers
from hetk_cli.bench.accuracy.contest import AccuracyConfig
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.data.table import Table
from hetk_cli.deployment.goals import Goal
from hetk_cli.deployment.suggesting import suggestions
from hetk_cli.errors import InputError
from hetk_cli.fitting.final_fit import FinalFit
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.recipe import Recipe
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.targets.metrics import QUANTILE_LEVELS, evaluate, pinball_losses
from hetk_cli.targets.units import Split

_FIGURES = "loss seconds total coverage least_coverage most_coverage trials_for_half"
_FIRST_TRIALS, _BATCH, _BEST_SHARE, _MOST_TRIALS = 10, 5, 0.05, 200


class _Trial:
    """One split of a table. Our model is fitted when it is made."""

    def __init__(self, config: AccuracyConfig, table: Table, seed: int) -> None:
        self.whole = TrainingSet.of(table)
        if table.times is not None:
            is_late = table.times > np.quantile(table.times, 0.8)
            self.train, self.test = np.flatnonzero(~is_late), np.flatnonzero(is_late)
        else:
            self.train, self.test = shuffled_rows(len(self.whole), config, seed)
        self.new, self.truth = self.whole.raw[self.test], table.target[self.test]
        self.given = peers.Given(table, self.train, self.test, config.threads, seed)

    def ours(self, has_intervals: bool) -> Fitted:
        return fitted_auto(self.whole[self.train], self.given.seed, has_intervals)


def bench_jobs(config: AccuracyConfig, tables: Sequence[Table], folder: RunFolder) -> pd.DataFrame:
    """The mean of each figure over the splits."""
    assert config.job
    for table in tables:
        _require_suited(config.job, table)
    ledger = Ledger(folder, "jobs.csv", f"dataset split library {_FIGURES}")
    with limit_threads(config.threads), warnings.catch_warnings(action="ignore"):
        fitted_auto(TrainingSet.of(tables[0])[:200], 0, False)  # loads the compiled loops
        for table in progress_of(tables, unit="table"):
            for split in range(1 if table.times is not None else config.splits):
                for library, measure in _JOBS[config.job](
                    _Trial(config, table, config.seed + split)
                ):
                    if find_spec("catboost") or library != "catboost":
                        start, row = time.perf_counter(), measure()
                        about = {"dataset": table.name, "split": split, "library": library}
                        ledger.add(about | row | {"seconds": time.perf_counter() - start})
    results = ledger.frame.drop(columns="split").dropna(axis=1, how="all")
    return results.groupby(["dataset", "library"], sort=False).mean().reset_index()


def _require_suited(job: str, table: Table) -> None:
    needs = {
        "a regression": not table.classes,
        "--likelihood poisson or tweedie": job != "deviance" or table.kind.has_log_link,
        "--time": job != "forecast" or table.times is not None,
        "rows that count alike": table.weights is None and table.groups is None,
    }
    if unmet := [need for need, is_met in needs.items() if not is_met]:
        raise InputError(f"The job '{job}' needs {unmet[0]}, which {table.name} lacks. Add it.")


def shuffled_rows(count: int, config: AccuracyConfig, seed: int) -> Split:
    """Those to train on and those to test, as many as the config allows."""
    shuffled = np.random.default_rng(seed).permutation(count)
    train, test = np.split(shuffled, [int((1 - config.holdout) * count)])
    most = None if config.train_rows == "all" else config.train_rows
    return Split(train[:most], test[: config.test_rows])


def fitted_auto(training: TrainingSet, seed: int, has_intervals: bool = True) -> Fitted:
    recipe = Recipe.of({"model": "auto", "seed": seed, "intervals": has_intervals})
    final_fit = FinalFit(training, recipe, None, np.inf)
    return final_fit.with_intervals(final_fit.fit())


Contest = Iterator[tuple[str, Callable[[], Row]]]


def _deviance(trial: _Trial) -> Contest:
    """`total` is the sum of the predictions for the training rows, over the true one."""

    def ours(_: peers.Given) -> np.ndarray:
        return trial.ours(False).scores(trial.whole.raw)[:, 0]

    def measure(predict: Callable[[peers.Given], np.ndarray]) -> Row:
        predicted, targets = predict(trial.given), trial.whole.targets
        found = evaluate(targets[trial.test], predicted[trial.test, None, None])
        total = predicted[trial.train].sum() / targets.values[trial.train].sum()
        return {"loss": found[targets.kind.default_metric][0], "total": total}

    for name, predict in ("hetk", ours), ("catboost", peers.catboost_mean), ("glm", peers.glm):
        yield name, partial(measure, predict)


def _quantiles(trial: _Trial) -> Contest:
    """Coverage is that of 90% intervals: in all, and in each quarter of the rows by the median."""

    def ours(_: peers.Given) -> np.ndarray:
        model = trial.ours(True)
        return model.quantiles(trial.new, model.scores(trial.new), QUANTILE_LEVELS)

    def measure(predict: Callable[[peers.Given], np.ndarray]) -> Row:
        found, y = predict(trial.given), trial.truth
        held = ((found[:, 0] <= y) & (y <= found[:, -1]))[np.argsort(found[:, 2])]
        quarters = [each.mean() for each in np.array_split(held, 4)]
        ends = {"least_coverage": min(quarters), "most_coverage": max(quarters)}
        return {"loss": pinball_losses(y, found).mean(), "coverage": held.mean()} | ends

    for name, predict in ("hetk", ours), ("catboost", peers.catboost_quantiles):
        yield name, partial(measure, predict)


def _forecast(trial: _Trial) -> Contest:
    """The loss is the RMSE on the last fifth of time."""

    def loss(predicted: np.ndarray) -> Row:
        return {"loss": np.sqrt(np.square(predicted - trial.truth).mean())}

    def ours() -> Row:
        scores = (model := trial.ours(True)).scores(trial.new)
        lower, upper = model.interval(trial.new, scores, 0.9).T
        return loss(scores[:, 0]) | {
            "coverage": np.mean((lower <= trial.truth) & (trial.truth <= upper))
        }

    yield "hetk", ours
    yield "catboost", lambda: loss(peers.catboost_mean(trial.given)[trial.test])
    yield "boosting", lambda: loss(peers.boosting(trial.given)[trial.test])
    yield "linear", lambda: loss(peers.glm(trial.given)[trial.test])


def _trials(trial: _Trial) -> Contest:
    """The loss is the number of trials until one of the best rows is found, the first included."""
    y, seed = trial.whole.targets.values, trial.given.seed
    is_best = y >= np.quantile(y, 1 - _BEST_SHARE)

    def ours(given: peers.Given, count: int) -> np.ndarray:
        model = fitted_auto(trial.whole[given.train], seed)
        return given.test[
            suggestions(model, trial.whole.raw[given.test], [Goal(target=0, sign=1)], count).index
        ]

    def measure(choose: Callable[[peers.Given, int], np.ndarray]) -> Row:
        tried = np.random.default_rng(seed).permutation(len(y))[:_FIRST_TRIALS]
        while 2 * is_best[tried].sum() < is_best.sum() and len(tried) < min(
            _MOST_TRIALS, len(y) - _BATCH
        ):
            given = replace(trial.given, train=tried, test=np.setdiff1d(np.arange(len(y)), tried))
            tried = np.append(tried, choose(given, _BATCH))
        first, half = is_best[tried].cumsum().searchsorted([1, is_best.sum() / 2]) + 1
        return {"loss": first, "trials_for_half": half}

    for name, choose in ("hetk", ours), ("gaussian-process", peers.expected_improvers):
        yield name, partial(measure, choose)


_JOBS = {"deviance": _deviance, "quantiles": _quantiles, "forecast": _forecast, "trials": _trials}
