"""Ridge and logistic regression: smooth losses, solved exactly or on Nyström centres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from hetk_cli.encoding.rows import Size
from hetk_cli.models.learners.base import Fit, Job, Learner, breadth, expansion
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
    centres: Count | None = None

    def approach(self, job: Job) -> tuple[Limits, "Nystrom | None"]:
        """The Nyström features if there are centres, and the limits that are left after them."""
        if not self.centres:
            return job.limits, None
        from hetk_cli.solvers.nystrom import Nystrom

        deadline = Deadline(job.limits.seconds * len(job.path))
        nystrom = Nystrom(job.kernel, job.rows, self.centres, job.seed, deadline)
        seconds = job.limits.seconds - deadline.elapsed / len(job.path)
        return replace(job.limits, seconds=seconds), nystrom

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
    path = "alpha"
    alpha: Positive = 1.0
    fit_intercept: Annotated[bool, Use.UNSEARCHED] = True

    def learn(self, job: Job) -> Fit:
        from hetk_cli.solvers.ridge import ridge_path

        y = 2 * job.targets.columns - 1 if job.targets.classes else job.targets.columns
        centre = np.average(y, axis=0, weights=job.weights) if self.fit_intercept else 0.0
        problem = job.kernel, job.rows, y - centre, job.weights, job.path
        return expansion(job, ridge_path(*problem, *self.approach(job)), offset=centre)


@dataclass(frozen=True)
class Logistic(Smooth):
    path, regresses, has_probabilities = "C", False, True
    C: Positive = 1.0

    @property
    def absorbs_constants(self) -> bool:
        return not self.centres

    def least_memory(self, size: Size, targets: Targets, points: int) -> float:
        working = 8 * len(targets) * targets.outputs * _NEWTON_ARRAYS
        return super().least_memory(size, targets, points) + working

    def learn(self, job: Job) -> Fit:
        from hetk_cli.solvers.logistic import logistic_path

        problem = job.kernel, job.rows, job.targets.columns, job.weights, job.path
        solution = logistic_path(*problem, *self.approach(job))
        if job.targets.classes == 2:
            return expansion(job, solution)
        predictor = Multinomial(job.kernel, solution.basis, solution.coefficients, solution.bias)
        return Fit(predictor, solution.reports, log_softmax(solution.fitted))
