"""The `auto` model: a stack of Gaussian processes, with nothing to tune. See docs/auto.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.learnt.hyperparameters import ComponentPrior
from hetk_cli.learnt.likelihoods import (
    Gaussian,
    LogGaussian,
    OneHotGaussian,
    Poisson,
    Probit,
    Student,
    Tweedie,
)
from hetk_cli.learnt.members import GaussianProcess, Member
from hetk_cli.learnt.stack import fit_stack
from hetk_cli.models.learners.base import Fit, Job, Learner
from hetk_cli.parameters import Count
from hetk_cli.solvers.limits import Limits

_ROWS_WARPED_AT_ONCE = 5000

# A short length scale finds interactions. With a long one, a kernel is nearly a sum over columns.
_ADDITIVE = ComponentPrior(amplitude=4.0, inverse_length=0.15)
ROUGH = ComponentPrior(), _ADDITIVE
SMOOTH = ComponentPrior(squared=True), _ADDITIVE
_LIKELIHOODS: dict[str, tuple[Any, Any]] = {
    "gaussian": (LogGaussian, Gaussian),
    "student": (Student, Student),
    "poisson": (Poisson, Poisson),
    "tweedie": (Tweedie, Tweedie),
}


@dataclass(frozen=True)
class Auto(Learner):
    own_encoding, has_probabilities, is_calibrated = "learnt", True, True
    has_likelihoods, allocates_often, revision = True, True, 1
    metric_steps: Count | None = None

    def members(self, targets: Targets) -> Sequence[Member]:
        """Their errors differ, so that a blend beats each."""
        if targets.classes == 2:
            return GaussianProcess(Probit, ROUGH), GaussianProcess(OneHotGaussian, ROUGH)
        if targets.classes:
            return GaussianProcess(OneHotGaussian, ROUGH), GaussianProcess(OneHotGaussian, SMOOTH)
        first, second = _LIKELIHOODS[targets.likelihood]
        return GaussianProcess(first, ROUGH), GaussianProcess(second, SMOOTH)

    def learn(self, job: Job) -> Fit:
        import scipy.linalg  # noqa: F401  (its BLAS must be loaded before threads are limited)

        members = list(self.members(job.targets))
        if not job.targets.classes:  # the held-out periods say whether a trend is worth its share
            for clock in job.targets.units.clocks(job.rows.numbers)[:1]:
                members += [
                    replace(m, clock=clock) for m in members if isinstance(m, GaussianProcess)
                ]
        return fit_stack(members, job, self.metric_steps)

    def warm_up(self) -> None:
        values = np.arange(12)
        rows, targets = Rows.of(values[:, None] / 2, values[:, None] % 3), Targets(values % 2, 2)
        Auto(metric_steps=1).learn(Job(None, rows, targets, targets.row_weights, [1], Limits()))

    def least_memory(self, row_bytes: float, targets: Targets, points: int) -> float:
        warped = 10 * row_bytes * min(1, _ROWS_WARPED_AT_ONCE / len(targets))
        return super().least_memory(row_bytes, targets, points) + warped

    def guess_seconds(self, rows: int, path: Sequence[float]) -> float:
        return min(0.5 + 1.2e-3 * rows, 25 + 2e-4 * rows)
