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
        values = job.targets.columns
        if job.targets.classes:
            values = np.eye(job.targets.classes)[job.targets.values] * job.weights[:, None]
        counts = np.minimum(job.path, len(job.rows)).astype(np.int64)
        reports = [Report("neighbours", True, 0.0)] * len(counts)
        return Fit(Neighbours(job.kernel, job.rows, values, counts), reports)
