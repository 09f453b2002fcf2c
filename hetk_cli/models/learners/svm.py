"""The support vector machine: for two classes, for more by pairs, and for regression."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from hetk_cli.models.learners.base import FitRequest, FitResult, Learner, expansion
from hetk_cli.models.predictors import OneVsOne
from hetk_cli.parameters import NotNegative, Positive, Use


@dataclass(frozen=True)
class SVM(Learner):
    """LIBSVM's C-SVC and ε-SVR. A saved model needs no solver, so each is imported on use."""

    path = "C"
    absorbs_constants = True

    C: Positive = 1.0
    epsilon: Annotated[NotNegative, Use.REGRESSION] = 0.1
    standardize_target: Annotated[bool, Use.REGRESSION, Use.UNSEARCHED] = True

    def learn(self, request: FitRequest) -> FitResult:
        kind = request.targets.kind
        if not kind.has_classes:
            return self._regression(request)
        return _two_classes(request) if kind.has_positive_class else _by_pairs(request)

    def _regression(self, request: FitRequest) -> FitResult:
        from hetk_cli.solvers.svm.paths import svr_path

        y = request.targets.values
        mean = np.average(y, weights=request.weights)
        scale = 1.0
        if self.standardize_target and np.ptp(y):
            scale = np.sqrt(np.average(np.square(y - mean), weights=request.weights))
        solution = svr_path(
            request.kernel,
            request.rows,
            (y - mean) / scale,
            row_weights=request.weights,
            epsilon=self.epsilon,
            path=request.path,
            limits=request.limits,
        )
        return expansion(request.kernel, solution, scale=scale, offset=mean)


def _two_classes(request: FitRequest) -> FitResult:
    from hetk_cli.solvers.svm.paths import svc_path

    signs = 2.0 * request.targets.values - 1
    solution = svc_path(
        request.kernel,
        request.rows,
        signs,
        row_weights=request.weights,
        path=request.path,
        limits=request.limits,
    )
    return expansion(request.kernel, solution)


def _by_pairs(request: FitRequest) -> FitResult:
    from hetk_cli.solvers.svm.pairs import one_against_one

    labels = request.targets.values
    coefficients, bias, reports = one_against_one(
        request.kernel,
        request.rows,
        labels,
        row_weights=request.weights,
        path=request.path,
        limits=request.limits,
    )
    support = np.flatnonzero(coefficients.any(axis=(1, 2)))
    predictor = OneVsOne(
        kernel=request.kernel,
        basis=request.rows[support],
        coefficients=coefficients[support],
        bias=bias,
        labels=labels[support],
    )
    return FitResult(predictor=predictor, reports=reports)
