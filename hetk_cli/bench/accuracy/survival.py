"""`--job survival`: times to an event, by `auto`, Cox's model and a random survival forest."""

import time
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.bench.accuracy.contest import AccuracyConfig
from hetk_cli.bench.accuracy.jobs import fitted_auto, shuffled_rows
from hetk_cli.bench.accuracy.libraries import FitInput
from hetk_cli.bench.accuracy.textbook import as_matrix
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.targets.follow_up import StepCurve, brier_times, integrated_brier, survival_at


def bench_survival(
    config: AccuracyConfig, tables: Sequence[Table], folder: RunFolder
) -> pd.DataFrame:
    """Each library's integrated Brier score, ours over the better peer's, and the times."""
    if not find_spec("sksurv"):
        raise InputError("This job needs scikit-survival, which comes with hetk[bench].")
    if lacking := [table.name for table in tables if not table.event or table.weights is not None]:
        raise InputError(f"The job 'survival' needs --event and no --weight. Check {lacking[0]}.")
    ledger = Ledger(folder, "jobs.csv", "dataset split library loss seconds")
    with limit_threads(config.threads), warnings.catch_warnings(action="ignore"):
        fitted_auto(TrainingSet.of(tables[0])[:400], seed=0)  # loads the compiled loops
        for table in progress_of(tables, unit="table"):
            for split in range(config.splits):
                about = {"dataset": table.name, "split": split}
                ledger.add(*(about | row for row in _contest(table, config, config.seed + split)))
    means = ledger.frame.pivot_table(["loss", "seconds"], "dataset", "library", sort=False)
    return (
        means["loss"]
        .assign(
            ratio=means["loss", "hetk"] / means["loss"].drop(columns="hetk").min(axis=1),
            seconds=means["seconds", "hetk"],
            forest_seconds=means["seconds", "forest"],
        )
        .reset_index()
    )


def _contest(table: Table, config: AccuracyConfig, seed: int) -> Iterator[Row]:
    """Each clock covers a fit, and the test rows' curves."""
    whole = TrainingSet.of(table)
    train, test = shuffled_rows(len(whole), config, seed)
    targets = whole.targets[test]
    times = brier_times(targets.values)

    def measured(library: str, curves: np.ndarray, start: float) -> Row:
        seconds = time.perf_counter() - start
        loss = integrated_brier(targets, curves, times)
        return {"library": library, "loss": loss, "seconds": seconds}

    start = time.perf_counter()
    model = fitted_auto(whole[train], seed)
    assert model.reading.knots is not None
    curves = survival_at(model.scores(whole.raw[test]), model.reading.knots, times)
    yield measured("hetk", curves, start)

    known = whole.targets[train]
    y = pd.DataFrame({"event": known.seen, "time": known.values}).to_records(index=False)
    given = FitInput(table.features.iloc[train], known.values, 0, config.threads, seed, None, ())
    for library, peer in _peers(config.threads, seed).items():
        start = time.perf_counter()
        encoder = as_matrix(given)
        peer.fit(encoder.fit_transform(given.features), y)
        new = encoder.transform(table.features.iloc[test])
        steps = peer.predict_survival_function(new, return_array=True)
        curves = np.array([StepCurve(peer.unique_times_, own).at(times) for own in steps])
        yield measured(library, curves, start)


def _peers(threads: int, seed: int) -> dict[str, Any]:
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    return {
        "cox": CoxPHSurvivalAnalysis(alpha=1.0, ties="efron"),
        "forest": RandomSurvivalForest(min_samples_leaf=15, n_jobs=threads, random_state=seed),
    }
