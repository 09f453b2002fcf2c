"""`evaluate` and its result: a table, and a page to save beside it."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from hetk_cli.errors import DataWarning, InputError
from hetk_cli.evaluation.cases import from_python
from hetk_cli.evaluation.page import page, summary
from hetk_cli.evaluation.saving import Folder, save_results
from hetk_cli.evaluation.scoring import Scored, score_cases
from hetk_cli.runs.manifest import OutputFolder
from hetk_cli.runtime.threads import limit_threads

_SUBGROUP_COLUMNS = ["subgroup", "rows", "metric", "value", "low", "high"]


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    by: Any = None,
    positive: Any = None,
    random_state: int = 0,
) -> "Evaluation":
    """Score a model on labelled rows, with 95% intervals.

    A model from `hetk fit --group` or `--weight` takes `groups` and `sample_weight`, unless they
    are given, from those columns of X, if X has them.

    Parameters
    ----------
    model : estimator
        One of hetk's classifiers or regressors, fitted.
    X : DataFrame or array
        Rows that the model has not seen.
    y : array of shape (rows,)
        Their true values.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.
    groups : array of shape (rows,), default=None
        Rows that share a value are resampled together.
    by : str or array of shape (rows,), default=None
        Adds scores for subgroups: a column of X, which need not be a feature, or a value a row.
    positive : label, default=None
        The class of interest, if it is not the model's own positive class.
    random_state : int, default=0
        Seeds the bootstrap.

    Returns
    -------
    result : Evaluation
        `metrics` and `subgroups` are DataFrames. `save(folder)` writes them, and a page.
    """
    if y is None:
        raise InputError("evaluate needs y, the true value of each row.")
    cases = from_python(model, X, y, sample_weight, groups, by).with_positive(positive)
    with limit_threads(model.n_jobs):
        scored = score_cases(cases, random_state)
    for message in scored.warnings:
        warnings.warn(message, DataWarning, stacklevel=2)
    return Evaluation(scored)


class Evaluation:
    """`metrics` is a DataFrame with the columns `metric, value, low, high`.

    `subgroups` has `subgroup, rows` before those, and is empty without `by`.
    """

    def __init__(self, scored: Scored) -> None:
        self._scored = scored
        self.metrics = scored.metrics
        lines = [(s.name, s.rows, *line) for s in scored.subgroups for line in s.metrics.to_numpy()]
        self.subgroups = pd.DataFrame(lines, columns=_SUBGROUP_COLUMNS)

    def __repr__(self) -> str:
        return summary(self._scored)

    def save(self, folder: Folder, subject: str = "") -> Path:
        """Write each table as CSV, and a page, whose path is returned. `subject` heads the page."""
        tables = {"metrics": self.metrics, "subgroups": self.subgroups}
        return save_results(tables, page(self._scored), self.folder(folder), "evaluate", subject)

    @staticmethod
    def folder(path: Folder) -> OutputFolder:
        return OutputFolder(Path(path, "evaluation.html"), {"metrics.csv": ["metric", "value"]})
