"""The kernel-weighted vote, or mean, of the nearest rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hetk_cli.kernels.elementary import Radial
from hetk_cli.models.learners.base import FitRequest, FitResult, Learner
from hetk_cli.models.predictors import Neighbours
from hetk_cli.parameters import Count
from hetk_cli.solvers.solution import Report


@dataclass(frozen=True)
class KNN(Learner):
    """It keeps the training rows. A row of weight 2 takes two of the `k` places."""

    path = "k"
    has_probabilities = True
    needs_distance = True

    k: Count | Literal["all"] = 15

    def learn(self, request: FitRequest) -> FitResult:
        assert isinstance(request.kernel, Radial)
        targets = request.targets
        values = targets.columns
        if targets.kind.has_classes:
            class_weights = request.weights / targets.row_weights
            values = np.eye(targets.kind.class_count)[targets.values] * class_weights[:, None]
        all_places = np.ceil(targets.row_weights.sum())
        predictor = Neighbours(
            kernel=request.kernel,
            basis=request.rows,
            values=values,
            counts=np.minimum(request.path, all_places).astype(np.int64),
            copies=targets.weights,
        )
        report = Report(solver="neighbours", converged=True, seconds=0.0)
        return FitResult(predictor=predictor, reports=[report] * len(request.path))
