"""The kernel-weighted vote, or mean, of the nearest rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hetk_cli.kernels.elementary import Radial
from hetk_cli.models.learners.base import Fit, Job, Learner
from hetk_cli.models.predictors import Neighbours
from hetk_cli.parameters import Count
from hetk_cli.solvers.solution import Report


@dataclass(frozen=True)
class KNN(Learner):
    path, has_probabilities, needs_distance = "k", True, True
    k: Count | Literal["all"] = 15

    def learn(self, job: Job) -> Fit:
        assert isinstance(job.kernel, Radial)
        values, copies = job.targets.columns, job.targets.weights
        if job.targets.classes:
            class_weights = job.weights if copies is None else job.weights / copies
            values = np.eye(job.targets.classes)[job.targets.values] * class_weights[:, None]
        everyone = len(job.rows) if copies is None else np.ceil(copies.sum())
        counts = np.minimum(job.path, everyone).astype(np.int64)
        reports = [Report("neighbours", True, 0.0)] * len(counts)
        return Fit(Neighbours(job.kernel, job.rows, values, counts, copies), reports)
