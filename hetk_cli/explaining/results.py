"""`evaluate` and `explain`, and their results: tables, and a page to save beside them."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.output import write_csv
from hetk_cli.errors import DataWarning, InputError
from hetk_cli.explaining.cases import from_python
from hetk_cli.explaining.evaluation import Scored, score_cases
from hetk_cli.explaining.pages import evaluation, explanation
from hetk_cli.explaining.reasons import Reasons, RowReasons, find_reasons
from hetk_cli.kernels.cpu.threads import limit_threads
from hetk_cli.report.page import write_page
from hetk_cli.report.sections import Section
from hetk_cli.runs.manifest import OutputFolder

Folder = str | os.PathLike[str]
ROW_TABLES = "contributions", "baselines", "precedents"
_HEADERS = {
    "metrics": "metric,value,low,high",
    "importance": "column,importance",
    "contributions": "row,column,contribution",
    "baselines": "row,answer,baseline,value",
    "precedents": "row,training_row,similarity",
}


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    positive: Any = None,
    random_state: int = 0,
) -> "Evaluation":
    """Score a fitted `model` on labelled rows that it has not seen, with 95% intervals."""
    if y is None:
        raise InputError("evaluate needs y, the true value of each row.")
    cases = from_python(model, X, y, sample_weight).with_positive(positive)
    with limit_threads(model.n_jobs):
        scored = score_cases(cases, random_state)
    for doubt in scored.doubts:
        warnings.warn(doubt, DataWarning, stacklevel=2)
    return Evaluation(scored)


def explain(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    rows: int | Iterable[int] = (),
    metric: str | None = None,
    random_state: int = 0,
) -> "Explanation":
    """Which columns a fitted `model` needs, and why it answers as it does for some `rows` of X.

    `rows` are positions, from 0. A column's importance is how much `metric` (AUC or R² by default)
    suffers when the column is shuffled; without `y`, how much the answers change.
    """
    positions = list(rows) if isinstance(rows, Iterable) else [rows]
    cases = from_python(model, X, y, sample_weight)
    with limit_threads(model.n_jobs):
        return Explanation(find_reasons(cases, positions, metric, random_state))


class Evaluation:
    """`metrics` is a DataFrame with the columns `metric, value, low, high`."""

    def __init__(self, scored: Scored) -> None:
        self._scored, self.metrics = scored, scored.metrics

    def __repr__(self) -> str:
        return evaluation.summary(self._scored)

    def save(self, folder: Folder, subject: str = "") -> Path:
        """Write `metrics.csv` and a page, whose path is returned. `subject` heads the page."""
        page = evaluation.page(self._scored)
        return _save({"metrics": self.metrics}, page, self.folder(folder), "evaluate", subject)

    @staticmethod
    def folder(path: Folder) -> OutputFolder:
        return _folder(path, "evaluation.html", ["metrics"])


class Explanation:
    """DataFrames: `importance`; and for chosen rows `contributions`, `baselines`, `precedents`."""

    def __init__(self, reasons: Reasons) -> None:
        self._reasons, self.importance, rows = reasons, reasons.importance.table, reasons.rows
        self.contributions = _stacked("contributions", map(_contributions, rows))
        self.baselines = _stacked("baselines", map(_baseline, rows))
        self.precedents = _stacked("precedents", (_precedents(r) for r in rows if r.precedents))

    def __repr__(self) -> str:
        return explanation.summary(self._reasons)

    def save(self, folder: Folder, subject: str = "") -> Path:
        """Write each table as CSV, and a page, whose path is returned. `subject` heads the page."""
        tables = {name: getattr(self, name) for name in ("importance", *ROW_TABLES)}
        page = explanation.page(self._reasons)
        return _save(tables, page, self.folder(folder), "explain", subject)

    @staticmethod
    def folder(path: Folder) -> OutputFolder:
        return _folder(path, "explanation.html", ("importance", *ROW_TABLES))


def _contributions(row: RowReasons) -> pd.DataFrame:
    shares = row.contributions.shares.sort_values(key=np.abs, ascending=False, kind="stable")
    return pd.DataFrame({"row": row.position, "column": shares.index, "contribution": shares.array})


def _baseline(row: RowReasons) -> pd.DataFrame:
    name, _, baseline, value = row.contributions
    return pd.DataFrame([(row.position, name, baseline, value)], columns=_columns("baselines"))


def _precedents(row: RowReasons) -> pd.DataFrame:
    assert row.precedents
    cases, positions, similarities = row.precedents
    cells = cases.cells.assign(**cases.texts()[cases.model.inputs.date_names].to_dict("list"))
    parts = [
        pd.DataFrame({"row": row.position, "training_row": positions, "similarity": similarities}),
        pd.DataFrame({row.case.model.inputs.target or "target": cases.truth_values()}),
        cells.reset_index(drop=True),
    ]
    table = pd.concat(parts, axis=1)
    twice = table.columns.duplicated()  # the user's column may be called `row` too
    return table.set_axis(np.where(twice, table.columns + " (cell)", table.columns), axis=1)


def _columns(table: str) -> list[str]:
    return _HEADERS[table].split(",")


def _stacked(table: str, parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([*parts] or [pd.DataFrame(columns=_columns(table))], ignore_index=True)


def _save(
    tables: Mapping[str, pd.DataFrame],
    page: Section,
    folder: OutputFolder,
    command: str,
    subject: str,
) -> Path:
    """No table or plot of an earlier call remains. An empty table leaves no file."""
    with TemporaryDirectory(prefix="hetk-") as scratch:
        for name, table in tables.items():
            if len(table):
                write_csv(table, Path(scratch, f"{name}.csv"))
        write_page(page, Path(scratch, folder.page.name), command, subject)
        folder.replace_with(Path(scratch))
    return folder.page


def _folder(path: Folder, page: str, tables: Iterable[str]) -> OutputFolder:
    return OutputFolder(Path(path, page), {f"{name}.csv": _columns(name) for name in tables})
