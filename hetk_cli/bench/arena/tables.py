"""The folder: `tables.csv` has a name, target and task for each NAME.csv.gz or NAME.csv."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from hetk_cli.bench.accuracy.splits import Part
from hetk_cli.config.base import RunConfig
from hetk_cli.data.load import load_table
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError, suggestion


class FolderConfig(RunConfig):
    """The rows whose `fold` column holds `fold` are tested, and the others train."""

    folder: Path
    tables: list[str] = []
    fold: int = 0


class SplitTable(NamedTuple):
    """A target of `classes` holds the numbers below that count."""

    train: Part
    test: Part
    classes: int

    @classmethod
    def of(cls, spec: TableSpec, fold: int) -> "SplitTable":
        table = load_table(spec)
        is_test = pd.to_numeric(table.dropped["fold"], errors="coerce").to_numpy() == fold
        if is_test.all() or not is_test.any():
            raise InputError(f"The column 'fold' of {spec.path} needs rows of {fold}, and others.")
        parts = (Part(table.features[rows], table.target[rows]) for rows in (~is_test, is_test))
        return cls(next(parts), next(parts), len(table.classes))

    def error(self, predicted: np.ndarray) -> float:
        """TabArena's: RMSE, 1 − AUC for two classes, and log loss for more."""
        if not self.classes:
            return root_mean_squared_error(self.test.target, predicted)
        if self.classes == 2:
            return 1 - roc_auc_score(self.test.target, predicted[:, 1])
        return log_loss(self.test.target, predicted, labels=range(self.classes))


def specs_in(folder: Path, chosen: Sequence[str] = ()) -> list[TableSpec]:
    listing = folder / "tables.csv"
    tables = pd.read_csv(listing, dtype=str) if listing.is_file() else pd.DataFrame()
    if not {"name", "target", "task"} <= set(tables.columns):
        raise InputError(f"{listing} must list the tables, in the columns name, target and task.")
    if unknown := [name for name in chosen if name not in set(tables.name)]:
        hint = suggestion(unknown[0], list(tables.name))
        raise InputError(f"{listing} has no table '{unknown[0]}'. {hint}")
    specs = []
    for name, target, task in tables[["name", "target", "task"]].itertuples(index=False):
        if name in chosen or not chosen:
            path = next(folder.glob(f"{name}.csv"), folder / f"{name}.csv.gz")
            kind: Any = "regression" if task == "regression" else "classification"
            specs.append(
                TableSpec(path=str(path), name=name, target=target, task=kind, drop=("fold",))
            )
    return specs
