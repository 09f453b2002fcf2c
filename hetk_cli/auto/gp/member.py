"""The members that are Gaussian processes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.batches import Batches
from hetk_cli.auto.gp.cells import cut_up
from hetk_cli.auto.gp.hyperparameters import ComponentPrior, Hyperparameters
from hetk_cli.auto.gp.inference import Posterior, Prior, condition
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.gp.likelihoods import Likelihood, Link, Normal
from hetk_cli.auto.gp.optimiser import optimise
from hetk_cli.auto.members import Member, MemberFit, MemberJob
from hetk_cli.auto.trend import Trend, WithOffsets
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.threads import on_threads
from hetk_cli.storable import storable
from hetk_cli.targets.targets import Targets


class _State(NamedTuple):
    parameters: Hyperparameters
    likelihood: Likelihood
    trend: Trend | None
    approximation: Approximation


@dataclass(frozen=True)
class GaussianProcess(Member):
    """Its hyperparameters come from the split's training rows, and its posterior from all rows."""

    is_bagged = False
    likelihood: Callable[[Targets], Likelihood]
    components: tuple[ComponentPrior, ...]

    def fit(self, job: MemberJob) -> MemberFit:
        likelihood, trend = self._with_trend(self.likelihood(job.targets), job)
        given = job.feature_map, job.features, self.components, likelihood.size
        return _fitted(job, _State(Hyperparameters(*given), likelihood, trend, job.approximation))

    def final(self, fits: Sequence[MemberFit], job: MemberJob) -> Sequence[MemberFit]:
        """One posterior, which predicts as well as one for each split, and far sooner.

        The splits' hyperparameters are averaged, and take their last steps again on all rows.
        """
        state = fits[0].state
        has_rows_to_spare = state.approximation.centres and state.approximation == job.approximation
        if (len(fits) == 1 and has_rows_to_spare) or not len(fits[0].held_out):
            return ()
        state.parameters.vector[:] = np.mean([each.state.parameters.vector for each in fits], 0)
        if isinstance(state.likelihood, WithOffsets):
            likelihood, trend = self._with_trend(state.likelihood.inner, job)
            state = state._replace(likelihood=likelihood, trend=trend)
        return [_fitted(job, state, TUNING.refit_from)]

    def _with_trend(
        self, likelihood: Likelihood, job: MemberJob
    ) -> tuple[Likelihood, Trend | None]:
        if self.clock is None:
            return likelihood, None
        means, variances = likelihood.sites(train := job.split.train, np.zeros(likelihood.size))
        sites = Normal(means, variances / job.targets.row_weights[train])
        trend = Trend.fit(self.clock, job.feature_map, job.features[train], sites)
        return WithOffsets(likelihood, trend(job.features)), trend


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


def _fitted(job: MemberJob, state: _State, start: float = 0.0) -> MemberFit:
    parameters, likelihood, trend, _ = state
    batches = Batches(job.features, job.targets, job.split.train, job.rng)
    optimise(
        parameters, likelihood, batches, job.steps, job.deadline.share(TUNING.time_share), start
    )
    kernel, theta = parameters.kernel(), parameters.named["likelihood"]

    def sites() -> Normal:
        means, variances = likelihood.sites(slice(None), theta)
        return Normal(means, variances / job.targets.row_weights)

    if not (likelihood.has_fixed_sites or job.deadline.used > TUNING.time_share + 0.1):
        _sweep(job, kernel, likelihood, sites())
    given = job.features, sites(), job.split, job.approximation, job.deadline, job.rng
    posterior, held_out = condition(kernel, *given)
    link = likelihood.link(theta)
    means = held_out.means + (trend(job.features[job.split.test]) if trend else 0)
    return MemberFit(LinkedMean(posterior, link, trend), link(means), kernel, state)


def _sweep(job: MemberJob, kernel: LearntKernel, likelihood: Likelihood, sites: Normal) -> None:
    """Update every site from its neighbours. The optimiser met some rows early, and some never.

    A training row's neighbours are training rows, or it would hand the others their own targets.
    """
    trains = np.zeros(len(job.targets), bool)
    trains[job.split.train] = True
    prior = Prior(kernel, job.features, sites.variances, np.arange(0))
    size, deadline = min(TUNING.sweep_rows, job.approximation.cell_rows), job.deadline.share(0.25)

    def cavities(rows: np.ndarray) -> Iterator[tuple[np.ndarray, Normal]]:
        for among, own in (rows[trains[rows]], trains), (rows, ~trains):
            if (chosen := own[among]).any() and not deadline.passed:
                with suppress(np.linalg.LinAlgError):  # too little noise; these sites stay
                    means, variances = prior.cavities(among, sites.means[among])
                    yield among[chosen], Normal(means[chosen], variances[chosen])

    cells = cut_up(kernel, job.features, size, job.rng)[1]
    for found in on_threads(lambda rows: list(cavities(rows)), cells, 1e4 * len(job.targets)):
        for rows, cavity in found:
            likelihood.update_sites(rows, cavity)
