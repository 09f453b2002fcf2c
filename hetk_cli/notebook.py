"""`gridsearch`: the command's search, called from Python."""

import math
import os
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from hetk_cli.config.base import TABLE_KEYS
from hetk_cli.config.fit import FitConfig
from hetk_cli.config.search import SearchConfig, search_config
from hetk_cli.data.build import build_resumed
from hetk_cli.data.load import load_table, table_name
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.held_out import with_test_frame
from hetk_cli.data.roles.settled import NOTHING_SETTLED
from hetk_cli.data.table import Table
from hetk_cli.deployment.fitting import fit_table
from hetk_cli.errors import DataWarning, InputError, WorkError
from hetk_cli.estimators.inputs import as_frame
from hetk_cli.estimators.saving import as_estimator
from hetk_cli.persistence.archive import Saved
from hetk_cli.report import terminal
from hetk_cli.report.contents import at_a_glance
from hetk_cli.report.page import as_fragment
from hetk_cli.report.run import Run
from hetk_cli.report.sections import Section
from hetk_cli.runs.tables import HOLDOUT_COLUMNS, read_result
from hetk_cli.runtime.limits import Deadline
from hetk_cli.search.resuming import settled_earlier
from hetk_cli.search.whole import Searched, search
from hetk_cli.search.winner import can_be_saved, standings

_FRAME = "frame"  # what results call a table that has no file
# The shares of a time limit by which the search, and then the fit on all rows, must end.
_SEARCHED_BY = 0.75
_FITTED_BY = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """`cv`, `best` and `holdout` are a run's tables, and `summary` is what the command prints.

    `model` is the estimator of the best method that can be saved, fitted on all rows; or `None`.
    """

    cv: pd.DataFrame
    best: pd.DataFrame
    holdout: pd.DataFrame
    summary: str
    model: Any
    _page: Section

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return as_fragment(self._page)


def gridsearch(frame: Any, target: str | None = None, **keys: Any) -> SearchResult:
    """Search models and their parameters by cross-validation, as `hetk gridsearch` does.

    Parameters
    ----------
    frame : DataFrame, str or Path
        The table, with its target; or a file, or the name of a catalog's table.
    target : str, default=None
        The column to predict.
    **keys
        Any key of a config, such as `models`, `metric`, `group`, `time` or `time_limit`. `config`
        names a YAML file, and `test` may be a DataFrame. With `out`, the run is kept in that
        folder, where it can be resumed and reported.

    Returns
    -------
    found : SearchResult
        `cv`, `best` and `holdout` are the run's tables, `summary` is what the command prints, and
        `model` is the winner, fitted on all rows.

    Examples
    --------
    >>> from hetk_cli import gridsearch
    >>> from hetk_cli.data.generated import demo_frame
    >>> loans = demo_frame(300)
    >>> found = gridsearch(loans, target="outcome", models="ridge", encodings="hetero", folds=3)
    >>> list(found.best.model)
    ['ridge']
    >>> found.model.predict(loans[:2]).shape
    (2,)
    """
    started = time.monotonic()
    is_file = isinstance(frame, str | os.PathLike)
    keys = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in keys.items()}
    test = None if isinstance(keys.get("test"), str | None) else keys.pop("test")
    config = _config(os.fspath(frame) if is_file else _FRAME, target, keys)
    table = _table(None if is_file else frame, test, config)
    deadline = Deadline(started + _FITTED_BY * (config.time_limit or math.inf) - time.monotonic())
    seconds = config.time_limit and _SEARCHED_BY * config.time_limit

    with TemporaryDirectory() as scratch:
        config = config.model_copy(
            update={"out": config.out or Path(scratch), "time_limit": seconds}
        )
        with search(config, [table], started, quiet=True) as searched:
            problems = list(terminal.failures(searched))
            if searched.best.empty:
                raise WorkError("\n".join(problems))
            (about,) = searched.folder.record["tables"].values()
            for text in (*about["warnings"], *terminal.cautions(searched), *problems):
                warnings.warn(text, DataWarning, stacklevel=2)
            holdout = pd.DataFrame(columns=HOLDOUT_COLUMNS)
            if (file := searched.folder.path / "holdout.csv").exists():
                holdout = read_result(file)
            page = at_a_glance(Run(searched.folder.path).searches[0])
            summary = terminal.summary(searched)
    return SearchResult(
        cv=searched.cv,
        best=searched.best,
        holdout=holdout,
        summary=summary,
        model=_winner(searched, config, deadline),
        _page=page,
    )


def _config(dataset: str, target: str | None, keys: dict[str, Any]) -> SearchConfig:
    path = Path(keys.pop("config")) if keys.get("config") else None
    table_keys = {key: keys.pop(key) for key in (*TABLE_KEYS, "name") if key in keys}
    if target is not None:
        table_keys["target"] = target
    return search_config(path, keys | {"datasets": [dataset]}, table_keys)


def _table(frame: Any, test: Any, config: SearchConfig) -> Table:
    spec = config.datasets[0]
    earlier = settled_earlier(config) if config.out else {}
    settled = earlier.get(table_name(spec), NOTHING_SETTLED)
    if frame is None:
        table = load_table(spec, settled)
    else:
        table = build_resumed(_raw(frame), spec, settled)
    return table if test is None else with_test_frame(table, _raw(test), spec)


def _raw(frame: Any) -> RawTable:
    if not hasattr(frame, "columns"):
        raise InputError(f"Expected a DataFrame or a file, not a {type(frame).__name__}.")
    cells = as_frame(frame)
    return RawTable(cells.set_axis(range(1, len(cells) + 1)), decimal=".")


def _winner(searched: Searched, config: SearchConfig, deadline: Deadline) -> Any:
    (plan,) = searched.plans
    if (ranked := standings(can_be_saved(searched.cv), plan.metric)).empty:
        return None
    resources = FitConfig(**config.model_dump(include={"jobs", "memory", "fit_timeout"}))
    parameters = plan.slots[0][ranked.candidate.iloc[0]].parameters
    model = as_estimator(Saved(fit_table(plan.table, parameters, resources, deadline)[0]))
    if not model.converged_:
        message = "The winner's fit on all rows was cut short. Raise time_limit or fit_timeout."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return model
