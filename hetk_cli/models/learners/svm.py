"""The support vector machine: for two classes, for more by pairs, and for regression."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from hetk_cli.models.learners.base import Fit, Job, Learner, expansion
from hetk_cli.models.predictors import OneVsOne
from hetk_cli.parameters import NotNegative, Positive, Use


@dataclass(frozen=True)
class SVM(Learner):
    path, absorbs_constants = "C", True
    C: Positive = 1.0
    epsilon: Annotated[NotNegative, Use.REGRESSION] = 0.1
    standardize_target: Annotated[bool, Use.REGRESSION, Use.UNSEARCHED] = True

    def learn(self, job: Job) -> Fit:
        from hetk_cli.solvers.svm.paths import svc_path, svr_path

        y, sides = job.targets.values, (job.kernel, job.rows)
        if job.targets.classes > 2:
            return _by_pairs(job)
        if job.targets.classes:
            return expansion(job, svc_path(*sides, 2.0 * y - 1, job.weights, job.path, job.limits))
        mean, scale = np.average(y, weights=job.weights), 1.0
        if self.standardize_target and np.ptp(y):
            scale = np.sqrt(np.average(np.square(y - mean), weights=job.weights))
        problem = (y - mean) / scale, job.weights, self.epsilon, job.path, job.limits
        return expansion(job, svr_path(job.kernel, job.rows, *problem), scale, mean)


def _by_pairs(job: Job) -> Fit:
    from hetk_cli.solvers.svm.pairs import one_against_one

    labels = job.targets.values
    problem = job.kernel, job.rows, labels, job.weights, job.path, job.limits
    coefficients, bias, reports = one_against_one(*problem)
    support = np.flatnonzero(coefficients.any(axis=(1, 2)))
    kept = job.rows[support], coefficients[support], bias, labels[support]
    return Fit(OneVsOne(job.kernel, *kept), reports)
