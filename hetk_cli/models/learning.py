"""What a learner is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.base import Kernel
from hetk_cli.models.predictors import Predictor
from hetk_cli.solvers.limits import Limits
from hetk_cli.solvers.solution import Report


@dataclass(frozen=True)
class Options:
    """A model's settings, apart from its kernel and the parameter that its path runs along."""

    class_weight: Literal["balanced"] | tuple[float, ...] | None = None
    epsilon: float = 0.1
    standardize_target: bool = True
    fit_intercept: bool = True
    centres: int | None = None
    learning_rate: float = 0.1
    leaves: int = 31
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Job:
    """Every class of `targets` occurs, and `path` rises."""

    kernel: Kernel
    rows: Rows
    targets: Targets
    path: Sequence[float]
    options: Options
    limits: Limits

    @property
    def weights(self) -> np.ndarray:
        labels, class_weight = self.targets.values, self.options.class_weight
        if class_weight is None or not self.targets.classes:
            return np.ones(len(labels))
        if class_weight == "balanced":
            return len(labels) / (self.targets.classes * np.bincount(labels))[labels]
        return np.array(class_weight)[labels]


class Fit(NamedTuple):
    """`train_scores` is there where the solver had it anyway."""

    predictor: Predictor
    reports: list[Report]
    train_scores: np.ndarray | None = None


def weights_by_class(class_weight: Any, classes: Sequence[Any]) -> Any:
    """A mapping from labels to weights as `Options` holds it. Labels left out weigh 1."""
    if not isinstance(class_weight, Mapping):
        return class_weight
    for label, weight in class_weight.items():
        if label not in classes:
            hint = suggestion(label, classes)
            raise InputError(f"class_weight names '{label}', which is not a class. {hint}")
        if not 0 < weight < np.inf:
            raise InputError(f"The weight of class '{label}' must be above zero, not {weight}.")
    return tuple(float(class_weight.get(label, 1)) for label in classes)
