"""The tables of a search's run: their columns, and reading them back."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from hetk_cli.config.grid import grid_keys
from hetk_cli.errors import InputError
from hetk_cli.targets.registry import METRICS

STATUSES = ("ok", "not-converged", "failed", "skipped")  # from best to worst

# The columns that describe a candidate. Those of the first release keep their order.
_RELEASED = """encoding model kernel C alpha k trees gamma gamma_scale degree coef0 cat_weight
    weights columns smoothing epsilon centres learning_rate leaves"""
PARAMETERS = tuple(dict.fromkeys([*_RELEASED.split(), *grid_keys()]))
KEYS = ["dataset", "repeat", *PARAMETERS, "approximate", "candidate"]
CV_COLUMNS = [
    *KEYS,
    *("fold", "status", "solver", "fit_seconds"),
    *(f"{side}_{metric}" for side in ("train", "test") for metric in METRICS),
    "message",
]
BEST_COLUMNS = [
    *KEYS,
    *("metric", "status", "solver", "fit_seconds", "search_seconds", "peak_bytes"),
    *(
        name.format(metric)
        for metric in METRICS
        for name in ("cv_{}", "cv_{}_std", "holdout_{}", "train_{}", "train_{}_std")
    ),
    *(f"holdout_{metric}_{end}" for metric in METRICS for end in ("low", "high")),
    "message",
]
HOLDOUT_COLUMNS = [
    "dataset",
    "repeat",
    "encoding",
    "model",
    "row",
    "truth",
    "prediction",
    "score",
    "name",
]
_TEXT = (
    "dataset",
    "encoding",
    "model",
    "kernel",
    "weights",
    "columns",
    "truth",
    "prediction",
    *("target", "name", "estimator", "params"),
)
_DEFUSED = re.compile(r"'([\t\r]|\s*[-+=@])").match
_REPEAT = "Remove it, and repeat the run's command to write it anew."


def read_result(path: Path, without: Collection[str] = ()) -> pd.DataFrame:
    """A result table, with names as they were before they were made safe for spreadsheets."""
    try:
        table = _parsed(path, without)
    except FileNotFoundError:
        raise InputError(f"There is no {path}. Repeat the run's command to finish it.") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged. {_REPEAT}") from error
    for name in table.columns.intersection(_TEXT):
        if defused := {text: text[1:] for text in table[name].unique() if _DEFUSED(str(text))}:
            table[name] = table[name].replace(defused)
    return table.copy()  # in one piece: pandas warns of a frame with over 100 separate columns


def _parsed(path: Path, without: Collection[str]) -> pd.DataFrame:
    """By Arrow, which takes a third of pandas' time. A row that was cut short is left out."""
    names = [name for name in pd.read_csv(path, nrows=0) if name not in without]
    parsing = csv.ParseOptions(
        newlines_in_values=True,
        invalid_row_handler=lambda row: (
            "skip" if row.actual_columns < row.expected_columns else "error"
        ),
    )
    converting = csv.ConvertOptions(
        column_types=dict.fromkeys((*_TEXT, "message", "solver"), pa.string()),
        include_columns=names,
        null_values=[""],
        strings_can_be_null=True,
    )
    table = csv.read_csv(path, csv.ReadOptions(use_threads=False), parsing, converting)
    empty = [field.name for field in table.schema if field.type == pa.null()]
    return table.to_pandas().astype(dict.fromkeys(empty, float))


def read_whole_cv(
    folder: Path, record: dict[str, Any], best: pd.DataFrame, without: Collection[str] = ()
) -> pd.DataFrame:
    """`cv.csv`, or an error if it was cut short: the rest of it could have another winner."""
    cv, config = read_result(path := folder / "cv.csv", without), record["config"]
    keys = ["dataset", "repeat", "candidate"]
    if absent := [name for name in (*keys, "fold", "status") if name not in cv]:
        raise InputError(f"{path} lacks the column '{absent[0]}'. {_REPEAT}")
    # A run of version 1 does not record its length, so every other sign counts too.
    is_whole = (
        len(cv) == record.get("cv_rows", len(cv))
        and path.read_bytes().endswith(b"\n")
        and cv.value_counts(["dataset", "candidate"]).eq(config["folds"] * config["repeats"]).all()
        and pd.MultiIndex.from_frame(best[keys]).isin(pd.MultiIndex.from_frame(cv[keys])).all()
    )
    if not is_whole:
        raise InputError(f"{path} was cut short. {_REPEAT}")
    return cv.assign(**{name: float("nan") for name in PARAMETERS if name not in cv})  # added since
