"""A member of the stack: anything that fits rows, and predicts new ones and held-out ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.encoding.targets import Targets
from hetk_cli.encoding.units import Split
from hetk_cli.learnt.approximation import Approximation
from hetk_cli.learnt.batches import Batches
from hetk_cli.learnt.cells import cut_up
from hetk_cli.learnt.hyperparameters import ComponentPrior, Hyperparameters
from hetk_cli.learnt.inference import Posterior, Prior, condition
from hetk_cli.learnt.kernel import LearntKernel
from hetk_cli.learnt.likelihoods import Likelihood, Link, Normal
from hetk_cli.learnt.optimiser import optimise
from hetk_cli.learnt.trend import Trend, WithOffsets
from hetk_cli.learnt.tuning import TUNING
from hetk_cli.models.features import FeatureMap, Features
from hetk_cli.models.predictors import Predictor
from hetk_cli.solvers.limits import Deadline
from hetk_cli.storable import storable


@dataclass(frozen=True, eq=False)
class MemberJob:
    """The `targets` have weights with a mean of 1. `steps` is the user's `metric_steps`."""

    feature_map: FeatureMap
    features: Features
    targets: Targets
    split: Split
    is_only_split: bool
    approximation: Approximation
    steps: int | None
    deadline: Deadline
    rng: np.random.Generator


class MemberFit(NamedTuple):
    """The `predictor` takes `Features`, and may use all rows. Its scores for classes are logits.

    `held_out` has its scores for the split's test rows, from the split's training rows alone.
    """

    predictor: Predictor
    held_out: np.ndarray
    kernel: LearntKernel | None = None


class Member(ABC):
    @abstractmethod
    def fit(self, job: MemberJob) -> MemberFit: ...


@dataclass(frozen=True)
class GaussianProcess(Member):
    """Its hyperparameters come from the split's training rows, and its posterior from all rows."""

    likelihood: Callable[[Targets], Likelihood]
    components: tuple[ComponentPrior, ...]
    clock: int | None = None  # the number along which its mean has a trend

    def fit(self, job: MemberJob) -> MemberFit:
        likelihood = self.likelihood(job.targets)
        trend, train = None, job.split.train
        if self.clock is not None:
            means, variances = likelihood.sites(train, np.zeros(likelihood.size))
            sites = Normal(means, variances / job.targets.row_weights[train])
            trend = Trend.fit(self.clock, job.feature_map, job.features[train], sites)
            likelihood = WithOffsets(likelihood, trend(job.features))
        parameters = Hyperparameters(job.feature_map, self.components, likelihood.size)
        # A lone split's test rows would never shape the kernel. Where inference is exact, rows are
        # few enough for that to matter, and the last steps are taken again with them.
        refits = job.is_only_split and len(job.split.test) and not job.approximation.centres
        first = replace(job, deadline=job.deadline.share(0.6 if refits else 1))
        fit = _fitted(first, parameters, likelihood, trend)
        if refits and not job.deadline.passed:
            everything = replace(job, split=Split(np.arange(len(job.targets)), np.arange(0)))
            refit = _fitted(everything, parameters, likelihood, trend, TUNING.refit_from)
            return refit._replace(held_out=fit.held_out)
        return fit


@storable
@dataclass(frozen=True, eq=False)
class LinkedMean(Predictor):
    posterior: Posterior
    link: Link
    trend: Trend | None = None

    def scores(self, rows: Any) -> np.ndarray:
        return self.link(self._means(rows))[:, None]

    def covariances(self, rows: Any) -> np.ndarray | None:
        if self.posterior.prior.noise is None:  # a file of version 2 lacks it
            return None
        slopes = self.link.slopes(self._means(rows))
        return slopes * self.posterior.covariances(rows) * slopes.T

    def _means(self, rows: Features) -> np.ndarray:
        return self.posterior.means(rows) + (self.trend(rows) if self.trend else 0)

    def cost_per_row(self) -> float:
        return self.posterior.cost_per_row()


def _fitted(
    job: MemberJob,
    parameters: Hyperparameters,
    likelihood: Likelihood,
    trend: Trend | None,
    start: float = 0.0,
) -> MemberFit:
    batches = Batches(job.features, job.targets, job.split.train, job.rng)
    optimise(
        parameters, likelihood, batches, job.steps, job.deadline.share(TUNING.time_share), start
    )
    kernel, theta = parameters.kernel(), parameters.named["likelihood"]

    def sites() -> Normal:
        means, variances = likelihood.sites(slice(None), theta)
        return Normal(means, variances / job.targets.row_weights)

    if not likelihood.has_fixed_sites:
        _sweep(job, kernel, likelihood, sites())
    given = job.features, sites(), job.split, job.approximation, job.deadline, job.rng
    posterior, held_out = condition(kernel, *given)
    link = likelihood.link(theta)
    means = held_out.means + (trend(job.features[job.split.test]) if trend else 0)
    return MemberFit(LinkedMean(posterior, link, trend), link(means), kernel)


def _sweep(job: MemberJob, kernel: LearntKernel, likelihood: Likelihood, sites: Normal) -> None:
    """Update every site from its neighbours. The optimiser met some rows early, and some never."""
    prior = Prior(kernel, job.features, sites.variances, np.arange(0))
    size, deadline = min(TUNING.sweep_rows, job.approximation.cell_rows), job.deadline.share(0.25)
    for rows in cut_up(kernel, job.features, size, job.rng)[1]:
        if deadline.passed:
            return
        likelihood.update_sites(rows, prior.cavities(rows, sites.means[rows]))
