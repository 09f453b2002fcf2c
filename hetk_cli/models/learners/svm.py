"""The support vector machine: for two classes, for more by pairs, and for regression."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated

import numpy as np

from hetk_cli.models.learners.base import Fit, Job, Learner, expansion
from hetk_cli.models.predictors import OneVsOne
from hetk_cli.parameters import NotNegative, Positive, Use
from hetk_cli.solvers.solution import Report
from hetk_cli.solvers.svm.paths import svc_path, svr_path


@dataclass(frozen=True)
class SVM(Learner):
    path, absorbs_constants = "C", True
    C: Positive = 1.0
    epsilon: Annotated[NotNegative, Use.REGRESSION] = 0.1
    standardize_target: Annotated[bool, Use.REGRESSION, Use.UNSEARCHED] = True

    def learn(self, job: Job) -> Fit:
        y, sides = job.targets.values, (job.kernel, job.rows)
        if job.targets.classes > 2:
            return _one_against_one(job)
        if job.targets.classes:
            return expansion(job, svc_path(*sides, 2.0 * y - 1, job.weights, job.path, job.limits))
        scale = (y.std() or 1.0) if self.standardize_target else 1.0
        solution = svr_path(*sides, (y - y.mean()) / scale, self.epsilon, job.path, job.limits)
        return expansion(job, solution, scale, y.mean())


def _one_against_one(job: Job) -> Fit:
    labels, classes, weights = job.targets.values, job.targets.classes, job.weights
    coefficients = np.zeros((len(labels), len(job.path), classes - 1))
    biases, reports, seconds = [], [], np.zeros(len(job.path))
    for early, late in combinations(range(classes), 2):
        pair = np.flatnonzero((labels == early) | (labels == late))
        is_late = labels[pair] == late
        limits = replace(job.limits, seconds=job.limits.seconds - seconds.max())
        signs = 2.0 * is_late - 1
        solution = svc_path(job.kernel, job.rows[pair], signs, weights[pair], job.path, limits)
        coefficients[pair, :, np.where(is_late, early, late - 1)] = solution.coefficients[..., 0]
        biases.append(solution.bias)
        reports.append(solution.reports)
        seconds += [report.seconds for report in solution.reports]
    support = np.flatnonzero(coefficients.any(axis=(1, 2)))
    kept = job.rows[support], coefficients[support], np.hstack(biases), labels[support]
    return Fit(OneVsOne(job.kernel, *kept), [_merged(each) for each in zip(*reports, strict=True)])


def _merged(reports: tuple[Report, ...]) -> Report:
    solvers, converged, seconds, objectives, gaps = zip(*reports, strict=True)
    names = sorted({name for solver in solvers for name in solver.split("+")})
    return Report("+".join(names), all(converged), sum(seconds), sum(objectives), max(gaps))
