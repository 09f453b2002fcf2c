"""The tables that a search writes, and the choice of its winners."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.errors import InputError
from hetk_cli.models.metrics import METRICS, sign_of
from hetk_cli.runs.store import Outcomes
from hetk_cli.search.grid import PARAMETERS
from hetk_cli.search.plan import Plan
from hetk_cli.search.splits import HELD_OUT

STATUSES = ("ok", "not-converged", "failed")  # from best to worst
TIE = 1e-6

_KEYS = ["dataset", "repeat", *PARAMETERS, "approximate", "candidate"]
CV_COLUMNS = [
    *_KEYS,
    *("fold", "status", "solver", "fit_seconds"),
    *(f"{side}_{metric}" for side in ("train", "test") for metric in METRICS),
    "message",
]
BEST_COLUMNS = [
    *_KEYS,
    *("metric", "status", "solver", "fit_seconds", "search_seconds", "peak_bytes"),
    *(
        name.format(metric)
        for metric in METRICS
        for name in ("cv_{}", "cv_{}_std", "holdout_{}", "train_{}", "train_{}_std")
    ),
    "message",
]
HOLDOUT_COLUMNS = ["dataset", "repeat", "encoding", "model", "row", "truth", "prediction", "score"]
_TEXT = ("dataset", "encoding", "model", "kernel", "weights", "columns", "truth", "prediction")


def cv_table(
    plan: Plan, repeat: int, folds: Iterable[int], outcomes: Mapping[str, Outcomes]
) -> pd.DataFrame:
    """A row for each candidate and fold."""
    slots, folds = plan.slots[repeat], list(folds)
    described = pd.DataFrame([slot.parameters for slot in slots], columns=list(PARAMETERS))
    described["candidate"], described["approximate"] = described.index, described.centres.notna()
    described = described.astype(dict.fromkeys(("degree", "trees", "centres", "leaves"), "Int64"))
    scored = pd.DataFrame(
        [
            outcomes[plan.key(repeat, fold, setup)][point]
            for _, setup, point in slots
            for fold in folds
        ]
    )
    table = described.take(described.index.repeat(len(folds))).reset_index(drop=True).join(scored)
    return table.assign(dataset=plan.table.name, repeat=repeat, fold=np.tile(folds, len(slots)))


def choose(cv: pd.DataFrame, metric: str) -> int | None:
    """The winning candidate of these rows: the soundest, then by score, then first in order."""
    if f"test_{metric}" not in cv:
        return None
    sign = sign_of(metric)
    position, names = pd.factorize(cv.candidate, sort=True)
    scores = sign * cv[f"test_{metric}"].to_numpy(float)
    is_known = np.isfinite(scores)
    counts = np.bincount(position, is_known)
    means = np.bincount(position, np.where(is_known, scores, 0)) / np.maximum(counts, 1)
    worst = np.zeros(len(names), int)
    np.maximum.at(worst, position, pd.Index(STATUSES).get_indexer(cv.status))
    if not counts.any():
        return None
    eligible = (counts > 0) & (worst == worst[counts > 0].min())
    return int(names[np.flatnonzero(eligible & (means >= means[eligible].max() - TIE))[0]])


def winners(cv: pd.DataFrame, metric: str) -> list[dict[str, Any]]:
    """For one table and repeat, the best row of each encoding and model, summed up over folds."""
    scored = [name for name in METRICS if f"test_{name}" in cv]
    rows = []
    for _, group in cv.groupby(["encoding", "model"], sort=False):
        if (candidate := choose(group, metric)) is None:
            continue
        folds = group[group.candidate == candidate]
        row = {key: value for key, value in folds.iloc[0].dropna().items() if key in _KEYS}
        row |= {"metric": metric, "status": max(folds.status, key=STATUSES.index)}
        row["search_seconds"] = group.seconds.sum()
        for side, label in (("test", "cv"), ("train", "train")):
            for name in scored:
                values = folds[f"{side}_{name}"].to_numpy(float)
                if len(values := values[np.isfinite(values)]):
                    row |= {f"{label}_{name}": values.mean(), f"{label}_{name}_std": values.std()}
        rows.append(row)
    return rows


def holdout_table(plan: Plan, best: dict[str, Any]) -> pd.DataFrame:
    rows = np.flatnonzero(plan.material.folds[best["repeat"]] == HELD_OUT)
    truth, prediction = plan.material.targets.values[rows], best["prediction"]
    if classes := plan.table.classes:
        truth, prediction = np.take(classes, truth), np.take(classes, prediction)
    known = {key: best.get(key, np.nan) for key in HOLDOUT_COLUMNS}
    return pd.DataFrame(known | {"row": rows, "truth": truth, "prediction": prediction})


def splits_table(plan: Plan) -> pd.DataFrame:
    repeat, row = np.indices(plan.material.folds.shape).reshape(2, -1)
    folds = plan.material.folds.ravel()
    return pd.DataFrame({"dataset": plan.table.name, "repeat": repeat, "row": row, "fold": folds})


def read_table(path: Path) -> pd.DataFrame:
    """A result table, with names as they were before they were made safe for spreadsheets."""
    try:
        table = pd.read_csv(
            path,
            dtype=dict.fromkeys((*_TEXT, "message", "solver"), str),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except FileNotFoundError:
        raise InputError(f"There is no {path}. Repeat the run's command to finish it.") from None
    except ValueError as error:
        raise InputError(
            f"{path} is damaged. Repeat the run's command to write it anew."
        ) from error
    for name in table.columns.intersection(_TEXT):
        table[name] = table[name].replace(r"^'(?=[\t\r]|\s*[-+=@])", "", regex=True)
    return table
