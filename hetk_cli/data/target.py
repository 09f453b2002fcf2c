"""The target column becomes values or class positions, and the task is decided, once."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.numbers import read_numbers
from hetk_cli.data.limits import MAX_CLASSES
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Column
from hetk_cli.errors import InputError

FEW_CLASSES = 10  # whole numbers with no more distinct values than this are classes


@dataclass(frozen=True, eq=False)
class Target:
    values: np.ndarray
    classes: tuple[str, ...]
    note: str


def has_target(cells: Cells, categorical: bool) -> np.ndarray:
    """The rows with a target. NA is a class among words, but missing among numbers."""
    filled = cells.by_row(cells.filled)
    present = cells.by_row(~cells.empty)
    if categorical or not filled.any() or filled.sum() == present.sum():
        return present
    return filled if read_numbers(cells).readable[filled].all() else present


def make_target(cells: Cells, column: Column, typed: pd.Series, spec: TableSpec) -> Target:
    """`typed` is `cells` as `column` reads them."""
    name = column.name
    if column.kind == "date":
        raise InputError(
            f"The target '{name}' holds dates. Choose another --target, "
            "or pass --task classification to take each date as a class."
        )
    regression, why = _is_regression(column, typed, spec)
    if regression:
        if spec.binarize:
            raise InputError("--binarize needs classes, not regression. Leave out one of the two.")
        if typed.nunique() < 2:
            raise InputError(f"The target '{name}' has one value only. Choose another --target.")
        note = f"Task: regression on '{name}' ({why}). --task overrides."
        return Target(typed.to_numpy(np.float64), (), note)

    values, classes = _classes(cells, typed)
    if spec.binarize and len(classes) > 2:
        majority = np.bincount(values).argmax()
        values = (values == majority).astype(np.int64)
        classes = (f"not {classes[majority]}", classes[majority])
        why = f"--binarize: '{classes[1]}' against the rest"
    _check_classes(name, values, classes, spec)
    task = "binary" if len(classes) == 2 else f"multiclass ({len(classes)} classes)"
    return Target(
        values, classes, f"Task: {task} classification of '{name}' ({why}). --task overrides."
    )


def _is_regression(column: Column, typed: pd.Series, spec: TableSpec) -> tuple[bool, str]:
    if spec.task:
        return spec.task == "regression", f"--task {spec.task}"
    if column.kind == "categorical" or column.reason == "--numeric":
        return column.kind == "numeric", column.reason
    distinct = typed.nunique()
    if distinct <= 2 or spec.binarize:
        return False, f"{distinct} distinct values"
    if (typed % 1).any():
        return True, "numbers with fractions"
    few = distinct <= min(FEW_CLASSES, len(typed) / 2)
    return not few, f"{distinct:,} distinct whole numbers in {len(typed):,} rows"


def _classes(cells: Cells, typed: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Equal values are one class, under the first spelling that the user gave it."""
    codes, _ = pd.factorize(typed)
    first_rows = np.unique(codes, return_index=True)[1]
    labels = cells.category(as_written=True).iloc[first_rows].tolist()
    keys = typed.iloc[first_rows].tolist() if typed.dtype.kind == "f" else [*map(_natural, labels)]
    order = sorted(range(len(labels)), key=keys.__getitem__)
    return np.argsort(order)[codes], tuple(labels[each] for each in order)


def _natural(label: str) -> tuple[float, list[str | int], str]:
    """Sorts numbers by value, before words, and 'class 2' before 'class 10'."""
    value = float(label) if re.fullmatch(r"[-+]?\d+(\.\d+)?", label) else np.inf
    parts = re.split(r"(\d{1,18})", label.casefold())
    return value, [int(part) if at % 2 else part for at, part in enumerate(parts)], label


def _check_classes(
    name: str, values: np.ndarray, classes: tuple[str, ...], spec: TableSpec
) -> None:
    counts = np.bincount(values)
    if len(classes) == 1:
        raise InputError(
            f"The target '{name}' has only one class, '{classes[0]}'. Choose another --target."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target '{name}' has {len(classes):,} classes; the limit is {MAX_CLASSES}. "
            "Choose another --target, or pass --task regression or --binarize."
        )
    if (counts >= 2).sum() < 2:
        raise InputError(
            f"Class '{classes[counts.argmin()]}' of '{name}' has only 1 row. Training and testing "
            "need two classes with at least 2 rows each: add rows, or choose another --target."
        )
    if spec.task == "binary" and len(classes) > 2:
        raise InputError(
            f"The task is binary, but '{name}' has {len(classes)} classes. "
            "Pass --binarize for the majority class against the rest, or --task multiclass."
        )
