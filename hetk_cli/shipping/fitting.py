"""Training one model on all rows of a table, with given parameters or with a run's winner."""

import json
import logging
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import InvalidParameterError

from hetk_cli.config.base import RunConfig
from hetk_cli.config.search import ModelName
from hetk_cli.data.load import table_name
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.encoding.encoder import EncodingName
from hetk_cli.errors import InputError, suggestion
from hetk_cli.models.estimators import ESTIMATORS
from hetk_cli.models.warm_up import warm_up
from hetk_cli.runs.folder import read_record
from hetk_cli.search.grid import PARAMETERS
from hetk_cli.search.results import choose, read_table

log = logging.getLogger(__name__)

_RUN_SETTINGS = ("scaling", "cross_fit", "class_weight", "fit_intercept", "standardize_target")


class FitConfig(RunConfig):
    model: ModelName = "svm"
    encoding: EncodingName = "hetero"
    kernel: Any = "rbf"
    params: dict[str, Any] = {}

    @property
    def choice(self) -> dict[str, Any]:
        keys = ("model", "encoding", "kernel", "scaling")
        return {key: getattr(self, key) for key in keys} | {"random_state": self.seed}


class EarlierRun:
    """What a search knows about one of its tables."""

    def __init__(self, folder: Path, spec: TableSpec) -> None:
        self.folder, record = folder, read_record(folder)
        if record["command"] != "gridsearch":
            raise InputError(
                f"{folder} holds a {record['command']} run. Give that of a gridsearch."
            )
        self._config, tables = record["config"], record["tables"]
        specs = {table_name(each := TableSpec(**entry)): each for entry in self._config["datasets"]}
        names = [
            name for name in tables if name == table_name(spec) or specs[name].path == spec.path
        ]
        names = [name for name in names if tables[name]["target"] == spec.target] or names
        if len(names) > 1:
            raise InputError(
                f"{folder} has {spec.path} more than once: as {' and '.join(names)}. "
                "Pass --target to choose."
            )
        if not names and len(tables) > 1:
            hint = suggestion(table_name(spec), tables)
            raise InputError(f"{folder} has several tables, and none is '{spec.path}'. {hint}")
        self.name = (names or list(tables))[0]
        self._about, self._spec, self._given = tables[self.name], specs[self.name], spec

    @property
    def spec(self) -> TableSpec:
        """The run's target, dropped columns and types, under whatever the user gave now."""
        given = self._given.model_dump(exclude_unset=True)
        retyped = {
            name for key in ("categorical", "numeric", "drop") for name in given.get(key, ())
        }
        kinds = {name: kind for name, kind in self._about["columns"].items() if name not in retyped}
        lists = {
            key: (*(name for name, kind in kinds.items() if kind == key), *given.get(key, ()))
            for key in ("categorical", "numeric")
        }
        task = "classification" if self._about["classes"] else "regression"
        drop = (*self._spec.drop, *given.get("drop", ()))
        return self._spec.model_copy(update={"task": task} | given | lists | {"drop": drop})

    def searched_columns(self, table: Table) -> Table:
        """The table without the columns that the run never saw."""
        kept = tuple(column for column in table.columns if column.name in self._about["columns"])
        if extra := [column.name for column in table.columns if column not in kept]:
            log.warning(f"Leaving out columns that the run did not use: {', '.join(extra)}.")
        return replace(table, columns=kept, features=table.features.drop(columns=extra))

    def winner(self, narrowed: Mapping[str, str]) -> dict[str, Any]:
        """The estimator's parameters for the best cross-validated candidate, over all repeats."""
        cv, best = (read_table(self.folder / name) for name in ("cv.csv", "best.csv"))
        cv = cv[(cv.dataset == self.name) & (cv.model != "boosting")]
        for key, value in narrowed.items():
            if value not in set(cv[key]):
                hint = suggestion(value, cv[key].unique())
                raise InputError(f"The run has no {key} '{value}' that can be saved. {hint}")
            cv = cv[cv[key] == value]
        metrics = best.metric[best.dataset == self.name]
        if metrics.empty or (candidate := choose(cv, metric := metrics.iloc[0])) is None:
            raise InputError(
                f"{self.folder} has no scored kernel model for {self.name}. Search again."
            )
        rows = cv[cv.candidate == candidate]
        log.info(f"The winner's cross-validated {metric} is {rows[f'test_{metric}'].mean():.4g}.")
        settings = {key: self._config[key] for key in _RUN_SETTINGS if key in self._config}
        row = rows.iloc[:1].filter(PARAMETERS).dropna(axis=1).to_dict("records")[0]
        return settings | _as_parameters(row) | {"random_state": self._config["seed"]}


def _as_parameters(row: dict[str, Any]) -> dict[str, Any]:
    for key, value in row.items():
        if key in ("weights", "columns") or (key == "kernel" and value.startswith("{")):
            row[key] = json.loads(value)
        elif key in ("degree", "centres", "k") and value != "all":
            row[key] = int(float(value))
    if "columns" in row:  # an estimator takes a subset of columns only within a kernel's spec
        own = ("kernel", "columns", "gamma", "degree", "coef0", "weights", "cat_weight")
        row["kernel"] = {key: row.pop(key) for key in own if key in row}
    return row


def fit_table(table: Table, choice: Mapping[str, Any], config: FitConfig) -> Any:
    """`choice` holds the model and any parameters that suit it; `config.params` all must."""
    if (kind := ESTIMATORS.get((choice["model"], bool(table.classes)))) is None:
        if choice["model"] == "boosting":
            raise InputError("Boosting is a yardstick, and cannot be saved. Choose a kernel model.")
        raise InputError(f"{choice['model']} cannot do a regression. Choose another --model.")
    known = kind().get_params()
    chosen, asked = (
        {"n_neighbors" if k == "k" else k: v for k, v in each.items()}
        for each in (choice, config.params)
    )
    for key in asked.keys() - known.keys():
        raise InputError(f"{kind.__name__} has no parameter '{key}'. {suggestion(key, known)}")
    resources = {"n_jobs": config.jobs, "memory": config.memory, "fit_timeout": config.fit_timeout}
    model = kind(**{k: v for k, v in chosen.items() if k in known} | resources | asked)

    labels = _labels(table)
    if isinstance(weights := getattr(model, "class_weight", None), dict):
        own = dict(zip(table.classes, labels.tolist(), strict=True))
        model.class_weight = {own.get(str(label), label): each for label, each in weights.items()}
    warm_up(rough=len(table.target) > 1000)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            y = labels[table.target] if table.classes else table.target
            model.fit(table.features, y, groups=table.groups)
    except InvalidParameterError as error:
        raise InputError(str(error)) from error
    model.columns_ = table.columns
    # How this machine was used is no part of the model.
    return model.set_params(n_jobs=None, memory=None)


def _labels(table: Table) -> np.ndarray:
    """Whole numbers where every label is one, as Python users expect of `predict`; else text."""
    try:
        numbers = np.array([int(label) for label in table.classes], np.int64)
    except (ValueError, OverflowError):
        return np.array(table.classes, object)
    is_exact = tuple(map(str, numbers)) == table.classes
    return numbers if is_exact else np.array(table.classes, object)
