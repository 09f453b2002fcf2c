"""The target column becomes values or class positions, and the task is decided, once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.numbers import read_numbers
from hetk_cli.data.limits import MAX_CLASSES
from hetk_cli.data.roles.positive import default_positive
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Column
from hetk_cli.errors import InputError, suggestion

FEW_CLASSES = 10  # whole numbers with no more distinct values than this are classes


@dataclass(frozen=True, eq=False)
class Target:
    values: np.ndarray
    classes: tuple[str, ...]
    notes: tuple[str, ...]
    is_reversed: bool = False


def has_target(cells: Cells, categorical: bool) -> np.ndarray:
    """The rows with a target. NA is a class among words, but missing among numbers."""
    filled = cells.by_row(cells.filled)
    present = cells.by_row(~cells.empty)
    if categorical or not filled.any() or filled.sum() == present.sum():
        return present
    return filled if read_numbers(cells).readable[filled].all() else present


def make_target(
    cells: Cells,
    column: Column,
    typed: pd.Series,
    spec: TableSpec,
    *,
    weights: np.ndarray | None = None,
    earlier_positive: str | None = None,
) -> Target:
    """`typed` is `cells` as `column` reads them. `earlier_positive` is a stored run's choice."""
    name = column.name
    if column.kind == "date":
        raise InputError(
            f"The target '{name}' holds dates. Choose another --target, "
            "or pass --task classification to take each date as a class."
        )
    regression, why = _is_regression(column, typed, spec)
    if regression:
        return _regression(cells, name, typed, spec, why)
    target, positive = _classification(cells, name, typed, spec, why)
    if len(target.classes) > 2:
        return target
    if positive is None and earlier_positive in target.classes:
        positive = target.classes.index(earlier_positive)
    if positive is None:
        positive = default_positive(target.classes, target.values, weights)
    return _with_positive_second(target, positive, is_asked=spec.positive is not None)


def position_of(label: object, classes: Sequence[object], option: str) -> int:
    """Where `label` is among `classes`, as it is or else as text."""
    texts = [str(each) for each in classes]
    if label in classes:
        return classes.index(label)
    if str(label) not in texts:
        hint = suggestion(label, classes)
        raise InputError(f"{option} names '{label}', which is not a class. {hint}")
    return texts.index(str(label))


def _regression(cells: Cells, name: str, typed: pd.Series, spec: TableSpec, why: str) -> Target:
    values = typed.to_numpy(np.float64)
    if spec.binarize:
        raise InputError("--binarize needs classes, not regression. Leave out one of the two.")
    if spec.positive is not None:
        raise InputError(
            f"--positive needs two classes, and '{name}' is a regression ({why}). "
            "Leave it out, or pass --task classification."
        )
    if typed.nunique() < 2:
        raise InputError(f"The target '{name}' has one value only. Choose another --target.")
    if spec.log_target and (values <= 0).any():
        raise cells.error(values <= 0, "has no logarithm. --log-target needs values above 0.")
    subject = f"the logarithm of '{name}'" if spec.log_target else f"'{name}'"
    return Target(values, (), (f"Task: regression on {subject} ({why}). --task overrides.",))


def _classification(
    cells: Cells, name: str, typed: pd.Series, spec: TableSpec, why: str
) -> tuple[Target, int | None]:
    """The classes in their sorted order, and the place of the positive one if a flag gives it."""
    if spec.log_target:
        raise InputError(
            f"--log-target needs a regression, and '{name}' holds classes ({why}). Pass --task "
            "regression; or, for uneven classes, --class-weight balanced in its place."
        )
    values, classes = _classes(cells, typed)
    positive = None if spec.positive is None else position_of(spec.positive, classes, "--positive")
    if spec.binarize and len(classes) > 2:
        chosen = np.bincount(values).argmax() if positive is None else positive
        values, positive = (values == chosen).astype(np.int64), 1
        classes = (f"not {classes[chosen]}", classes[chosen])
        why = f"--binarize: '{classes[1]}' against the rest"
    _check_classes(name, values, classes, spec)
    task = "binary" if len(classes) == 2 else f"multiclass ({len(classes)} classes)"
    note = f"Task: {task} classification of '{name}' ({why}). --task overrides."
    return Target(values, classes, (note,)), positive


def _with_positive_second(target: Target, positive: int, is_asked: bool) -> Target:
    if positive == 0:
        target = Target(1 - target.values, target.classes[::-1], target.notes, is_reversed=True)
    hint = "" if is_asked else "; --positive sets it"
    share = target.values.mean()
    note = f"The positive class is '{target.classes[1]}', with {share:.1%} of the rows{hint}."
    return replace(target, notes=(*target.notes, note))


def _is_regression(column: Column, typed: pd.Series, spec: TableSpec) -> tuple[bool, str]:
    if spec.task:
        return spec.task == "regression", f"--task {spec.task}"
    if spec.likelihood or spec.exposure:
        return True, "--likelihood" if spec.likelihood else "--exposure"
    if spec.series or spec.horizon:
        return True, "--series" if spec.series else "--horizon"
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
    if spec.positive is not None and len(classes) > 2:
        raise InputError(
            f"--positive needs two classes, and '{name}' has {len(classes)}. "
            f"Add --binarize for '{spec.positive}' against the rest, or leave it out."
        )
    if spec.task == "binary" and len(classes) > 2:
        raise InputError(
            f"The task is binary, but '{name}' has {len(classes)} classes. "
            "Pass --binarize for the majority class against the rest, or --task multiclass."
        )
