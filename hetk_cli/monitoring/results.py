"""`drift` and its result: a table, and a page to save beside it."""

from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from hetk_cli.data.batches import read_batches
from hetk_cli.data.columns.levels import level_text
from hetk_cli.data.columns.names import Names
from hetk_cli.data.spec import ReadOptions
from hetk_cli.evaluation.cases import require_estimator
from hetk_cli.evaluation.saving import Folder, save_results
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.validation.columns import InputValidator
from hetk_cli.monitoring.page import page, summary
from hetk_cli.monitoring.watching import COLUMNS, Findings, Watch
from hetk_cli.report.page import as_fragment
from hetk_cli.runs.manifest import OutputFolder
from hetk_cli.runtime.threads import limit_threads


def drift(model: Any, X: Any) -> "DriftReport":
    """Find which columns have shifted since a model was trained. It needs no target.

    Parameters
    ----------
    model : estimator
        One of hetk's classifiers or regressors, fitted.
    X : DataFrame or array
        New rows.

    Returns
    -------
    result : DriftReport
        `columns` is a DataFrame, and `shifted` lists the names of those that have shifted.
        `save(folder)` writes the table, and a page.
    """
    require_estimator(model)
    _, raw = model.taken(X)
    group = model.fitted_.group_column
    names = Names(X.columns if group and isinstance(X, pd.DataFrame) else [])
    groups = level_text(X[names.find(group, "group")]) if group and group in names else None
    watch = Watch(model.fitted_)
    watch.add(raw, groups)
    with limit_threads(model.n_jobs):
        return DriftReport(watch.findings())


def drift_in_file(model: Fitted, path: Path, options: ReadOptions) -> "DriftReport":
    """The same for a file of any length."""
    watch = Watch(model)
    validator = InputValidator(model.inputs)
    group = [model.group_column] if model.group_column else []
    with tqdm(desc="Reading", unit=" rows", disable=None) as progress:
        for features, kept in read_batches(path, model.inputs.columns, options, if_present=group):
            _, raw = validator.from_file(features)
            watch.add(raw, groups=kept.iloc[:, 0] if len(kept.columns) else None)
            progress.update(len(raw))
    validator.log()
    return DriftReport(watch.findings())


class DriftReport:
    """`columns` is a DataFrame of `column, shift, limit, shifted, reliance, priority`."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.columns = findings.table
        self.shifted: list[str] = list(self.columns.column[self.columns.shifted])

    def __repr__(self) -> str:
        return summary(self._findings)

    def _repr_html_(self) -> str:
        return as_fragment(page(self._findings))

    def save(self, folder: Folder, subject: str = "") -> Path:
        """Write the table as CSV, and a page, whose path is returned. `subject` heads the page."""
        tables = {"drift": self.columns}
        return save_results(tables, page(self._findings), self.folder(folder), "drift", subject)

    @staticmethod
    def folder(path: Folder) -> OutputFolder:
        return OutputFolder(Path(path, "drift.html"), {"drift.csv": COLUMNS})
