"""One fit, stated so that every library solves the same problem."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from hetk_cli.bench.harness.clock import Row
from hetk_cli.config.base import RunConfig, Strict
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.search.splits import held_out
from hetk_cli.targets.metrics import evaluate
from hetk_cli.targets.targets import Targets

KernelName = Literal["linear", "poly", "rbf"]
SVR_EPSILON = 0.1
_WARM_UP_ROWS = 300


class Parameters(Strict):
    """By default the thesis's, in which gamma is 0.1 for rbf and 1 for poly."""

    C: PositiveFloat = 1.0
    alpha: PositiveFloat = 1.0
    gamma: PositiveFloat | None = None
    degree: PositiveInt = 3
    coef0: NonNegativeFloat = 0.0


class Settings(Parameters):
    """Ridge has no intercept and SVR takes the target as it is, as in scikit-learn."""

    model: Literal["svm", "ridge"] = "svm"
    kernel: KernelName = "rbf"

    @property
    def shape(self) -> dict[str, Any]:
        """The kernel's parameters, by the names that all the libraries share."""
        gamma = self.gamma or (0.1 if self.kernel == "rbf" else 1.0)
        return {"kernel": self.kernel, "gamma": gamma, "degree": self.degree, "coef0": self.coef0}

    @property
    def penalty(self) -> dict[str, float]:
        return {"C": self.C} if self.model == "svm" else {"alpha": self.alpha}


@dataclass(frozen=True, eq=False)
class Problem:
    """`source` is the table, or a function that loads it in the process that fits."""

    source: Table | Callable[[], Table]
    settings: Settings
    config: RunConfig

    @cached_property
    def table(self) -> Table:
        return self.source if isinstance(self.source, Table) else self.source()

    @cached_property
    def targets(self) -> Targets:
        return self.table.targets

    @cached_property
    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the held-out rows."""
        mask = held_out(self.targets, self.config.holdout, self.config.seed)
        if not mask.any():
            raise InputError("Scores need held-out rows. Set holdout above 0.")
        return np.flatnonzero(~mask), np.flatnonzero(mask)

    @property
    def warm_up_rows(self) -> np.ndarray:
        """A few hundred training rows, with every class among them."""
        train, _ = self.split
        firsts = np.unique(self.targets.values[train], return_index=True)[1]
        return np.union1d(train[:_WARM_UP_ROWS], train[firsts[: self.targets.kind.class_count]])

    @property
    def ridge_targets(self) -> np.ndarray:
        return (
            2 * self.targets.columns - 1 if self.targets.kind.has_classes else self.targets.columns
        )

    def ridge_objective(self, fitted: np.ndarray, squared_norm: float) -> float:
        """½‖y − f‖² + ½·alpha·‖f‖², the second norm being the kernel's."""
        y = self.ridge_targets[self.split[0]]
        errors = y - fitted.reshape(y.shape)
        return float(np.square(errors).sum() + self.settings.alpha * squared_norm) / 2

    def scored(self, values: np.ndarray) -> Row:
        """The metrics of decision values on the held-out rows, and how far those spread."""
        scores = np.asarray(values, np.float64).reshape(len(values), 1, -1)
        metrics = evaluate(self.targets[self.split[1]], scores)
        spread = float(np.ptp(scores, axis=0).max())
        return {name: float(each[0]) for name, each in metrics.items()} | {"spread": spread}
