"""A search's outcomes become the rows of its tables."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.runs.store import Outcomes
from hetk_cli.runs.tables import HOLDOUT_COLUMNS, KEYS, PARAMETERS
from hetk_cli.search.plan import Plan
from hetk_cli.search.winner import choose, methods, worst_status
from hetk_cli.targets.registry import METRICS
from hetk_cli.targets.units import HELD_OUT

_SKIPPED = {"status": "skipped", "message": "The time limit came first.", "seconds": 0.0}


def cv_tables(plan: Plan, folds: list[int], outcomes: Mapping[str, Outcomes]) -> list[pd.DataFrame]:
    """For each repeat, a row for each candidate and fold. A candidate counts only whole."""
    skipped = {
        slot.candidate
        for repeat, slots in enumerate(plan.slots)
        for slot in slots
        if any(slot.point not in outcomes[plan.key(repeat, fold, slot.key)] for fold in folds)
    }
    return [_cv_table(plan, repeat, folds, outcomes, skipped) for repeat in range(len(plan.slots))]


def _cv_table(
    plan: Plan, repeat: int, folds: list[int], outcomes: Mapping[str, Outcomes], skipped: set[int]
) -> pd.DataFrame:
    slots = plan.slots[repeat]
    cells = [{key: _cell(value) for key, value in slot.cells.items()} for slot in slots]
    described = pd.DataFrame(cells, columns=list(PARAMETERS)).assign(candidate=range(len(slots)))
    described = described.astype(dict.fromkeys(("degree", "trees", "centres", "leaves"), "Int64"))
    scored = pd.DataFrame(
        _SKIPPED if slot.candidate in skipped else outcomes[key][slot.point]
        for slot in slots
        for key in (plan.key(repeat, fold, slot.key) for fold in folds)
    )
    table = described.take(described.index.repeat(len(folds))).reset_index(drop=True).join(scored)
    table["approximate"] = table.reindex(columns=["centres", "approximate"]).notna().any(axis=1)
    return table.assign(dataset=plan.table.name, repeat=repeat, fold=np.tile(folds, len(slots)))


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, dict | list) else value


def winners(cv: pd.DataFrame, metric: str) -> list[dict[str, Any]]:
    """For one table and repeat, the best row of each method, summed up over folds."""
    scored = [name for name in METRICS if f"test_{name}" in cv]
    rows = []
    for _, group in cv.groupby(methods(cv), sort=False):
        if (candidate := choose(group, metric)) is None:
            continue
        folds = group[group.candidate == candidate]
        row = {key: value for key, value in folds.iloc[0].dropna().items() if key in KEYS}
        row |= {"metric": metric, "status": worst_status(folds.status)}
        row["search_seconds"] = group.seconds.sum()
        for side, label in (("test", "cv"), ("train", "train")):
            for name in scored:
                values = folds[f"{side}_{name}"].to_numpy(float)
                if len(values := values[np.isfinite(values)]):
                    row |= {f"{label}_{name}": values.mean(), f"{label}_{name}_std": values.std()}
        rows.append(row)
    return rows


def holdout_table(plan: Plan, best: dict[str, Any]) -> pd.DataFrame:
    if (source := plan.split_table.test) is None:
        source = plan.split_table.training
        rows = plan.split_table.sides(best["repeat"], HELD_OUT).test
    else:
        rows = np.arange(len(source))
    truth, prediction = source.targets.values[rows], best["prediction"]
    if classes := plan.table.classes:
        truth, prediction = np.take(classes, truth), np.take(classes, prediction)
    known = {key: best.get(key, np.nan) for key in HOLDOUT_COLUMNS}
    return pd.DataFrame(known | {"row": rows, "truth": truth, "prediction": prediction})


def targets_table(best: dict[str, Any]) -> pd.DataFrame:
    """The held-out scores of each of several targets."""
    known = {key: best[key] for key in ("dataset", "repeat", "encoding", "model")}
    return pd.DataFrame(known | line for line in best["targets"])


def splits_table(plan: Plan) -> pd.DataFrame:
    repeat, row = np.indices(plan.split_table.folds.shape).reshape(2, -1)
    folds = plan.split_table.folds.ravel()
    return pd.DataFrame({"dataset": plan.table.name, "repeat": repeat, "row": row, "fold": folds})
