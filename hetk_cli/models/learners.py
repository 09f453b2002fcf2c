"""The models: each turns targets into its solver's problem, and the solution into a predictor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import log_softmax

from hetk_cli.errors import InputError
from hetk_cli.kernels.elementary import Radial
from hetk_cli.models.boosting import boosting
from hetk_cli.models.learning import Fit, Job
from hetk_cli.models.predictors import Expansion, Multinomial, Neighbours, OneVsOne
from hetk_cli.solvers.logistic import logistic_path
from hetk_cli.solvers.nystrom import Nystrom
from hetk_cli.solvers.ridge import ridge_path
from hetk_cli.solvers.solution import Report, Solution
from hetk_cli.solvers.svm.paths import svc_path, svr_path


def svm(job: Job) -> Fit:
    y = job.targets.values
    if job.targets.classes > 2:
        return _one_against_one(job)
    if job.targets.classes:
        return _fit(
            job, svc_path(job.kernel, job.rows, 2.0 * y - 1, job.weights, job.path, job.limits)
        )
    scale = (y.std() or 1.0) if job.options.standardize_target else 1.0
    standard = (y - y.mean()) / scale
    solution = svr_path(job.kernel, job.rows, standard, job.options.epsilon, job.path, job.limits)
    return _fit(job, solution, scale, y.mean())


def ridge(job: Job) -> Fit:
    y = 2 * job.targets.columns - 1 if job.targets.classes else job.targets.columns
    centre = np.average(y, axis=0, weights=job.weights) * job.options.fit_intercept
    problem = job.kernel, job.rows, y - centre, job.weights, job.path, job.limits
    return _fit(job, ridge_path(*problem, _nystrom(job)), offset=centre)


def logistic(job: Job) -> Fit:
    problem = job.kernel, job.rows, job.targets.columns, job.weights, job.path, job.limits
    solution = logistic_path(*problem, _nystrom(job))
    if job.targets.classes == 2:
        return _fit(job, solution)
    predictor = Multinomial(job.kernel, solution.basis, solution.coefficients, solution.bias)
    return Fit(predictor, solution.reports, log_softmax(solution.fitted, axis=-1))


def knn(job: Job) -> Fit:
    if not isinstance(job.kernel, Radial):
        raise InputError("k-NN needs a distance. Use the rbf or the laplace kernel.")
    values = job.targets.columns
    if job.targets.classes:
        values = np.eye(job.targets.classes)[job.targets.values] * job.weights[:, None]
    counts = np.minimum(job.path, len(job.rows)).astype(np.int64)
    reports = [Report("neighbours", True, 0.0)] * len(counts)
    return Fit(Neighbours(job.kernel, job.rows, values, counts), reports)


@dataclass(frozen=True)
class Learner:
    """`path` names the parameter that one fit sweeps; `options` are the `Options` that it reads."""

    learn: Callable[[Job], Fit]
    path: str
    default: float
    classifier_options: tuple[str, ...]
    regressor_options: tuple[str, ...] | None  # None where it does no regression
    has_probabilities: bool = False

    def options(self, classifies: bool) -> tuple[str, ...]:
        return self.classifier_options if classifies else self.regressor_options or ()


_RIDGE, _TREES = ("fit_intercept", "centres"), ("learning_rate", "leaves")
LEARNERS = {
    "svm": Learner(svm, "C", 1, ("class_weight",), ("epsilon", "standardize_target")),
    "ridge": Learner(ridge, "alpha", 1, ("class_weight", *_RIDGE), _RIDGE),
    "logistic": Learner(logistic, "C", 1, ("class_weight", "centres"), None, True),
    "knn": Learner(knn, "k", 15, ("class_weight",), (), True),
    "boosting": Learner(boosting, "trees", 100, ("class_weight", *_TREES), _TREES, True),
}


def _fit(job: Job, solution: Solution, scale: float = 1, offset: float | np.ndarray = 0) -> Fit:
    support = np.flatnonzero(solution.coefficients.any(axis=(1, 2)))
    coefficients, bias = scale * solution.coefficients[support], scale * solution.bias + offset
    predictor = Expansion(job.kernel, solution.basis[support], coefficients, bias)
    return Fit(predictor, solution.reports, scale * solution.fitted + offset)


def _nystrom(job: Job) -> Nystrom | None:
    centres = job.options.centres
    return Nystrom(job.kernel, job.rows, centres, job.options.seed) if centres else None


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
