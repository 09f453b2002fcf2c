"""The `auto` model: a stack around Gaussian processes, with nothing to tune. See docs/auto.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np

from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.hyperparameters import ComponentPrior
from hetk_cli.auto.gp.likelihoods import (
    Gaussian,
    LogGaussian,
    OneHotGaussian,
    Poisson,
    Probit,
    Student,
    Tweedie,
)
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.linear import Linear
from hetk_cli.auto.members import Member
from hetk_cli.auto.neural_network import NeuralNetwork
from hetk_cli.auto.stack.effort import best_stack, standard_stack
from hetk_cli.auto.trees.member import BoostedTrees
from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.clock import clock_position
from hetk_cli.encoding.rows import Rows, Size
from hetk_cli.models.course import Course
from hetk_cli.models.lasting_trend import along_trend
from hetk_cli.models.learners.base import Fit, Job, Learner, breadth
from hetk_cli.parameters import Count
from hetk_cli.runtime.limits import Limits
from hetk_cli.targets.targets import Targets

_ROWS_WARPED_AT_ONCE = 5000
_BYTES_OF_A_CHARACTER = 32  # two n-grams, each with a hash and a weight, and a copy of those
_CHARACTERS_OF_A_FIT = 300  # in each row, that take as long as all the rest
_UNLIKELY_SHARE = 0.05  # of the prior, for the members whose kind the past speaks against

# A short length scale finds interactions. With a long one, a kernel is nearly a sum over columns.
_ADDITIVE = ComponentPrior(amplitude=4.0, inverse_length=0.15)
ROUGH = ComponentPrior(), _ADDITIVE
_EVERY_SCALE = *ROUGH, ComponentPrior(squared=True), ComponentPrior(False, 0.4, 4.0)
_MATERN = ComponentPrior(squared=True, amplitude=2.0, tip=0.1)
_OBLIQUE = _MATERN._replace(axes=8, amplitude=1.5), _ADDITIVE
_ALL_OBLIQUE = _MATERN._replace(axes=8), ComponentPrior(True, 4.0, 0.2, axes=8)
_SMOOTH = _MATERN, ComponentPrior(True, 4.0, 0.1), ComponentPrior()
_LIKELIHOODS: dict[str, tuple[Any, Any]] = {
    "gaussian": (LogGaussian, Gaussian),
    "student": (Student, Student),
    "poisson": (Poisson, Poisson),
    "tweedie": (Tweedie, Tweedie),
}


@dataclass(frozen=True)
class Auto(Learner):
    own_encoding, has_probabilities, is_calibrated = "learnt", True, True
    has_likelihoods = True
    allocates_often = True
    carries_trend = True
    revision = 5
    metric_steps: Count | None = None
    effort: Literal["standard", "best"] = "standard"
    kernels_only: bool = False

    def members(self, targets: Targets) -> Sequence[Member]:
        """Their errors differ, so that a blend beats each."""
        first, second = _likelihoods(targets)
        return (
            GaussianProcess(first, _EVERY_SCALE, name="kernel", prior_count=4, cost=1.2),
            GaussianProcess(second, _OBLIQUE, name="oblique kernel", prior_count=3),
            BoostedTrees(name="trees", prior_count=2, cost=0.3),
            NeuralNetwork(name="network", prior_count=1, cost=0.3),
            Linear(name="linear", prior_count=1.5, cost=0.1),
        )

    def further_members(self, targets: Targets) -> Sequence[Member]:
        """Those that the best effort adds."""
        first, second = _likelihoods(targets)
        return (
            GaussianProcess(first, _ALL_OBLIQUE, name="wholly oblique kernel", prior_count=1.5),
            GaussianProcess(second, _SMOOTH, name="smooth kernel", prior_count=1.5),
            BoostedTrees(0.04, 3000, 2, 0.3, name="deep trees", prior_count=1, cost=0.7),
            BoostedTrees(0.05, 3000, -2, 0.7, name="shallow trees", prior_count=1, cost=0.4),
            NeuralNetwork(2, 60, 10_000, name="deep network", prior_count=1, cost=0.8),
        )

    def learn(self, job: Job) -> Fit:
        import scipy.linalg  # noqa: F401  (its BLAS must be loaded before threads are limited)

        rows, clock = along_trend(job.rows, job.targets)
        job = replace(job, rows=rows, targets=replace(job.targets, clock=clock))
        members = self._entered(self.members(job.targets), job)
        if self.effort == "standard":
            return standard_stack(members, job, self.metric_steps)
        further = self._entered(self.further_members(job.targets), job)
        return best_stack(members, further, job, self.metric_steps)

    def warm_up(self) -> None:
        _warm_up()

    def _entered(self, members: Sequence[Member], job: Job) -> list[Member]:
        """The members to fit: as they are, around a trend along the targets' clock, or both."""
        chosen = [m for m in members if isinstance(m, GaussianProcess) or not self.kernels_only]
        clock = clock_position(job.rows, job.targets)
        if job.targets.classes or clock is None:
            return chosen
        with_trend = [replace(m, clock=clock, name=f"{m.name} with trend") for m in chosen]
        if job.targets.times is None:  # the trend was tested, and shuffled folds cannot judge it
            return with_trend
        flat_share = _prior_share_without_trend(Course.of(job.rows, job.targets, clock))
        return [
            *(replace(m, prior_count=m.prior_count * flat_share) for m in chosen),
            *(replace(m, prior_count=m.prior_count * (1 - flat_share)) for m in with_trend),
        ]

    def approximation(self, size: Size, memory: float) -> object:
        first = Approximation.within(size, memory, seconds=np.inf)
        last = first.finer(size, memory, seconds=np.inf) if self.effort == "best" else first
        return first.cell_rows, first.centres, last.cell_rows, last.centres

    def least_memory(self, size: Size, targets: Targets, points: int) -> float:
        warped = 10 * size.nbytes * min(1, _ROWS_WARPED_AT_ONCE / size.rows)
        text = _BYTES_OF_A_CHARACTER * size.characters
        return super().least_memory(size, targets, points) + warped + text

    def guess_seconds(self, size: Size, path: Sequence[float]) -> float:
        seconds = min(1 + 1.5e-3 * size.rows, 15 + 1.5e-4 * size.rows)
        seconds *= breadth(size) + size.characters / size.rows / _CHARACTERS_OF_A_FIT
        return seconds if self.effort == "standard" else 6 * seconds


def _prior_share_without_trend(course: Course) -> float:
    """The held-out periods say whether a trend goes on, but they are few.

    Any share that they leave to the wrong kind of member is an error that grows with the horizon.
    So the whole course of the target has a say too.
    """
    if course.lasting_rise():
        return _UNLIKELY_SHARE
    return 1 - _UNLIKELY_SHARE if course.has_levelled_off() else 0.5


def _likelihoods(targets: Targets) -> tuple[Any, Any]:
    if not targets.classes:
        return _LIKELIHOODS[targets.likelihood]
    return Probit if targets.classes == 2 else OneHotGaussian, OneHotGaussian


@cache
def _warm_up() -> None:
    values = np.arange(TUNING.fewest_rows)
    rows, targets = Rows.of(values[:, None] / 2, values[:, None] % 3), Targets(values % 2, 2)
    job = Job(None, rows, targets, targets.row_weights, [1], Limits())
    Auto(metric_steps=1).learn(job)
