"""`evaluate` and its result: a table, and a page to save beside it."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hetk_cli.errors import DataWarning, InputError
from hetk_cli.evaluation.cases import from_python
from hetk_cli.evaluation.comparison import DIFFERENCE_COLUMNS, Comparison, compare_targets
from hetk_cli.evaluation.page import page, summary
from hetk_cli.evaluation.saving import Folder, headed_by_target, save_results, stacked_by_target
from hetk_cli.evaluation.scoring import Scored, score_targets
from hetk_cli.report.page import as_fragment
from hetk_cli.report.sections import Section, side_by_side
from hetk_cli.runs.manifest import OutputFolder
from hetk_cli.runtime.threads import limit_threads


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    by: Any = None,
    positive: Any = None,
    against: Any = None,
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
    against : estimator, default=None
        Another fitted model. It adds each score's difference from that one's, with an interval.
    random_state : int, default=0
        Seeds the bootstrap.

    Returns
    -------
    result : Evaluation
        `metrics`, `subgroups` and `differences` are DataFrames. `save(folder)` writes them, and a
        page.
    """
    if y is None:
        raise InputError("evaluate needs y, the true value of each row.")
    by_target = from_python(model, X, y, sample_weight, groups, by)
    with limit_threads(model.n_jobs):
        scored = score_targets([own.with_positive(positive) for own in by_target], random_state)
        comparisons = {}
        if against is not None:
            comparisons = compare_targets(scored, from_python(against, X, y, 1), random_state)
    result = Evaluation(scored, comparisons)
    for message in result.warnings:
        warnings.warn(message, DataWarning, stacklevel=2)
    return result


class Evaluation:
    """`metrics` is a DataFrame with the columns `metric, value, low, high`.

    `subgroups` has `subgroup, rows` before those, and is empty without `by`. `differences` is
    empty without `against`. With several targets, each starts with a column `target`.
    """

    def __init__(self, by_target: Sequence[Scored], comparisons: Mapping[str, Comparison]) -> None:
        self._comparisons = comparisons
        self._scored = {each.cases.target: each for each in by_target}
        scored = self._scored.items()
        self.metrics = stacked_by_target({target: each.metrics for target, each in scored})
        self.subgroups = stacked_by_target({target: _subgroups(each) for target, each in scored})
        self.differences = pd.DataFrame(columns=DIFFERENCE_COLUMNS)
        if comparisons:
            self.differences = stacked_by_target({k: each.table for k, each in comparisons.items()})
        self.warnings = [
            f"{target}: {warning}" if len(scored) > 1 else warning
            for target, each in scored
            for warning in each.warnings
        ]

    def __repr__(self) -> str:
        texts = {target: summary(each) for target, each in self._scored.items()}
        for target, comparison in self._comparisons.items():
            texts[target] += f"\n\n{comparison.summary()}"
        return headed_by_target(texts)

    def _repr_html_(self) -> str:
        return as_fragment(self._page())

    def save(self, folder: Folder, subject: str = "") -> Path:
        """Write each table as CSV, and a page, whose path is returned. `subject` heads the page."""
        tables = {
            "metrics": self.metrics,
            "subgroups": self.subgroups,
            "differences": self.differences,
        }
        return save_results(tables, self._page(), self.folder(folder), "evaluate", subject)

    def _page(self) -> Section:
        pages = {target: page(each) for target, each in self._scored.items()}
        for target, comparison in self._comparisons.items():
            pages[target].lines.insert(0, comparison.verdict())
            pages[target].parts.insert(0, comparison.section())
        return side_by_side(f"The scores of {len(pages)} targets", list(pages.values()))

    @staticmethod
    def folder(path: Folder) -> OutputFolder:
        return OutputFolder(Path(path, "evaluation.html"), {"metrics.csv": ["metric", "value"]})


def _subgroups(scored: Scored) -> pd.DataFrame:
    lines = [(s.name, s.rows, *line) for s in scored.subgroups for line in s.metrics.to_numpy()]
    return pd.DataFrame(lines, columns=["subgroup", "rows", *scored.metrics])
