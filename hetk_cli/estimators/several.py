"""Several targets in an estimator: from y's columns to a model's parts, and back."""

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from hetk_cli.data.roles.positive import default_positive
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted, TargetPart
from hetk_cli.targets.scores import probabilities


def as_part(column: pd.Series, *, classifies: bool) -> tuple[TargetPart, np.ndarray]:
    """A target, and its values: NaN where not measured. Anything but numbers is classes."""
    name = str(column.name)
    if column.nunique() < 2:
        raise InputError(f"'{name}' has fewer than two different values. Leave that target out.")
    if not classifies and column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
        if np.isinf(values).any():
            raise InputError(f"'{name}' holds infinity. Make those cells NaN, or correct them.")
        return TargetPart(name), values

    is_measured = column.notna().to_numpy()
    labels = column[is_measured].infer_objects().to_numpy()
    check_classification_targets(labels)
    classes, positions = np.unique(labels, return_inverse=True)
    is_reversed = len(classes) == 2 and default_positive(classes.tolist(), positions) == 0
    values = np.full(len(column), np.nan)
    values[is_measured] = 1 - positions if is_reversed else positions
    return TargetPart(name, classes[::-1] if is_reversed else classes, is_reversed), values


def sorted_classes(model: Fitted) -> np.ndarray | None:
    """The labels as `classes_` has them, whichever is the positive one."""
    return model.labels[::-1] if model.is_reversed else model.classes


def probabilities_by_target(model: Fitted, scores: np.ndarray) -> list[np.ndarray | None]:
    """With a column for each of a target's `sorted_classes`. A number has none."""
    return [
        probabilities(-scores[:, span] if own.is_reversed else scores[:, span])
        if own.kind.has_classes
        else None
        for own, span in zip(model.by_target, model.spans, strict=True)
    ]
