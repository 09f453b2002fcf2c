"""`--job series`: the last periods of each table, by `auto` and by the usual forecasters."""

import time
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import numpy as np
import pandas as pd

from hetk_cli.bench.accuracy import series_peers
from hetk_cli.bench.accuracy.contest import AccuracyConfig
from hetk_cli.bench.accuracy.jobs import fitted_auto
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.calendars.date_parts import SECONDS_OF_A_DAY
from hetk_cli.data.table import Table
from hetk_cli.encoding.history import History
from hetk_cli.errors import InputError
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.naive import SeasonalNaive
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.targets.metrics import evaluate

# By name: the package that each needs, and the peer.
_PEERS = {
    "seasonal-naive": ("pandas", series_peers.seasonal_naive),
    "smoothing": ("statsforecast", series_peers.exponential_smoothing),
    "lightgbm": ("lightgbm", series_peers.lightgbm_on_lags),
}
_WARM_UP_STEPS = 60


def bench_series(
    config: AccuracyConfig, tables: Sequence[Table], folder: RunFolder
) -> pd.DataFrame:
    """Each library's MASE, ours over the best peer's as `ratio`, our coverage, and the times."""
    for table in tables:
        if not (table.timeline and table.timeline.horizon):
            raise InputError(
                f"The job 'series' needs --time and --horizon, which {table.name} lacks."
            )
    ledger = Ledger(folder, "jobs.csv", "dataset library loss coverage seconds")
    with limit_threads(config.threads), warnings.catch_warnings(action="ignore"):
        list(_contest(tables[0], config, most_steps=_WARM_UP_STEPS))  # loads every library
        for table in progress_of(tables, unit="table"):
            ledger.add(*_contest(table, config))

    frame = ledger.frame
    losses = frame.pivot_table("loss", index="dataset", columns="library", sort=False)
    ours = frame[frame.library == "hetk"].set_index("dataset")
    return losses.assign(
        ratio=losses["hetk"] / losses.drop(columns="hetk").min(axis=1),
        coverage=ours.coverage,
        seconds=ours.seconds,
        peers_seconds=frame[frame.library != "hetk"].groupby("dataset").seconds.sum(),
    ).reset_index()


def _contest(table: Table, config: AccuracyConfig, most_steps: int = 10**9) -> Iterator[Row]:
    """Each clock covers a fit and a forecast. Ours covers the intervals too."""
    whole = TrainingSet.of(table)
    history = History.of(whole.raw, whole.targets)
    series, steps, _ = history.queries(whole.raw)
    end = history.lasts.max() - (history.timeline.horizon or 0)
    train = whole[np.flatnonzero((steps <= end) & (steps > end - most_steps))]
    rows = np.flatnonzero((steps > end) & (history.firsts[series] <= end))
    test = whole[rows]
    targets = SeasonalNaive(History.of(train.raw, train.targets)).scaled(test.targets, test.raw)

    def measured(library: str, forecasts: np.ndarray, start: float) -> Row:
        seconds = time.perf_counter() - start
        loss = evaluate(targets, forecasts[:, None, None])["mase"][0]
        return {"dataset": table.name, "library": library, "loss": loss, "seconds": seconds}

    start = time.perf_counter()
    model = fitted_auto(train, config.seed)
    scores = model.scores(test.raw)
    lower, upper = model.interval(test.raw, scores, 0.9).T
    coverage = np.mean((lower <= targets.values) & (targets.values <= upper))
    yield measured("hetk", scores[:, 0], start) | {"coverage": coverage}

    cells = history.cells(series, steps)
    task, kept = _task(table, history, cells, config, first_step=end - most_steps + 1)
    places = kept[task.is_future].searchsorted(cells[rows])
    for library, (package, peer) in _PEERS.items():
        if find_spec(package):
            start = time.perf_counter()
            yield measured(library, peer(task)[places], start)


def _task(
    table: Table, history: History, cells: np.ndarray, config: AccuracyConfig, first_step: int
) -> tuple[series_peers.SeriesTask, np.ndarray]:
    """The peers' task, and the cells that its rows are. The table's rows lie in these `cells`."""
    timeline = history.timeline
    assert timeline.horizon
    end = history.lasts.max() - timeline.horizon
    steps = history.cell_steps
    kept = np.flatnonzero((steps >= first_step) & (history.firsts <= end)[history.cell_series])
    others = table.features.drop(columns=[timeline.clock, *timeline.keys]).set_axis(cells)
    others = others[~others.index.duplicated()].select_dtypes(exclude="datetime").reindex(kept)
    own = {
        "series": history.cell_series[kept],
        "step": steps[kept],
        "y": np.where(steps <= end, history.values, np.nan)[kept],
    }
    seconds = np.rint(timeline.local_days(steps[kept]) * SECONDS_OF_A_DAY)
    task = series_peers.SeriesTask(
        frame=pd.DataFrame(own).join(others.reset_index(drop=True).add_prefix("other ")),
        dates=pd.DatetimeIndex(seconds.astype("M8[s]")) if timeline.spacing.is_dated else None,
        seasons=timeline.spacing.seasons,
        horizon=timeline.horizon,
        threads=config.threads,
        seed=config.seed,
    )
    return task, kept
