"""Ridge and logistic regression: smooth losses, solved exactly or on Nyström centres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from hetk_cli.encoding.rows import Size
from hetk_cli.models.learners.base import FitRequest, FitResult, Learner, breadth, expansion
from hetk_cli.models.predictors import Multinomial
from hetk_cli.parameters import Count, Positive, Use
from hetk_cli.runtime.limits import Deadline, Limits
from hetk_cli.targets.scores import log_softmax
from hetk_cli.targets.targets import Targets

if TYPE_CHECKING:  # a saved model needs no solver, so each is imported when it is used
    from hetk_cli.solvers.nystrom import Nystrom

_NEWTON_ARRAYS = 10  # of rows × classes, beyond those that every learner needs


@dataclass(frozen=True)
class Smooth(Learner):
    """With `centres`, it fits Nyström's features of so many random rows."""

    centres: Count | None = None

    def approach(self, request: FitRequest) -> tuple[Limits, "Nystrom | None"]:
        """The Nyström features if there are centres, and the limits that are left after them."""
        if not self.centres:
            return request.limits, None
        from hetk_cli.solvers.nystrom import Nystrom

        deadline = Deadline(request.limits.seconds * len(request.path))
        nystrom = Nystrom(request.kernel, request.rows, self.centres, request.seed, deadline)
        seconds = request.limits.seconds - deadline.elapsed / len(request.path)
        return replace(request.limits, seconds=seconds), nystrom

    def least_memory(self, size: Size, targets: Targets, points: int) -> float:
        from hetk_cli.solvers.nystrom import BYTES_PER_SQUARED_CENTRE

        squares = min(self.centres or 0, len(targets)) ** 2 * targets.outputs
        return super().least_memory(size, targets, points) + BYTES_PER_SQUARED_CENTRE * squares

    def guess_seconds(self, size: Size, path: Sequence[float]) -> float:
        if self.centres:
            return 2e-3 + 3.5e-8 * size.rows * min(self.centres, size.rows) * breadth(size)
        return 2e-3 + 1.5e-8 * size.rows**2 * len(path) * breadth(size)


@dataclass(frozen=True)
class Ridge(Smooth):
    """Kernel ridge regression. Classes are targets of ±1, each against the rest."""

    path = "alpha"

    alpha: Positive = 1.0
    fit_intercept: Annotated[bool, Use.UNSEARCHED] = True

    def learn(self, request: FitRequest) -> FitResult:
        from hetk_cli.solvers.ridge import ridge_path

        y = request.targets.columns
        if request.targets.kind.has_classes:
            y = 2 * y - 1
        centre = np.average(y, axis=0, weights=request.weights) if self.fit_intercept else 0.0
        limits, nystrom = self.approach(request)
        solution = ridge_path(
            request.kernel,
            request.rows,
            y - centre,
            row_weights=request.weights,
            path=request.path,
            limits=limits,
            nystrom=nystrom,
        )
        return expansion(request.kernel, solution, offset=centre)


@dataclass(frozen=True)
class Logistic(Smooth):
    """Kernel logistic regression, which is multinomial for more than two classes."""

    path = "C"
    regresses = False
    has_probabilities = True

    C: Positive = 1.0

    @property
    def absorbs_constants(self) -> bool:
        return not self.centres

    def least_memory(self, size: Size, targets: Targets, points: int) -> float:
        working = 8 * len(targets) * targets.outputs * _NEWTON_ARRAYS
        return super().least_memory(size, targets, points) + working

    def learn(self, request: FitRequest) -> FitResult:
        from hetk_cli.solvers.logistic import logistic_path

        limits, nystrom = self.approach(request)
        solution = logistic_path(
            request.kernel,
            request.rows,
            request.targets.columns,
            row_weights=request.weights,
            path=request.path,
            limits=limits,
            nystrom=nystrom,
        )
        if request.targets.kind.has_positive_class:
            return expansion(request.kernel, solution)
        predictor = Multinomial(
            request.kernel, solution.basis, solution.coefficients, solution.bias
        )
        train_scores = log_softmax(solution.fitted)
        return FitResult(predictor=predictor, reports=solution.reports, train_scores=train_scores)
