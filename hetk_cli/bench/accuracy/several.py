"""`--job several`: one model of several targets, beside a model for each, with cells emptied."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.bench.accuracy.contest import AccuracyConfig
from hetk_cli.bench.accuracy.jobs import fitted_auto, shuffled_rows
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of
from hetk_cli.runtime.threads import limit_threads

_EMPTIED = 0.4  # of the training rows' target cells


def bench_several(
    config: AccuracyConfig, tables: Sequence[Table], folder: RunFolder
) -> pd.DataFrame:
    """For each table: the joint model's loss over the separate ones', and its time over theirs."""
    if lacking := [table.name for table in tables if not table.outcomes or table.group_name]:
        raise InputError(f"The job 'several' needs two targets and no --group. Check {lacking[0]}.")
    ledger = Ledger(folder, "jobs.csv", "dataset split target library loss seconds")
    with limit_threads(config.threads), warnings.catch_warnings(action="ignore"):
        fitted_auto(TrainingSet.of(tables[0])[:400], 0, False)  # loads the compiled loops
        for table in progress_of(tables, unit="table"):
            for split in range(config.splits):
                about = {"dataset": table.name, "split": split}
                ledger.add(*(about | row for row in _contest(table, config, config.seed + split)))
    frame = ledger.frame
    losses = frame.pivot_table("loss", ["dataset", "target"], "library", sort=False)
    ratios = (losses["joint"] / losses["separate"]).groupby("dataset", sort=False)
    seconds = frame.pivot_table("seconds", "dataset", "library", "sum", sort=False) / config.splits
    return pd.DataFrame(
        {
            "ratio": ratios.mean(),
            "worst_target": ratios.max(),
            "seconds": seconds["joint"],
            "time_ratio": seconds["joint"] / seconds["separate"],
        }
    ).reset_index()


def _contest(table: Table, config: AccuracyConfig, seed: int) -> Iterator[Row]:
    """The joint fit's time is shared evenly among its targets' rows."""
    whole = TrainingSet.of(table)
    train, test = (whole[rows] for rows in shuffled_rows(len(whole), config, seed))
    values = train.targets.values
    values = np.where(np.random.default_rng(seed).random(values.shape) < _EMPTIED, np.nan, values)
    train = replace(train, targets=replace(train.targets, values=values))
    train = train[np.flatnonzero(np.isfinite(values).any(axis=1))]

    start = time.perf_counter()
    joint = fitted_auto(train, seed, has_intervals=False)
    seconds = (time.perf_counter() - start) / len(joint.parts)
    each = zip(joint.by_target, train.by_target(), test.by_target(), strict=True)
    for model, (_, own_train), (_, own_test) in each:
        about = {"target": model.inputs.target}
        yield about | {"library": "joint", "loss": _loss(model, own_test), "seconds": seconds}
        start = time.perf_counter()
        alone = fitted_auto(own_train, seed, has_intervals=False)
        took = time.perf_counter() - start
        yield about | {"library": "separate", "loss": _loss(alone, own_test), "seconds": took}


def _loss(model: Fitted, test: TrainingSet) -> float:
    metrics = model.measure(test.targets, model.scores(test.raw))
    return metrics["log_loss" if model.kind.has_classes else "rmse"]
