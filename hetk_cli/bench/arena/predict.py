"""`bench predict`: what a model costs in production, beside default CatBoost."""

import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import hetk_cli
from hetk_cli.bench.arena.tables import FolderConfig, SplitTable
from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.harness.ledger import Ledger
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import DataWarning
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runtime.progress import progress_of

_COLUMNS = "dataset model error fit_seconds file_kb batch_ms row_us frame_row_us"
_SINGLE_ROWS, _TURNS, _WARM_UP_ROWS = 200, 5, 200
# Each is a figure of one model over a figure of another.
RATIOS = {
    "error": (("compact", "error"), ("full", "error")),
    "batch": (("compact", "batch_ms"), ("catboost", "batch_ms")),
    "row": (("compact", "row_us"), ("catboost", "row_us")),
    "full_row": (("full", "row_us"), ("catboost", "frame_row_us")),
    "file": (("compact", "file_kb"), ("catboost", "file_kb")),
    "fit": (("compact", "fit_seconds"), ("catboost", "fit_seconds")),
}


class PredictConfig(FolderConfig):
    batch_rows: int = 50_000


class _Ours:
    def __init__(self, config: PredictConfig, classifies: bool, compact: bool) -> None:
        kind = hetk_cli.AutoKernelClassifier if classifies else hetk_cli.AutoKernelRegressor
        self.model = kind(compact=compact, n_jobs=config.threads, random_state=config.seed)
        self.predict = self.model.predict_proba if classifies else self.model.predict

    def as_taken(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame

    def rows_of(self, frame: pd.DataFrame) -> list[Any]:
        return frame.to_dict("records")

    def fit(self, frame: pd.DataFrame, target: np.ndarray) -> None:
        self.model.fit(frame, target).finished()

    def save(self, path: Path) -> None:
        hetk_cli.save_model(self.model, path)


class _CatBoost:
    def __init__(self, config: PredictConfig, classifies: bool) -> None:
        from catboost import CatBoostClassifier, CatBoostRegressor

        self.model = (CatBoostClassifier if classifies else CatBoostRegressor)(
            thread_count=config.threads,
            random_seed=config.seed,
            verbose=False,
            allow_writing_files=False,
        )
        predict = self.model.predict_proba if classifies else self.model.predict
        # It is quicker on one row with one thread.
        self.predict = lambda rows: predict(
            rows, thread_count=1 if isinstance(rows, list) or len(rows) == 1 else config.threads
        )

    def as_taken(self, frame: pd.DataFrame) -> pd.DataFrame:
        """It takes no dates, and no missing level. This is outside the clock."""

        def plain(column: pd.Series) -> pd.Series:
            if column.dtype == "category":
                return column.cat.add_categories("").fillna("")
            return (column - pd.Timestamp(0)).dt.days if column.dtype.kind == "M" else column

        return pd.DataFrame({name: plain(column) for name, column in frame.items()})

    def rows_of(self, frame: pd.DataFrame) -> list[Any]:
        return [list(row.values()) for row in frame.to_dict("records")]

    def fit(self, frame: pd.DataFrame, target: np.ndarray) -> None:
        self.model.fit(frame, target, cat_features=list(frame.select_dtypes("category")))

    def save(self, path: Path) -> None:
        self.model.save_model(str(path))


def bench_predict(
    config: PredictConfig, specs: Sequence[TableSpec], folder: RunFolder
) -> pd.DataFrame:
    ledger = Ledger(folder, "predict.csv", _COLUMNS)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        _load_compiled_loops(config)
        for spec in progress_of(specs, unit="table"):
            rows = _measured(config, SplitTable.of(spec, config.fold))
            ledger.add(*({"dataset": spec.name, "model": name} | row for name, row in rows.items()))
    return ledger.frame


def ratios(results: pd.DataFrame) -> pd.DataFrame:
    """A line for each table, and then their median and their worst."""
    wide = results.set_index(["dataset", "model"]).unstack(sort=False).swaplevel(axis=1)
    table = pd.DataFrame({name: wide[a] / wide[b] for name, (a, b) in RATIOS.items()})
    summary = table.agg(["median", "max"]).rename({"max": "worst"})
    return pd.concat([table, summary]).rename_axis("dataset").reset_index()


def _load_compiled_loops(config: PredictConfig) -> None:
    frame = pd.DataFrame({"x": np.arange(_WARM_UP_ROWS), "c": list("ab") * (_WARM_UP_ROWS // 2)})
    _Ours(config, True, True).fit(frame, frame.x.to_numpy() % 3)


def _measured(config: PredictConfig, table: SplitTable) -> dict[str, Row]:
    classifies, rng = bool(table.classes), np.random.default_rng(config.seed)
    models: dict[str, _Ours | _CatBoost] = {
        "full": _Ours(config, classifies, False),
        "compact": _Ours(config, classifies, True),
        "catboost": _CatBoost(config, classifies),
    }
    drawn = rng.integers(len(table.test.target), size=config.batch_rows)
    rows: dict[str, Row] = {}
    calls: dict[tuple[str, str], tuple[list[Any], float]] = {}
    for name, model in models.items():
        train, test = (model.as_taken(part.features) for part in (table.train, table.test))
        start = time.perf_counter()
        model.fit(train, table.train.target)
        rows[name] = {"fit_seconds": time.perf_counter() - start}
        rows[name]["error"] = table.error(model.predict(test))
        with TemporaryDirectory() as scratch:
            model.save(path := Path(scratch) / "model")
            rows[name]["file_kb"] = path.stat().st_size / 1e3
        batch = test.iloc[drawn].reset_index(drop=True)
        calls[name, "batch_ms"] = [batch], 1e3
        calls[name, "row_us"] = model.rows_of(batch[:_SINGLE_ROWS]), 1e6
        calls[name, "frame_row_us"] = [batch[k : k + 1] for k in range(_SINGLE_ROWS // 10)], 1e6
    # The models take turns, so that a slow spell of the machine falls on all of them.
    seconds = [
        [_median_seconds(models[name].predict, given) for (name, _), (given, _) in calls.items()]
        for _ in range(_TURNS)
    ]
    for ((name, figure), (_, unit)), median in zip(
        calls.items(), np.median(seconds, 0), strict=True
    ):
        rows[name][figure] = unit * median
    return rows


def _median_seconds(predict: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    times = [time.perf_counter()]
    for each in inputs:
        predict(each)
        times.append(time.perf_counter())
    return float(np.median(np.diff(times)))
