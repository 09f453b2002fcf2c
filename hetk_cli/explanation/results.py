"""`explain` and its result: tables, and a page to save beside them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.evaluation.cases import from_python
from hetk_cli.evaluation.saving import Folder, headed_by_target, save_results, stacked_by_target
from hetk_cli.explanation.page import page, summary
from hetk_cli.explanation.reasons import Reasons, RowReasons, find_reasons
from hetk_cli.report.page import as_fragment
from hetk_cli.report.sections import Section, side_by_side
from hetk_cli.runs.manifest import OutputFolder
from hetk_cli.runtime.threads import limit_threads

ROW_TABLES = "contributions", "baselines", "precedents"
_HEADERS = {
    "importance": "column,importance",
    "contributions": "row,column,contribution",
    "baselines": "row,answer,baseline,value",
    "precedents": "row,training_row,similarity",
    "words": "row,column,word,rows,answer,effect",
}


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
    """Find which columns a model needs, and why it answers as it does for some rows.

    Parameters
    ----------
    model : estimator
        One of hetk's classifiers or regressors, fitted.
    X : DataFrame or array
        Rows that the model has not seen.
    y : array of shape (rows,), default=None
        Their true values. Without them, a column's importance is how much the answers change when
        it is shuffled.
    sample_weight : array of shape (rows,), default=None
        How much each row counts.
    rows : int or list of ints, default=()
        The positions, from 0, of the rows to give reasons for.
    metric : str, default=None
        A column's importance is how much this suffers when it is shuffled. AUC or R² by default.
    random_state : int, default=0
        Seeds the shuffles.

    Returns
    -------
    result : Explanation
        `importance`, `words`, `contributions`, `baselines` and `precedents` are DataFrames.
        `save(folder)` writes them, and a page.
    """
    positions = list(rows) if isinstance(rows, Iterable) else [rows]
    by_target = from_python(model, X, y, sample_weight)
    with limit_threads(model.n_jobs):
        return Explanation(
            [find_reasons(own, positions, metric, random_state) for own in by_target]
        )


class Explanation:
    """DataFrames: `importance` and `words`; for chosen rows, also their reasons.

    With several targets, each starts with a column `target`.
    """

    def __init__(self, by_target: Sequence[Reasons]) -> None:
        self._reasons = {each.cases.target: each for each in by_target}
        own = {target: _tables(each) for target, each in self._reasons.items()}
        self._tables = {
            name: stacked_by_target({target: tables[name] for target, tables in own.items()})
            for name in _HEADERS
        }
        self.importance = self._tables["importance"]
        self.contributions = self._tables["contributions"]
        self.baselines = self._tables["baselines"]
        self.precedents = self._tables["precedents"]
        self.words = self._tables["words"]

    def __repr__(self) -> str:
        return headed_by_target({target: summary(each) for target, each in self._reasons.items()})

    def _repr_html_(self) -> str:
        return as_fragment(self._page())

    def save(self, folder: Folder, subject: str = "") -> Path:
        """Write each table as CSV, and a page, whose path is returned. `subject` heads the page."""
        return save_results(self._tables, self._page(), self.folder(folder), "explain", subject)

    def _page(self) -> Section:
        pages = [page(each) for each in self._reasons.values()]
        return side_by_side(f"What {len(pages)} targets rest on", pages)

    @staticmethod
    def folder(path: Folder) -> OutputFolder:
        tables = {f"{name}.csv": _columns(name) for name in _HEADERS}
        return OutputFolder(Path(path, "explanation.html"), tables)


def _tables(reasons: Reasons) -> dict[str, pd.DataFrame]:
    rows = reasons.rows
    words = [reasons.words.assign(row=None), *(r.words.assign(row=r.position) for r in rows)]
    return {
        "importance": reasons.importance.table,
        "contributions": _stacked("contributions", map(_contributions, rows)),
        "baselines": _stacked("baselines", map(_baseline, rows)),
        "precedents": _stacked("precedents", (_precedents(r) for r in rows if r.precedents)),
        "words": _stacked("words", (each[_columns("words")] for each in words if len(each))),
    }


def _contributions(row: RowReasons) -> pd.DataFrame:
    shares = row.contributions.shares.sort_values(key=np.abs, ascending=False, kind="stable")
    return pd.DataFrame({"row": row.position, "column": shares.index, "contribution": shares.array})


def _baseline(row: RowReasons) -> pd.DataFrame:
    name, _, baseline, value = row.contributions
    return pd.DataFrame([(row.position, name, baseline, value)], columns=_columns("baselines"))


def _precedents(row: RowReasons) -> pd.DataFrame:
    assert row.precedents
    positions, similarities, targets, cases = row.precedents
    parts = [
        pd.DataFrame({"row": row.position, "training_row": positions, "similarity": similarities}),
        pd.DataFrame({row.case.model.inputs.target or "target": targets}),
    ]
    if cases is not None:
        dates = cases.texts()[cases.model.inputs.date_names].to_dict("list")
        parts.append(cases.cells.assign(**dates).reset_index(drop=True))
    table = pd.concat(parts, axis=1)
    twice = table.columns.duplicated()  # the user's column may be called `row` too
    return table.set_axis(np.where(twice, table.columns + " (cell)", table.columns), axis=1)


def _columns(table: str) -> list[str]:
    return _HEADERS[table].split(",")


def _stacked(table: str, parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([*parts] or [pd.DataFrame(columns=_columns(table))], ignore_index=True)
